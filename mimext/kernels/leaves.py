"""The donors in the leaves of a tree, for forests and single trees alike.

A tree is `links`, which holds each node's first child (0 for a leaf) and design column, and
`thresholds`. A row goes to the second child, which follows the first, if it is above the threshold.
"""

import numpy as np

from mimext.arrays import FloatArray, IntArray
from mimext.kernels.jit import kernel, subkernel
from mimext.kernels.slots import Places
from mimext.kernels.stream import State, index_below

CHILD, COLUMN = 0, 1
START, SIZE = 0, 1
BLOCK = 256
LARGEST_RANGE = 4.5e15  # of R's `sample`


@subkernel
def descend(
    design: FloatArray,
    rows: IntArray,
    links: Places,
    thresholds: FloatArray,
    leaves: Places,
    moving: Places,
) -> None:
    """Find the leaf of each row whose entry in `leaves` is 0. `moving` has `BLOCK` places.

    A block of rows goes down level by level, so that no step waits for the one before.
    """
    for block in range((rows.size + BLOCK - 1) // BLOCK if links[0, CHILD] else 0):
        start, n_moving = block * BLOCK, 0
        for i in range(start, start + BLOCK if start + BLOCK < rows.size else rows.size):
            moving[n_moving] = i
            n_moving += leaves[i] == 0
        while n_moving:
            kept = 0
            for k in range(n_moving):
                place = moving[k]
                node = leaves[place]
                above = design[links[node, COLUMN], np.uint64(rows[place])] > thresholds[node]
                node = np.uint32(links[node, CHILD] + above)
                leaves[place], moving[np.uint32(kept)] = node, place
                kept += links[node, CHILD] != 0
            n_moving = kept


@subkernel
def group_donors(leaves: Places, extents: IntArray, members: Places, pools: Places) -> None:
    """List the observed rows leaf by leaf in `members`, and each wanted row's stretch in `pools`.

    `leaves` has the observed rows first. `extents` is scratch, with a pair for each node.
    """
    for node in range(extents.shape[0]):
        extents[node, SIZE] = 0
    for i in range(members.size):
        extents[leaves[i], SIZE] += 1
    filled = 0
    for node in range(extents.shape[0]):
        extents[node, START] = filled
        filled += extents[node, SIZE]
    for i in range(len(pools)):
        leaf = leaves[members.size + i]
        pools[i, START], pools[i, SIZE] = extents[leaf, START], extents[leaf, SIZE]
    for i in range(members.size):
        members[extents[leaves[i], START]] = i
        extents[leaves[i], START] += 1


@kernel
def draw_donors(
    state: State, y: FloatArray, members: Places, pools: Places, lone_as_range: bool
) -> FloatArray:
    """One value for each wanted row, from its pools in all trees laid end to end.

    `lone_as_range` does as R's `sample`, which takes a single number x for 1, ..., x.
    """
    values = np.empty(pools.shape[1])
    for i in range(values.size):
        size = 0
        for tree in range(pools.shape[0]):
            size += pools[tree, i, SIZE]
        as_range = False
        if lone_as_range and size == 1:
            lone = y[members[0, pools[0, i, START]]]
            as_range = 1 <= lone <= LARGEST_RANGE
            size = int(lone) if as_range else 1
        place, tree = index_below(state, size), 0
        if as_range:
            values[i] = place + 1
            continue
        while place >= pools[tree, i, SIZE]:
            place -= pools[tree, i, SIZE]
            tree += 1
        values[i] = y[members[tree, pools[tree, i, START] + place]]
    return values
