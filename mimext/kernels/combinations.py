"""Linear combinations of vectors, for loops too short to repay the compiler's own checks.

Each product is rounded before it is added, as in glmnet.
"""

from collections.abc import Callable
from typing import Any, cast

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from mimext.arrays import FloatArray
from mimext.kernels import vectors
from mimext.kernels.vectors import LINE

GROUP = 4 * LINE  # columns whose sums stay in registers


def _emit_subtraction(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    target, matrix = (vectors.data_of(context, builder, signature, args, i) for i in (0, 1))
    row, factor, stop = args[2:]
    source, factors = vectors.row_of(builder, matrix, row), vectors.repeated(builder, factor, LINE)
    with cgutils.for_range_slice(builder, stop.type(0), stop, stop.type(LINE)) as (place, _):
        product = builder.fmul(vectors.load(builder, source, place, LINE), factors)
        rest = builder.fsub(vectors.load(builder, target.data, place, LINE), product)
        vectors.store(builder, rest, target.data, place)
    return context.get_dummy_value()


def _subtract_multiple(_: Any, target: Any, matrix: Any, row: Any, factor: Any, stop: Any) -> Any:
    """target[:stop] -= matrix[row, :stop] * factor, carried on to a whole `LINE`."""
    if not vectors.are_contiguous(target, matrix):
        return None
    return types.none(target, matrix, types.intp, types.float64, types.intp), _emit_subtraction


def _emit_combination(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    matrix, factors, target = (
        vectors.data_of(context, builder, signature, args, i) for i in (0, 1, 4)
    )
    start, stop = args[2:4]
    zeros = ir.Constant(vectors.vector_of(GROUP), None)
    with cgutils.for_range_slice(builder, start, stop, start.type(GROUP)) as (place, _):
        sums = cgutils.alloca_once_value(builder, zeros)
        with cgutils.for_range(builder, factors.nitems) as loop:
            values = vectors.load(
                builder, vectors.row_of(builder, matrix, loop.index), place, GROUP
            )
            factor = builder.load(builder.gep(factors.data, [loop.index]))
            factor = vectors.repeated(builder, factor, GROUP)
            builder.store(builder.fadd(builder.load(sums), builder.fmul(values, factor)), sums)
        vectors.store(builder, builder.load(sums), target.data, place)
    return context.get_dummy_value()


def _combine(_: Any, matrix: Any, factors: Any, start: Any, stop: Any, target: Any) -> Any:
    """target[start:stop] = factors @ matrix[:factors.size, start:stop], on to a whole `GROUP`."""
    if not vectors.are_contiguous(matrix, factors, target):
        return None
    return types.none(matrix, factors, types.intp, types.intp, target), _emit_combination


# For kernels only. The arrays must have room for the last whole vector.
subtract_multiple = cast(
    Callable[[FloatArray, FloatArray, int, float, int], None], intrinsic(_subtract_multiple)
)
combine = cast(Callable[[FloatArray, FloatArray, int, int, FloatArray], None], intrinsic(_combine))
