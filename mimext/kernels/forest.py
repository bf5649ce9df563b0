"""ranger's trees: each is grown breadth first, on a bootstrap sample, from its own generator.

A node is a stretch of `entries`, the places among the observed rows that the sample drew.
"""

from typing import cast

import numpy as np

from mimext.arrays import FloatArray, IntArray
from mimext.kernels import twister64
from mimext.kernels.forest_cuts import CUT_ROWS, better_cut, square_counts, square_sums
from mimext.kernels.jit import kernel, subkernel
from mimext.kernels.leaves import BLOCK, CHILD, COLUMN, SIZE, START, descend, group_donors
from mimext.kernels.slots import LANES, Places, assign_slots
from mimext.kernels.twister64 import Twister

# Classes (0 for a numeric outcome), mtry, min_node_size, min_bucket, max_depth, draws by mask.
Rules = tuple[int, int, int, int, int, bool]

_NONE = cast(int, np.int64(-1))  # for a plain -1, Numba would compile its takers a second time


@subkernel
def _draw_candidates(twister: Twister, columns: Places, mtry: int, by_mask: bool) -> None:
    """Put `mtry` different predictors at the front of `columns`."""
    p = columns.size
    if mtry >= p // 10:
        for i in range(p):
            columns[i] = i
        for i in range(mtry):
            other = np.uint32(i + twister64.real(twister) * (p - i))
            other = other if other < p else np.uint32(p - 1)
            columns[i], columns[other] = columns[other], columns[i]
        return
    found = 0
    while found < mtry:
        columns[found] = twister64.below(twister, p, by_mask)
        is_new = True
        for i in range(found):
            is_new &= columns[i] != columns[found]
        found += is_new


@subkernel
def _gather(y: FloatArray, entries: Places, outcomes: FloatArray) -> tuple[float, bool]:
    """Copy the entries' outcomes. Returns their sum, and whether they differ."""
    total, differ = 0.0, False
    for i in range(entries.size):
        outcomes[i] = y[entries[i]]
        total += outcomes[i]
        differ |= outcomes[i] != outcomes[0]
    return total, differ


@subkernel
def _partition(entries: Places, slots: Places, cut: int) -> tuple[int, int, int]:
    """Move the entries with slots up to `cut` to the front, in ranger's order, using up `slots`.

    Returns their number, and an entry on either side of the cut.
    """
    below, above = 0, 1 << 62
    for i in range(entries.size):
        key, goes_right = (np.int64(slots[i]) << 32) | entries[i], slots[i] > cut
        low, high = (0, key) if goes_right else (key, 1 << 62)
        below, above = low if low > below else below, high if high < above else above
        slots[i] = 2 * entries[i] + goes_right
    # After an entry that is sent to the back comes the one that it displaced.
    front, back, source = 0, entries.size, 0
    for _ in range(entries.size):
        tagged = slots[np.uint64(source)]
        side = tagged & 1
        back -= side
        target = front + ((back - front) & -side)
        entries[np.uint64(target)] = tagged >> 1
        front += 1 - side
        source = target + 1 - side
    return front, below & 0xFFFFFFFF, above & 0xFFFFFFFF


