"""A quicksort that leaves equal values in the order in which rpart's leaves them.

That order decides how sums are rounded, and rounding decides between tied splits.
"""

import numpy as np

from mimext.arrays import FloatArray, IntArray
from mimext.kernels.jit import kernel, subkernel
from mimext.kernels.slots import Places

_LONGEST_TO_INSERT = 11
_U = np.uint64


@subkernel
def _insertion_sort(values: FloatArray, order: Places) -> None:
    for i in range(1, values.size):
        value, row, place = values[i], order[i], i
        while place > 0 and values[place - 1] > value:
            values[place], order[place] = values[place - 1], order[place - 1]
            place -= 1
        values[place], order[place] = value, row


@subkernel
def _divide(values: FloatArray, order: Places) -> tuple[int, int]:
    """Hoare's partition about a median of three. Returns the two ends of what is settled."""
    last = values.size - 1
    a, b, c = values[0], values[last // 2], values[last]
    low, high = (a, b) if a < b else (b, a)
    pivot = low if c < low else high if c > high else c
    up, down = 0, last
    while up < down:
        while values[_U(up)] < pivot:
            up += 1
        while values[_U(down)] > pivot:
            down -= 1
        if up < down:
            i, j = _U(up), _U(down)
            if values[i] != values[j]:
                values[i], values[j], order[i], order[j] = values[j], values[i], order[j], order[i]
            up, down = up + 1, down - 1
    while up > 0 and values[up] >= pivot:
        up -= 1
    while down < last and values[down] <= pivot:
        down += 1
    return up + 1, down


@kernel
def sort_column(column: FloatArray, rows: IntArray, order: Places, ranks: Places) -> None:
    """The places among `rows` in ascending order of `column`, and their ranks, equal for ties."""
    values, pending = np.empty(rows.size), np.empty((64, 2), np.int64)
    for i in range(rows.size):
        values[i], order[i] = column[rows[i]], i
    pending[0, 0], pending[0, 1], n_pending = 0, rows.size, 1
    while n_pending:
        n_pending -= 1
        start, stop = pending[n_pending, 0], pending[n_pending, 1]
        while stop - start > _LONGEST_TO_INSERT:
            low_size, high_start = _divide(values[start:stop], order[start:stop])
            # The longer part waits, so that few ever do.
            if low_size < stop - start - high_start:
                pending[n_pending, 0], pending[n_pending, 1] = start + high_start, stop
                stop = start + low_size
            else:
                pending[n_pending, 0], pending[n_pending, 1] = start, start + low_size
                start += high_start
            n_pending += 1
        _insertion_sort(values[start:stop], order[start:stop])
    ranks[0] = 0
    for i in range(1, rows.size):
        ranks[i] = ranks[i - 1] + (values[i] != values[i - 1])
