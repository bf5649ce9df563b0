"""The heights of lines, as `kernels.least_squares` has them, at rows of a design.

Identical rows get identical heights, which matching relies on.
"""

from typing import Any

import numpy as np
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from mimext.arrays import FloatArray, IntArray
from mimext.kernels import vectors
from mimext.kernels.combinations import GROUP
from mimext.kernels.jit import kernel, subkernel
from mimext.kernels.vectors import LINE

_BLOCK = 8 * GROUP
_FETCHED_AHEAD = 4 * GROUP
_NO_ROWS = np.empty(0, np.int64)


def _emit_group(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    design, predictors, means, *lines, block = (
        vectors.data_of(context, builder, signature, args, place) for place in range(6)
    )
    row, place = args[6:]
    word, n, k = row.type, builder.extract_value(design.shape, 1), predictors.nitems

    def entry(array: Any, j: Any) -> Any:
        return vectors.repeated(builder, builder.load(builder.gep(array.data, [j])), GROUP)

    sums = [cgutils.alloca_once_value(builder, entry(line, k)) for line in lines]

    def add_columns(available: Any) -> None:
        with cgutils.for_range(builder, k) as loop:
            column = builder.load(builder.gep(predictors.data, [loop.index]))
            offset = builder.add(builder.mul(column, n), row)
            for ahead in range(_FETCHED_AHEAD, _FETCHED_AHEAD + GROUP, LINE):
                vectors.emit_prefetch(builder, design.data, builder.add(offset, word(ahead)))
            values = vectors.load(builder, design.data, offset, GROUP, available)
            values = builder.fsub(values, entry(means, loop.index))
            for line, total in zip(lines, sums, strict=True):
                slope = entry(line, loop.index)
                builder.store(vectors.fused(builder, values, slope, builder.load(total)), total)

    left = builder.sub(n, row)
    with builder.if_else(builder.icmp_signed(">=", left, word(GROUP))) as branches:
        for branch, available in zip(branches, (None, left), strict=True):
            with branch:
                add_columns(available)
    for start, total in zip((0, _BLOCK), sums, strict=True):
        vectors.store(builder, builder.load(total), block.data, builder.add(place, word(start)))
    return context.get_dummy_value()


def _type_group(
    _: Any,
    x: Any,
    columns: Any,
    means: Any,
    line: Any,
    other: Any,
    block: Any,
    row: Any,
    place: Any,
) -> Any:
    """Both lines' heights for a group of rows from `row`, written to block[:, place:]."""
    if not vectors.are_contiguous(x, means, line, other, block) or columns != types.int64[::1]:
        return None
    return types.none(x, columns, means, line, other, block, types.intp, types.intp), _emit_group


_fill_group: Any = intrinsic(_type_group)


@subkernel
def _pick(block: FloatArray, start: int, rows: IntArray, done: int, heights: FloatArray) -> int:
    while done < rows.size and rows[np.uint64(done)] < start + _BLOCK:
        heights[np.uint64(done)] = block[np.uint64(rows[np.uint64(done)] - start)]
        done += 1
    return done


@kernel
def fill_heights(
    design: FloatArray,
    predictors: IntArray,
    means: FloatArray,
    line: FloatArray,
    rows: IntArray,
    heights: FloatArray,
    other_line: FloatArray,
    other_rows: IntArray,
    other_heights: FloatArray,
) -> None:
    """Each line's height at its own rows, which ascend, in one reading of the design."""
    block = np.empty((2, _BLOCK))
    start = done = other_done = 0
    while done + other_done < rows.size + other_rows.size and start < design.shape[1]:
        place = 0  # whole stretches vectorise, which beats picking out the rows first
        while place < _BLOCK and start + place < design.shape[1]:
            _fill_group(design, predictors, means, line, other_line, block, start + place, place)
            place += GROUP
        done = _pick(block[0], start, rows, done, heights)
        other_done = _pick(block[1], start, other_rows, other_done, other_heights)
        start += _BLOCK


def predict_two(
    design: FloatArray,
    predictors: IntArray,
    means: FloatArray,
    line: FloatArray,
    rows: IntArray,
    other_line: FloatArray,
    other_rows: IntArray,
) -> tuple[FloatArray, FloatArray]:
    heights, others = np.empty(rows.size), np.empty(other_rows.size)
    fill_heights(design, predictors, means, line, rows, heights, other_line, other_rows, others)
    return heights, others


def predict(
    design: FloatArray, predictors: IntArray, means: FloatArray, line: FloatArray, rows: IntArray
) -> FloatArray:
    return predict_two(design, predictors, means, line, rows, line, _NO_ROWS)[0]
