"""Least-squares coefficients and their covariances, for several designs in one call."""

import numpy as np

from mimext.arrays import FloatArray
from mimext.kernels.jit import kernel, subkernel
from mimext.kernels.lanes import shifted_dot
from mimext.kernels.least_squares import solve, solve_upper
from mimext.kernels.moments import moments_of


@subkernel
def _fill_basis(factor: FloatArray, means: FloatArray, basis: FloatArray, work: FloatArray) -> None:
    """Fill all but the intercept's column. The factor holds the predictors in reverse."""
    k = factor.shape[0]
    for j in range(k):
        for i in range(k):
            work[i] = 1.0 if i == j else 0.0
        solve_upper(factor, work)
        for i in range(k):
            basis[k - j, k - i] = work[i]
            basis[0, k - i] -= means[j] * work[i]


@kernel
def fit_each(
    designs: FloatArray, weights: FloatArray, intercept: bool
) -> tuple[FloatArray, FloatArray, FloatArray, FloatArray, FloatArray]:
    """Fit designs (m, k + 1, n), whose last column is the response, with weights (m, n or 0).

    Returns coefficients (m, k + 1), led by the intercept or a zero; bases B (m, k + 1, k + 1),
    upper triangles for which X B is orthonormal, with a zero row and column for what is aliased;
    the residual and the total sums of squares; and the factor by which rounding is amplified.
    """
    m, k, n = designs.shape[0], designs.shape[1] - 1, designs.shape[2]
    coefficients, bases = np.zeros((m, k + 1)), np.zeros((m, k + 1, k + 1))
    rss, tss, amplification = np.zeros(m), np.zeros(m), np.zeros(m)
    members, rows, work = np.empty(k + 1, np.int64), np.empty(n, np.int64), np.empty(k)
    for i in range(n):
        rows[i] = i
    for j in range(k + 1):  # reversed, so that of dependent columns the last is aliased, as in R
        members[j] = k - 1 - j if j < k else k
    for d in range(m):
        means, cross = moments_of(designs[d], members, rows, weights[d])
        total = 0.0 if weights.shape[1] else float(n)
        for i in range(weights.shape[1]):
            total += weights[d, i]
        if intercept:
            bases[d, 0, 0] = total**-0.5
        else:
            _uncentre(means, cross, total)
        line, factor, rss[d], _ = solve(cross)
        _fill_basis(factor, means, bases[d], work)
        tss[d] = cancelled = cross[k, k]
        coefficients[d, 0] = means[k] - shifted_dot(line[:k], 0.0, means, 0.0)
        inflation = 0.0
        for j in range(k):
            coefficients[d, k - j] = line[j]
            cancelled += line[j] * line[j] * cross[j, j]
            inflation += cross[j, j] * shifted_dot(bases[d][k - j], 0.0, bases[d][k - j], 0.0)
        amplification[d] = inflation + (cancelled / abs(rss[d]) if cancelled else 0.0)
    return coefficients, bases, rss, tss, amplification


@subkernel
def _uncentre(means: FloatArray, cross: FloatArray, total: float) -> None:
    for a in range(means.size):
        for b in range(means.size):
            cross[a, b] += total * means[a] * means[b]
    for a in range(means.size):
        means[a] = 0.0
