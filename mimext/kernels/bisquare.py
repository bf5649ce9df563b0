"""The steps of S and M regression with Tukey's bisquare.

`data` is (p + 1, n): p columns of a design, any intercept among them, and then the response, all
with a spread near 1. `work` is (4, n) scratch whose first row holds the current residuals.
"""

import math

import numpy as np

from mimext.arrays import FloatArray, IntArray
from mimext.kernels.combinations import GROUP, combine, subtract_multiple
from mimext.kernels.jit import kernel, subkernel
from mimext.kernels.lanes import shifted_dot
from mimext.kernels.least_squares import factorise, solve_lower, solve_upper
from mimext.kernels.stream import State, uniform
from mimext.kernels.vectors import aligned_zeros

S_TUNING = 1.54764  # half of the rows may be wild
M_TUNING = 4.685061  # 95% efficient for normal errors
EXACT = 1e-9  # a smaller scale means that most rows lie on the fit
_DEPENDENT = 1e-7


@subkernel
def _set_residuals(data: FloatArray, line: FloatArray, work: FloatArray) -> None:
    residuals, response = work[0], data[line.size]
    for i in range(residuals.size):
        residuals[i] = response[i]
    for j in range(line.size):
        column, slope = data[j], line[j]
        for i in range(residuals.size):
            residuals[i] -= slope * column[i]


@subkernel
def _loss(work: FloatArray, limit: float) -> float:
    """The sum of rho, which reaches 1 at `limit`. Leaves the weights in work[2]."""
    residuals, roots, weights = work[0], work[1], work[2]
    inverse = 1 / limit
    for i in range(residuals.size):
        root = 1 - (residuals[i] * inverse) * (residuals[i] * inverse)
        root = root if root > 0 else 0.0
        roots[i], weights[i] = root, root * root
    return residuals.size - shifted_dot(roots, 0.0, weights, 0.0)


@subkernel
def _m_scale(work: FloatArray, scale: float, target: float, tolerance: float) -> float:
    """The scale at which the loss is `target`, by Newton's method within a bracket."""
    low, high = 0.0, math.inf
    for _ in range(500):
        loss = _loss(work, S_TUNING * scale)
        slope = 6 * (shifted_dot(work[1], 0.0, work[1], 0.0) - (work.shape[1] - loss))
        change = (loss - target) / (slope if slope > 1e-9 else 1e-9)
        if abs(change) < tolerance:
            return scale * (1 + change)
        low, high = (scale, high) if change > 0 else (low, scale)
        if high < EXACT:
            return 0.0
        scale *= 4.0 if change > 3 else 0.25 if change < -0.75 else 1 + change
        if not low < scale < high:
            scale = math.sqrt(low * high)
    return scale


@subkernel
def _reweighted_step(
    data: FloatArray, line: FloatArray, work: FloatArray, squares: FloatArray
) -> float:
    """Move `line` to the fit with the weights in `work`. Returns how far fitted values moved."""
    p, weights, weighted = line.size, work[2], work[3]
    cross, factor, change = squares[0], squares[1], squares[2][0]
    for a in range(p):
        column = data[a]
        for i in range(column.size):
            weighted[i] = weights[i] * column[i]
        for b in range(a + 1):
            cross[a, b] = shifted_dot(weighted, 0.0, data[b], 0.0)
        change[a] = shifted_dot(weighted, 0.0, work[0], 0.0)
    factorise(cross, factor, 0.0)
    solve_upper(factor, change)
    moved = math.sqrt(shifted_dot(change, 0.0, change, 0.0) / weights.size)
    solve_lower(factor, change)
    for a in range(p):
        line[a] += change[a]
    _set_residuals(data, line, work)
    return moved


