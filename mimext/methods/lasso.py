"""Imputation by linear regression with the lasso, which takes more predictors than rows."""

import math
from dataclasses import dataclass

import numpy as np

from mimext.arrays import FloatArray, IntArray
from mimext.kernels.normal import add_noise
from mimext.kernels.prediction import predict_two
from mimext.kernels.rstream import RStream
from mimext.methods.elastic_net import FEWEST_FOLDS, CvGlmnet, cv_design, draw_folds
from mimext.methods.linear import Norm
from mimext.methods.regression import with_predictors
from mimext.methods.task import Method, Predictors, Targets, Task, whole_number
from mimext.policy import Fault

NOTHING_TO_SELECT = Fault(
    "nothing-to-select", "stops with an error", "uses the intercept-only model for that fit"
)
SATURATED_SELECTION = Fault(
    "saturated-selection",
    "fits them all but exactly, which gives draws that are noiseless or wild",
    "takes the best selection that leaves half of the degrees of freedom",
)

_FEWEST_DF = 3  # with fewer, a draw has no finite variance


@dataclass(frozen=True)
class _Lasso(Method):
    nfolds: int = 10

    targets = Targets.NUMERIC
    predictors = Predictors.ANY

    def __post_init__(self) -> None:
        whole_number("nfolds", self.nfolds, least=FEWEST_FOLDS)

    def _cross_validate(self, task: Task, rows: IntArray, stream: RStream) -> CvGlmnet:
        n_folds = min(int(self.nfolds), rows.size)
        folds = draw_folds(rows.size, n_folds, stream)
        members = np.append(task.predictors, task.target)
        # mice passes a column of ones too, which counts towards the width.
        fit = cv_design(task.design, members, rows, folds, n_folds, 1.0, members.size)
        if fit.constant_fits:
            cause = "has no predictor that varies with it in the rows of one lasso fit"
            task.overrules(NOTHING_TO_SELECT, cause)
        return fit


@dataclass(frozen=True)
class LassoNorm(_Lasso):
    """The cross-validated lasso of a bootstrap resample, plus noise."""

    def __call__(self, task: Task, stream: RStream) -> FloatArray:
        n = task.observed.size
        drawn = stream.sample(n, replace=True)
        fit = self._cross_validate(task, task.observed.take(drawn), stream)
        model, line = (task.design, task.predictors, fit.means), np.append(fit.slopes, 0.0)
        fitted, heights = predict_two(*model, line, task.observed, line, task.wanted)
        sigma = math.sqrt(np.square(task.y_observed - fit.means[-1] - fitted).take(drawn).sum() / n)
        return add_noise(stream.state, heights, fit.means[-1], sigma)


@dataclass(frozen=True)
class LassoSelectNorm(_Lasso):
    """Bayesian linear regression on the predictors that the cross-validated lasso selects."""

    def __call__(self, task: Task, stream: RStream) -> FloatArray:
        n = task.observed.size
        fit = self._cross_validate(task, task.observed, stream)
        selected, half = fit.slopes.nonzero()[0], (n - 1) // 2
        saturated = task.predictors.size >= n - 1 and selected.size > max(n - 1 - _FEWEST_DF, half)
        if saturated and task.corrects(
            SATURATED_SELECTION, f"has {n} observed values and {selected.size} selected predictors"
        ):
            roomy = np.count_nonzero(fit.path, axis=1) <= half
            selected = fit.path[np.where(roomy, fit.cvm, np.inf).argmin()].nonzero()[0]
        return Norm()(with_predictors(task, selected), stream)
