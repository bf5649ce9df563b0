"""R's default generator, and the draws of its `sample`.

A state has R's own layout, `.Random.seed[-1]`: the position, then 624 Mersenne Twister words.
"""

import numpy as np
from numpy.typing import NDArray

from mimext.arrays import FloatArray, IntArray
from mimext.kernels.jit import kernel, subkernel

State = NDArray[np.uint32]

WORDS = 624
_OFFSET = 397


@subkernel
def _twist(word: int, following: int, distant: int) -> int:
    mixed = (word & 0x80000000) | (following & 0x7FFFFFFF)
    return distant ^ (mixed >> 1) ^ ((mixed & 1) * 0x9908B0DF)


@subkernel
def _regenerate(state: State) -> None:
    # Split at the wrap-around, so that both loops vectorise.
    for i in range(1, WORDS - _OFFSET + 1):
        state[i] = _twist(state[i], state[i + 1], state[i + _OFFSET])
    for i in range(WORDS - _OFFSET + 1, WORDS):
        state[i] = _twist(state[i], state[i + 1], state[i + _OFFSET - WORDS])
    state[WORDS] = _twist(state[WORDS], state[1], state[_OFFSET])
    state[0] = 0


@subkernel
def _next_word(state: State) -> int:
    if state[0] >= WORDS:
        _regenerate(state)
    position = np.uint32(state[0] + 1)
    state[0] = position
    word = np.int64(state[position])
    word ^= word >> 11
    word ^= (word << 7) & 0x9D2C5680
    word ^= (word << 15) & 0xEFC60000
    return word ^ (word >> 18)  # type: ignore[return-value]


@subkernel
def uniform(state: State) -> float:
    word = _next_word(state)
    return word * 2.0**-32 if word else 0.5 / (2.0**32 - 1)


@subkernel
def _bits_for(n: int) -> int:
    bits = 0
    while (1 << bits) < n:
        bits += 1
    return bits


@subkernel
def _random_bits(state: State, bits: int) -> int:
    value = _next_word(state) >> 16
    for _ in range(bits >> 4):
        value = (value << 16) | (_next_word(state) >> 16)
    return value & ((1 << bits) - 1)


@subkernel
def index_below(state: State, n: int) -> int:
    """One draw from 0, ..., n - 1."""
    bits = _bits_for(n)
    while True:
        value = _random_bits(state, bits)
        if value < n:
            return value


@kernel
def uniforms(state: State, size: int) -> FloatArray:
    values = np.empty(size)
    for i in range(size):
        values[i] = uniform(state)
    return values


@kernel
def indices(state: State, n: int, size: int) -> IntArray:
    """`size` draws from 0, ..., n - 1, with replacement."""
    values = np.empty(size, np.int64)
    bits = _bits_for(n)
    filled = 0
    while filled < size:  # a rejected value is overwritten, which saves an unpredictable branch
        value = _random_bits(state, bits)
        values[filled] = value
        filled += value < n
    return values


@kernel
def distinct_indices(state: State, n: int, size: int) -> IntArray:
    """`size` draws from 0, ..., n - 1, without replacement."""
    values = np.empty(size, np.int64)
    bits = _bits_for(n)
    filled = 0
    while filled < size:
        if bits and n - filled <= 1 << (bits - 1):
            bits -= 1
        value = _random_bits(state, bits)
        values[filled] = value
        filled += value < n - filled
    pool = np.empty(n, np.int64)
    for i in range(n):
        pool[i] = i
    for i in range(size):
        place = values[i]
        values[i] = pool[place]
        pool[place] = pool[n - 1 - i]
    return values


@kernel
def bootstrap(state: State, rows: IntArray) -> tuple[IntArray, FloatArray]:
    """A resample of `rows`, as those that were drawn, in their order, and how often each was."""
    counts, drawn = np.zeros(rows.size), indices(state, rows.size, rows.size)
    for i in range(rows.size):
        counts[drawn[i]] += 1
    found = 0
    for i in range(rows.size):
        count = counts[i]
        drawn[found], counts[found] = rows[i], count
        found += count > 0
    return drawn[:found], counts[:found]
