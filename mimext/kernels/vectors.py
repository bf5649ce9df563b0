"""Helpers for spelling out vector instructions, which the compiler may not choose by itself.

A vector has the same lanes on every processor, so that sums are added in one order everywhere.
"""

from collections.abc import Callable, Iterable
from typing import Any, cast

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from mimext.arrays import FloatArray
from mimext.kernels.jit import kernel

LINE = 8  # numbers in a line of the cache
AHEAD = 32  # how many steps before its use a scattered value is asked for
_INT32 = ir.IntType(32)


def vector_of(lanes: int) -> Any:
    return ir.VectorType(ir.DoubleType(), lanes)


def data_of(context: Any, builder: Any, signature: Any, args: Any, place: int) -> Any:
    """The array among an intrinsic's arguments."""
    return context.make_array(signature.args[place])(context, builder, args[place])


def row_of(builder: Any, matrix: Any, row: Any) -> Any:
    return builder.gep(matrix.data, [builder.mul(row, builder.extract_value(matrix.shape, 1))])


def are_contiguous(*arrays: Any) -> bool:
    return all(array.layout == "C" and array.dtype == types.float64 for array in arrays)


def pointer_to(builder: Any, data: Any, offset: Any, lanes: int) -> Any:
    return builder.bitcast(builder.gep(data, [offset]), vector_of(lanes).as_pointer())


def load(builder: Any, data: Any, offset: Any, lanes: int, available: Any = None) -> Any:
    """If only so many numbers are `available`, the other lanes are zero."""
    pointer = pointer_to(builder, data, offset, lanes)
    if available is None:
        return builder.load(pointer, align=8)
    values = cgutils.alloca_once(builder, vector_of(lanes))
    builder.store(ir.Constant(vector_of(lanes), None), values)
    cgutils.raw_memcpy(builder, values, pointer, available, available.type(8))
    return builder.load(values)


def store(builder: Any, vector: Any, data: Any, offset: Any) -> None:
    builder.store(vector, pointer_to(builder, data, offset, vector.type.count), align=8)


def picked(builder: Any, vector: Any, places: Iterable[int]) -> Any:
    chosen = list(places)
    mask = ir.Constant(ir.VectorType(_INT32, len(chosen)), chosen)
    return builder.shuffle_vector(vector, vector, mask)


def repeated(builder: Any, value: Any, lanes: int) -> Any:
    first = builder.insert_element(ir.Constant(vector_of(lanes), None), value, _INT32(0))
    return picked(builder, first, [0] * lanes)


def lane(builder: Any, vector: Any, place: int) -> Any:
    return builder.extract_element(vector, _INT32(place))


def total_of(builder: Any, vector: Any) -> Any:
    width = vector.type.count
    while width > 1:
        width //= 2
        vector = builder.fadd(*(picked(builder, vector, range(i, i + width)) for i in (0, width)))
    return lane(builder, vector, 0)


def fused(builder: Any, a: Any, b: Any, c: Any) -> Any:
    """a b + c with one rounding, for numbers or vectors."""
    kind = a.type
    name = f"llvm.fma.v{kind.count}f64" if isinstance(kind, ir.VectorType) else "llvm.fma.f64"
    function = builder.module.declare_intrinsic(name, (), ir.FunctionType(kind, [kind] * 3))
    return builder.call(function, (a, b, c))


def emit_prefetch(builder: Any, data: Any, offset: Any) -> None:
    """The place may lie past the array's end, as nothing is read."""
    address = builder.bitcast(builder.gep(data, [offset]), ir.IntType(8).as_pointer())
    kind = ir.FunctionType(ir.VoidType(), [address.type, _INT32, _INT32, _INT32])
    function = builder.module.declare_intrinsic("llvm.prefetch.p0", (), kind)
    builder.call(function, (address, _INT32(0), _INT32(3), _INT32(1)))


def _prefetch(_: Any, array: Any, place: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        emit_prefetch(builder, data_of(context, builder, signature, args, 0).data, args[1])
        return context.get_dummy_value()

    return types.none(array, types.intp), emit


def _slack(_: Any, array: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        word = context.get_value_type(types.intp)
        address = builder.ptrtoint(data_of(context, builder, signature, args, 0).data, word)
        return builder.and_(builder.lshr(builder.neg(address), word(3)), word(LINE - 1))

    return types.intp(array), emit


# For kernels only. `prefetch` asks for array[place] to be cached. `slack` is how many numbers to
# skip to reach the start of a cache line, from which vectors load twice as fast.
prefetch = cast(Callable[[Any, int], None], intrinsic(_prefetch))
slack = cast(Callable[[FloatArray], int], intrinsic(_slack))


@kernel
def aligned_zeros(rows: int, columns: int) -> FloatArray:
    """Rows start cache lines. They are lengthened to an odd number, to spread over the cache."""
    width = ((columns + LINE - 1) // LINE | 1) * LINE
    flat = np.zeros(rows * width + LINE)
    return flat[slack(flat) :][: rows * width].reshape((rows, width))
