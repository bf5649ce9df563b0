"""A column of text cells, packed so that millions of numbers need no Python objects."""

from collections.abc import Sequence
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from mimext.arrays import FloatArray, IntArray
from mimext.kernels.decimals import parse_decimals

_CELLS_PER_CALL = 2**20


def packed(texts: Sequence[str]) -> bytes:
    """The texts, each ended by a NUL. They hold none themselves."""
    return ("\0".join(texts) + "\0").encode() if texts else b""


class Cells:
    def __init__(self, content: bytearray) -> None:
        self._content = content

    @classmethod
    def of(cls, texts: Sequence[str]) -> Self:
        return cls(bytearray(packed(texts)))

    @cached_property
    def _bounds(self) -> IntArray:
        ends = np.flatnonzero(np.frombuffer(self._content, np.uint8) == 0)
        return np.concatenate([[0], ends + 1])

    def __len__(self) -> int:
        return self._bounds.size - 1

    def __getitem__(self, row: int) -> str:
        return self._content[self._bounds[row] : self._bounds[row + 1] - 1].decode()

    @property
    def blank(self) -> bool:
        return not self._content.strip(b"\0 ")

    @property
    def has_empty(self) -> bool:
        return bool((np.diff(self._bounds) == 1).any())

    def take(self, rows: IntArray) -> Self:
        """The cells in some ascending rows."""
        if rows.size == len(self):
            return self
        chosen = np.zeros(len(self), bool)
        chosen[rows] = True
        text = np.frombuffer(self._content, np.uint8)
        return type(self)(bytearray(text[chosen.repeat(np.diff(self._bounds))].data))

    def texts(self) -> list[str]:
        return self._content.decode().split("\0")[:-1]

    def numbers(self) -> tuple[FloatArray, NDArray[np.uint8]]:
        """Each cell's value, with either decimal mark, and its looks. NaN and 0 for no number."""
        text, starts = np.frombuffer(self._content, np.uint8), self._bounds[:-1]
        values, looks = np.full(len(self), np.nan), np.zeros(len(self), np.uint8)
        for first in range(0, len(self), _CELLS_PER_CALL):
            part = slice(first, first + _CELLS_PER_CALL)
            parse_decimals(text, starts[part], values[part], looks[part])
        return values, looks


def number_texts(values: FloatArray) -> list[str]:
    """The shortest texts that both R and an exact reader turn into these very doubles."""
    texts = [repr(value).removesuffix(".0") for value in values.tolist()]
    for row in np.flatnonzero(Cells.of(texts).numbers()[0] != values):
        texts[row] = f"{values[row]:.17g}".replace("inf", "Inf")
    return texts
