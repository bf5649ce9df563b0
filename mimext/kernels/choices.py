"""R's `sample(n, size, TRUE, prob)`, for up to 200 choices; past that R changes its method."""

import numpy as np

from mimext.arrays import FloatArray, IntArray
from mimext.kernels.jit import kernel
from mimext.kernels.stream import State, uniform
from mimext.kernels.weighted_draw import heapsort


@kernel
def weighted_indices(state: State, shares: FloatArray, size: int) -> IntArray:
    """`size` draws with replacement. The shares add up to 1."""
    n = shares.size
    ordered, labels = np.empty(n + 1), np.empty(n + 1, np.int64)
    for i in range(n):
        ordered[i + 1], labels[i + 1] = shares[i], i
    heapsort(ordered, labels, n)
    chosen = np.empty(size, np.int64)
    for i in range(size):
        goal, place, reached = uniform(state), 1, ordered[1]
        while place < n and goal > reached:
            place += 1
            reached += ordered[place]
        chosen[i] = labels[place]
    return chosen
