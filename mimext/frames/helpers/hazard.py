"""The cumulative hazard, which belongs among the predictors when the analysis is a Cox model."""

from typing import Any

import numpy as np
import pandas as pd

from mimext.arrays import FloatArray
from mimext.engine.settings import known_name
from mimext.errors import InputError
from mimext.frames.encoding import as_frame, encode_column


def nelsonaalen(data: pd.DataFrame, time: Any, status: Any) -> "pd.Series[float]":
    """The Nelson-Aalen estimate at each row's time, with Efron's rule for ties as in mice.

    `status` marks an event with True, with 1 among 0 and 1, or with 2 among 1 and 2.
    """
    data = as_frame(data)
    times, statuses = _numbers(data, time), _numbers(data, status)
    known = ~np.isnan(times + statuses)
    events = statuses[known] - (statuses[known].max(initial=0) == 2)
    if not np.isin(events, (0, 1)).all():
        raise InputError(f"Column {status!r} must hold 0 and 1, 1 and 2, or booleans.")
    ordered = np.sort(times[known])
    event_times = np.sort(times[known][events == 1])
    # Efron: each of several tied events faces one fewer at risk than the one before.
    earlier_ties = np.arange(event_times.size) - np.searchsorted(event_times, event_times)
    at_risk = ordered.size - np.searchsorted(ordered, event_times) - earlier_ties
    hazard = np.append(0.0, np.cumsum(1 / at_risk))[np.searchsorted(event_times, times, "right")]
    return pd.Series(np.where(np.isnan(times), np.nan, hazard), data.index, name="hazard")


def _numbers(data: pd.DataFrame, label: Any) -> FloatArray:
    names = [str(name) for name in data.columns]
    name = known_name("column", label, names)
    column, values = encode_column(name, data.iloc[:, names.index(name)])
    if column.is_factor:
        raise InputError(f"Column {name!r} is a category. Make it numeric or boolean.")
    return values
