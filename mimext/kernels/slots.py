"""Ordering the entries of a node without sorting them.

Each entry has a rank in its whole column, and is given a slot. Slots are in the order of the
ranks and equal only where those are, but there are about as few of them as there are entries.
"""

from collections.abc import Callable
from typing import Any, cast

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import NDArray

from mimext.arrays import FloatArray, IntArray
from mimext.kernels.jit import kernel, subkernel

# Numba tests every signed index for being negative, which would double the cost of these loops.
Places = NDArray[np.uint32]

LANES = 16
_SLOTS_PER_ENTRY = 2
_MOST_TO_COMPARE = 96


@kernel
def rank_rows(x: FloatArray, order: IntArray, ranks: Places, n_ranks: IntArray) -> None:
    """Rank each row of `x` among its distinct values, given the `order` that sorts it."""
    for j in range(x.shape[0]):
        rank, previous = 0, x[j, order[j, 0]]
        for i in range(x.shape[1]):
            value = x[j, order[j, i]]
            rank += value != previous
            ranks[j, order[j, i]], previous = rank, value
        n_ranks[j] = rank + 1


def _type_count_bits(_: Any, word: Any) -> Any:
    return types.int64(types.int64), lambda _, builder, __, args: builder.ctpop(args[0])


def _emit_count_lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    ranks, slots = (
        context.make_array(signature.args[i])(context, builder, args[i]).data for i in (0, 1)
    )
    size, start = args[2:]
    vector = ir.VectorType(ir.IntType(32), LANES)
    zeros = ir.Constant(vector, [0] * LANES)
    own = builder.load(builder.bitcast(builder.gep(ranks, [start]), vector.as_pointer()), align=4)
    counts = cgutils.alloca_once_value(builder, zeros)
    with cgutils.for_range(builder, size) as loop:
        rank = builder.load(builder.gep(ranks, [loop.index]))
        other = builder.insert_element(zeros, rank, ir.IntType(32)(0))
        lower = builder.icmp_signed("<", builder.shuffle_vector(other, other, zeros), own)
        builder.store(builder.add(builder.load(counts), builder.zext(lower, vector)), counts)
    target = builder.bitcast(builder.gep(slots, [start]), vector.as_pointer())
    builder.store(builder.load(counts), target, align=4)
    return context.get_dummy_value()


def _type_count_lower(_: Any, ranks: Any, slots: Any, size: Any, start: Any) -> Any:
    """For the `LANES` entries from `start`, how many of the first `size` ranks are lower."""
    return types.void(ranks, slots, types.intp, types.intp), _emit_count_lower


_count_bits = cast(Callable[[int], int], intrinsic(_type_count_bits))
_count_lower = cast(Callable[[Places, Places, int, int], None], intrinsic(_type_count_lower))


@subkernel
def assign_slots(ranks: Places, size: int, n_ranks: int, bits: IntArray, slots: Places) -> int:
    """Fill in the slots of `size` entries, and return a bound on them.

    `ranks` and `slots` need `LANES` places to spare. `bits` is zeroed scratch of shape
    (n_ranks / 64 + 1, 4).
    """
    if n_ranks <= _SLOTS_PER_ENTRY * size:
        for i in range(size):
            slots[i] = ranks[i]
        return n_ranks
    if size <= _MOST_TO_COMPARE:
        for block in range((size + LANES - 1) // LANES):
            _count_lower(ranks, slots, size, block * LANES)
        return size
    # A slot is the number of lower bits in the set of ranks. Columns of `bits`: the set, the set
    # of its occupied words, then a copy of each such word and the number of bits before it.
    n_groups = (n_ranks >> 12) + 1
    for i in range(size):
        rank = ranks[i]
        bits[rank >> 6, 0] |= 1 << (rank & 63)
        bits[rank >> 12, 1] |= 1 << ((rank >> 6) & 63)
    found = 0
    for group in range(n_groups):
        occupied, bits[group, 1] = bits[group, 1], 0
        while occupied:
            word = np.uint32(64 * group + _count_bits(~occupied & (occupied - 1)))
            occupied &= occupied - 1
            bits[word, 0], bits[word, 2], bits[word, 3] = 0, bits[word, 0], found
            found += _count_bits(bits[word, 2])
    for i in range(size):
        rank = ranks[i]
        slots[i] = bits[rank >> 6, 3] + _count_bits(bits[rank >> 6, 2] & ((1 << (rank & 63)) - 1))
    return found
