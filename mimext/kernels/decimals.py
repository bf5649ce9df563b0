"""Decimal text to doubles, rounded as R rounds them on x86.

R gathers the digits and scales them in 80-bit arithmetic, then rounds again to a double. That
misses the nearest double now and then, and one such digit can change a forest. The 80-bit
numbers here are pairs (64-bit mantissa with its top bit set, power of two), so that every
processor gives the same result.
"""

import math

import numpy as np
from numba.cpython.unsafe.numbers import leading_zeros
from numpy.typing import NDArray

from mimext.arrays import FloatArray, IntArray
from mimext.kernels.jit import kernel, subkernel

# What a cell looks like, as bits.
NUMBER = 1
POINT = 2
COMMA = 4
GROUPED = 8  # as in 1,234: the mark might separate thousands
CODE = 16  # digits that a double would not give back: 007, or a whole number past 2**53

Extended = tuple[np.uint64, int]

_ZERO, _ONE, _TEN = np.uint64(0), np.uint64(1), np.uint64(10)
_HALF, _LOW_HALF, _TOP = np.uint64(32), np.uint64(2**32 - 1), np.uint64(2**63)
_LAST = np.uint64(63)
_EXTENDED_TEN = (np.uint64(10 << 60), -60)
_ROOM_FOR_A_DIGIT = np.uint64((2**64 - 10) // 10)
_EXACT_IN_DOUBLE = np.uint64(2**53)
_SMALL_POWERS = (1.0, 1e1, 1e2, 1e3, 1e4)  # dividing by these, rounding twice changes nothing


@subkernel
def _extended(whole: np.uint64) -> Extended:
    shift: np.uint64 = leading_zeros(whole)  # type: ignore[call-arg]
    return whole << shift, -int(np.int64(shift))


@subkernel
def _rounded(high: np.uint64, low: np.uint64, power: int) -> Extended:
    """`high` plus the fraction `low / 2**64`, to the nearest, ties to even."""
    if low > _TOP or (low == _TOP and high & _ONE):
        high += _ONE
        if high == _ZERO:
            return _TOP, power + 1
    return high, power


@subkernel
def _product(a: Extended, b: Extended) -> Extended:
    a1, a0, b1, b0 = a[0] >> _HALF, a[0] & _LOW_HALF, b[0] >> _HALF, b[0] & _LOW_HALF
    cross = a1 * b0 + (a0 * b0 >> _HALF)
    high = a1 * b1 + (cross >> _HALF) + (a0 * b1 + (cross & _LOW_HALF) >> _HALF)
    low, power = a[0] * b[0], a[1] + b[1] + 64
    if high < _TOP:
        high, low, power = high << _ONE | low >> _LAST, low << _ONE, power - 1
    return _rounded(high, low, power)


@subkernel
def _quotient(a: Extended, b: Extended) -> Extended:
    """Long division, 32 bits at a time. A quotient of such numbers is never an exact tie."""
    divisor, bits = b[0], _ZERO
    leading = a[0] >= divisor
    rest = a[0] - divisor if leading else a[0]
    for _ in range(2):
        # A guess from the divisor's upper half is at most two too large (Knuth's algorithm D).
        guess = rest // (divisor >> _HALF)
        spare = rest - guess * (divisor >> _HALF)
        while spare <= _LOW_HALF and (
            guess > _LOW_HALF or guess * (divisor & _LOW_HALF) > spare << _HALF
        ):
            guess, spare = guess - _ONE, spare + (divisor >> _HALF)
        bits, rest = bits << _HALF | guess, (rest << _HALF) - guess * divisor
    if leading:
        return _rounded(_TOP | bits >> _ONE, bits << _LAST | _ONE, a[1] - b[1] - 63)
    return _rounded(bits, ~_ZERO if rest >= divisor - rest else _ZERO, a[1] - b[1] - 64)


@subkernel
def _with_digit(number: Extended, digit: np.uint64) -> Extended:
    """Ten times a number of 19 digits or more, plus a digit."""
    high, power = _product(number, _EXTENDED_TEN)
    if power == 0 or power > 63:
        return max(high, high + digit) if power == 0 else high, power
    shift = np.uint64(power)
    return _rounded(max(high, high + (digit >> shift)), digit << _LAST - shift + _ONE, power)


@subkernel
def _scaled(number: Extended, exponent: int) -> float:
    """The double for `number` times a power of ten, which R builds by repeated squaring."""
    factor, square, left = (_TOP, -63), _EXTENDED_TEN, abs(exponent)
    while left:
        if left & 1:
            factor = _product(factor, square)
        square, left = _product(square, square), left >> 1
    mantissa, power = _quotient(number, factor) if exponent < 0 else _product(number, factor)
    return math.ldexp(float(mantissa), power)


@subkernel
def _exponent(text: NDArray[np.uint8], at: int) -> tuple[int, int]:
    """The value of "e-12" at a place, if there is such a thing, and the place after it."""
    if text[at] | 32 != 101:
        return 0, at
    first = at + 2 if text[at + 1] == 43 or text[at + 1] == 45 else at + 1
    value, end = 0, first
    while 48 <= text[end] <= 57:
        value, end = min(10 * value + text[end] - 48, 9999), end + 1
    return -value if text[at + 1] == 45 else value, end if end > first else at


@subkernel
def _unsigned(text: NDArray[np.uint8], start: int) -> tuple[float, int, int]:
    """The number that starts at a place, its looks, and the place after it."""
    whole, long, at, mark = _ZERO, (_ZERO, 0), start, -1
    while True:
        if 48 <= text[at] <= 57:
            digit = np.uint64(text[at] - 48)
            if whole <= _ROOM_FOR_A_DIGIT:
                whole = whole * _TEN + digit
            else:
                long = _with_digit(long if long[0] else _extended(whole), digit)
        elif mark < 0 and text[at] | 2 == 46:  # a point or a comma
            mark = at
        else:
            break
        at += 1
    if at - start == (mark >= 0):
        return 0.0, 0, at
    exponent, end = _exponent(text, at)
    looks, padded = NUMBER, text[start] == 48
    if mark >= 0:
        exponent -= at - mark - 1
        looks |= POINT if text[mark] == 46 else COMMA
        looks |= GROUPED * (end == at == mark + 4 and 0 < mark - start < 4 and not padded)
    elif end == at and ((padded and at - start > 1) or whole > _EXACT_IN_DOUBLE):
        looks |= CODE
    if whole == _ZERO:
        return 0.0, looks, end
    if whole <= _EXACT_IN_DOUBLE and -len(_SMALL_POWERS) < exponent <= 0:
        return float(whole) / _SMALL_POWERS[-exponent], looks, end
    return _scaled(long if long[0] else _extended(whole), exponent), looks, end


@kernel
def parse_decimals(
    text: NDArray[np.uint8], starts: IntArray, values: FloatArray, looks: NDArray[np.uint8]
) -> None:
    """Fill in the value and looks of each cell that is a number. Each cell ends in a NUL."""
    for cell in range(starts.size):
        at = starts[cell]
        while text[at] == 32:
            at += 1
        sign = text[at]
        value, found, at = _unsigned(text, at + (sign == 43 or sign == 45))
        while text[at] == 32:
            at += 1
        if found and text[at] == 0:
            values[cell], looks[cell] = -value if sign == 45 else value, found
