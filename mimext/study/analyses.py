"""The analysis models. Each takes completed tables and gives pooled coefficients.

`variables` is (m, k + 1, n) and C-ordered: k terms and then the outcome. A baseline has m = 1.
`folds` (n,) holds the labels 1 to 5.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from mimext.arrays import BoolArray, FloatArray, IntArray
from mimext.inference.mm import fit_lmrob
from mimext.inference.ols import fit_ols
from mimext.inference.rubin import pool_estimates
from mimext.kernels.held_out import held_out_mse
from mimext.kernels.rstream import RStream
from mimext.methods.elastic_net import cv_columns
from mimext.study.design import FOLDS

ALPHA = 0.5  # the elastic net's mix of lasso and ridge


class Analysed(NamedTuple):
    inference: FloatArray  # (4, k + 1) estimates, standard errors, lower and upper 95% limits
    predictors: FloatArray  # (m, k + 1) the coefficients with which each table's fit predicts
    cv_mse: float  # by folds of the completed tables, averaged; NaN if the model has none


def pooled(estimates: FloatArray, variances: FloatArray, dfcom: float) -> FloatArray:
    """`Analysed.inference` from (m, terms) estimates and variances."""
    if len(estimates) > 1:
        rubin = pool_estimates(estimates, variances, dfcom)
        return np.array((rubin.estimate, rubin.std_error, *rubin.confidence_limits()))
    estimate, std_error = estimates[0], np.sqrt(variances[0])
    margin = stdtrit(dfcom, 0.975) * std_error
    return np.array((estimate, std_error, estimate - margin, estimate + margin))


def ols(variables: FloatArray, folds: IntArray, stream: RStream) -> Analysed:
    fits = fit_ols(variables)
    inference = pooled(fits.estimates, fits.variances, fits.df_residual[0])
    return Analysed(inference, fits.estimates, held_out_mse(variables, folds, FOLDS))


def elastic_net(variables: FloatArray, folds: IntArray, stream: RStream) -> Analysed:
    """The net at lambda.min predicts. Inference is by OLS on the terms that it selects."""
    nets = [cv_columns(table, folds, FOLDS, ALPHA) for table in variables]
    predictors = np.array([(net.intercept, *net.slopes) for net in nets])
    kept = selected_terms(predictors[:, 1:] != 0)
    fits = fit_ols(variables.compress(np.append(kept, True), axis=1))
    inference = np.zeros((4, kept.size + 1))  # a term that is left out is taken to be exactly 0
    inference[:, np.append(True, kept)] = pooled(
        fits.estimates, fits.variances, fits.df_residual[0]
    )
    return Analysed(inference, predictors, sum(net.cvm[net.index_min] for net in nets) / len(nets))


def selected_terms(chosen: BoolArray) -> BoolArray:
    """From (m, k) choices: those of at least half the fits, else those of any, else all."""
    counts = chosen.sum(axis=0)
    for rule in (2 * counts >= len(chosen), counts > 0):
        if rule.any():
            return rule
    return np.ones(counts.size, bool)


def lmrob(variables: FloatArray, folds: IntArray, stream: RStream) -> Analysed:
    fits = fit_lmrob(variables)
    inference = pooled(fits.estimates, fits.variances, fits.df_residual[0])
    return Analysed(inference, fits.estimates, np.nan)


ANALYSES: dict[str, Callable[[FloatArray, IntArray, RStream], Analysed]] = {
    "ols": ols,
    "elastic_net": elastic_net,
    "lmrob": lmrob,
}
