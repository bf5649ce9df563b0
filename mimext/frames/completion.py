"""Completed tables, in each of the shapes that R's `complete` offers."""

from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from mimext.arrays import IntArray
from mimext.columns import Table
from mimext.engine.limits import check_memory
from mimext.engine.sampler import Chains
from mimext.errors import InputError, unknown
from mimext.frames.decoding import decode

_SHAPES = ("long", "stacked", "broad", "repeated", "all")


class Completer:
    """Puts draws into the incomplete table. A column has one type in all imputations."""

    def __init__(
        self, data: pd.DataFrame, table: Table, where: Mapping[str, IntArray], chains: Chains
    ) -> None:
        self._data, self._table, self._where, self._chains = data, table, where, chains
        self._decoded: dict[int, Any] = {}

    def _draws(self, j: int, number: int) -> Any:
        column = self._table.columns[j]
        draws, original = self._chains.draws[column.name], self._data.iloc[:, j]
        if original.dtype == np.float64:
            return draws[number - 1]
        if j not in self._decoded:
            self._decoded[j] = decode(original, column, self._table.values[j], draws.ravel())
        return self._decoded[j][(number - 1) * draws.shape[1] : number * draws.shape[1]]

    def imputed(self, j: int) -> pd.DataFrame:
        index = self._data.index[self._where[self._table.names[j]]]
        numbers = range(1, self._chains.m + 1)
        return pd.DataFrame({n: _series(self._draws(j, n)) for n in numbers}).set_axis(index)

    def _column(
        self, j: int, original: "pd.Series[Any]", numbers: Sequence[int]
    ) -> "pd.Series[Any]":
        rows, n = self._where[self._table.names[j]], len(original)
        draws = {number: self._draws(j, number) for number in numbers if number and rows.size}
        for some in draws.values():
            original = original.astype(_series(some).dtype)
            break
        values = original.array.take(np.tile(np.arange(n), len(numbers)))
        sparse = isinstance(values, pd.arrays.SparseArray)  # its cells cannot be set
        cells: Any = np.array(values) if sparse else values
        for place, number in enumerate(numbers):
            if number in draws:
                cells[place * n + rows] = draws[number]
        return _series(pd.array(cells, dtype=values.dtype) if sparse else cells)

    def _stacked(self, numbers: Sequence[int]) -> pd.DataFrame:
        check_memory(len(numbers) * self._data.size, "The completed tables", "Take one at a time.")
        columns = {j: self._column(j, s, numbers) for j, (_, s) in enumerate(self._data.items())}
        return pd.DataFrame(columns, copy=False).set_axis(self._data.columns, axis=1)

    def _single(self, number: int) -> pd.DataFrame:
        return self._stacked([number]).set_axis(self._data.index)

    def complete(self, action: int | str, include: bool) -> Any:
        m = self._chains.m
        if not isinstance(action, str):
            if not isinstance(action, Integral) or isinstance(action, bool) or not 1 <= action <= m:
                raise InputError(
                    f"Imputations are numbered 1 to {m}, as in R, so there is no number "
                    f"{action!r}. The incomplete table is `.data`."
                )
            return self._stacked([0, action]) if include else self._single(action)
        numbers = range(0 if include else 1, m + 1)
        if action == "stacked":
            return self._stacked(numbers)
        if action == "long":
            return self._long(numbers)
        if action == "all":
            return {number: self._single(number) for number in numbers}
        if action not in _SHAPES:
            raise unknown("shape", action, _SHAPES)
        broad = pd.concat([self._single(n).add_suffix(f".{n}") for n in numbers], axis=1)
        by_column = np.arange(broad.shape[1]).reshape(len(numbers), -1).T.ravel()
        return broad if action == "broad" else broad.iloc[:, by_column]

    def _long(self, numbers: Sequence[int]) -> pd.DataFrame:
        for name in {".imp", ".id"}.intersection(self._table.names):
            raise InputError(
                f"The long format adds a column {name!r}, and the data have one. Rename it."
            )
        long, n = self._stacked(numbers), len(self._data)
        long.columns = long.columns.to_flat_index()
        long[".imp"] = np.repeat(numbers, n)
        long[".id"] = self._data.index.to_flat_index().take(np.tile(np.arange(n), len(numbers)))
        return long


def _series(values: Any) -> "pd.Series[Any]":
    """Without the type, pandas would turn objects into strings or timestamps."""
    return pd.Series(values, dtype=values.dtype, copy=False)
