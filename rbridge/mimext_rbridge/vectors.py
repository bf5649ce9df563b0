"""One pandas column as an R vector, and one R vector as a pandas array."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from mimext.arrays import FloatArray
from mimext.columns import Column, Kind
from mimext.frames.encoding import content_of, encode_column
from mimext_rbridge.values import (
    NA_INTEGER,
    NA_INTEGER64,
    RValue,
    characters,
    data_frame,
    doubles,
    factor,
    integers,
)

_SECONDS = {"secs": 1, "mins": 60, "hours": 3600, "days": 86_400, "weeks": 604_800}


def vector_of(series: "pd.Series[Any]") -> RValue:
    content = content_of(series)
    if content == "string":
        return _texts(series)
    if content == "integer":
        return _whole_numbers(series)
    column, numbers = encode_column(str(series.name), series)
    if content in ("datetime64", "datetime", "date"):
        if column.in_days:
            return doubles(numbers).of_class("Date")
        zone = getattr(getattr(series.dtype, "tz", None), "key", "UTC")
        return doubles(numbers).of_class("POSIXct", "POSIXt", tzone=characters([zone]))
    if content in ("timedelta64", "timedelta", "time"):
        return doubles(numbers).of_class("difftime", units=characters(["secs"]))
    return encoded_vector(column, numbers)


def encoded_vector(column: Column, numbers: FloatArray) -> RValue:
    """A column that mimext has encoded, in R's type."""
    if column.kind is Kind.NUMERIC:
        return doubles(numbers)
    if column.kind is Kind.LOGICAL:
        return integers(numbers, "logical")
    if column.kind is Kind.TEXT:
        labels = np.array([*column.levels, None], dtype=object)
        return characters(labels[np.nan_to_num(numbers, nan=-1).astype(np.int64)])
    return factor(numbers, column.levels, column.kind is Kind.ORDERED)


def encoded_frame(columns: Sequence[Column], values: Sequence[FloatArray]) -> RValue:
    names = [column.name for column in columns]
    return data_frame(map(encoded_vector, columns, values), names, len(values[0]))


def _texts(series: "pd.Series[Any]") -> RValue:
    return characters(series.astype(object).where(series.notna(), None).tolist())


def _whole_numbers(series: "pd.Series[Any]") -> RValue:
    """In the first of R's types that holds every one exactly."""
    present = series.dropna()
    largest = max(-int(present.min()), int(present.max())) if len(present) else 0
    if largest <= 2**53:
        numbers = series.to_numpy(np.float64, na_value=np.nan)
        return integers(numbers) if largest < 2**31 else doubles(numbers)
    if largest < 2**63:
        stored = np.full(len(series), NA_INTEGER64)
        stored[series.notna().to_numpy()] = present.to_numpy(np.int64)
        return RValue("double", stored.tobytes(), {}).of_class("integer64")
    return _texts(series)


def array_of(vector: RValue) -> Any:
    """A NumPy array where that can hold the vector, and otherwise a pandas one."""
    if vector.type == "character":
        return pd.array(vector.data, dtype="str")
    stored = vector.stored()
    if vector.inherits("factor"):
        return _categorical(vector)
    if any(map(vector.inherits, ("Date", "POSIXct", "difftime"))):
        return _times(vector)
    if vector.type == "raw":
        return stored
    if stored.dtype == np.float64:
        return vector.floats()
    missing = stored == (NA_INTEGER64 if vector.inherits("integer64") else NA_INTEGER)
    if vector.type == "logical":
        return pd.arrays.BooleanArray(stored != 0, missing) if missing.any() else stored != 0
    stored = stored.astype(np.int64)
    return pd.arrays.IntegerArray(stored, missing) if missing.any() else stored


def _categorical(vector: RValue) -> Any:
    levels = pd.Index(vector.texts("levels"), dtype="str")
    places = np.append(levels.dropna().get_indexer(levels), -1)  # pandas has no missing level
    codes = places[np.nan_to_num(vector.floats() - 1, nan=-1).astype(np.int64)]
    return pd.Categorical.from_codes(codes, levels.dropna(), vector.inherits("ordered"))


def _times(vector: RValue) -> Any:
    unit = "days" if vector.inherits("Date") else (vector.texts("units") or ["secs"])[0]
    seconds = vector.floats() * _SECONDS[unit]
    whole = np.floor(seconds)
    spans = whole.astype("m8[s]") + ((seconds - whole) * 1e6).round().astype("m8[us]")
    if vector.inherits("difftime"):
        return pd.array(spans)
    instants = pd.DatetimeIndex(spans + np.datetime64(0, "us"))
    if vector.inherits("Date"):
        return instants.array
    zone = (vector.texts("tzone") or [""])[0] or "UTC"
    return instants.tz_localize("UTC").tz_convert(zone).array
