"""Means and centred cross-products of some columns of a design, over some of its rows.

A design has shape (columns, rows), so that each column is contiguous. `members` picks k of its
columns, and moments are a pair: means (k,) and centred cross-products (k, k).
"""

import math

import numpy as np

from mimext.arrays import FloatArray, IntArray
from mimext.kernels.jit import kernel, subkernel
from mimext.kernels.lanes import shifted_dot

UNWEIGHTED = np.empty(0)
_BLOCK = 256  # rows at a time, so that a block of all members stays in cache
_TOLERATED_CANCELLATION = 1e-3
ROUNDING_NOISE = 1e-14


@subkernel
def _add_products(
    design: FloatArray,
    members: IntArray,
    shift: FloatArray,
    rows: IntArray,
    weights: FloatArray,
    block: FloatArray,
    products: FloatArray,
) -> None:
    """Add to the lower triangle of `products` (k + 1, k + 1), whose last row holds the sums."""
    k = members.size
    for start in range(0, rows.size, _BLOCK):
        some = rows[start : start + _BLOCK]
        roots = block[k]
        for i in range(some.size):
            roots[i] = math.sqrt(weights[start + i]) if weights.size else 1.0
        for j in range(k):
            source, gathered, centre = design[members[j]], block[j], shift[j]
            for i in range(some.size):
                gathered[i] = (source[np.uint64(some[i])] - centre) * roots[i]
        for a in range(k + 1):
            for b in range(a + 1):
                products[a, b] += shifted_dot(
                    block[a][: some.size], 0.0, block[b][: some.size], 0.0
                )


@subkernel
def _centre(products: FloatArray, means: FloatArray, cross: FloatArray) -> None:
    """Turn products about the shift in `means` into moments."""
    k = means.size
    for a in range(k):
        offset = products[k, a] / products[k, k]
        means[a] += offset
        for b in range(a + 1):
            cross[a, b] = cross[b, a] = products[a, b] - offset * products[k, b]


@kernel
def moments_of(
    design: FloatArray, members: IntArray, rows: IntArray, weights: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """Moments over `rows`, with a weight for each or, if `weights` is empty, unweighted.

    A column that is constant up to rounding gets cross-products of exactly zero.
    """
    k = members.size
    means, cross = np.empty(k), np.empty((k, k))
    products = np.zeros((k + 1, k + 1))
    head = rows[:_BLOCK]
    for j in range(k):
        first, offset = design[members[j], head[0]], 0.0
        for i in range(head.size):
            offset += design[members[j], head[i]] - first
        means[j] = first + offset / head.size
    _add_products(design, members, means, rows, weights, np.empty((k + 1, _BLOCK)), products)
    _centre(products, means, cross)
    for a in range(k):
        if math.sqrt(abs(cross[a, a]) / products[k, k]) <= ROUNDING_NOISE * abs(means[a]):
            for b in range(k):
                cross[a, b] = cross[b, a] = 0.0
    return means, cross


@subkernel
def _refresh_totals(
    design: FloatArray, shift: FloatArray, totals: FloatArray, columns: IntArray, pairs: IntArray
) -> None:
    count = 0
    for a in range(columns.size):
        for b in range(a + 1):
            if math.isnan(totals[columns[a], columns[b]]):
                totals[columns[a], columns[b]] = 0.0
                pairs[2 * count], pairs[2 * count + 1] = columns[a], columns[b]
                count += 1
    for start in range(0, design.shape[1], 8 * _BLOCK):
        stop = start + 8 * _BLOCK
        for pair in range(count):
            a, b = pairs[2 * pair], pairs[2 * pair + 1]
            totals[a, b] += shifted_dot(
                design[a][start:stop], shift[a], design[b][start:stop], shift[b]
            )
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
    _refresh_totals(design, shift, totals, columns, np.empty((k + 1) * (k + 2), np.int64))
    products = np.zeros((k + 1, k + 1))
    block = np.empty((k + 1, _BLOCK))
    _add_products(design, members, means, other_rows, np.empty(0), block, products)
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
