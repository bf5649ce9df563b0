"""An inner product that is vectorised, yet adds in the same order on every processor.

Without fast-math the compiler may not vectorise a sum, so the lanes are spelt out.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from mimext.arrays import FloatArray
from mimext.kernels.jit import subkernel

_LANES = 16
_VECTOR = ir.VectorType(ir.DoubleType(), _LANES)


def _shuffled(builder: Any, vector: Any, places: Any) -> Any:
    mask = ir.Constant(ir.VectorType(ir.IntType(32), len(places)), list(places))
    return builder.shuffle_vector(vector, vector, mask)


def _emit_whole_vectors(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    zeros = ir.Constant(_VECTOR, [0.0] * _LANES)
    operands = []
    for place in (0, 2):
        array = context.make_array(signature.args[place])(context, builder, args[place])
        shift = builder.insert_element(zeros, args[place + 1], ir.IntType(32)(0))
        operands.append((array.data, _shuffled(builder, shift, [0] * _LANES)))
    sums = cgutils.alloca_once_value(builder, zeros)
    with cgutils.for_range(builder, args[4]) as loop:
        offset = builder.mul(loop.index, loop.index.type(_LANES))
        factors = []
        for data, shift in operands:
            pointer = builder.bitcast(builder.gep(data, [offset]), _VECTOR.as_pointer())
            factors.append(builder.fsub(builder.load(pointer, align=8), shift))
        builder.store(builder.fadd(builder.load(sums), builder.fmul(*factors)), sums)
    total, width = builder.load(sums), _LANES
    while width > 1:
        width //= 2
        halves = (_shuffled(builder, total, range(i, i + width)) for i in (0, width))
        total = builder.fadd(*halves)
    return builder.extract_element(total, ir.IntType(32)(0))


def _type_whole_vectors(_: Any, a: Any, a_shift: Any, b: Any, b_shift: Any, count: Any) -> Any:
    if any(array.layout != "C" or array.dtype != types.float64 for array in (a, b)):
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
