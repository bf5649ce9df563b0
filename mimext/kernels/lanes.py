"""Inner products that are vectorised, yet add in the same order on every processor."""

from itertools import product
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from mimext.arrays import FloatArray
from mimext.kernels import vectors
from mimext.kernels.jit import subkernel
from mimext.kernels.vectors import LINE

_LANES = 2 * LINE
TILE = 4


def _zeros(builder: Any, lanes: int) -> Any:
    return cgutils.alloca_once_value(builder, ir.Constant(vectors.vector_of(lanes), None))


def _emit_whole_vectors(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    arrays = [vectors.data_of(context, builder, signature, args, place).data for place in (0, 2)]
    shifts = [vectors.repeated(builder, args[place], _LANES) for place in (1, 3)]
    sums = _zeros(builder, _LANES)
    with cgutils.for_range(builder, args[4]) as loop:
        offset = builder.mul(loop.index, loop.index.type(_LANES))
        factors = [
            builder.fsub(vectors.load(builder, data, offset, _LANES), shift)
            for data, shift in zip(arrays, shifts, strict=True)
        ]
        builder.store(builder.fadd(builder.load(sums), builder.fmul(*factors)), sums)
    return vectors.total_of(builder, builder.load(sums))


def _type_whole_vectors(_: Any, a: Any, a_shift: Any, b: Any, b_shift: Any, count: Any) -> Any:
    if not vectors.are_contiguous(a, b):
        return None
    return types.float64(a, types.float64, b, types.float64, types.intp), _emit_whole_vectors


_whole_vectors: Any = intrinsic(_type_whole_vectors)


@subkernel
def shifted_dot(a: FloatArray, a_shift: float, b: FloatArray, b_shift: float) -> float:
    """The sum of (a - a_shift) * (b - b_shift), for contiguous vectors of one length."""
    count = a.size // _LANES
    total = _whole_vectors(a, a_shift, b, b_shift, count)
    for i in range(count * _LANES, a.size):
        total += (a[i] - a_shift) * (b[i] - b_shift)
    return total


def _emit_tile(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    *sides, products = (vectors.data_of(context, builder, signature, args, i) for i in range(3))
    first_a, first_b, start, stop = args[3:]
    word = start.type

    def row(matrix: Any, first: Any, place: int) -> Any:
        """Past the end, the last row once more."""
        wanted, last = builder.add(first, word(place)), builder.extract_value(matrix.shape, 0)
        last = builder.sub(last, word(1))
        within = builder.select(builder.icmp_signed("<", wanted, last), wanted, last)
        return vectors.row_of(builder, matrix, within)

    lefts = [row(sides[0], first_a, a) for a in range(TILE // 2)]
    rights = [row(sides[1], first_b, b) for b in range(TILE)]
    sums = {pair: _zeros(builder, LINE) for pair in product(range(TILE // 2), range(TILE))}
    with cgutils.for_range_slice(builder, start, stop, word(LINE)) as (offset, _):
        left, right = (
            [vectors.load(builder, data, offset, LINE) for data in side] for side in (lefts, rights)
        )
        for (a, b), total in sums.items():
            builder.store(vectors.fused(builder, left[a], right[b], builder.load(total)), total)
    for (a, b), total in sums.items():
        entry = builder.gep(row(products, first_a, a), [builder.add(first_b, word(b))])
        added = vectors.total_of(builder, builder.load(total))
        builder.store(builder.fadd(builder.load(entry), added), entry)
    return context.get_dummy_value()


def _type_tile(
    _: Any, left: Any, right: Any, products: Any, a: Any, b: Any, start: Any, stop: Any
) -> Any:
    if not vectors.are_contiguous(left, right, products):
        return None
    return types.none(left, right, products, *[types.intp] * 4), _emit_tile


_add_tile: Any = intrinsic(_type_tile)


@subkernel
def add_inner_products(
    left: FloatArray, right: FloatArray, start: int, stop: int, lower: bool, products: FloatArray
) -> None:
    """Add left[:, start:stop] @ right[:, start:stop].T to `products`, or to its `lower` triangle.

    That needs room for whole tiles, whose other entries mean nothing. The sums run on to a whole
    `LINE`, so zeros must follow `stop`.
    """
    for a in range((len(left) + 1) // 2):
        for b in range((2 * a if lower else len(right) - 1) // TILE + 1):
            _add_tile(left, right, products, 2 * a, TILE * b, start, stop)
