"""Means and centred cross-products of some columns of a design, over some of its rows.

A design has shape (columns, rows), so that each column is contiguous. `members` picks k of its
columns, and moments are a pair: means (k,) and centred cross-products (k, k).
"""

import math

import numpy as np

from mimext.arrays import FloatArray, IntArray
from mimext.kernels.jit import kernel, subkernel
from mimext.kernels.lanes import TILE, add_inner_products, shifted_dot
from mimext.kernels.vectors import LINE, prefetch, slack

UNWEIGHTED = np.empty(0)
_BLOCK = 256  # rows at a time, so that a block of all members stays in cache
BLOCK_ROOM = _BLOCK + LINE
STRETCH = 1024  # rows of the design that are fetched together
_TOLERATED_CANCELLATION = 1e-3
ROUNDING_NOISE = 1e-14


@subkernel
def add_products(
    design: FloatArray,
    members: IntArray,
    shift: FloatArray,
    rows: IntArray,
    weights: FloatArray,
    block: FloatArray,
    products: FloatArray,
) -> None:
    """Add to the lower triangle of `products`, whose row k holds the sums.

    That has `TILE` rows and columns more than k. `block` is scratch of shape (k + 1, BLOCK_ROOM).
    """
    k, skipped = members.size, slack(block)
    for batch in range((rows.size + _BLOCK - 1) // _BLOCK):
        some, roots = rows[batch * _BLOCK :][:_BLOCK], block[k][skipped:]
        for i in range(some.size):
            roots[i] = math.sqrt(weights[batch * _BLOCK + i]) if weights.size else 1.0
        for j in range(k):
            source, gathered, centre = design[members[j]], block[j][skipped:], shift[j]
            for i in range(some.size):
                prefetch(source, some[i] + STRETCH)
                gathered[i] = (source[np.uint64(some[i])] - centre) * roots[i]
        for i in range(-some.size % LINE):
            for j in range(k + 1):
                block[j, skipped + some.size + i] = 0.0
        add_inner_products(block, block, skipped, skipped + some.size, True, products)


@subkernel
def _centre(products: FloatArray, means: FloatArray, cross: FloatArray) -> None:
    """Turn products about the shift in `means` into moments."""
    k = means.size
    for a in range(k):
        offset = products[k, a] / products[k, k]
        means[a] += offset
        for b in range(a + 1):
            cross[a, b] = cross[b, a] = products[a, b] - offset * products[k, b]


@subkernel
def fill_rough_means(
    design: FloatArray, members: IntArray, rows: IntArray, shift: FloatArray
) -> None:
    """Near enough to take products about, and exact for a constant."""
    head = rows[:_BLOCK]
    for j in range(members.size):
        first, offset = design[members[j], head[0]], 0.0
        for i in range(head.size):
            offset += design[members[j], head[i]] - first
        shift[j] = first + offset / head.size


@subkernel
def finish_moments(products: FloatArray, means: FloatArray, cross: FloatArray) -> None:
    """As `_centre`. A column that is constant up to rounding gets cross-products of exactly 0."""
    _centre(products, means, cross)
    k = means.size
    for a in range(k):
        if math.sqrt(abs(cross[a, a]) / products[k, k]) <= ROUNDING_NOISE * abs(means[a]):
            for b in range(k):
                cross[a, b] = cross[b, a] = 0.0


@kernel
def moments_of(
    design: FloatArray, members: IntArray, rows: IntArray, weights: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """Moments over `rows`, with a weight for each or, if `weights` is empty, unweighted."""
    k = members.size
    means, cross = np.empty(k), np.empty((k, k))
    block, products = np.empty((k + 1, BLOCK_ROOM)), np.zeros((k + TILE, k + TILE))
    fill_rough_means(design, members, rows, means)
    add_products(design, members, means, rows, weights, block, products)
    finish_moments(products, means, cross)
    return means, cross


@subkernel
def _stale_pairs(totals: FloatArray, columns: IntArray, pairs: IntArray) -> int:
    """List the totals that are out of date, and reset them. Returns their number."""
    count = 0
    for a in range(columns.size):
        for b in range(a + 1):
            if math.isnan(totals[columns[a], columns[b]]):
                totals[columns[a], columns[b]] = 0.0
                pairs[count, 0], pairs[count, 1] = columns[a], columns[b]
                count += 1
    return count


@subkernel
def _add_stretch(
    design: FloatArray, shift: FloatArray, totals: FloatArray, pairs: IntArray, start: int
) -> None:
    for pair in range(len(pairs)):
        a, b = pairs[pair, 0], pairs[pair, 1]
        left, right = design[a][start:][:STRETCH], design[b][start:]
        totals[a, b] += shifted_dot(left, shift[a], right, shift[b])
        totals[b, a] = totals[a, b]


def moments_without(
    design: FloatArray,
    shift: FloatArray,
    totals: FloatArray,
    members: IntArray,
    rows: IntArray,
    other_rows: IntArray,
) -> tuple[FloatArray, FloatArray]:
    """Moments over `rows`, found where it pays by taking `other_rows` away from all rows.

    `totals` keeps the products of the design's columns about `shift`, over all rows, between
    calls. NaN marks an entry that is out of date. The design's column 0 is all ones.
    """
    if rows.size >= max(other_rows.size, _BLOCK):
        means, cross, accurate = _by_subtraction(design, shift, totals, members, other_rows)
        if accurate:
            return means, cross
    return moments_of(design, members, rows, UNWEIGHTED)


@kernel
def _by_subtraction(
    design: FloatArray,
    shift: FloatArray,
    totals: FloatArray,
    members: IntArray,
    other_rows: IntArray,
) -> tuple[FloatArray, FloatArray, bool]:
    k = members.size
    columns = np.empty(k + 1, np.int64)
    means, cross = np.empty(k), np.empty((k, k))
    columns[k] = 0
    for j in range(k):
        columns[j], means[j] = members[j], shift[members[j]]
    pairs = np.empty(((k + 1) * (k + 2) // 2, 2), np.int64)
    pairs = pairs[: _stale_pairs(totals, columns, pairs)]
    block, products = np.empty((k + 1, BLOCK_ROOM)), np.zeros((k + TILE, k + TILE))
    unweighted, done, reached = np.empty(0), 0, 0
    # Rows are gathered just after the totals have brought them into the cache.
    for start in range(0, design.shape[1], STRETCH):
        _add_stretch(design, shift, totals, pairs, start)
        while reached < other_rows.size and other_rows[reached] < start + STRETCH:
            reached += 1
        stop = reached if reached == other_rows.size else reached - (reached - done) % LINE
        add_products(design, members, means, other_rows[done:stop], unweighted, block, products)
        done = stop
    for a in range(k + 1):
        for b in range(a + 1):
            products[a, b] = totals[columns[a], columns[b]] - products[a, b]
    _centre(products, means, cross)
    for j in range(k):
        total = totals[members[j], members[j]]
        nearly_constant = math.sqrt(abs(cross[j, j]) / products[k, k]) <= 1e-12 * abs(means[j])
        if nearly_constant or not cross[j, j] > _TOLERATED_CANCELLATION * total:
            return means, cross, False
    return means, cross, True
