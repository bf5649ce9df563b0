"""R's default generator, and the draws of its `sample`.

A state has R's own layout, `.Random.seed[-1]`: the position, then 624 Mersenne Twister words.
"""

from typing import cast

import numpy as np
from numpy.typing import NDArray

from mimext.arrays import FloatArray, IntArray
from mimext.kernels.jit import kernel, subkernel
from mimext.kernels.vectors import AHEAD, prefetch

State = NDArray[np.uint32]

WORDS = 624
# For plain numbers, Numba would compile `fill_indices` once for each.
WITH_REPLACEMENT, WITHOUT_REPLACEMENT = (cast(int, np.int64(shrink)) for shrink in (0, 1))
_BATCH = 256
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
def _tempered(word: int) -> int:
    word ^= word >> 11
    word ^= (word << 7) & 0x9D2C5680
    word ^= (word << 15) & 0xEFC60000
    return word ^ (word >> 18)


@subkernel
def _next_word(state: State) -> int:
    if state[0] >= WORDS:
        _regenerate(state)
    position = np.uint32(state[0] + 1)
    state[0] = position
    return _tempered(np.int64(state[position]))  # type: ignore[arg-type]


@subkernel
def fill_words(state: State, words: NDArray[np.uint32]) -> None:
    """The stream's next words, a stretch of the state at a time, which vectorises."""
    while words.size:
        if state[0] >= WORDS:
            _regenerate(state)
        stretch = state[state[0] + 1 :][: words.size]
        for i in range(stretch.size):
            words[i] = _tempered(np.int64(stretch[i]))  # type: ignore[arg-type]
        state[0] += stretch.size
        words = words[stretch.size :]


@subkernel
def as_uniform(word: int) -> float:
    return word * 2.0**-32 if word else 0.5 / (2.0**32 - 1)


@subkernel
def uniform(state: State) -> float:
    return as_uniform(_next_word(state))


@subkernel
def _bits_for(n: int) -> int:
    bits = 0
    while (1 << bits) < n:
        bits += 1
    return bits


@subkernel
def index_below(state: State, n: int) -> int:
    """One draw from 0, ..., n - 1: enough bits, 16 from each word, until they fall below n."""
    bits = _bits_for(n)
    while True:
        value = 0
        for _ in range((bits >> 4) + 1):
            value = (value << 16) | (_next_word(state) >> 16)
        value &= (1 << bits) - 1
        if value < n:
            return value


@kernel
def uniforms(state: State, size: int) -> FloatArray:
    values = np.empty(size)
    for i in range(size):
        values[i] = uniform(state)
    return values


@kernel
def fill_indices(state: State, n: int, shrink: int, values: IntArray) -> None:
    """As `index_below` for each of `values`, with n less by `shrink`, 0 or 1, each time.

    A batch has no more tries than are sure to be needed, so that no word is drawn in vain.
    """
    words = np.empty(4 * _BATCH, np.uint32)
    filled, bits = 0, _bits_for(n)
    while filled < values.size:
        bound, tries = n - shrink * filled, values.size - filled
        bits -= bound <= (1 << bits) >> 1
        with_these_bits = bound - ((1 << bits) >> 1) if shrink else tries
        tries = with_these_bits if with_these_bits < tries else tries
        tries = _BATCH if tries > _BATCH else tries
        each, mask, tried = (bits >> 4) + 1, (1 << bits) - 1, values[filled:]
        fill_words(state, words[: each * tries])
        for i in range(tries):
            tried[i] = words[np.uint64(each * i)] >> 16
        for place in range(1, each):
            for i in range(tries):
                tried[i] = (tried[i] << 16) | (words[np.uint64(each * i + place)] >> 16)
        kept = 0
        for i in range(tries):  # a rejected try is overwritten, which saves a branch
            value = tried[i] & mask
            tried[np.uint64(kept)] = value
            kept += value + (kept & -shrink) < bound
        filled += kept


@kernel
def take_without_replacement(values: IntArray, n: int) -> None:
    """Turn places in a shrinking pool of 0, ..., n - 1 into its entries. The last fills a gap."""
    pool = np.empty(n, np.uint32)
    for i in range(n):
        pool[i] = i
    for i in range(values.size):
        prefetch(pool, values[i + AHEAD] if i + AHEAD < values.size else 0)
        place = np.uint64(values[i])
        values[i], pool[place] = pool[place], pool[np.uint64(n - 1 - i)]


@kernel
def bootstrap(state: State, rows: IntArray) -> tuple[IntArray, FloatArray]:
    """A resample of `rows`, as those that were drawn, in their order, and how often each was."""
    counts, drawn = np.zeros(rows.size), np.empty(rows.size, np.int64)
    fill_indices(state, rows.size, WITH_REPLACEMENT, drawn)
    for i in range(rows.size):
        counts[drawn[i]] += 1
    found = 0
    for i in range(rows.size):
        count = counts[i]
        drawn[found], counts[found] = rows[i], count
        found += count > 0
    return drawn[:found], counts[:found]
