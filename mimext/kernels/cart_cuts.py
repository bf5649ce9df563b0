"""rpart's risk of a node, and its best cut along one predictor.

Different predictors often cut a small node in the same way, and then rounding picks the winner.
So the order and the brackets of every sum here are rpart's, and must stay as they are.

A node is given as its rows in the predictor's `order`, and their `ranks`. A cut is returned as
its gain, the number of rows below it, and whether those have the lower mean.
"""

import numpy as np

from mimext.arrays import FloatArray, IntArray
from mimext.kernels.jit import kernel, subkernel
from mimext.kernels.slots import Places

_BELOW, _ALL = 0, 1
_ROUNDING = 1e-7  # far more than a Gini sum's error, as a share of the node's size


@subkernel
def _mean(y: FloatArray, order: Places) -> float:
    total = 0.0
    for i in range(order.size):
        total += y[order[i]]
    return total / order.size


@subkernel
def risk_of(y: FloatArray, order: Places, tally: IntArray) -> float:
    """The sum of squares or, if `tally` has a row for each class, the rows misclassified."""
    if not tally.shape[0]:
        mean, squares = _mean(y, order), 0.0
        for i in range(order.size):
            squares += (y[order[i]] - mean) * (y[order[i]] - mean)
        return squares
    for code in range(tally.shape[0]):
        tally[code, _ALL] = 0
    most = 0
    for i in range(order.size):
        own = np.uint32(y[order[i]])
        tally[own, _ALL] += 1
        most = tally[own, _ALL] if tally[own, _ALL] > most else most
    return float(order.size - most)


@subkernel
def numeric_cut(
    y: FloatArray, order: Places, ranks: Places, minbucket: int, risk: float
) -> tuple[float, int, bool]:
    """The gain is the share of the `risk` that the cut explains."""
    mean, n = _mean(y, order), order.size
    best, best_size, best_sum, below = 0.0, 0, 0.0, 0.0
    for i in range(n - minbucket):
        below += y[order[i]] - mean
        square = below * below
        between = square / (i + 1) + square / (n - i - 1)
        if between > best and i + 1 >= minbucket and ranks[i] != ranks[i + 1]:
            best, best_size, best_sum = between, i + 1, below
    return best / risk, best_size, best_sum < 0


@kernel
def class_weights(counts: IntArray) -> FloatArray:
    """rpart's weight for a row of each class. They are all equal, but for their rounding."""
    n, total, weights = 0, 0.0, np.zeros(counts.size)
    for code in range(counts.size):
        n += counts[code]
    for code in range(counts.size):
        for _ in range(counts.size - 1):
            total += counts[code] / n
            weights[code] += counts[code] / n
    for code in range(counts.size):
        weights[code] /= total * (counts[code] / n)
    return weights


@subkernel
def _impurity(
    tally: IntArray, weights: FloatArray, below: float, above: float
) -> tuple[float, bool]:
    """The Gini impurity of two sides with these weights, and whether the lower has lower codes."""
    impurity = low_mean = high_mean = 0.0
    for code in range(weights.size):
        low = weights[code] * tally[code, _BELOW] / below if below else 0.0
        high = weights[code] * (tally[code, _ALL] - tally[code, _BELOW]) / above
        impurity += below * (low * (1.0 - low))
        impurity += above * (high * (1.0 - high))
        low_mean, high_mean = low_mean + low * code, high_mean + high * code
    return impurity, low_mean < high_mean


@subkernel
def class_cut(
    y: FloatArray,
    order: Places,
    ranks: Places,
    minbucket: int,
    to_beat: float,
    weights: FloatArray,
    tally: IntArray,
) -> tuple[float, int, bool]:
    """The gain is the fall in Gini impurity. `tally` is as `risk_of` left it for this node.

    Integer counts rule out most cuts, among them all that gain clearly less than `to_beat`.
    """
    n, below, above, low_squares, high_squares = order.size, 0.0, 0.0, 0, 0
    for i in range(n):
        above += weights[np.uint32(y[order[i]])]
    for code in range(weights.size):
        tally[code, _BELOW] = 0
        high_squares += tally[code, _ALL] * tally[code, _ALL]
    whole, _ = _impurity(tally, weights, below, above)
    needed = high_squares / n + to_beat / weights[0] - _ROUNDING * n
    best, best_size, best_is_lower = whole, 0, True
    for i in range(n - minbucket):
        own = np.uint32(y[order[i]])
        below, above = below + weights[own], above - weights[own]
        low_squares += 2 * tally[own, _BELOW] + 1
        high_squares -= 2 * (tally[own, _ALL] - tally[own, _BELOW]) - 1
        tally[own, _BELOW] += 1
        purity = low_squares / (i + 1) + high_squares / (n - i - 1)
        if purity >= needed and i + 1 >= minbucket and ranks[i] != ranks[i + 1]:
            impurity, is_lower = _impurity(tally, weights, below, above)
            if impurity < best:
                best, best_size, best_is_lower = impurity, i + 1, is_lower
                needed = max(needed, purity - _ROUNDING * n)
    return whole - best, best_size, best_is_lower
