"""The arguments of one call into R's values, and its result into Python's."""

import datetime as dt
import os
from collections.abc import Callable, Mapping
from numbers import Number
from typing import Any

import numpy as np
import pandas as pd

from mimext.errors import InputError
from mimext_rbridge.tables import SentTable, frame_of
from mimext_rbridge.values import NULL, RValue, characters, integers, r_list
from mimext_rbridge.vectors import array_of, vector_of

_SCALARS = (str, Number, np.generic, dt.date, dt.time, dt.timedelta, type(pd.NA))
_VECTORS = (pd.Series, pd.Index, pd.api.extensions.ExtensionArray)


class Converter:
    """Remembers the tables and functions that went to R, for as long as the call lasts."""

    def __init__(self) -> None:
        self._tables: list[SentTable] = []
        self._functions: list[Callable[..., Any]] = []

    def to_r(self, value: Any) -> RValue:
        if value is None:
            return NULL
        if isinstance(value, RValue):
            return value
        if isinstance(value, pd.DataFrame):
            self._tables.append(SentTable(value))
            return self._tables[-1].value()
        if isinstance(value, Mapping):
            return r_list(map(self.to_r, value.values()), map(str, value))
        if isinstance(value, list | tuple | range):
            return self._sequence(list(value))
        if callable(value):
            self._functions.append(value)
            return integers([len(self._functions) - 1]).of_class("python_function")
        return _atomic(value)

    def _sequence(self, items: list[Any]) -> RValue:
        """A vector if the items are scalars of one kind, with None for NA. Otherwise a list."""
        present = [item for item in items if item is not None]
        if present and all(isinstance(item, _SCALARS) for item in present):
            series = pd.Series(items, dtype=object)
            if pd.api.types.infer_dtype(series.dropna()) not in ("mixed", "mixed-integer"):
                return vector_of(series)
        return r_list(map(self.to_r, items))

    def from_r(self, value: RValue) -> Any:
        if value.type == "NULL":
            return None
        if value.inherits("data.frame"):
            return frame_of(value, self._tables)
        names = value.texts("names")
        if value.type == "list":
            items = [self.from_r(item) for item in value.data]
            if "names" not in value.attributes:
                return items
            if len(set(names)) < len(names):
                return list(zip(names, items, strict=True))
            return dict(zip(names, items, strict=True))
        return _vector(value, names)

    def answer(self, question: Any) -> Any:
        """Call the Python function that R asks for."""
        number, arguments = self.from_r(RValue.from_message(question))
        return self.to_r(self._functions[number](*arguments)).as_message()


def _atomic(value: Any) -> RValue:
    if isinstance(value, bytes):
        return RValue("raw", value, {})
    if isinstance(value, str | os.PathLike):
        return characters([os.fsdecode(value)])
    if isinstance(value, _VECTORS):
        return vector_of(pd.Series(value))
    if isinstance(value, np.ndarray):
        vector = vector_of(pd.Series(value.ravel(order="F")))
        return vector.having({"dim": integers(value.shape)}) if value.ndim > 1 else vector
    if isinstance(value, _SCALARS):
        return vector_of(pd.Series([value]))
    raise InputError(
        f"A {type(value).__name__} cannot go to R. Give a DataFrame, a Series, an array, a "
        "number, a text, a list or a dict."
    )


def _vector(value: RValue, names: list[str]) -> Any:
    if value.type == "raw":
        return value.data
    array = value.stored() if value.type == "character" else array_of(value)
    shape = value.attributes["dim"].stored() if "dim" in value.attributes else ()
    if len(shape) > 1:
        return np.asarray(array).reshape(shape, order="F")
    if names:
        return pd.Series(array, index=names)
    if len(array) == 1 and not len(shape) and not value.inherits("AsIs"):
        return array[0].item() if isinstance(array[0], np.generic) else array[0]
    return value.data if value.type == "character" else array
