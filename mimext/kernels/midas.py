"""Drawing donors with weights that fall as a power of their distance from the recipient."""

import math
from typing import NamedTuple

import numpy as np

from mimext.arrays import FloatArray, IntArray
from mimext.kernels.elementary import exp, log, multiply_add
from mimext.kernels.jit import kernel, subkernel
from mimext.kernels.lanes import shifted_dot
from mimext.kernels.weighted_draw import heapsort, heavy_places, weight_reaching

# Limits of a power's logarithm. R's are the roots of epsilon and of the largest double.
R_FLOOR, CEILING = -26 * math.log(2), 512 * math.log(2)
_NEGLIGIBLE = -CEILING
_TINY = 1e-300  # stands in for a distance of zero
_BATCH = 8  # recipients that share one reading of the donors' slopes
_TILE = 256  # donors at a time


class _Scratch(NamedTuple):
    weights: FloatArray  # (donors,)
    heavy: IntArray  # (donors,) places of those that can be drawn
    values: FloatArray  # (donors,)
    heap: FloatArray  # (observed + 1,)
    order: IntArray  # (observed + 1,) the donors as R sorts them, from entry 1


@subkernel
def _predict(slopes: FloatArray, deviations: FloatArray, predictions: FloatArray) -> None:
    """Fill `predictions` (batch, donors) for each row of `deviations` under each donor's slopes."""
    for start in range(0, slopes.shape[1], _TILE):
        for row in range(predictions.shape[0]):
            tile = predictions[row][start : start + _TILE]
            for i in range(tile.size):
                tile[i] = 0.0
            for j in range(slopes.shape[0]):
                some, deviation = slopes[j][start : start + _TILE], deviations[row, j]
                for i in range(tile.size):
                    tile[i] = multiply_add(some[i], deviation, tile[i])


@subkernel
def _to_distances(predictions: FloatArray, own: FloatArray) -> float:
    """Turn predictions into distances from the donors' own. Returns the least."""
    least = np.float64(np.inf).view(
        np.int64
    )  # bits sort as their numbers do, and their minimum vectorises
    for i in range(own.size):
        predictions[i] = abs(predictions[i] - own[i]) + _TINY
        least = min(least, np.float64(predictions[i]).view(np.int64))
    return np.int64(least).view(np.float64)


@subkernel
def _weigh(
    distances: FloatArray,
    counts: FloatArray,
    kappa: float,
    origin: float,
    floor: float,
    weights: FloatArray,
) -> None:
    for i in range(distances.size):
        exponent = kappa * (origin - log(distances[i]))
        exponent = exponent if exponent > floor else floor
        weights[i] = exponent if exponent < CEILING else CEILING
    for i in range(distances.size):
        weights[i] = counts[i] * exp(weights[i])


@subkernel
def _sort_as_r(scratch: _Scratch, donors: IntArray, observed: IntArray) -> None:
    """Rows that the bootstrap left out have no weight, but they affect the order of ties."""
    donor = 0
    for i in range(observed.size):
        drawn = donor < donors.size and donors[donor] == observed[i]
        scratch.heap[i + 1], scratch.order[i + 1] = scratch.weights[donor] if drawn else 0.0, donor
        donor += drawn
    heapsort(scratch.heap, scratch.order, observed.size)


@subkernel
def _select(scratch: _Scratch, total: float, uniform: float) -> tuple[int, int]:
    """The donor that is drawn if ties keep their order and, if it is tied, its rank from 1."""
    weights = scratch.weights
    # The donors below this weight cannot, all together, fill what lies beyond the goal.
    least = 0.5 * (1 - uniform) * total / weights.size
    found = heavy_places(weights, least, scratch.heavy, scratch.values)
    weight, ties, skipped = weight_reaching(scratch.values[:found], uniform * total)
    chosen, rank, seen = 0, skipped + 1, 0
    for donor in scratch.heavy[:found]:
        rank += weights[donor] > weight
        if weights[donor] == weight:
            chosen = donor if seen == skipped else chosen
            seen += 1
    return chosen, rank if ties > 1 else 0


@subkernel
def _gather_batch(
    design: FloatArray,
    predictors: IntArray,
    means: FloatArray,
    recipients: IntArray,
    deviations: FloatArray,
    starts: IntArray,
) -> int:
    """List the runs of recipients with equal predictors from `starts[0]`. Returns how many."""
    runs = 0
    for place in range(starts[0], recipients.size):
        differs = runs == 0
        for j in range(predictors.size):
            deviations[runs, j] = design[predictors[j], recipients[place]] - means[j]
            differs |= deviations[runs, j] != deviations[runs - 1, j]
        starts[runs] = place
        if differs and runs == _BATCH:
            return runs
        runs += differs
    starts[runs] = recipients.size
    return runs


@kernel
def draw_donors(
    design: FloatArray,
    predictors: IntArray,
    means: FloatArray,
    observed: IntArray,
    donors: IntArray,
    counts: FloatArray,
    slopes: FloatArray,
    kappa: float,
    recipients: IntArray,
    uniforms: FloatArray,
    clamped: bool,
) -> tuple[IntArray, FloatArray]:
    """Each recipient's donor row, given each donor's `slopes` (k, donors).

    If `clamped`, weights have R's limits, and a donor drawn at a limit is reported with the
    excess of its squared distance over the nearest donor's.
    """
    k, n = predictors.size, donors.size
    own = np.zeros(n)  # summed as in `_predict`, so that equal rows are at distance zero
    for j in range(k):
        for i in range(n):
            own[i] = multiply_add(slopes[j, i], design[predictors[j], donors[i]] - means[j], own[i])
    numbers, places = np.empty((3, observed.size + 1)), np.empty((2, observed.size + 1), np.int64)
    scratch = _Scratch(numbers[0][:n], places[0], numbers[1], numbers[2], places[1])
    deviations, distances = np.empty((_BATCH + 1, k)), np.empty((_BATCH, n))
    chosen, excess = np.empty(recipients.size, np.int64), np.zeros(recipients.size)
    starts = np.empty(_BATCH + 1, np.int64)
    starts[0], zeros = 0, np.zeros(n)
    while starts[0] < recipients.size:
        runs = _gather_batch(design, predictors, means, recipients, deviations, starts)
        _predict(slopes, deviations, distances[:runs])
        for run in range(runs):
            nearest = _to_distances(distances[run], own)
            origin, floor = (0.0, R_FLOOR) if clamped else (log(nearest), _NEGLIGIBLE)
            _weigh(distances[run], counts, kappa, origin, floor, scratch.weights)
            total, is_sorted = shifted_dot(scratch.weights, 0.0, zeros, -1.0), False
            for place in range(starts[run], starts[run + 1]):
                donor, rank = _select(scratch, total, uniforms[place])
                if rank and clamped:
                    if not is_sorted:
                        _sort_as_r(scratch, donors, observed)
                    donor, is_sorted = scratch.order[rank], True
                chosen[place], distance = donors[donor], distances[run, donor]
                if not floor < kappa * (origin - log(distance)) < CEILING:
                    excess[place] = distance**2 - nearest**2
        starts[0] = starts[runs]
    return chosen, excess
