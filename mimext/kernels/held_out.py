"""Cross-validation of least squares."""

import numpy as np

from mimext.arrays import FloatArray, IntArray
from mimext.kernels.jit import kernel
from mimext.kernels.least_squares import solve
from mimext.kernels.moments import moments_of
from mimext.kernels.prediction import fill_heights


@kernel
def held_out_mse(designs: FloatArray, folds: IntArray, n_folds: int) -> float:
    """Over designs (m, k + 1, n), whose last column is the response. Folds are labelled from 1."""
    m, k, n = designs.shape[0], designs.shape[1] - 1, designs.shape[2]
    members, unweighted = np.empty(k + 1, np.int64), np.empty(0)
    for j in range(k + 1):
        members[j] = j
    training, held_out = np.empty(n, np.int64), np.empty(n, np.int64)
    total, heights = 0.0, np.empty(n)
    for fold in range(1, n_folds + 1):
        held = 0
        for i in range(n):
            training[i - held] = held_out[held] = i
            held += folds[i] == fold
        for d in range(m):
            means, cross = moments_of(designs[d], members, training[: n - held], unweighted)
            line, rows = solve(cross)[0], held_out[:held]
            fill_heights(
                designs[d], members[:k], means, line, rows, heights, line, rows[:0], heights
            )
            for i in range(held):
                total += (designs[d, k, held_out[i]] - means[k] - heights[i]) ** 2
    return total / (m * n)
