"""Least squares from moments, and the Bayesian draw of its coefficients.

The target is the last of k + 1 members. A `line` has k slopes and then its height at the
predictors' means, measured from the target's mean, so that no column's origin costs digits.
"""

import math

import numpy as np

from mimext.arrays import FloatArray
from mimext.kernels.gamma import chi_square
from mimext.kernels.jit import kernel, subkernel
from mimext.kernels.lanes import shifted_dot
from mimext.kernels.normal import normal
from mimext.kernels.stream import State

ALIASED = 1e-12  # a column that keeps less than this share of its variance adds nothing


@subkernel
def factorise(cross: FloatArray, factor: FloatArray, margin: float) -> int:
    """Fill `factor` (k, k) with the upper triangle U for which U U' is cross[:k, :k].

    The diagonal is first reduced by the share `margin`. A column that depends on later ones is
    aliased and left zero. Returns the rank.
    """
    k = factor.shape[0]
    rank = 0
    for j in range(k - 1, -1, -1):
        known = factor[j][j + 1 :]
        pivot = (1 - margin) * cross[j, j] - shifted_dot(known, 0.0, known, 0.0)
        if pivot > ALIASED * cross[j, j]:
            rank += 1
            factor[j, j] = math.sqrt(pivot)
            for i in range(j):
                explained = shifted_dot(factor[i][j + 1 :], 0.0, known, 0.0)
                factor[i, j] = (cross[j, i] - explained) / factor[j, j]
        else:
            for i in range(j + 1):
                factor[i, j] = 0.0
    return rank


@subkernel
def solve_upper(factor: FloatArray, vector: FloatArray) -> None:
    """Replace the first k entries of `vector` by U^-1 times them; 0 where aliased."""
    k = factor.shape[0]
    for j in range(k - 1, -1, -1):
        rest = vector[j] - shifted_dot(factor[j][j + 1 :], 0.0, vector[j + 1 : k], 0.0)
        vector[j] = rest / factor[j, j] if factor[j, j] else 0.0


@subkernel
def solve_lower(factor: FloatArray, vector: FloatArray) -> None:
    """As `solve_upper`, for the transpose of U."""
    for j in range(factor.shape[0]):
        vector[j] = vector[j] / factor[j, j] if factor[j, j] else 0.0
        for i in range(j + 1, factor.shape[0]):
            vector[i] -= factor[j, i] * vector[j]


@kernel
def solve(cross: FloatArray) -> tuple[FloatArray, FloatArray, float, int]:
    """The fitted line, the factor U, the residual sum of squares and the rank of the slopes."""
    k = cross.shape[0] - 1
    factor, line = np.zeros((k, k)), np.zeros(k + 1)
    rank = factorise(cross, factor, 0.0)
    for j in range(k):
        line[j] = cross[k, j]
    solve_upper(factor, line)
    rss = cross[k, k] - shifted_dot(line, 0.0, line, 0.0)
    solve_lower(factor, line)
    return line, factor, rss, rank


@kernel
def draw_line(
    state: State,
    line: FloatArray,
    factor: FloatArray,
    means: FloatArray,
    n: int,
    rss: float,
    df: int,
) -> tuple[FloatArray, float]:
    """A line and a sigma from their posterior, using R's normals in R's way.

    R multiplies its normals by the Cholesky factor of the uncentred (X'X)^-1. That is the centred
    factor times a rotation, which is applied to the normals here instead. It stays exactly
    orthogonal, however far the means are from zero. With `df` 0, `rss` is the known variance.
    """
    k = factor.shape[0]
    sigma = math.sqrt(rss / chi_square(state, float(df)) if df else rss)
    drawn, offsets = np.empty(k + 1), np.empty(k + 1)
    leading = normal(state)
    for j in range(k):
        drawn[j], offsets[j] = normal(state), means[j]
    solve_upper(factor, offsets)
    norms = np.empty(k + 1)
    norms[k] = 1 / math.sqrt(n)
    for j in range(k - 1, -1, -1):
        norms[j] = math.hypot(norms[j + 1], offsets[j])
    for j in range(k):
        cosine, sine = norms[j + 1] / norms[j], -offsets[j] / norms[j]
        leading, drawn[j] = cosine * leading - sine * drawn[j], sine * leading + cosine * drawn[j]
    drawn[k] = leading * norms[k]
    solve_lower(factor, drawn)
    for j in range(k + 1):
        drawn[j] = line[j] + sigma * drawn[j]
    return drawn, sigma


@kernel
def whiten(factor: FloatArray, vectors: FloatArray) -> None:
    """Multiply each row of `vectors` by U^-1, in place."""
    for i in range(vectors.shape[0]):
        solve_upper(factor, vectors[i])
