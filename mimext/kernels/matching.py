"""Matching recipients to donors by score.

Donors and recipients are sorted together, once. Each is one integer key: its score's leading
bits, then its place in a list of all recipients followed by the shuffled donors. NumPy sorts
such keys several times faster than any argsort, and equal scores keep the list's order.
"""

import numpy as np

from mimext.arrays import FloatArray, IntArray
from mimext.kernels.jit import kernel, subkernel
from mimext.kernels.stream import (
    WITH_REPLACEMENT,
    WITHOUT_REPLACEMENT,
    State,
    fill_indices,
    index_below,
    take_without_replacement,
)
from mimext.kernels.vectors import AHEAD, prefetch

# Rows of the working arrays, which are allocated together to spare a long table its page faults.
_KEYS, _DRAWS, _WAITING, _ABOVE = range(4)
_LISTED, _RANKED = range(2)


class Matches:
    """For each recipient, one of its `pool` nearest donors."""

    __slots__ = ("_whole", "largest_tie", "ranked_scores", "ranks")

    def __init__(
        self, state: State, donor_scores: FloatArray, recipient_scores: FloatArray, pool: int
    ) -> None:
        n_donors, n = donor_scores.size, donor_scores.size + recipient_scores.size
        whole, scores = np.empty((4, n), np.int64), np.empty((2, n + 2))
        self._whole, self.ranked_scores = whole, scores[_RANKED, 1 : n_donors + 1]
        self.ranks = np.empty(recipient_scores.size, np.int64)  # of each recipient's donor
        _draw_and_list(state, donor_scores, recipient_scores, pool, whole, scores[_LISTED])
        whole[_KEYS].sort()
        self.largest_tie = _walk_outwards(whole, scores, False, self.ranks)
        if not self.largest_tie:
            whole[_KEYS] = scores[_LISTED, :n].argsort(kind="stable")
            self.largest_tie = _walk_outwards(whole, scores, True, self.ranks)

    def values(self, ranks: IntArray, column: FloatArray, donor_rows: IntArray) -> FloatArray:
        """What the donors with these ranks have in a column."""
        values = np.empty(ranks.size)
        _look_up(ranks, self._whole, donor_rows, column, values)
        return values


@subkernel
def _place_mask(count: int) -> int:
    mask = 1
    while mask < count:
        mask += mask + 1
    return mask


@kernel
def _draw_and_list(
    state: State,
    donor_scores: FloatArray,
    recipient_scores: FloatArray,
    pool: int,
    whole: IntArray,
    scores: FloatArray,
) -> None:
    """A recipient's draw is how far past its nearest donor it goes. The others are the shuffle."""
    keys, draws, n_recipients = whole[_KEYS], whole[_DRAWS], recipient_scores.size
    fill_indices(state, donor_scores.size, WITHOUT_REPLACEMENT, draws[n_recipients:])
    take_without_replacement(draws[n_recipients:], donor_scores.size)
    fill_indices(state, pool, WITH_REPLACEMENT, draws[:n_recipients])
    mask = _place_mask(keys.size)
    for i in range(keys.size):
        prefetch(donor_scores, draws[i + AHEAD] if i + AHEAD < keys.size else 0)
        score = recipient_scores[i] if i < n_recipients else donor_scores[np.uint64(draws[i])]
        scores[i] = score + 0.0  # minus zero must tie with zero
        bits = np.float64(scores[i]).view(np.int64)
        keys[i] = ((bits ^ ((bits >> 63) & 0x7FFFFFFFFFFFFFFF)) & ~mask) | i


@subkernel
def _finish_sort(keys: IntArray, scores: FloatArray) -> bool:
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
        keys[np.uint64(j)], previous = key & mask, key
    return True


@subkernel
def _separate(whole: IntArray, scores: FloatArray, n_recipients: int) -> int:
    """Part the sorted places. Returns the size of the donors' largest tie.

    The donors' stay, and their scores are ranked between two sentinels. Each recipient waits with
    the first rank above it.
    """
    places, listed, ranked = whole[_KEYS], scores[_LISTED], scores[_RANKED]
    waiting, above, rank, seen = whole[_WAITING], whole[_ABOVE], 0, 0
    for i in range(places.size):  # writing both ways saves an unpredictable branch
        prefetch(listed, places[i + AHEAD] if i + AHEAD < places.size else 0)
        place = places[i]
        ranked[np.uint64(rank + 1)], places[np.uint64(rank)] = listed[np.uint64(place)], place
        waiting[np.uint64(seen)], above[np.uint64(seen)] = place, rank + 1
        rank += place >= n_recipients
        seen += place < n_recipients
    ranked[0], ranked[rank + 1] = -np.inf, np.inf
    tie = largest_tie = 1
    for i in range(1, rank):
        tie = tie + 1 if ranked[np.uint64(i + 1)] == ranked[np.uint64(i)] else 1
        largest_tie = tie if tie > largest_tie else largest_tie
    return largest_tie


@kernel
def _walk_outwards(whole: IntArray, scores: FloatArray, finished: bool, ranks: IntArray) -> int:
    """Fill `ranks`. Returns the largest tie, or 0 if the sort cannot be `finished` quickly."""
    if not (finished or _finish_sort(whole[_KEYS], scores[_LISTED])):
        return 0
    largest_tie, n_donors = _separate(whole, scores, ranks.size), whole.shape[1] - ranks.size
    listed, ranked, steps, waiting = (
        scores[_LISTED],
        scores[_RANKED],
        whole[_DRAWS],
        whole[_WAITING],
    )
    for i in range(ranks.size):
        soon = waiting[i + AHEAD] if i + AHEAD < ranks.size else 0
        prefetch(listed, soon)
        prefetch(steps, soon)
        place, right = np.uint64(waiting[i]), whole[_ABOVE, i]
        score, left, last = listed[place], right - 1, 0
        for _ in range(steps[place] + 1):
            nearer = score - ranked[np.uint64(left)] < ranked[np.uint64(right)] - score
            goes_left = (nearer & (left > 0)) | (right > n_donors)
            last = left if goes_left else right
            left, right = left - goes_left, right + 1 - goes_left
        ranks[place] = last - 1
    return largest_tie


@kernel
def _look_up(
    ranks: IntArray, whole: IntArray, rows: IntArray, column: FloatArray, values: FloatArray
) -> None:
    for i in range(ranks.size):
        donor = whole[_DRAWS, np.uint64(whole[_KEYS, np.uint64(ranks[i])])]
        values[i] = column[np.uint64(rows[np.uint64(donor)])]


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
