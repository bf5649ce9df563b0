"""Matching recipients to donors by score.

Donors and recipients are sorted together, once. Each is one integer key: its score's leading
bits, then its place in a list of all recipients followed by the shuffled donors. NumPy sorts
such keys several times faster than any argsort, and equal scores keep the list's order.
"""

import numpy as np

from mimext.arrays import FloatArray, IntArray
from mimext.kernels.jit import kernel, subkernel
from mimext.kernels.stream import State, distinct_indices, index_below, indices


@subkernel
def _place_mask(count: int) -> int:
    mask = 1
    while mask < count:
        mask += mask + 1
    return mask


@kernel
def sort_keys(
    state: State, donor_scores: FloatArray, recipient_scores: FloatArray
) -> tuple[IntArray, FloatArray, IntArray]:
    """The keys, the listed scores, and the donors in their shuffled order."""
    n_recipients = recipient_scores.size
    shuffled = distinct_indices(state, donor_scores.size, donor_scores.size)
    scores = np.empty(n_recipients + donor_scores.size)
    for i in range(n_recipients):
        scores[i] = recipient_scores[i] + 0.0  # minus zero must tie with zero
    for i in range(shuffled.size):
        scores[n_recipients + i] = donor_scores[shuffled[i]] + 0.0
    keys = np.empty(scores.size, np.int64)
    mask = _place_mask(scores.size)
    for i in range(scores.size):
        bits = np.float64(scores[i]).view(np.int64)
        keys[i] = ((bits ^ ((bits >> 63) & 0x7FFFFFFFFFFFFFFF)) & ~mask) | i
    return keys, scores, shuffled


@kernel
def finish_sort(keys: IntArray, scores: FloatArray) -> bool:
    """Turn sorted keys into places, ordering the few scores that differ only in their last bits.

    Gives up, with False, if there are too many of those.
    """
    mask = _place_mask(keys.size)
    moves_left = 8 * keys.size
    previous = keys[0] ^ ~mask
    for i in range(keys.size):
        key = keys[i]
        j = i
        if (key ^ previous) & ~mask == 0:
            while j and scores[keys[j - 1]] > scores[key & mask]:
                keys[j] = keys[j - 1]
                j -= 1
            moves_left -= i - j
            if moves_left < 0:
                return False
        keys[j], previous = key & mask, key
    return True


@kernel
def match(
    state: State, places: IntArray, scores: FloatArray, n_donors: int, pool: int
) -> tuple[IntArray, FloatArray, int]:
    """For each recipient, the rank of one of its `pool` nearest donors.

    Also the donors' sorted scores, and the size of their largest tie. The first `n_donors` of
    `places` become the donors' positions in the shuffle, by rank.
    """
    n_recipients = places.size - n_donors
    steps = indices(state, pool, n_recipients)
    ranked = np.empty(n_donors + 2)  # with a sentinel at each end
    waiting, first_above = (
        np.empty(n_recipients + 1, np.int64),
        np.empty(n_recipients + 1, np.int64),
    )
    rank = seen = 0
    for i in range(places.size):  # writing both ways saves an unpredictable branch
        place = places[i]
        ranked[rank + 1], places[rank] = scores[place], place - n_recipients
        waiting[seen], first_above[seen] = place, rank + 1
        rank += place >= n_recipients
        seen += place < n_recipients
    ranked[0], ranked[n_donors + 1] = -np.inf, np.inf
    chosen = np.empty(n_recipients, np.int64)
    for i in range(n_recipients):
        score, right = scores[waiting[i]], first_above[i]
        left = last = right - 1
        for _ in range(steps[waiting[i]] + 1):
            goes_left = score - ranked[left] < ranked[right] - score or right > n_donors
            last = left if goes_left else right
            left, right = left - goes_left, right + 1 - goes_left
        chosen[waiting[i]] = last - 1
    tie = largest_tie = 1
    for i in range(2, n_donors + 1):
        tie = tie + 1 if ranked[i] == ranked[i - 1] else 1
        largest_tie = tie if tie > largest_tie else largest_tie
    return chosen, ranked[1:-1], largest_tie


@kernel
def large_ties(
    ranked_scores: FloatArray, ranked_values: FloatArray, pool: int
) -> tuple[IntArray, IntArray]:
    """By rank, the start and size of the donor's tie.

    The size is 0 unless the tie outnumbers the pool and its donors' values differ.
    """
    n = ranked_scores.size
    starts, sizes = np.empty(n, np.int64), np.empty(n, np.int64)
    start = 0
    while start < n:
        stop, differ = start + 1, False
        while stop < n and ranked_scores[stop] == ranked_scores[start]:
            differ |= ranked_values[stop] != ranked_values[start]
            stop += 1
        for i in range(start, stop):
            starts[i], sizes[i] = start, stop - start if differ and stop - start > pool else 0
        start = stop
    return starts, sizes


@kernel
def redraw_in_ties(state: State, chosen: IntArray, starts: IntArray, sizes: IntArray) -> None:
    """Draw again from the whole of each large tie, by the approximate Bayesian bootstrap.

    Resampling the tie first carries the doubt about its distribution into the imputations.
    """
    resample = np.empty(starts.size, np.int64)
    for i in range(starts.size):
        resample[i] = -1
    for i in range(chosen.size):
        start, size = starts[chosen[i]], sizes[chosen[i]]
        if size:
            slot = start + index_below(state, size)
            if resample[slot] < 0:
                resample[slot] = start + index_below(state, size)
            chosen[i] = resample[slot]
