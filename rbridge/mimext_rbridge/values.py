"""R's values as they cross to and from the worker: bare data and attributes, bit for bit."""

from collections.abc import Iterable
from typing import Any, NamedTuple, Self

import numpy as np

from mimext.arrays import FloatArray
from mimext.errors import InputError

NA_INTEGER = -(2**31)
NA_INTEGER64 = -(2**63)
_NA_DOUBLE = np.uint64(0x7FF00000000007A2)
_STORAGE = {"double": np.float64, "integer": np.int32, "logical": np.int32, "raw": np.uint8}


class RValue(NamedTuple):
    type: str  # R's typeof
    data: Any  # bytes for numbers; otherwise a list of texts and None, or of values
    attributes: dict[str, "RValue"]

    @classmethod
    def from_message(cls, message: Any) -> Self:
        kind, data, attributes = message
        data = [cls.from_message(item) for item in data] if kind == "list" else data
        return cls(kind, data, {name: cls.from_message(a) for name, a in attributes.items()})

    def as_message(self) -> Any:
        data = [item.as_message() for item in self.data] if self.type == "list" else self.data
        return self.type, data, {name: a.as_message() for name, a in self.attributes.items()}

    def having(self, attributes: dict[str, "RValue"]) -> "RValue":
        return RValue(self.type, self.data, self.attributes | attributes)

    def of_class(self, *classes: str, **attributes: "RValue") -> "RValue":
        return self.having({**attributes, "class": characters(classes)})

    def texts(self, attribute: str) -> list[Any]:
        return self.attributes[attribute].data if attribute in self.attributes else []

    def inherits(self, name: str) -> bool:
        return name in self.texts("class")

    def stored(self) -> Any:
        """The data as an array, with missing values as R stores them."""
        if self.type == "character":
            return np.array(self.data, dtype=object)
        storage = np.int64 if self.inherits("integer64") else _STORAGE[self.type]
        return np.frombuffer(self.data, storage).copy()

    def floats(self) -> FloatArray:
        stored = self.stored()
        missing = np.isnan(stored) if self.type == "double" else stored == NA_INTEGER
        return np.where(missing, np.nan, stored)


NULL = RValue("NULL", b"", {})


def doubles(numbers: Any) -> RValue:
    """NaN is pandas' missing value, so it becomes NA and not R's NaN."""
    values = np.array(numbers, np.float64)
    values.view(np.uint64)[np.isnan(values)] = _NA_DOUBLE
    return RValue("double", values.tobytes(), {})


def integers(numbers: Any, kind: str = "integer") -> RValue:
    """Whole numbers that R's 32 bits can hold, with NaN for missing."""
    values = np.asarray(numbers, np.float64)
    return RValue(kind, np.where(np.isnan(values), NA_INTEGER, values).astype("i4").tobytes(), {})


def characters(texts: Iterable[str | None]) -> RValue:
    data = [None if text is None else str(text) for text in texts]
    for text in data:
        if text and ("\0" in text or text.encode(errors="replace").decode() != text):
            raise InputError(f"R cannot hold the text {text!r}. Remove the invalid character.")
    return RValue("character", data, {})


def factor(codes: FloatArray, levels: Iterable[str], ordered: bool) -> RValue:
    """From codes that count from 0, with NaN for missing."""
    classes = ("ordered", "factor") if ordered else ("factor",)
    return integers(codes + 1).of_class(*classes, levels=characters(levels))


def r_list(items: Iterable[RValue], names: Iterable[str] | None = None) -> RValue:
    return RValue("list", list(items), {} if names is None else {"names": characters(names)})


def data_frame(columns: Iterable[RValue], names: Iterable[str], rows: RValue | int) -> RValue:
    """`rows` are the row names, or the number of rows if R is to count them itself."""
    if isinstance(rows, int):
        rows = integers([np.nan, -rows] if rows else [])
    return r_list(columns, names).having({"row.names": rows}).of_class("data.frame")
