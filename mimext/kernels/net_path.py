"""glmnet's path for one standardised Gaussian problem.

glmnet stops well short of the optimum, so equal numbers need its very sweeps, in its order.
"""

import math
from typing import NamedTuple

import numpy as np

from mimext.arrays import FloatArray, IntArray
from mimext.kernels.combinations import GROUP, combine, subtract_multiple
from mimext.kernels.jit import subkernel

MOST_POINTS = 100
_FEWEST_POINTS = 5
_QUIET = 1e-7  # a sweep whose largest squared change is below this has converged
_MOST_SWEEPS = 100_000
_ENOUGH_EXPLAINED = 0.999
_LEAST_GAIN = 1e-5


class Problem(NamedTuple):
    """Room for one fit of p predictors. The target is the last of p + 1 members.

    The sweeps hold the predictors in their own order: first the active list, which has those that
    ever changed in the order in which they did, and then the rest. Vectors are padded to a whole
    `GROUP`.
    """

    means: FloatArray  # (p + 1,)
    spreads: FloatArray  # (p + 1,) with divisor n; 0 for a constant
    correlations: FloatArray  # (p + 1, padded); a row that starts with NaN is yet to be found
    units: FloatArray  # (p + 1, rows) the centred members at length 1, to find such rows from
    listed: FloatArray  # (p, padded) the active predictors' correlations, in the sweeps' order
    gradient: FloatArray  # (padded,) in that order, as are the next three
    totals: FloatArray  # (padded,)
    slopes: FloatArray  # (p,)
    before: FloatArray  # (p,) at the start of an active phase: slopes if listed, else gradients
    order: IntArray  # (p,) the predictor at each place of that order
    places: IntArray  # (p,) and the place of each predictor


@subkernel
def r_dot(a: FloatArray, b: FloatArray, n: int) -> float:
    """An inner product of n terms, rounded as in glmnet on x86-64."""
    first = second = third = fourth = 0.0
    for block in range(n >> 2):
        i = 4 * block
        first += a[i] * b[i]
        second += a[i + 1] * b[i + 1]
        third += a[i + 2] * b[i + 2]
        fourth += a[i + 3] * b[i + 3]
    even, odd = first + third, second + fourth
    if n & 2:
        i = n & ~3
        even += a[i] * b[i]
        odd += a[i + 1] * b[i + 1]
    return even + odd + (a[n - 1] * b[n - 1] if n & 1 else 0.0)


@subkernel
def _find_correlations(problem: Problem, k: int, n: int) -> None:
    """Most predictors of a wide problem never enter, so a row is found only when needed."""
    row = problem.correlations[k]
    if math.isnan(row[0]):
        for j in range(problem.means.size):
            row[j] = r_dot(problem.units[j], problem.units[k], n)
        row[k] = 1.0


@subkernel
def _shrunk(value: float, threshold: float, divisor: float) -> float:
    held = value if value < threshold else threshold
    excess = value - (held if held > -threshold else -threshold)
    return excess / divisor if divisor > 1 else excess  # the lasso is spared the wait


@subkernel
def _enlist(problem: Problem, n: int, k: int, size: int) -> None:
    """Move predictor k to the end of an active list of this size. Its slope is still zero."""
    order, listed, gradient = problem.order, problem.listed, problem.gradient
    place, displaced = problem.places[k], order[size]
    order[size], order[place] = k, displaced
    problem.places[displaced], problem.places[k] = place, size
    gradient[size], gradient[place] = gradient[place], gradient[size]
    for a in range(size):
        listed[a, size], listed[a, place] = listed[a, place], listed[a, size]
    _find_correlations(problem, k, n)
    for j in range(order.size):
        listed[size, j] = problem.correlations[k, np.uint64(order[j])]


@subkernel
def _full_sweep(
    problem: Problem, n: int, size: int, threshold: float, divisor: float, explained: float
) -> tuple[bool, int, float]:
    """Returns whether it was quiet, the size of the active list and the share explained."""
    gradient, slopes, places = problem.gradient, problem.slopes, problem.places
    quiet, pull = True, gradient[places[0] if places.size else 0]
    for k in range(slopes.size):
        place, next_k = np.uint64(places[k]), np.uint64(k + 1 if k + 1 < slopes.size else 0)
        slope = _shrunk(pull + slopes[place], threshold, divisor)
        change = slope - slopes[place]
        if places[k] >= size:
            if not change:
                pull = gradient[np.uint64(places[next_k])]
                continue
            _enlist(problem, n, k, size)
            place, size = np.uint64(size), size + 1
        slopes[place] = slope
        explained += change * (2 * pull - change)
        quiet &= change * change < _QUIET
        following = np.uint64(places[next_k])
        pull = gradient[following] - problem.listed[place, following] * change
        subtract_multiple(gradient, problem.listed, int(place), change, slopes.size)
    return quiet, size, explained