@kernel
def refine(
    data: FloatArray,
    lines: FloatArray,
    scales: FloatArray,
    fixed_scale: bool,
    steps: int,
    tolerance: float,
) -> bool:
    """Improve lines (c, p) in place, as M estimates or, with their scales, as S estimates.

    Returns whether the last of them has converged.
    """
    p, n = lines.shape[1], data.shape[1]
    work, squares = np.empty((4, n)), np.empty((3, p, p))
    converged = False
    for c in range(scales.size):
        _set_residuals(data, lines[c], work)
        converged = False
        for step in range(steps + 1):
            done = converged or step == steps
            if not fixed_scale and scales[c] > 0:
                accuracy = tolerance if done else 0.05
                scales[c] = _m_scale(work, scales[c], (n - p) / 2, accuracy)
            if done or scales[c] == 0:
                break
            _loss(work, (M_TUNING if fixed_scale else S_TUNING) * scales[c])
            converged = _reweighted_step(data, lines[c], work, squares) < tolerance * scales[c]
    return converged


@subkernel
def _pass_through(
    row: FloatArray, line: FloatArray, free: FloatArray, axes: IntArray, left: int
) -> bool:
    """Bend `line` through a row along one of `left` directions, which that uses up.

    Direction a has a 1 at axes[a], and free[u, a] at the u-th of `axes` from the end, which are
    those used up. The last two rows of `free` are scratch. False if the row depends on those
    that the line already passes through.
    """
    p, pivot, size, gap = line.size, 0, 0.0, row[line.size]
    used, along, last = p - left, free[p], left - 1
    for j in range(p):
        size += abs(row[j])
        gap -= row[j] * line[j]
    for u in range(used):
        free[p + 1, u] = row[np.uint64(axes[np.uint64(p - 1 - u)])]
    combine(free, free[p + 1][:used], 0, left, along)
    largest = 0.0
    for a in range(left):
        along[a] += row[np.uint64(axes[a])]
        pivot, largest = (a, abs(along[a])) if abs(along[a]) > largest else (pivot, largest)
    if largest <= _DEPENDENT * size:
        return False
    inverse = 1 / along[pivot]
    axes[pivot], axes[last], along[pivot] = axes[last], axes[pivot], along[last]
    for a in range(last):
        free[used, a] = -along[a] * inverse
    line[axes[last]] += gap * inverse
    for u in range(used):
        share, free[u, pivot] = free[u, pivot], free[u, last]
        free[p + 1, u] = share
        line[np.uint64(axes[np.uint64(p - 1 - u)])] += share * (gap * inverse)
    for u in range(used):
        subtract_multiple(free[u], free, used, -free[p + 1, u], last)
    return True


@subkernel
def _elemental_line(
    state: State,
    rows: FloatArray,
    order: IntArray,
    line: FloatArray,
    free: FloatArray,
    axes: IntArray,
    spare: int,
) -> int:
    """A line through random independent rows. Returns how many directions no row could fix."""
    left = line.size
    for a in range(left):
        line[a], axes[a] = 0.0, a
    for i in range(order.size):
        if left <= spare:
            break
        other = i + int(uniform(state) * (order.size - i))
        order[i], order[other] = order[other], order[i]
        left -= _pass_through(rows[order[i]], line, free, axes, left)
    return left


@kernel
def best_elemental_lines(
    state: State, data: FloatArray, rows: FloatArray, tries: int, lines: FloatArray
) -> FloatArray:
    """Fill `lines` with the best of some random lines, and return their scales.

    `rows` is the transpose of `data`.
    """
    p, n = lines.shape[1], data.shape[1]
    work, line, free = np.empty((4, n)), np.empty(p), aligned_zeros(p + 2, p + -p % GROUP)
    axes = np.empty(p, np.int64)
    scales, order = np.empty(lines.shape[0]), np.empty(n, np.int64)
    for i in range(n):
        order[i] = i
    worst = spare = 0
    for tried in range(tries):
        spare = _elemental_line(state, rows, order, line, free, axes, spare)
        _set_residuals(data, line, work)
        if tried < scales.size:
            worst, scales[tried] = tried, 1.0
        elif scales[worst] == 0 or _loss(work, S_TUNING * scales[worst]) >= (n - p) / 2:
            continue
        scales[worst] = _m_scale(work, scales[worst], (n - p) / 2, 0.05)
        for j in range(p):
            lines[worst, j] = line[j]
        for c in range(scales.size if tried >= scales.size - 1 else 0):
            worst = c if scales[c] > scales[worst] else worst
    return scales
