"""Statistics of columns with missing values. `values` has shape (columns, rows)."""

import math

import numpy as np

from mimext.arrays import FloatArray, IntArray
from mimext.kernels.jit import kernel
from mimext.kernels.moments import ROUNDING_NOISE

_BLOCK = 1024


@kernel
def describe(values: FloatArray) -> tuple[IntArray, FloatArray, FloatArray]:
    """Each column's count, mean and standard deviation, which is 0 for mere rounding noise."""
    k = values.shape[0]
    counts, means, spreads = np.empty(k, np.int64), np.empty(k), np.empty(k)
    for j in range(k):
        column, first = values[j], 0.0
        for i in range(column.size):
            if not math.isnan(column[i]):
                first = column[i]
                break
        count, total, squares = 0, 0.0, 0.0
        for i in range(column.size):
            seen = not math.isnan(column[i])
            deviation = column[i] - first if seen else 0.0
            count, total, squares = count + seen, total + deviation, squares + deviation * deviation
        counts[j], means[j] = count, first + total / count if count else 0.0
        spread = math.sqrt(abs(squares - total * total / count) / (count - 1 if count > 1 else 1))
        spreads[j] = 0.0 if spread <= ROUNDING_NOISE * abs(means[j]) < np.inf else spread
    return counts, means, spreads


@np.errstate(all="ignore")
def pairwise_correlations(values: FloatArray, means: FloatArray, columns: IntArray) -> FloatArray:
    """The correlations of `columns` over the rows that each pair shares, below the diagonal.

    Everything else is NaN, as is the correlation of a pair in which one does not vary.
    """
    k = columns.size
    counts, sums, squares, products = np.zeros((4, k, k))
    for start in range(0, values.shape[1], _BLOCK):
        deviations = values[columns, start : start + _BLOCK] - means[columns, np.newaxis]
        seen = (deviations == deviations).astype(np.float64)
        deviations = np.fmax(deviations, 0.0) + np.fmin(deviations, 0.0)  # quicker than a mask
        counts += seen @ seen.T
        sums += deviations @ seen.T
        squares += np.square(deviations) @ seen.T
        products += deviations @ deviations.T
    centred = squares - sums * sums / counts
    spreads = np.sqrt(np.where(centred > 1e-12 * squares, centred, np.nan))
    correlations = (products - sums * sums.T / counts) / (spreads * spreads.T)
    return np.where(np.tri(k, k, -1, bool), correlations, np.nan)