@subkernel
def _update_unlisted(problem: Problem, size: int) -> None:
    """glmnet moves the other gradients once, at the end of a phase, and rounds accordingly."""
    totals, before, p = problem.totals, problem.before, problem.slopes.size
    for a in range(size):
        before[a] -= problem.slopes[a]
    combine(problem.listed, before[:size], size - size % GROUP, p, totals)
    for j in range(size, p):
        problem.gradient[np.uint64(j)] = before[np.uint64(j)] + totals[np.uint64(j)]


@subkernel
def _active_phase(
    problem: Problem, size: int, threshold: float, divisor: float, explained: float, sweeps: int
) -> tuple[float, int]:
    """Sweep the active list until it is quiet. Returns the share explained and all sweeps."""
    gradient, slopes, listed = problem.gradient, problem.slopes, problem.listed
    for j in range(slopes.size):
        problem.before[j] = slopes[j] if j < size else gradient[j]
    quiet, pull = False, gradient[0]
    while not quiet and sweeps <= _MOST_SWEEPS:
        quiet, sweeps = True, sweeps + 1
        for a in range(size):
            slope = _shrunk(pull + slopes[a], threshold, divisor)
            change, slopes[a] = slope - slopes[a], slope
            explained += change * (2 * pull - change)
            quiet &= change * change < _QUIET
            # The next gradient is found apart as well, so that it need not wait for the vector.
            following = np.uint64(a + 1 if a + 1 < size else 0)
            pull = gradient[following] - listed[a, following] * change
            subtract_multiple(gradient, listed, a, change, size)
    if size < slopes.size:
        _update_unlisted(problem, size)
    return explained, sweeps


@subkernel
def _start(problem: Problem, n: int, line: FloatArray) -> float:
    """Set up the null model. Returns the largest correlation with the target."""
    _find_correlations(problem, problem.slopes.size, n)
    with_target = problem.correlations[-1]
    largest = 0.0
    for j in range(problem.slopes.size):
        problem.gradient[j], problem.slopes[j], line[j] = with_target[j], 0.0, 0.0
        problem.order[j] = problem.places[j] = j
        largest = max(largest, abs(with_target[j]))
    return largest


@subkernel
def fit_path(
    problem: Problem, n: int, width: int, alpha: float, lambdas: FloatArray, path: FloatArray
) -> int:
    """Fill `lambdas` (100,) and the slopes `path` (100, p). Returns the number of points.

    `width` is the number of columns that glmnet would be given, constant ones included.
    """
    spreads = problem.spreads
    penalty = _start(problem, n, path[0]) / max(alpha, 0.001)
    lambdas[0] = penalty * spreads[-1]
    if not penalty:
        return 1
    step = (0.01 if n < width else 0.0001) ** (1 / (MOST_POINTS - 1))
    size, sweeps, explained, phased = 0, 1, 0.0, False
    for point in range(1, MOST_POINTS):
        penalty *= step
        threshold, divisor = penalty * alpha, 1 + penalty * (1 - alpha)
        earlier, quiet = explained, False
        while not quiet:
            if phased:
                explained, sweeps = _active_phase(
                    problem, size, threshold, divisor, explained, sweeps
                )
            if sweeps > _MOST_SWEEPS:
                return point
            quiet, size, explained = _full_sweep(problem, n, size, threshold, divisor, explained)
            sweeps += 1
            phased |= not quiet
        lambdas[point] = penalty * spreads[-1]
        for j in range(problem.slopes.size):
            slope = problem.slopes[np.uint64(problem.places[j])]
            path[point, j] = slope * (spreads[-1] / spreads[j]) if slope else 0.0
        stalled = (explained - earlier) / explained < _LEAST_GAIN
        if point + 1 >= _FEWEST_POINTS and (explained > _ENOUGH_EXPLAINED or stalled):
            return point + 1
    return MOST_POINTS
