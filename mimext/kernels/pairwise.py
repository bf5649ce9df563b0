"""Statistics of columns with missing values. `values` has shape (columns, rows)."""

import math

import numpy as np

from mimext.arrays import FloatArray, IntArray
from mimext.kernels.jit import kernel, subkernel
from mimext.kernels.lanes import shifted_dot
from mimext.kernels.moments import ROUNDING_NOISE

_BLOCK = 256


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


@subkernel
def _correlation(sums: FloatArray) -> float:
    count, a, b, aa, bb, ab = sums[0], sums[1], sums[2], sums[3], sums[4], sums[5]
    spread_a, spread_b = aa - a * a / count, bb - b * b / count
    if spread_a > 1e-12 * aa and spread_b > 1e-12 * bb:
        return (ab - a * b / count) / (math.sqrt(spread_a) * math.sqrt(spread_b))
    return np.nan


@kernel
def pairwise_correlations(values: FloatArray, means: FloatArray, columns: IntArray) -> FloatArray:
    """The correlations of `columns` over the rows that each pair shares, below the diagonal.

    Everything else is NaN, as is the correlation of a pair in which one does not vary.
    """
    k = columns.size
    sums = np.zeros((k * (k - 1) // 2, 6))
    powers = np.empty((3 * k, _BLOCK))  # 0, 1 and 2 of each deviation, or zeros where missing
    for start in range(0, values.shape[1], _BLOCK):
        size = _BLOCK if start + _BLOCK < values.shape[1] else values.shape[1] - start
        for j in range(k):
            for i in range(size):
                deviation = values[columns[j], start + i] - means[columns[j]]
                seen = not math.isnan(deviation)
                powers[3 * j, i] = 1.0 if seen else 0.0
                powers[3 * j + 1, i] = deviation if seen else 0.0
                powers[3 * j + 2, i] = deviation * deviation if seen else 0.0
        for a in range(k):
            for b in range(a):
                for term in range(6):
                    left = powers[3 * a + (0, 1, 0, 2, 0, 1)[term]][:size]
                    right = powers[3 * b + (0, 0, 1, 0, 2, 1)[term]][:size]
                    sums[a * (a - 1) // 2 + b, term] += shifted_dot(left, 0.0, right, 0.0)
    correlations = np.empty((k, k))
    for a in range(k):
        for b in range(k):
            correlations[a, b] = _correlation(sums[a * (a - 1) // 2 + b]) if b < a else np.nan
    return correlations
