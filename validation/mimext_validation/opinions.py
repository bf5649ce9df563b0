"""The elastic net and the pooling, against implementations that mimext shares no code with."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

import mimext as mx
import mimext_rbridge as rb
from mimext.arrays import FloatArray, IntArray
from mimext.errors import CouldNotCheckError
from mimext_validation import tolerances
from mimext_validation.datasets import Design


class Opinion(NamedTuple):
    name: str
    gap: Callable[[], float]
    tolerance: float
    needs_r: bool = False
    optional: bool = False  # it cannot be installed everywhere


def _net_problems() -> Iterator[tuple[FloatArray, FloatArray, float, IntArray]]:
    for n, predictors in ((20, 2), (100, 8), (500, 4), (30, 40)):
        values = Design("", n, p_miss=0, predictors=predictors).draw(n).to_numpy()
        for alpha in (0.5, 1.0):
            yield values[:, 1:], values[:, 0], alpha, np.arange(n) % 5 + 1


def _relative_gap(ours: Any, theirs: Any) -> float:
    if np.shape(ours) != np.shape(theirs):
        return np.inf
    return float(np.nan_to_num(np.abs(ours - theirs).max() / np.abs(theirs).max(), nan=np.inf))


def _net_against_r() -> float:
    gaps = []
    for x, y, alpha, folds in _net_problems():
        ours = mx.cv_glmnet(x, y, alpha, foldid=folds)
        theirs = rb.cv_glmnet(x, y, alpha=alpha, foldid=folds)
        shared = ("lambdas", "cvm", "cvsd", "lambda_min", "lambda_1se", "intercepts")
        gaps += [_relative_gap(getattr(ours, name), getattr(theirs, name)) for name in shared]
        gaps.append(_relative_gap(ours.path, theirs.slopes))
    return max(gaps)


def _net_against_binding() -> float:
    """The penalties and the whole path. The binding cross-validates by another rule."""
    try:
        from glmnet import ElasticNet
    except ImportError as error:
        raise CouldNotCheckError(f"python-glmnet cannot be imported here: {error}.") from error
    gaps = []
    for x, y, alpha, folds in _net_problems():
        ours = mx.cv_glmnet(x, y, alpha, foldid=folds)
        ratio = 1e-2 if x.shape[0] < x.shape[1] else 1e-4  # R's defaults
        theirs = ElasticNet(alpha=alpha, n_splits=0, min_lambda_ratio=ratio).fit(x, y)
        gaps.append(_relative_gap(ours.lambdas, theirs.lambda_path_))
        gaps.append(_relative_gap(ours.path, theirs.coef_path_.T))
    return max(gaps)


def _pooling_against_statsmodels() -> float:
    """Estimates, standard errors and lambda. statsmodels has no Barnard-Rubin df."""
    from statsmodels.imputation.bayes_mi import MI
    from statsmodels.regression.linear_model import OLS

    imp = mx.mice(Design("", 80).draw(5), m=7, seed=1)

    class Replay:
        """Hands statsmodels our imputations, as though it had drawn them."""

        tables = iter(imp)

        def update(self) -> None:
            self.data = next(self.tables)

    def arguments(data: Any) -> list[FloatArray]:
        return [data["y"].to_numpy(), data.assign(y=1.0).to_numpy()]

    unused, burn_count_skip = [None] * 5, (0, imp.m, 0)  # by place: releases name them differently
    theirs = MI(Replay(), OLS, arguments, *unused, *burn_count_skip).fit()
    ours = mx.pool(imp.lm("y ~ x1 + x2")).rules
    pairs = (ours.estimate, theirs.params), (ours.std_error, theirs.bse), (ours.lambda_, theirs.fmi)
    return max(_relative_gap(a / b, np.ones(b.size)) for a, b in pairs)


OPINIONS = (
    Opinion("elastic net against cv.glmnet", _net_against_r, tolerances.ELASTIC_NET, needs_r=True),
    Opinion(
        "elastic net against python-glmnet",
        _net_against_binding,
        tolerances.ELASTIC_NET,
        optional=True,
    ),
    Opinion("pooling against statsmodels", _pooling_against_statsmodels, tolerances.POOLED_LINEAR),
)
