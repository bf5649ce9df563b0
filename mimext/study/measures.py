"""Performance measures with their Monte Carlo standard errors.

They follow Morris, White and Crowther (2019), Statistics in Medicine 38, 2074-2102, Table 6.
Each function takes one value for each replicate that did not fail.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import bdtr

from mimext.arrays import FloatArray


class Measure(NamedTuple):
    value: float
    mcse: float


_UNKNOWN = Measure(math.nan, math.nan)


def mean(values: FloatArray) -> Measure:
    if values.size < 2:
        return Measure(float(values[0]), math.nan) if values.size else _UNKNOWN
    return Measure(float(values.mean()), math.sqrt(values.var(ddof=1) / values.size))


def root_mean(squares: FloatArray) -> Measure:
    """The root of a mean, with its error by the delta method."""
    square = mean(squares)
    root = math.sqrt(square.value)
    return Measure(root, square.mcse / (2 * root) if root else 0.0)


def variance(values: FloatArray) -> Measure:
    """Its error comes from the fourth moment, as estimates under outliers are far from normal."""
    if values.size < 2:
        return _UNKNOWN
    return mean((values - values.mean()) ** 2 * (values.size / (values.size - 1)))


def standard_deviation(values: FloatArray) -> Measure:
    square = variance(values)
    root = math.sqrt(square.value)
    return Measure(root, square.mcse / (2 * root) if root else 0.0)


def proportion(hits: FloatArray) -> Measure:
    if not hits.size:
        return _UNKNOWN
    share = float(hits.mean())
    return Measure(share, math.sqrt(share * (1 - share) / hits.size))


def quantile(values: FloatArray, probability: float) -> Measure:
    """R's default quantile. Its error is that of the order statistic under the bootstrap."""
    n = values.size
    if n < 2:
        return mean(values)
    rank = round((n - 1) * probability)
    weights = -np.diff(bdtr(rank, n, np.arange(n + 1) / n))
    ordered = np.sort(values)
    spread = math.sqrt(abs(weights @ (ordered - weights @ ordered) ** 2))
    return Measure(float(np.quantile(ordered, probability)), spread)


def of_predictions(new: FloatArray, leaky: FloatArray) -> dict[str, Measure]:
    return {
        "prediction_mse": mean(new),
        "leaky_cv_mse": mean(leaky),
        "leaky_cv_mse_var": variance(leaky),
        "leaky_cv_mse_q025": quantile(leaky, 0.025),
        "leaky_cv_mse_q50": quantile(leaky, 0.5),
        "leaky_cv_mse_q975": quantile(leaky, 0.975),
    }


def of_coefficient(
    truth: FloatArray,
    estimate: FloatArray,
    std_error: FloatArray,
    conf_low: FloatArray,
    conf_high: FloatArray,
) -> dict[str, Measure]:
    errors = estimate - truth
    return {
        "bias": mean(errors),
        "rmse": root_mean(errors**2),
        "coverage": proportion(((conf_low <= truth) & (truth <= conf_high)).astype(float)),
        "empirical_se": standard_deviation(errors),
        "model_se": root_mean(std_error**2),
        "width": mean(conf_high - conf_low),
    }
