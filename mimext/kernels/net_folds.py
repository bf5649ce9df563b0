"""Cross-validation of glmnet's path. Folds are labelled from 1, and 0 holds out nothing."""

import math

import numpy as np

from mimext.arrays import FloatArray, IntArray
from mimext.kernels.combinations import GROUP, combine
from mimext.kernels.jit import kernel, subkernel
from mimext.kernels.lanes import TILE
from mimext.kernels.moments import (
    BLOCK_ROOM,
    STRETCH,
    add_products,
    fill_rough_means,
    finish_moments,
)
from mimext.kernels.net_path import MOST_POINTS, Problem, fit_path, r_dot
from mimext.kernels.vectors import aligned_zeros

_ROOM_FOR_POINTS = MOST_POINTS + -MOST_POINTS % GROUP
_ROW_BITS = 32
_DEGENERATE = 1e-10  # this near to a correlation of 1, or of 0, the last bit decides


def fold_moments(
    design: FloatArray, members: IntArray, rows: IntArray, folds: IntArray, n_folds: int
) -> FloatArray:
    """Shape (folds, k + 2, k): each fold's centred cross-products, then means, then size."""
    keys = (folds << _ROW_BITS) | rows
    keys.sort()  # by row too, so that all folds can share one reading of the design
    ends = keys.searchsorted(np.arange(1, n_folds + 2) << _ROW_BITS)
    keys &= (1 << _ROW_BITS) - 1
    return _moments_by_fold(design, members, keys, ends)


@kernel
def _moments_by_fold(
    design: FloatArray, members: IntArray, rows: IntArray, ends: IntArray
) -> FloatArray:
    k, n_folds, done, unweighted = members.size, ends.size - 1, ends.copy(), np.empty(0)
    moments, products = np.zeros((n_folds, k + 2, k)), np.zeros((n_folds, k + TILE, k + TILE))
    block, stretch = np.empty((k + 1, BLOCK_ROOM)), 2 * STRETCH
    for fold in range(n_folds):
        fill_rough_means(design, members, rows[ends[fold] : ends[fold + 1]], moments[fold, k])
    for limit in range(stretch, design.shape[1] + stretch, stretch):
        for fold in range(n_folds):
            start = stop = done[fold]
            while stop < ends[fold + 1] and rows[stop] < limit:
                stop += 1
            shift, done[fold] = moments[fold, k], stop
            add_products(
                design, members, shift, rows[start:stop], unweighted, block, products[fold]
            )
    for fold in range(n_folds):
        finish_moments(products[fold], moments[fold, k], moments[fold])
        moments[fold, k + 1, 0] = ends[fold + 1] - ends[fold]
    return moments


@subkernel
def _pool(problem: Problem, moments: FloatArray, held_out: int) -> int:
    """Add up the other folds' moments, in which a constant stays exact. Returns their rows."""
    means, cross, shifts = problem.means, problem.correlations, problem.spreads
    k, n = means.size, 0.0
    for fold in range(moments.shape[0]):
        if fold + 1 != held_out:
            size = moments[fold, k + 1, 0]
            share = size / (n + size)
            for a in range(k):
                centre = means[a] if n else 0.0
                shifts[a] = moments[fold, k, a] - centre
                means[a] = centre + share * shifts[a]
                row, own, weight = cross[a], moments[fold, a], n * share * shifts[a]
                for b in range(a + 1):
                    row[b] = (row[b] + weight * shifts[b] if n else 0.0) + own[b]
            n += size
    return int(n)


@subkernel
def _standardise_pooled(problem: Problem, n: int) -> bool:
    """Turn pooled cross-products into correlations. False if only R's own rounding will do."""
    cross, spreads = problem.correlations, problem.spreads
    k, largest = spreads.size, 0.0
    for a in range(k):
        row = cross[a]
        spreads[a], row[a], largest = math.sqrt(row[a] / n), 1.0, 0.0
        for b in range(a):
            scale = n * spreads[a] * spreads[b]
            row[b] = row[b] / scale if scale else 0.0
        for b in range(a):
            cross[b, a] = row[b]
            largest = abs(row[b]) if abs(row[b]) > largest else largest
        if largest > 1 - _DEGENERATE:
            return False
    return largest > _DEGENERATE


@subkernel
def _standardise_rows(
    problem: Problem,
    design: FloatArray,
    members: IntArray,
    rows: IntArray,
    folds: IntArray,
    held_out: int,
    shares: FloatArray,
) -> int:
    """Standardise the other folds' rows, rounding as glmnet does. Returns how many they are."""
    n = 0
    for fold in folds:
        n += fold != held_out
    for i in range(n):
        shares[i] = 1 / n
    for j in range(members.size):
        unit, source, filled = problem.units[j], design[members[j]], 0
        for i in range(rows.size):
            unit[filled] = source[rows[i]]
            filled += folds[i] != held_out
        mean, first, varies = r_dot(unit, shares, n), unit[0], False
        for i in range(n):
            varies |= unit[i] != first
            unit[i] = math.sqrt(1 / n) * (unit[i] - mean)
        spread = math.sqrt(r_dot(unit, unit, n)) if varies else 0.0
        for i in range(n):
            unit[i] = unit[i] / spread if spread else 0.0
        problem.means[j], problem.spreads[j] = mean if varies else first, spread
        problem.correlations[j, 0] = math.nan
    return n


