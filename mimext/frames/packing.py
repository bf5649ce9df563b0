"""Python and pandas values as JSON and plain arrays, and back. This defines the saved format.

A JSON object is `{tag: [arguments]}`. Only the functions in `_BUILDERS` ever get to see them, so
a file cannot name code to run. Tags are never changed or removed, as old files must open.
"""

import datetime as dt
from collections.abc import Callable, Mapping
from dataclasses import fields
from decimal import Decimal
from typing import Any
from uuid import UUID
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mimext.columns import Column, Kind
from mimext.engine.sampler import Chains
from mimext.engine.settings import Settings
from mimext.errors import InputError, require
from mimext.frames.origin import Origin, Unrunnable
from mimext.frames.post import Squeeze
from mimext.policy import Event

_RECORDS: dict[str, Any] = {
    "column": Column,
    "settings": Settings,
    "chains": Chains,
    "origin": Origin,
    "squeeze": Squeeze,
    "unrunnable": Unrunnable,
}
_MASKED = (pd.arrays.IntegerArray, pd.arrays.FloatingArray, pd.arrays.BooleanArray)
Parts = tuple[Any, ...]  # a tag, then the arguments of its builder


def pack(value: Any, store: Callable[[NDArray[Any]], str]) -> Any:
    """JSON for a value. `store` keeps an array elsewhere, and gives its name."""
    if value is None or type(value) in (bool, int, str):
        return value
    if type(value) is float and np.isfinite(value):
        return value
    if isinstance(value, list):
        return [pack(element, store) for element in value]
    if isinstance(value, np.ndarray) and not value.dtype.hasobject:
        return {"array": [store(value)]}
    tag, *arguments = _parts(value)
    return {tag: pack(arguments, store)}


def unpack(packed: Any, fetch: Callable[[str], NDArray[Any]]) -> Any:
    if isinstance(packed, list):
        return [unpack(element, fetch) for element in packed]
    if not isinstance(packed, dict):
        return packed
    ((tag, arguments),) = packed.items()
    arguments = unpack(arguments, fetch)
    if tag in _RECORDS:
        return _RECORDS[tag](**arguments[0])
    return fetch(*arguments) if tag == "array" else _BUILDERS[tag](*arguments)


def _parts(value: Any) -> Parts:
    for tag, record in _RECORDS.items():
        if type(value) is record:
            return tag, {field.name: getattr(value, field.name) for field in fields(record)}
    for kind, parts_of in _PARTS:
        if isinstance(value, kind):
            return parts_of(value)
    raise InputError(
        f"The {type(value).__name__} {value!r} cannot be saved. Use numbers, text or times for "
        "labels and options."
    )


def _values(labelled: "pd.Series[Any] | pd.Index[Any]") -> Any:
    return labelled.to_numpy() if isinstance(labelled.dtype, np.dtype) else labelled.array


def _zone_parts(zone: dt.tzinfo) -> Parts:
    # ZoneInfo has a key, pytz a zone, and dateutil only the name of its file.
    name = getattr(zone, "key", None) or getattr(zone, "zone", None)
    name = name or getattr(zone, "_filename", "").rpartition("zoneinfo/")[2]
    if name:
        return "zone", name
    if (offset := zone.utcoffset(None)) is None:
        raise InputError(f"The time zone {zone!r} has no name to save. Convert to one that has.")
    return "offset", offset


def _timestamp_parts(time: pd.Timestamp) -> Parts:
    return "timestamp", str(time.to_datetime64()), time.unit, time.tzinfo


def _timestamp(utc: str, unit: Any, zone: dt.tzinfo | None) -> pd.Timestamp:
    time: Any = pd.Timestamp(utc, tz="UTC")
    return time.as_unit(unit).tz_convert(zone)


def _arrow_parts(array: Any) -> Parts:
    arrow = require("pyarrow", "files")
    table, sink = arrow.table([arrow.array(array)], ["values"]), arrow.BufferOutputStream()
    with arrow.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table)
    return "arrow", np.frombuffer(sink.getvalue(), np.uint8)


def _arrow(content: NDArray[np.uint8]) -> Any:
    values = require("pyarrow", "files").ipc.open_stream(content.tobytes()).read_all()[0]
    values.validate(full=True)
    return pd.arrays.ArrowExtensionArray(values)


def _strings_parts(array: Any) -> Parts:
    # The default storage depends on what is installed where the file is opened.
    storage = array.dtype.storage if array.dtype.storage != pd.StringDtype().storage else None
    return "strings", array.to_numpy(object, na_value=None).tolist(), storage, array.dtype.na_value


def _extension_parts(array: Any) -> Parts:
    dtype = array.dtype
    if isinstance(dtype, pd.StringDtype):
        return _strings_parts(array)
    if isinstance(dtype, pd.ArrowDtype):
        return _arrow_parts(array)
    if isinstance(array, _MASKED):
        return "masked", array.to_numpy(dtype.numpy_dtype, na_value=0), array.isna()
    if isinstance(dtype, pd.CategoricalDtype):
        return "categorical", array.codes, dtype.categories, dtype.ordered
    if isinstance(dtype, pd.DatetimeTZDtype):
        return "zoned", array.tz_convert(None).to_numpy(), dtype.tz
    if isinstance(dtype, pd.PeriodDtype):
        return "periods", array.asi8, array.freqstr
    if isinstance(dtype, pd.IntervalDtype):
        return "intervals", array.left, array.right, array.closed
    if isinstance(dtype, pd.SparseDtype):
        return "sparse", array.to_dense(), array.fill_value
    raise InputError(f"Values of type {dtype} cannot be saved. Convert them to a type of pandas.")


