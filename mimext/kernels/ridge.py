"""midastouch's ridge regression, and its slopes without each of the rows in turn.

The penalty of a slope is `ridge` times its predictor's sum of squares: about zero as in R, or
about the mean if `centred`.
"""

import numpy as np

from mimext.arrays import FloatArray, IntArray
from mimext.kernels.jit import kernel, subkernel
from mimext.kernels.least_squares import factorise, solve_lower, solve_upper

_LEAST_REMAINING = 1e-3  # of one minus the leverage; below it an update loses digits
_CONVERGED = 1e-11
_MOST_ROUNDS = 8


@kernel
def ridge_fit(
    means: FloatArray, cross: FloatArray, n: float, ridge: float, centred: bool
) -> tuple[FloatArray, FloatArray, float, int]:
    """The line, the factor of the penalised cross-products, the residual squares and the rank."""
    k = means.size - 1
    penalised, factor, line = np.empty((k, k)), np.zeros((k, k)), np.zeros(k + 1)
    for a in range(k):
        for b in range(k):
            penalised[a, b] = cross[a, b]
        penalised[a, a] += ridge * (cross[a, a] + (0.0 if centred else n * means[a] ** 2))
        line[a] = cross[k, a]
    rank = factorise(penalised, factor, 0.0)
    solve_upper(factor, line)
    solve_lower(factor, line)
    rss = cross[k, k]
    for a in range(k):
        rss -= line[a] * (cross[k, a] + (penalised[a, a] - cross[a, a]) * line[a])
    return line, factor, rss, rank


@subkernel
def _times(matrix: FloatArray, vector: FloatArray, product: FloatArray) -> None:
    for a in range(product.size):
        total = 0.0
        for b in range(product.size):
            total += matrix[a, b] * vector[b]
        product[a] = total


@subkernel
def _leave_out(
    inverse: FloatArray, line: FloatArray, weight: float, work: FloatArray, slopes: FloatArray
) -> bool:
    """The slopes without one row, whose deviations and penalties are in `work`. False on failure.

    Taking the row out of the cross-products is an update of rank one. Its share of the penalty is
    not, but is small enough to be taken out by iteration.
    """
    k = slopes.size
    deviations, penalties, pull, relief, shift = work[0], work[1], work[2][:k], work[3], work[4][:k]
    _times(inverse, deviations, pull)
    remaining = 1.0
    for j in range(k):
        remaining -= weight * deviations[j] * pull[j]
        slopes[j] = line[j]
    for _ in range(_MOST_ROUNDS if remaining > _LEAST_REMAINING else 0):
        for j in range(k):
            relief[j] = penalties[j] * slopes[j]
        _times(inverse, relief, shift)
        residual = deviations[k]
        for j in range(k):
            residual -= deviations[j] * (line[j] + shift[j])
        step, change, size = weight * residual / remaining, 0.0, 0.0
        for j in range(k):
            slope = line[j] + shift[j] - step * pull[j]
            change += abs(slope - slopes[j]) * work[5, j]
            size += abs(slope) * work[5, j]
            slopes[j] = slope
        if change <= _CONVERGED * size:
            return True
    return False


@kernel
def slopes_without_each(
    design: FloatArray,
    members: IntArray,
    rows: IntArray,
    counts: FloatArray,
    n: float,
    means: FloatArray,
    line: FloatArray,
    factor: FloatArray,
    ridge: float,
    centred: bool,
) -> tuple[FloatArray, IntArray]:
    """The slopes (k, rows) without each row, and the rows that count too much for an update."""
    k = members.size - 1
    inverse, work = np.zeros((k, k)), np.empty((7, k + 1))
    for j in range(k):
        inverse[j, j] = 1.0
        solve_upper(factor, inverse[j])
        solve_lower(factor, inverse[j])
        work[5, j] = factor[j, j]  # puts the slopes on one scale
    slopes, failed, n_failed = np.empty((k, rows.size)), np.empty(rows.size, np.int64), 0
    for i in range(rows.size):
        for j in range(k + 1):
            value = design[members[j], rows[i]]
            work[0, j] = value - means[j]
            work[1, j] = ridge * counts[i] * (work[0, j] if centred else value) ** 2
        failed[n_failed] = i
        weight = counts[i] * n / (n - counts[i])
        n_failed += not _leave_out(inverse, line, weight, work, work[6][:k])
        for j in range(k):
            slopes[j, i] = work[6, j]
    return slopes, failed[:n_failed]
