"""Which cells of a row do not fit a multivariate normal, and what the others say about them.

`values` is (k, n) and centred. With the distrusted cells F of a row swept out of the precision
matrix, its F block is minus their covariance given the trusted cells, and its product with the
trusted cells is minus their conditional means.
"""

import numpy as np

from mimext.arrays import BoolArray, FloatArray
from mimext.kernels.combinations import GROUP, combine, subtract_multiple
from mimext.kernels.jit import kernel, subkernel
from mimext.kernels.vectors import aligned_zeros

_RIDGE = 1e-8
_BLOCK = 256


@subkernel
def _sweep(matrix: FloatArray, j: int) -> None:
    """Sweep a symmetric matrix on j, or undo that if it has been done."""
    inverse = 1 / matrix[j, j]
    for a in range(matrix.shape[0]):
        if a != j:
            subtract_multiple(matrix[a], matrix, j, matrix[a, j] * inverse, len(matrix))
    for a in range(matrix.shape[0]):
        matrix[a, j] = matrix[j, a] = matrix[j, a] * abs(inverse)
    matrix[j, j] = -inverse


@kernel
def precision_of(cross: FloatArray, count: float) -> FloatArray:
    """The inverse of cross / count. A constant column is taken to be independent of the rest."""
    k = cross.shape[0]
    matrix, precision = aligned_zeros(k, k), np.empty((k, k))
    for a in range(k):
        for b in range(k):
            matrix[a, b] = cross[a, b]
        matrix[a, a] = cross[a, a] * (1 + _RIDGE) if cross[a, a] > 0 else count
    for j in range(k):
        _sweep(matrix, j)
    for a in range(k):
        for b in range(k):
            precision[a, b] = matrix[a, b] * -count
    return precision


@subkernel
def _sweep_out(precision: FloatArray, distrusted: BoolArray, swept: FloatArray) -> None:
    for a in range(distrusted.size):
        copy, source = swept[a], precision[a]
        for b in range(source.size):
            copy[b] = source[b]
    for j in range(distrusted.size):
        if distrusted[j]:
            _sweep(swept, j)


@subkernel
def _pull(swept: FloatArray, row: FloatArray, distrusted: BoolArray, pulls: FloatArray) -> None:
    """Fill pulls[0]; pulls[1] is scratch."""
    for b in range(row.size):
        pulls[1, b] = 0.0 if distrusted[b] else row[b]
    combine(swept, pulls[1][: row.size], 0, row.size, pulls[0])


@subkernel
def _best_change(
    swept: FloatArray, row: FloatArray, distrusted: BoolArray, pulls: FloatArray, costs: FloatArray
) -> int:
    """The cell whose change of status gains most, or -1."""
    _pull(swept, row, distrusted, pulls)
    best, most = -1, 1e-6
    for j in range(row.size):
        if distrusted[j]:
            gain = costs[j] + (row[j] + pulls[0, j]) * (row[j] + pulls[0, j]) / swept[j, j]
        else:
            gain = pulls[0, j] * pulls[0, j] / swept[j, j] - costs[j]
        if gain > most:
            best, most = j, gain
    return best


@subkernel
def _largest_gains(
    values: FloatArray, start: int, precision: FloatArray, costs: FloatArray, block: FloatArray
) -> None:
    """Fill block[-1] with the most that distrusting one cell gains, for the rows from `start`."""
    gains, pulls = block[-1], block[-2]
    for i in range(_BLOCK):
        gains[i] = 0.0
    for b in range(costs.size):
        column, copy = values[b][start : start + _BLOCK], block[b]
        for i in range(column.size):
            copy[i] = column[i]
    for a in range(costs.size):
        combine(block, precision[a], 0, _BLOCK, pulls)
        inverse, cost = 1 / precision[a, a], costs[a]
        for i in range(_BLOCK):
            gain = pulls[i] * pulls[i] * inverse - cost
            gains[i] = gain if gain > gains[i] else gains[i]


@kernel
def revise(
    values: FloatArray, precision: FloatArray, costs: FloatArray, distrusted: BoolArray
) -> None:
    """Revise `distrusted` (n, k) in place.

    Each row descends on the squared Mahalanobis distance of its trusted cells plus the `costs`
    of the others.
    """
    k, n = values.shape
    swept, pulls = aligned_zeros(k, k + -k % GROUP), aligned_zeros(2, k + -k % GROUP)
    row = np.empty(k)
    block = aligned_zeros(k + 2, _BLOCK)
    for i in range(n):
        if i % _BLOCK == 0:  # most rows need no more than this screen, which vectorises
            _largest_gains(values, i, precision, costs, block)
        flags, suspect = distrusted[i], block[-1, i % _BLOCK] > 0
        for j in range(k):
            suspect |= flags[j]
        if suspect:
            for j in range(k):
                row[j] = values[j, i]
            _sweep_out(precision, flags, swept)
            for _ in range(3 * k):
                j = _best_change(swept, row, flags, pulls, costs)
                if j < 0:
                    break
                _sweep(swept, j)
                flags[j] = not flags[j]


@kernel
def project(
    values: FloatArray, precision: FloatArray, distrusted: BoolArray, slopes: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """For each row, the mean and variance of `slopes` times its cells, given the trusted ones."""
    k, n = values.shape
    swept, pulls = aligned_zeros(k, k + -k % GROUP), aligned_zeros(2, k + -k % GROUP)
    row = np.empty(k)
    means, variances = np.zeros(n), np.zeros(n)
    for i in range(n):
        flags = distrusted[i]
        for j in range(k):
            row[j] = values[j, i]
        _sweep_out(precision, flags, swept)
        _pull(swept, row, flags, pulls)
        for a in range(k):
            means[i] += slopes[a] * (-pulls[0, a] if flags[a] else row[a])
            for b in range(k):
                if flags[a] and flags[b]:
                    variances[i] -= slopes[a] * swept[a, b] * slopes[b]
    return means, variances
