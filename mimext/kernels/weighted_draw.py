"""R's `sample(n, 1, prob = weights)`.

R sorts the weights in descending order and takes the first whose running sum reaches a uniform
share of the total. Selection finds that weight; the sort is needed only if it is tied.
"""

import math

from mimext.arrays import FloatArray, IntArray
from mimext.kernels.jit import subkernel


@subkernel
def heavy_places(weights: FloatArray, least: float, places: IntArray, values: FloatArray) -> int:
    """List the places and values of the weights from `least` up. Returns how many they are."""
    found = 0
    for start in range(0, weights.size, 32):
        some, heavy = weights[start : start + 32], 0
        for i in range(some.size):  # this vectorises, and most stretches hold none
            heavy += some[i] >= least
        for i in range(some.size if heavy else 0):
            places[found], values[found] = start + i, some[i]
            found += some[i] >= least
    return found


@subkernel
def weight_reaching(values: FloatArray, goal: float) -> tuple[float, int, int]:
    """The value at which the descending sum reaches `goal`, its ties, and its rank among them.

    `values` is overwritten.
    """
    size = values.size
    while True:
        pivot, above, ties = values[size >> 1], 0.0, 0
        for i in range(size):
            above += values[i] if values[i] > pivot else 0.0
            ties += values[i] == pivot
        side = 1.0 if goal <= above else -1.0
        if side < 0:
            goal -= above
            if goal <= ties * pivot:
                return pivot, ties, min(max(math.ceil(goal / pivot), 1), ties) - 1
            goal -= ties * pivot
        kept = 0
        for i in range(size):
            value = values[kept] = values[i]
            kept += side * value > side * pivot
        if not kept:  # rounding left the goal beyond the total
            return pivot, ties, ties - 1
        size = kept


@subkernel
def heapsort(values: FloatArray, labels: IntArray, size: int) -> None:
    """Sort entries 1 to `size` in descending order, leaving ties in the order that R does."""
    unbuilt = size >> 1
    while size > 1:
        if unbuilt:
            place, unbuilt = unbuilt, unbuilt - 1
            value, label = values[place], labels[place]
        else:
            place, value, label = 1, values[size], labels[size]
            values[size], labels[size] = values[1], labels[1]
            size -= 1
        while 2 * place <= size:
            child = 2 * place
            child += values[min(child + 1, size)] < values[child]
            if not value > values[child]:
                break
            values[place], labels[place] = values[child], labels[child]
            place = child
        values[place], labels[place] = value, label
