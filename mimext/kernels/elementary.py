"""`exp` and `log` that vectorise inside a loop, as calls to the C library cannot.

Both are within about one unit in the last place, and give the same bits on every processor.
They are written as LLVM instructions, which compiles at once and leaves no call in the loop.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any, cast

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from mimext.kernels.vectors import fused

_FLOAT, _BITS = ir.DoubleType(), ir.IntType(64)
_FRACTION_BITS, _BIAS = 52, 1023
_ROUNDER = 1.5 * 2.0**52  # adding it leaves the nearest integer in the lowest bits
_LN2, _LN2_REST = math.log(2), 2.3190468138462996e-17
_EXP_SERIES = [1 / math.factorial(power) for power in range(14)]
_ATANH_SERIES = [2 / (2 * power + 3) for power in range(10)]


def _polynomial(builder: Any, coefficients: Sequence[float], x: Any) -> Any:
    total = _FLOAT(coefficients[-1])
    for coefficient in coefficients[-2::-1]:
        total = fused(builder, total, x, _FLOAT(coefficient))
    return total


def _where(builder: Any, x: Any, comparison: str, bound: float, then: Any, otherwise: Any) -> Any:
    return builder.select(builder.fcmp_ordered(comparison, x, _FLOAT(bound)), then, otherwise)


def _bits_of(builder: Any, value: float) -> Any:
    return builder.bitcast(_FLOAT(value), _BITS)


def _emit_exp(builder: Any, x: Any) -> Any:
    """2^k exp(r), where x = k log 2 + r."""
    x = _where(builder, x, "<", -746.0, _FLOAT(-746.0), x)
    x = _where(builder, x, ">", 710.0, _FLOAT(710.0), x)
    rounded = fused(builder, x, _FLOAT(1 / _LN2), _FLOAT(_ROUNDER))
    k = builder.fsub(rounded, _FLOAT(_ROUNDER))
    r = fused(builder, k, _FLOAT(-_LN2_REST), fused(builder, k, _FLOAT(-_LN2), x))
    value = _polynomial(builder, _EXP_SERIES, r)
    # 2^k comes in two halves, so that overflow and gradual underflow need no special case.
    both = builder.sub(builder.bitcast(rounded, _BITS), _bits_of(builder, _ROUNDER - 2 * _BIAS))
    half = builder.lshr(both, _BITS(1))
    for exponent in (half, builder.sub(both, half)):
        power = builder.bitcast(builder.shl(exponent, _BITS(_FRACTION_BITS)), _FLOAT)
        value = builder.fmul(value, power)
    return value


def _split(builder: Any, x: Any) -> tuple[Any, Any]:
    """The k and f for which x = 2^k (1 + f), with 1 + f within a factor of root 2 of 1."""
    normal = _where(builder, x, "<", 2.0**-1022, builder.fmul(x, _FLOAT(2.0**54)), x)
    bias = _where(builder, x, "<", 2.0**-1022, _FLOAT(_BIAS + 54), _FLOAT(_BIAS))
    lowest = _bits_of(builder, math.sqrt(0.5))
    bits = builder.add(builder.bitcast(normal, _BITS), builder.sub(_bits_of(builder, 1.0), lowest))
    exponent = builder.trunc(builder.lshr(bits, _BITS(_FRACTION_BITS)), ir.IntType(32))
    fraction = builder.add(builder.and_(bits, _BITS(2**_FRACTION_BITS - 1)), lowest)
    k = builder.fsub(builder.sitofp(exponent, _FLOAT), bias)
    return k, builder.fsub(builder.bitcast(fraction, _FLOAT), _FLOAT(1.0))


def _emit_log(builder: Any, x: Any) -> Any:
    """k log 2 + 2 atanh(s), where s = f / (2 + f), arranged as f less a small correction."""
    k, f = _split(builder, x)
    s = builder.fdiv(f, builder.fadd(f, _FLOAT(2.0)))
    square = builder.fmul(s, s)
    correction = fused(
        builder, square, _polynomial(builder, _ATANH_SERIES, square), builder.fneg(f)
    )
    small = fused(builder, s, correction, builder.fmul(k, _FLOAT(_LN2_REST)))
    value = fused(builder, k, _FLOAT(_LN2), builder.fadd(f, small))
    value = _where(builder, x, "<", math.inf, value, x)
    edge = _where(builder, x, "==", 0.0, _FLOAT(-math.inf), _FLOAT(math.nan))
    return _where(builder, x, ">", 0.0, value, edge)


def _of_one_float(emit: Callable[[Any, Any], Any]) -> Callable[[float], float]:
    def typed(_: Any, x: Any) -> Any:
        return types.float64(types.float64), lambda _, builder, __, args: emit(builder, *args)

    return cast(Callable[[float], float], intrinsic(typed))


def _multiply_add(_: Any, a: Any, b: Any, c: Any) -> Any:
    signature = types.float64(types.float64, types.float64, types.float64)
    return signature, lambda _, builder, __, args: fused(builder, *args)


# For kernels only.
exp = _of_one_float(_emit_exp)
log = _of_one_float(_emit_log)
multiply_add = cast(Callable[[float, float, float], float], intrinsic(_multiply_add))  # a b + c
