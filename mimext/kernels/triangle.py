"""Weighted least squares by QR, for weights so uneven that cross-products would lose the fit.

Rows are reflected into one triangle, a block at a time. Its columns are the ones, the predictors
from last to first, and the target, which gives the factor the form of `kernels.least_squares`.
"""

import math

import numpy as np

from mimext.arrays import FloatArray
from mimext.kernels.elementary import multiply_add
from mimext.kernels.jit import kernel, subkernel
from mimext.kernels.lanes import shifted_dot
from mimext.kernels.moments import ROUNDING_NOISE
from mimext.kernels.vectors import LINE, slack

_BLOCK = 256
_ALIASED = 1e-11  # of a column's length, as in R's `glm.fit`


@subkernel
def _absorb(triangle: FloatArray, block: FloatArray, first: int, size: int) -> None:
    """Take in `size` rows, which are zero in the columns before `first`. Uses up `block`."""
    skipped = slack(block)
    for j in range(first, len(triangle)):
        mirror, row = block[j][skipped:][:size], triangle[j]
        before, added = row[j], shifted_dot(mirror, 0.0, mirror, 0.0)
        if added:
            after = row[j] = math.sqrt(before * before + added)
            inverse, scale = 1 / after, -1 / (before + after)
            for later in range(j + 1, row.size):  # apart from the updates, so that none waits
                entry, product = row[later], shifted_dot(mirror, 0.0, block[later][skipped:], 0.0)
                row[later] = (before * entry + product) * inverse
                block[later, -1] = (entry + row[later]) * scale
            for later in range(j + 1, row.size):
                column, share = block[later][skipped:], block[later, -1]
                for i in range(mirror.size):
                    column[i] = multiply_add(share, mirror[i], column[i])


@subkernel
def _drop_aliased(triangle: FloatArray, origin: FloatArray, block: FloatArray) -> int:
    """Pass the row of each dependent column on to the later ones. Returns the slopes' rank."""
    rank = 0
    for j in range(1, len(triangle)):
        squares = 0.0
        for i in range(j + 1):
            squares += triangle[i, j] * triangle[i, j]
        noise = ROUNDING_NOISE * abs(origin[-j]) * triangle[0, 0]
        if triangle[j, j] > _ALIASED * math.sqrt(squares) + noise:
            rank += 1
            continue
        for later in range(j, triangle.shape[1]):
            block[later, slack(block)], triangle[j, later] = triangle[j, later], 0.0
        _absorb(triangle, block, j + 1, 1)
    return rank


@subkernel
def _nearest_to_zero(values: FloatArray) -> float:
    """An origin that is exact for a constant, and that no outlier can pull away."""
    nearest = values[0]
    for i in range(values.size):
        nearest = values[i] if abs(values[i]) < abs(nearest) else nearest
    return nearest


@kernel
def weighted_fit(
    x: FloatArray,
    origin: FloatArray,
    target: FloatArray,
    roots: FloatArray,
    intercept: bool,
    triangle: FloatArray,
    line: FloatArray,
) -> int:
    """Regress `target` on x (k, n), given the square roots of the weights.

    Fills `origin` (k,), which depends on x alone; `triangle` (k + 1, k + 2); and `line` with k
    slopes and the height at the origin. Returns the rank of the slopes.
    """
    k, n = x.shape
    block = np.empty((k + 2, _BLOCK + LINE))
    skipped = slack(block)
    for j in range(k):
        origin[j] = _nearest_to_zero(x[j][:32]) * intercept
    for a in range(k + 1):
        for b in range(k + 2):
            triangle[a, b] = 0.0
    for start in range(0, n, _BLOCK):
        some = roots[start : start + _BLOCK]
        for i in range(some.size):
            block[0, np.uint64(skipped + i)] = some[i] * intercept
        for j in range(k + 1):
            source = x[k - 1 - j][start:] if j < k else target[start:]
            column, centre = block[j + 1][skipped:], origin[k - 1 - j] if j < k else 0.0
            for i in range(some.size):
                column[i] = (source[i] - centre) * some[i]
        _absorb(triangle, block, 0, some.size)
    rank = _drop_aliased(triangle, origin, block)
    for j in range(k, -1, -1):
        rest = triangle[j, k + 1]
        for later in range(j + 1, k + 1):
            rest -= triangle[j, later] * line[k - later]
        line[k - j] = rest / triangle[j, j] if triangle[j, j] else 0.0
    return rank
