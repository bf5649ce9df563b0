"""The rows that a categorical model is fitted to, and one step of a logistic fit."""

import math

import numpy as np

from mimext.arrays import FloatArray, IntArray
from mimext.kernels.elementary import exp, log
from mimext.kernels.jit import kernel
from mimext.kernels.lanes import shifted_dot

_EPSILON = 2.0**-52
_SATURATED = 30.0  # beyond this logit, R holds the odds at 1 / epsilon


@kernel
def gather(design: FloatArray, predictors: IntArray, rows: IntArray, x: FloatArray) -> None:
    """Copy the predictors' `rows` to the start of x[1], x[2], ..."""
    for j in range(predictors.size):
        source, copy = design[predictors[j]], x[j + 1]
        for i in range(rows.size):
            copy[i] = source[np.uint64(rows[i])]


@kernel
def add_pseudo_rows(
    design: FloatArray,
    predictors: IntArray,
    centres: FloatArray,
    rows: IntArray,
    x: FloatArray,
    start: int,
    each: int,
) -> None:
    """Write `each` pseudo-observations for each predictor to x[1:, start:].

    They lie at the means over `rows`, but for that predictor, which is in turn half a standard
    deviation above and below, within its range. `centres` are any values near the means.
    """
    for j in range(predictors.size):
        source, pseudo = design[predictors[j]], x[j + 1][start:]
        count, total, squares, lowest, highest = 0, 0.0, 0.0, math.inf, -math.inf
        for i in range(rows.size):
            value = source[np.uint64(rows[i])]
            if not math.isnan(value):
                count += 1
                total += value - centres[j]
                squares += (value - centres[j]) * (value - centres[j])
                lowest = value if value < lowest else lowest
                highest = value if value > highest else highest
        mean = centres[j] + total / count
        half = math.sqrt(abs(squares - total * total / count) / (count - 1)) / 2
        for i in range(each * predictors.size):
            pseudo[i] = mean
        for i in range(each * j, each * (j + 1), 2):
            pseudo[i] = mean + half if mean + half < highest else highest
            pseudo[i + 1] = mean - half if mean - half > lowest else lowest


@kernel
def linearise(
    logits: FloatArray, y: FloatArray, weights: FloatArray
) -> tuple[FloatArray, FloatArray, float, float]:
    """Working weights, weighted working residuals, the deviance as R has it, and the true one."""
    working, pulls, losses = np.empty(y.size), np.empty(y.size), np.empty(y.size)
    for i in range(y.size):
        odds = exp(logits[i])
        odds = _EPSILON if logits[i] < -_SATURATED else odds
        odds = 1 / _EPSILON if logits[i] > _SATURATED else odds
        chance = odds / (1 + odds)
        slope = _EPSILON if abs(logits[i]) > _SATURATED else chance / (1 + odds)
        weight = weights[i] * slope / (chance * (1 - chance))
        working[i], pulls[i] = weight * slope, weight * (y[i] - chance)
        losses[i] = -log(chance if y[i] else 1 - chance)
    deviance = 2 * shifted_dot(losses, 0.0, weights, 0.0)
    for i in range(y.size):
        wrongness = -logits[i] if y[i] else logits[i]
        losses[i] = wrongness if wrongness > _SATURATED else losses[i]
    return working, pulls, deviance, 2 * shifted_dot(losses, 0.0, weights, 0.0)


@kernel
def fill_products(x: FloatArray, means: FloatArray, pulls: FloatArray, cross: FloatArray) -> None:
    """Make the working residuals the target in `cross`. They can be too large to centre."""
    for j in range(means.size - 1):
        cross[-1, j] = shifted_dot(x[j + 1], means[j], pulls, 0.0)
