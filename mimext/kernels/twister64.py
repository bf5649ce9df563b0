"""The 64-bit Mersenne Twister of C++, and the draws that ranger makes from it.

Each word is renewed just before it is used, since a small tree needs only a few of the 312.
"""

import numpy as np
from numpy.typing import NDArray

from mimext.kernels.jit import subkernel

Twister = NDArray[np.uint64]  # the words, then the position

WORDS = 312
_OFFSET = 156
# Numba turns a mix of signed and unsigned integers into floats, so every constant is unsigned.
_U = np.uint64
_LOW_31, _LOW_32 = _U(2**31 - 1), _U(2**32 - 1)
_BELOW_ONE = 1 - 2.0**-53


@subkernel
def start(twister: Twister, seed: int) -> None:
    word = _U(seed)
    for i in range(WORDS):
        twister[i] = word
        word = _U(6364136223846793005) * (word ^ (word >> _U(62))) + _U(i + 1)
    twister[WORDS] = 0


@subkernel
def next_word(twister: Twister) -> np.uint64:
    here = twister[WORDS]
    following = here + _U(1) if here < _U(WORDS - 1) else _U(0)
    distant = here + _U(_OFFSET) if here < _U(_OFFSET) else here - _U(_OFFSET)
    mixed = (twister[here] & ~_LOW_31) | (twister[following] & _LOW_31)
    word = twister[distant] ^ (mixed >> _U(1)) ^ ((mixed & _U(1)) * _U(0xB5026F5AA96619E9))
    twister[here], twister[WORDS] = word, following
    word ^= (word >> _U(29)) & _U(0x5555555555555555)
    word ^= (word << _U(17)) & _U(0x71D67FFFEDA60000)
    word ^= (word << _U(37)) & _U(0xFFF7EEE000000000)
    return word ^ (word >> _U(43))


@subkernel
def real(twister: Twister) -> float:
    """A draw from [0, 1)."""
    value = np.float64(next_word(twister)) * 2.0**-64
    return value if value < 1 else _BELOW_ONE


@subkernel
def below(twister: Twister, n: int, by_mask: bool) -> int:
    """A draw below n < 2^32: by libc++'s mask (macOS), or else by libstdc++'s product (Linux)."""
    bound = _U(n)
    if by_mask:
        mask = _U(0)
        while mask < bound - _U(1):
            mask += mask + _U(1)
        while mask:
            value = next_word(twister) & mask
            if value < bound:
                return int(np.int64(value))
        return 0
    while True:
        word = next_word(twister)
        low = word * bound
        if low >= bound or low >= (_U(0) - bound) % bound:
            high = (word >> _U(32)) * bound + (((word & _LOW_32) * bound) >> _U(32))
            return int(np.int64(high >> _U(32)))
