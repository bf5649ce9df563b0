"""glmnet's path for one standardised Gaussian problem.

glmnet stops well short of the optimum, so equal numbers need its very sweeps, in its order.
"""

import math
from typing import NamedTuple

from mimext.arrays import FloatArray, IntArray
from mimext.kernels.jit import subkernel
from mimext.kernels.short_vectors import WIDTH, subtract_multiple

MOST_POINTS = 100
_FEWEST_POINTS = 5
_QUIET = 1e-7  # a sweep whose largest squared change is below this has converged
_MOST_SWEEPS = 100_000
_ENOUGH_EXPLAINED = 0.999
_LEAST_GAIN = 1e-5


class Problem(NamedTuple):
    """Room for one fit of p predictors. The target is the last of p + 1 members.

    Some vectors are padded to whole multiples of `WIDTH`.
    """

    means: FloatArray  # (p + 1,)
    spreads: FloatArray  # (p + 1,) with divisor n; 0 for a constant
    correlations: FloatArray  # (p + 1, padded); a row that starts with NaN is yet to be found
    units: FloatArray  # (p + 1, rows) the centred members at length 1, to find such rows from
    gradient: FloatArray  # (padded,)
    totals: FloatArray  # (padded,)
    slopes: FloatArray  # (p,)
    before: FloatArray  # (p,) at the start of an active phase: slopes if listed, else gradients
    active: IntArray  # (p,) predictors in the order in which they first changed
    listed: IntArray  # (p,) 1 for each of those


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
    excess = abs(value) - threshold
    if divisor > 1:  # the lasso is spared the wait for a division
        excess /= divisor
    return math.copysign(excess, value) if excess > 0 else 0.0


@subkernel
def _full_sweep(
    problem: Problem, n: int, size: int, threshold: float, divisor: float, explained: float
) -> tuple[bool, int, float]:
    """Returns whether it was quiet, the size of the active list and the share explained."""
    gradient, slopes = problem.gradient, problem.slopes
    quiet = True
    for k in range(slopes.size):
        slope = _shrunk(gradient[k] + slopes[k], threshold, divisor)
        change = slope - slopes[k]
        if change:
            if not problem.listed[k]:
                problem.listed[k], problem.active[size] = 1, k
                size += 1
                _find_correlations(problem, k, n)
            slopes[k] = slope
            explained += change * (2 * gradient[k] - change)
            quiet &= change * change < _QUIET
            if slopes.size >= WIDTH:
                subtract_multiple(gradient, problem.correlations[k], change)
                continue
            for j in range(slopes.size):
                gradient[j] -= problem.correlations[k, j] * change
    return quiet, size, explained


@subkernel
def _update_unlisted(problem: Problem, active: IntArray) -> None:
    """glmnet moves the other gradients once, at the end of a phase, and rounds accordingly."""
    totals = problem.totals
    for j in range(totals.size):
        totals[j] = 0.0
    for k in active:
        subtract_multiple(totals, problem.correlations[k], problem.slopes[k] - problem.before[k])
    for j in range(problem.slopes.size):
        if not problem.listed[j]:
            problem.gradient[j] = problem.before[j] + totals[j]


@subkernel
def _active_phase(
    problem: Problem, size: int, threshold: float, divisor: float, explained: float, sweeps: int
) -> tuple[float, int]:
    """Sweep the active list until it is quiet. Returns the share explained and all sweeps."""
    gradient, slopes, active = problem.gradient, problem.slopes, problem.active[:size]
    for j in range(slopes.size):
        problem.before[j] = slopes[j] if problem.listed[j] else gradient[j]
    sparse = WIDTH * size < slopes.size + 2 * WIDTH  # otherwise whole vectors are quicker
    quiet = False
    while not quiet and sweeps <= _MOST_SWEEPS:
        quiet, sweeps = True, sweeps + 1
        for k in active:
            slope = _shrunk(gradient[k] + slopes[k], threshold, divisor)
            change = slope - slopes[k]
            if change:
                slopes[k] = slope
                explained += change * (2 * gradient[k] - change)
                quiet &= change * change < _QUIET
                if not sparse:
                    subtract_multiple(gradient, problem.correlations[k], change)
                    continue
                for j in active:
                    gradient[j] -= problem.correlations[k, j] * change
    if size < slopes.size:
        _update_unlisted(problem, active)
    return explained, sweeps


@subkernel
def _start(problem: Problem, n: int, line: FloatArray) -> float:
    """Set up the null model. Returns the largest correlation with the target."""
    _find_correlations(problem, problem.slopes.size, n)
    with_target = problem.correlations[-1]
    largest = 0.0
    for j in range(problem.slopes.size):
        problem.gradient[j], problem.slopes[j], problem.listed[j] = with_target[j], 0.0, 0
        line[j] = 0.0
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
            slope = problem.slopes[j]
            path[point, j] = slope * (spreads[-1] / spreads[j]) if slope else 0.0
        stalled = (explained - earlier) / explained < _LEAST_GAIN
        if point + 1 >= _FEWEST_POINTS and (explained > _ENOUGH_EXPLAINED or stalled):
            return point + 1
    return MOST_POINTS
