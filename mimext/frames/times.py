"""Dates and times as numbers, on R's scales: days for dates, and otherwise seconds."""

import datetime as dt
from typing import Any

import numpy as np
import pandas as pd

from mimext.arrays import FloatArray
from mimext.errors import InputError

_INSTANTS = ("datetime64", "datetime", "date")
TIME_KINDS = (*_INSTANTS, "timedelta64", "timedelta", "time", "period")
_DAY = 86_400


def holds_dates(series: "pd.Series[Any]") -> bool:
    """Whether a column of instants has no time of day anywhere."""
    instants = pd.DatetimeIndex(pd.to_datetime(series.dropna(), utc=series.dtype == object))
    zoned = getattr(series.dtype, "tz", None) is not None
    return not zoned and bool((instants == instants.normalize()).all())


def encode_times(
    name: str, series: "pd.Series[Any]", content: str, like: "pd.Series[Any] | None" = None
) -> FloatArray:
    """Numbers for times of the given content, on the scale that suits `like` or else themselves."""
    like = series if like is None else like
    try:
        if content == "period":
            ordinals = pd.PeriodIndex(series, freq=pd.PeriodIndex(like).freq).asi8  # type: ignore[attr-defined]
            return np.where(series.isna(), np.nan, ordinals)
        if content == "time":
            series = series.map(lambda time: time.isoformat(), na_action="ignore")
        if content in _INSTANTS:
            instants = pd.DatetimeIndex(pd.to_datetime(series, utc=True)).tz_localize(None)
            spans = instants.to_numpy() - np.datetime64(0, "s")
        else:
            spans = pd.TimedeltaIndex(pd.to_timedelta(series)).to_numpy()
    except (TypeError, ValueError, AttributeError) as error:
        raise InputError(f"Column {name!r} has a value that is not a time: {error}") from error
    in_days = content in _INSTANTS and holds_dates(like)
    return spans / np.timedelta64(_DAY if in_days else 1, "s")


def decode_times(original: "pd.Series[Any]", content: str, numbers: FloatArray) -> Any:
    """An array of the original's type. Dates stay whole days."""
    if content == "period":
        ordinals = np.where(np.isnan(numbers), pd.NaT._value, numbers.round()).astype(np.int64)  # type: ignore[attr-defined]
        times: Any = pd.PeriodIndex.from_ordinals(ordinals, freq=pd.PeriodIndex(original).freq)  # type: ignore[attr-defined]
    elif content == "time":
        microseconds = (numbers * 1e6).clip(0, _DAY * 1e6 - 1)
        times = _instants(microseconds).time
    elif content in _INSTANTS:
        times = _instants((numbers.round() * _DAY if holds_dates(original) else numbers) * 1e6)
        example = original.dropna().iloc[0]
        if not isinstance(example, dt.datetime):
            times = times.date
        elif example.tzinfo:
            times = times.tz_localize("UTC").tz_convert(example.tzinfo)
    else:
        times = _instants(numbers * 1e6) - pd.Timestamp(0).as_unit("us")
    return pd.array(times, dtype=original.dtype)


def _instants(microseconds: FloatArray) -> pd.DatetimeIndex:
    return pd.DatetimeIndex(microseconds.round().astype("datetime64[us]"))
