"""Linear models, as R's `lm`."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from mimext.arrays import FloatArray
from mimext.errors import InputError
from mimext.frames.analysis.fits import Fit, Fits
from mimext.frames.analysis.model import Model
from mimext.frames.analysis.sample import Sample
from mimext.inference.ols import fit_ols

if TYPE_CHECKING:
    from mimext.frames.mids import Mids


def lm(imp: "Mids", formula: str, **options: Any) -> Fits:
    """Least squares on each imputation. The options are `weights`, `subset` and `offset`."""
    return Model(imp, formula, options).fit_each("lm", _fit, refit=_fit)


def numeric_response(sample: Sample) -> FloatArray:
    if sample.response.is_factor or sample.response.data.ndim > 1:
        raise InputError(
            "The response must be one numeric column. For two categories, use "
            "glm(formula, family='binomial'); for several responses, fit one at a time."
        )
    return sample.response.data


def normal_log_likelihood(rss: float, n: int, weights: FloatArray | None) -> float:
    """At the variance that is most likely."""
    log_weights = 0.0 if weights is None else np.log(weights).sum()
    return float(log_weights - n * (np.log(2 * math.pi * rss / n) + 1)) / 2


@np.errstate(divide="ignore", invalid="ignore")
def _fit(sample: Sample) -> Fit:
    n, weights, offset = sample.n, sample.weights, sample.offset
    sample.design[-1] = numeric_response(sample)
    if offset is not None:
        sample.design[-1] -= offset
    batch_weights = None if weights is None else weights[np.newaxis]
    fits = fit_ols(sample.design[np.newaxis], batch_weights, sample.intercept)
    df, rss = int(fits.df_residual[0]), fits.rss[0]
    unexplained = rss / fits.tss[0]
    return sample.fit(
        fits.estimates[0],
        fits.covariances[0],
        df,
        log_likelihood=normal_log_likelihood(rss, n, weights),
        r_squared=float(1 - unexplained),
        adj_r_squared=float(1 - unexplained * (n - sample.intercept) / df),
    )