@subkernel
def _interpolate(
    lambdas: FloatArray, path: FloatArray, wanted: FloatArray, lines: FloatArray
) -> None:
    """A fold's slopes at the `wanted` lambdas, held at the ends of its own path, as (p, wanted)."""
    lower = 0
    for point in range(wanted.size):
        while lower < lambdas.size - 1 and lambdas[lower] > wanted[point]:
            lower += 1
        upper, share = max(lower - 1, 0), 0.0
        if lower and wanted[point] > lambdas[lower]:
            share = (wanted[point] - lambdas[lower]) / (lambdas[upper] - lambdas[lower])
        for j in range(path.shape[1]):
            lines[j, point] = share * path[upper, j] + (1 - share) * path[lower, j]


@subkernel
def _errors_from_moments(
    lines: FloatArray,
    moments: FloatArray,
    means: FloatArray,
    values: FloatArray,
    residuals: FloatArray,
    errors: FloatArray,
) -> None:
    """A fold's summed squared errors: those of its mean, and those about its mean.

    `lines` has -1 for the target, so that its product with a row is minus a residual.
    """
    k = means.size
    for j in range(k):
        values[j] = moments[k, j] - means[j]
    combine(lines, values, 0, errors.size, residuals)
    for point in range(errors.size):
        errors[point] = moments[k + 1, 0] * residuals[point] ** 2
    for j in range(k):
        combine(lines, moments[j][:j], 0, errors.size, residuals)
        line, square = lines[j], moments[j, j]
        for point in range(errors.size):
            errors[point] += (2 * residuals[point] + square * line[point]) * line[point]


@kernel
def fit_folds(
    design: FloatArray,
    members: IntArray,
    rows: IntArray,
    folds: IntArray,
    moments: FloatArray,
    alpha: float,
    width: int,
    first: int,
    stop: int,
    points: int,
    curve: FloatArray,
    path: FloatArray,
    means: FloatArray,
    errors: FloatArray,
) -> tuple[int, int]:
    """Fit without each of the folds `first` to `stop`, from `moments` unless those are empty.

    The fit without fold 0 fills `curve[0]` with lambdas, `path` (100, p) and `means` (p + 1,).
    The others add their squared errors to `errors`, which has a row for each fold or each row.
    Returns the points on the path, and how many of these fits had nothing that varies.
    """
    k, p = members.size, members.size - 1
    room, lists = aligned_zeros(k + p + 7, k + -k % GROUP), np.empty((2, p), np.int64)
    vectors, units = room[k + p :], np.empty((k + 1, rows.size + 1))
    problem = Problem(
        vectors[0][:k],
        vectors[1][:k],
        room[:k],
        units,
        room[k : k + p],
        vectors[2],
        vectors[3],
        vectors[4][:p],
        vectors[5][:p],
        lists[0],
        lists[1],
    )
    own_path, lines = np.empty((MOST_POINTS, p)), aligned_zeros(k + 2, _ROOM_FOR_POINTS)
    for point in range(MOST_POINTS):
        lines[p, point] = -1.0
    values, residuals, constant = vectors[6][:k], lines[k + 1], 0
    for fold in range(first, stop):
        n = _pool(problem, moments, fold) if moments.size else 0
        if not (n and _standardise_pooled(problem, n)):
            n = _standardise_rows(problem, design, members, rows, folds, fold, units[k])
        lambdas = lines[k] if fold else curve[0]
        length = fit_path(problem, n, width, alpha, lambdas, own_path if fold else path)
        constant += length == 1
        if not fold:
            points = length
            for j in range(k):
                means[j] = problem.means[j]
            continue
        _interpolate(lambdas[:length], own_path, curve[0][:points], lines)
        if moments.size:
            _errors_from_moments(
                lines,
                moments[fold - 1],
                problem.means,
                values,
                residuals,
                errors[fold - 1][:points],
            )
            continue
        for i in range(rows.size):
            if folds[i] == fold:
                for j in range(k):
                    values[j] = design[members[j], rows[i]] - problem.means[j]
                combine(lines, values, 0, points, residuals)
                totals = errors[i if errors.shape[0] == rows.size else fold - 1]
                for point in range(points):
                    totals[point] += residuals[point] ** 2
    return points, constant


@kernel
def summarise(errors: FloatArray, folds: IntArray, points: int, curve: FloatArray) -> int:
    """Fill `curve[1]` with the mean errors and `curve[2]` with their standard errors.

    Returns the first point at which the mean is least.
    """
    groups, n = errors.shape[0], folds.size
    sizes = np.zeros(groups)
    for i in range(n):
        sizes[i if groups == n else folds[i] - 1] += 1
    best = 0
    for point in range(points):
        total = scatter = 0.0
        for group in range(groups):
            total += errors[group, point]
        for group in range(groups):
            scatter += (errors[group, point] - sizes[group] * (total / n)) ** 2 / sizes[group]
        curve[1, point], curve[2, point] = total / n, math.sqrt(scatter / n / (groups - 1))
        if curve[1, point] < curve[1, best]:
            best = point
    return best
