"""Drawing a class from the shares in a leaf, as R's `sample(prob = )` draws from rpart's.

R lays the classes out by falling probability. Equal counts are common, and then the last bit of
each probability and the heap that sorts them decide the order.
"""

import numpy as np

from mimext.arrays import FloatArray, IntArray
from mimext.kernels.jit import kernel, subkernel
from mimext.kernels.leaves import SIZE, START
from mimext.kernels.slots import Places
from mimext.kernels.stream import State, uniform
from mimext.kernels.weighted_draw import heapsort


@subkernel
def _to_probabilities(shares: FloatArray, counts: IntArray, n: int) -> None:
    """From a leaf's counts, by way of the priors, and normalised by rpart and again by R."""
    total = lost = 0.0
    for code in range(shares.size):
        share = shares[code] = shares[code] * (counts[code] / n / counts[code])
        # R adds these in extended precision, which keeps what each addition would lose.
        added = total + share
        lost += (total - added) + share if total >= share else (share - added) + total
        total = added
    total, again = total + lost, 0.0
    for code in range(shares.size):
        shares[code] /= total
        again += shares[code]
    for code in range(shares.size):
        shares[code] /= again


@kernel
def draw_classes(
    state: State, y: FloatArray, counts: IntArray, members: Places, pools: Places
) -> IntArray:
    """A class for each wanted row. `counts` has those of `y`, none of them 0."""
    shares, order = np.empty(counts.size + 1), np.empty(counts.size + 1, np.int64)  # from 1
    # A leaf has no more classes than members, so its table goes where they are listed.
    classes, limits = np.empty(y.size, np.int64), np.zeros(y.size)
    drawn = np.empty(len(pools), np.int64)
    for i in range(drawn.size):
        start, size = np.int64(pools[i, START]), np.int64(pools[i, SIZE])
        if not limits[start]:
            for code in range(counts.size):
                shares[code + 1], order[code + 1] = 0.0, code
            for place in range(start, start + size):
                shares[int(y[members[place]]) + 1] += 1
            _to_probabilities(shares[1:], counts, y.size)
            heapsort(shares, order, counts.size)
            limit = 0.0
            for k in range(size if size < counts.size else counts.size):
                limit += shares[k + 1]
                classes[start + k], limits[start + k] = order[k + 1], limit
        point = uniform(state)  # at most 1 - 2^-32, so the last limit is never passed
        while point > limits[start]:
            start += 1
        drawn[i] = classes[start]
    return drawn
