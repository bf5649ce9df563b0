"""Data frames both ways.

R has fewer types than pandas, and gets plain data frames with nothing of pandas attached. What it
cannot hold stays here, and is put back on the columns and rows that return under their names.
"""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from mimext.errors import InputError
from mimext.frames.decoding import decode
from mimext.frames.encoding import encode_column
from mimext_rbridge.values import RValue, characters, data_frame
from mimext_rbridge.vectors import array_of, vector_of


class SentTable:
    """A DataFrame on its way to R."""

    def __init__(self, frame: pd.DataFrame) -> None:
        self.frame = frame
        self.names = _distinct_texts(frame.columns)
        self.vectors = [vector_of(series) for _, series in frame.items()]
        counted = isinstance(frame.index, pd.RangeIndex) and frame.index.identical(
            pd.RangeIndex(len(frame))
        )
        self.row_names = None if counted else _distinct_texts(frame.index)

    def value(self) -> RValue:
        rows = len(self.frame) if self.row_names is None else characters(self.row_names)
        return data_frame(self.vectors, self.names, rows)

    def rows_of(self, row_names: RValue) -> Any:
        """Which of this table's rows those are, or None if some are not its own."""
        if self.row_names is not None and row_names.type == "character":
            return _places(row_names.data, self.row_names)
        if self.row_names is None and row_names.type == "integer":
            rows = row_names.stored() - 1
            return rows if ((rows >= 0) & (rows < len(self.frame))).all() else None
        return None

    def column_like(self, name: str, vector: RValue, rows: Any) -> Any:
        """The vector in the pandas type of its namesake, or None if that would change it."""
        if name not in self.names:
            return None
        place = self.names.index(name)
        original, sent = self.frame.iloc[:, place], self.vectors[place]
        if (sent.type, sent.attributes) != (vector.type, vector.attributes):
            return None
        if rows is not None and _bits(sent, rows) == _bits(vector):
            return original.array.take(rows)  # exact even where R's type is coarser
        try:
            restored = _in_type_of(original, vector)
            if original.dtype == object and original.hasnans:  # None, NaN or NaT, as it had
                restored[pd.isna(restored)] = original[original.isna()].iloc[0]
            again = vector_of(pd.Series(restored, dtype=restored.dtype))
        except (ValueError, TypeError, OverflowError, IndexError):
            return None
        return restored if again.type == vector.type and _bits(again) == _bits(vector) else None


def _in_type_of(original: "pd.Series[Any]", vector: RValue) -> Any:
    if vector.type == "character" or vector.inherits("integer64"):
        return pd.array(array_of(vector)).astype(original.dtype)
    column, encoded = encode_column(str(original.name), original)
    return decode(original, column, encoded, vector.floats() - vector.inherits("factor"))


def _bits(vector: RValue, rows: Any = slice(None)) -> Any:
    if vector.type == "character":
        return vector.stored()[rows].tolist()
    return (vector.stored() if vector.inherits("integer64") else vector.floats())[rows].tobytes()


def _distinct_texts(labels: "pd.Index[Any]") -> list[str]:
    """Labels as R's names. A repeat gets a number, as from R's `make.unique`."""
    texts = [str(label) for label in labels]
    taken, repeats = set(texts), Counter[str]()
    for place, text in enumerate(texts):
        while repeats[text] and texts[place] in taken:
            texts[place] = f"{text}.{repeats[text]}"
            repeats[text] += texts[place] in taken
        repeats[text] += 1
        taken.add(texts[place])
    return texts


def _places(wanted: list[Any], among: list[Any]) -> Any:
    places = pd.Index(among, dtype=object).get_indexer(pd.Index(wanted, dtype=object))
    return None if (places < 0).any() else places


def _taken(labels: "pd.Index[Any]", places: Any) -> "pd.Index[Any]":
    return labels if np.array_equal(places, range(len(labels))) else labels.take(places)


def frame_of(value: RValue, sent: Sequence[SentTable]) -> pd.DataFrame:
    """A data frame from R, in the types and labels of the sent table that it stems from."""
    names, row_names = value.texts("names"), value.attributes["row.names"]
    source = max(sent, key=lambda table: _kinship(table, value), default=None)
    rows = source.rows_of(row_names) if source else None
    columns = {}
    for place, (name, vector) in enumerate(zip(names, value.data, strict=True)):
        if vector.type == "list":
            raise InputError(f"R's column {name!r} is a list. Return it apart from the table.")
        array = source.column_like(name, vector, rows) if source else None
        array = array_of(vector) if array is None else array
        if len(array) != len(row_names.stored()):
            raise InputError(f"R's column {name!r} is a matrix. Return it apart from the table.")
        columns[place] = pd.Series(array, dtype=array.dtype)
    frame = pd.DataFrame(columns, index=pd.RangeIndex(len(row_names.stored())))
    if source and rows is not None:
        frame.index = _taken(source.frame.index, rows)
    elif row_names.type == "character":
        frame.index = pd.Index(row_names.data, dtype="str")
    elif not np.array_equal(row_names.stored() - 1, frame.index):
        frame.index = pd.Index(array_of(row_names) - 1)
    places = _places(names, source.names) if source else None
    labels = _taken(source.frame.columns, places) if source and places is not None else names
    return frame.set_axis(labels, axis=1)


def _kinship(table: SentTable, value: RValue) -> tuple[int, int, bool]:
    returned = dict(zip(value.texts("names"), value.data, strict=True))
    pairs = list(zip(table.names, table.vectors, strict=True))
    return (
        sum(name in returned for name, _ in pairs),
        sum(returned.get(name) == vector for name, vector in pairs),
        table.rows_of(value.attributes["row.names"]) is not None,
    )
