"""A vector update for loops too short to repay the compiler's own checks and remainders."""

from collections.abc import Callable
from typing import Any, cast

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from mimext.arrays import FloatArray

WIDTH = 4  # Numba aligns arrays to this many, so that no store is split
_VECTOR = ir.VectorType(ir.DoubleType(), WIDTH)


def _emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    target, source = (
        context.make_array(signature.args[place])(context, builder, args[place]) for place in (0, 1)
    )
    factor = ir.Constant(_VECTOR, None)
    for lane in range(WIDTH):
        factor = builder.insert_element(factor, args[2], ir.IntType(32)(lane))
    size = target.nitems
    with cgutils.for_range(builder, builder.udiv(size, size.type(WIDTH))) as loop:
        into, added = (
            builder.gep(builder.bitcast(array.data, _VECTOR.as_pointer()), [loop.index])
            for array in (target, source)
        )
        product = builder.fmul(builder.load(added, align=8), factor)
        builder.store(builder.fsub(builder.load(into, align=8), product), into, align=8)
    return context.get_dummy_value()


def _subtract_multiple(_: Any, target: Any, source: Any, factor: Any) -> Any:
    """target -= source * factor, for contiguous vectors whose length is a multiple of `WIDTH`."""
    if target == source == types.float64[::1]:
        return types.none(target, source, types.float64), _emit
    return None


subtract_multiple = cast(
    Callable[[FloatArray, FloatArray, float], None], intrinsic(_subtract_multiple)
)