def _masked(values: NDArray[Any], mask: NDArray[np.bool_]) -> Any:
    return _MASKED[{"i": 0, "u": 0, "f": 1, "b": 2}[values.dtype.kind]](values, mask)


def _index(values: Any, name: Any, frequency: str | None) -> Any:
    index: Any = pd.Index(values, values.dtype, name=name, tupleize_cols=False)
    return type(index)(index, freq=frequency) if frequency else index


def _index_parts(index: Any) -> Parts:
    # Only a frequency that its text describes in full; one with holidays has no such text.
    frequency = index.freqstr if index.dtype.kind in "mM" and hasattr(index, "freqstr") else None
    if frequency and pd.tseries.frequencies.to_offset(frequency) != index.freq:
        frequency = None
    return "index", _values(index), index.name, frequency


def _frame(columns: list[Any], labels: Any, index: Any, attributes: dict[Any, Any]) -> pd.DataFrame:
    series = {j: pd.Series(values, dtype=values.dtype) for j, values in enumerate(columns)}
    frame = pd.DataFrame(series).set_axis(labels, axis=1).set_axis(index)
    frame.attrs = attributes
    return frame


# The first that fits applies, so a subclass comes before its base.
_PARTS: tuple[tuple[Any, Callable[[Any], Parts]], ...] = (
    (Event, lambda event: ("event", *event)),
    (Kind, lambda kind: ("kind", kind.value)),
    (tuple, lambda values: ("tuple", *values)),
    (range, lambda r: ("range", r.start, r.stop, r.step)),
    (Mapping, lambda mapping: ("dict", list(mapping), list(mapping.values()))),
    (np.str_, lambda text: ("text", str(text))),
    (np.generic, lambda number: ("scalar", number.dtype.str, number.tobytes())),
    (float, lambda number: ("float", repr(number))),
    (bytes, lambda content: ("bytes", content.hex())),
    (Decimal, lambda number: ("decimal", str(number))),
    (UUID, lambda identifier: ("uuid", str(identifier))),
    (type(pd.NA), lambda _: ("NA",)),
    (type(pd.NaT), lambda _: ("NaT",)),
    (pd.Timestamp, _timestamp_parts),
    (pd.Timedelta, lambda span: ("span", span.to_timedelta64())),
    (pd.Period, lambda period: ("period", period.ordinal, period.freqstr)),
    (pd.Interval, lambda interval: ("interval", interval.left, interval.right, interval.closed)),
    (dt.datetime, lambda time: ("datetime", time.date(), time.timetz())),
    (dt.date, lambda date: ("date", date.isoformat())),
    (dt.time, lambda t: ("time", t.hour, t.minute, t.second, t.microsecond, t.tzinfo, t.fold)),
    (dt.timedelta, lambda span: ("timedelta", span.days, span.seconds, span.microseconds)),
    (dt.tzinfo, _zone_parts),
    (np.ndarray, lambda array: ("objects", array.ravel().tolist(), list(array.shape))),
    (pd.api.extensions.ExtensionArray, _extension_parts),
    (pd.RangeIndex, lambda r: ("range_index", r.start, r.stop, r.step, r.name)),
    (pd.MultiIndex, lambda i: ("multi_index", list(i.levels), list(i.codes), list(i.names))),
    (pd.Index, _index_parts),
    (pd.Series, lambda series: ("series", _values(series), series.index, series.name)),
    (
        pd.DataFrame,
        lambda f: ("frame", [_values(s) for _, s in f.items()], f.columns, f.index, f.attrs),
    ),
)

_BUILDERS: dict[str, Callable[..., Any]] = {
    "event": Event,
    "kind": Kind,
    "tuple": lambda *values: values,
    "range": range,
    "dict": lambda keys, values: dict(zip(keys, values, strict=True)),
    "text": str,
    "scalar": lambda dtype, content: np.frombuffer(content, dtype)[0],
    "float": float,
    "bytes": bytes.fromhex,
    "decimal": Decimal,
    "uuid": UUID,
    "NA": lambda: pd.NA,
    "NaT": lambda: pd.NaT,
    "timestamp": _timestamp,
    "span": pd.Timedelta,
    "period": lambda ordinal, frequency: pd.Period(ordinal=ordinal, freq=frequency),
    "interval": pd.Interval,
    "datetime": dt.datetime.combine,
    "date": dt.date.fromisoformat,
    "time": lambda *parts: dt.time(*parts[:-1], fold=parts[-1]),
    "timedelta": dt.timedelta,
    "zone": ZoneInfo,
    "offset": dt.timezone,
    "objects": lambda values, shape: np.fromiter(values, object, len(values)).reshape(shape),
    "strings": lambda values, storage, na: pd.array(values, pd.StringDtype(storage, na)),
    "arrow": _arrow,
    "masked": _masked,
    "categorical": pd.Categorical.from_codes,
    "zoned": lambda utc, zone: pd.DatetimeIndex(utc, tz="UTC").tz_convert(zone).array,
    "periods": lambda ordinals, unit: pd.arrays.PeriodArray(ordinals, pd.PeriodDtype(unit)),
    "intervals": pd.arrays.IntervalArray.from_arrays,
    "sparse": lambda values, fill: pd.arrays.SparseArray(values, fill_value=fill),
    "range_index": lambda start, stop, step, name: pd.RangeIndex(start, stop, step, name=name),
    "multi_index": lambda levels, codes, names: pd.MultiIndex(levels, codes, names=names),
    "index": _index,
    "series": lambda values, index, name: pd.Series(values, index, values.dtype, name),
    "frame": _frame,
}
