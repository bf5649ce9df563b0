"""The rows that a categorical model is fitted to."""

import math

import numpy as np

from mimext.arrays import FloatArray, IntArray
from mimext.kernels.jit import kernel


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