@subkernel
def _take(ranks: Places, entries: Places, candidates: Places, taken: Places) -> None:
    """Copy the entries' ranks. A row's are taken together, as each row is a miss of the cache."""
    for pair in range((len(taken) + 1) // 2):
        first, second = 2 * pair, 2 * pair + (2 * pair + 1 < len(taken))
        a, b, a_taken, b_taken = candidates[first], candidates[second], taken[first], taken[second]
        for i in range(entries.size):
            row = entries[i]
            a_taken[i], b_taken[i] = ranks[row, a], ranks[row, b]


@subkernel
def _place_thresholds(
    design: FloatArray, rows: IntArray, links: Places, neighbours: Places, thresholds: FloatArray
) -> None:
    """Midway between the entries on either side of each cut. In one loop, the reads overlap."""
    for node in range(len(links)):
        low = design[links[node, COLUMN], rows[neighbours[node, 0]]]
        high = design[links[node, COLUMN], rows[neighbours[node, 1]]]
        thresholds[node] = (low + high) / 2 if (low + high) / 2 < high else low


@subkernel
def _resample(twister: Twister, by_mask: bool, entries: Places, leaves: Places) -> None:
    """Draw the bootstrap sample, and put all rows back at the root."""
    for i in range(entries.size):
        entries[i] = twister64.below(twister, entries.size, by_mask)
    for i in range(leaves.size):
        leaves[i] = 0


@kernel
def grow_trees(
    design: FloatArray,
    predictors: IntArray,
    rows: IntArray,
    y: FloatArray,
    ranks: Places,
    n_ranks: IntArray,
    rules: Rules,
    seed: int,
    first_tree: int,
    members: Places,
    pools: Places,
) -> None:
    """Grow a tree for each row of `members`, and note its donors as `group_donors` does.

    `rows` lists the observed rows, as `y` and `ranks` do, and then the wanted ones.
    """
    n_classes, mtry, min_node_size, min_bucket, max_depth, by_mask = rules
    n = y.size
    twister, columns = np.empty(twister64.WORDS + 1, np.uint64), np.empty(n_ranks.size, np.uint32)
    entries, leaves = np.empty(n, np.uint32), np.empty(rows.size, np.uint32)
    moving, neighbours = np.empty(BLOCK, np.uint32), np.empty((2 * n, 2), np.uint32)
    links, extents = np.empty((2 * n, 2), np.uint32), np.empty((2 * n, 2), np.int64)
    thresholds, outcomes = np.empty(2 * n), np.empty(n)
    taken, tally = np.empty((mtry, n + LANES), np.uint32), np.empty((n_classes, 2), np.uint32)
    slots, best_slots = np.empty(n + LANES, np.uint32), np.empty(n + LANES, np.uint32)
    bits, scores = np.zeros((n // 64 + 1, 4), np.int64), np.empty(n, np.int64)
    counts, cuts = np.zeros(n, np.uint32), np.zeros((CUT_ROWS, 2 * n + 1))
    for tree in range(len(members)):
        twister64.start(twister, ((first_tree + tree + 1) * seed) & 0xFFFFFFFF)
        _resample(twister, by_mask, entries, leaves)
        extents[0, START], extents[0, SIZE] = 0, n
        node, n_nodes, depth, next_level = -1, 1, 0, 1
        while node + 1 < n_nodes:
            node += 1
            if node == next_level:
                depth, next_level = depth + 1, n_nodes
            start, size = extents[node, START], extents[node, SIZE]
            own, own_y = entries[start : start + size], outcomes[:size]
            _draw_candidates(twister, columns, mtry, by_mask)
            best, column, cut, total, differ = _NONE, 0, _NONE, 0.0, False
            if size > min_node_size and depth < max_depth:
                total, differ = _gather(y, own, own_y)
                _take(ranks, own, columns, taken)
            for k in range(mtry if differ else 0):
                candidate, own_ranks = columns[k], taken[k]
                n_slots = assign_slots(own_ranks, size, n_ranks[candidate], bits, slots)
                if n_classes:
                    square_counts(slots, n_slots, own_y, min_bucket, counts, cuts, own_ranks, tally)
                else:
                    square_sums(slots, n_slots, own_y, total, counts, cuts)
                best, slot = better_cut(cuts, n_slots, size, min_bucket, best, scores)
                if slot >= 0:
                    column, cut, slots, best_slots = predictors[candidate], slot, best_slots, slots
            if cut < 0:
                links[node, CHILD] = links[node, COLUMN] = 0
                neighbours[node, 0] = neighbours[node, 1] = 0
                for i in range(size):
                    leaves[own[i]] = node
                continue
            n_left, neighbours[node, 0], neighbours[node, 1] = _partition(own, best_slots, cut)
            links[node, CHILD], links[node, COLUMN] = n_nodes, column
            extents[n_nodes, START], extents[n_nodes, SIZE] = start, n_left
            extents[n_nodes + 1, START], extents[n_nodes + 1, SIZE] = start + n_left, size - n_left
            n_nodes += 2
        _place_thresholds(design, rows, links[:n_nodes], neighbours, thresholds)
        descend(design, rows, links, thresholds, leaves, moving)
        group_donors(leaves, extents[:n_nodes], members[tree], pools[tree])
