"""Dates and times as numbers, on R's scales: days for dates, and otherwise seconds."""

from typing import Any

import numpy as np
import pandas as pd

from mimext.arrays import FloatArray
from mimext.columns import Column
from mimext.errors import InputError

_INSTANTS = ("datetime64", "datetime", "date")
TIME_KINDS = (*_INSTANTS, "timedelta64", "timedelta", "time", "period")
_DAY = 86_400


def time_column(name: str, series: "pd.Series[Any]", content: str) -> Column:
    """Instants with no zone and no time of day anywhere count as dates."""
    if content not in _INSTANTS or getattr(series.dtype, "tz", None) is not None:
        return Column(name, time=content)
    instants = _in_utc(series.dropna())
    return Column(name, time=content, in_days=bool((instants == instants.normalize()).all()))


def encode_times(column: Column, series: "pd.Series[Any]") -> FloatArray:
    try:
        if column.time == "period":
            return np.where(series.isna(), np.nan, pd.PeriodIndex(series).asi8)
        if column.time == "time":
            series = series.map(lambda time: time.isoformat(), na_action="ignore")
        if column.time in _INSTANTS:
            spans = _in_utc(series).to_numpy() - np.datetime64(0, "s")
        else:
            spans = pd.TimedeltaIndex(pd.to_timedelta(series)).to_numpy()
    except (TypeError, ValueError, AttributeError) as error:
        raise InputError(
            f"Column {column.name!r} has a value that is not a time: {error}"
        ) from error
    return spans / np.timedelta64(_DAY if column.in_days else 1, "s")


def decode_times(original: "pd.Series[Any]", column: Column, numbers: FloatArray) -> Any:
    """An array of the original's type. Dates stay whole days."""
    microseconds = 1e6 * (numbers.round() * _DAY if column.in_days else numbers)
    if column.time == "period":
        ordinals = np.where(np.isnan(numbers), np.iinfo(np.int64).min, numbers.round())
        freq: Any = pd.PeriodIndex(original).freq
        times: Any = pd.PeriodIndex.from_ordinals(ordinals.astype(np.int64), freq=freq)
    elif column.time == "time":
        times = _instants(microseconds.clip(0, _DAY * 1e6 - 1)).time
    elif column.time == "date":
        times = _instants(microseconds).date
    elif column.time in _INSTANTS:
        zones = (value.tzinfo for value in original.dropna().head(1))
        zone = getattr(original.dtype, "tz", None) or next(zones, None)
        times = _instants(microseconds)
        times = times.tz_localize("UTC").tz_convert(zone) if zone else times
    else:
        times = _instants(microseconds) - pd.Timestamp(0).as_unit("us")
    return pd.array(times, dtype=original.dtype)


def _in_utc(series: "pd.Series[Any]") -> pd.DatetimeIndex:
    return pd.DatetimeIndex(pd.to_datetime(series, utc=True)).tz_localize(None)


def _instants(microseconds: FloatArray) -> pd.DatetimeIndex:
    return pd.DatetimeIndex(microseconds.round().astype("datetime64[us]"))
