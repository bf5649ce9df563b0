"""A table of every type that can be imputed, and the run that is kept as a version-1 file."""

import datetime as dt
from decimal import Decimal

import numpy as np
import pandas as pd

import mimext as mx

N = 12


def every_type():
    k = np.arange(N) * 5 % N
    instants = pd.Series(pd.Timestamp("2021-03-27") + pd.to_timedelta(k * 7, "h"))
    words = np.array(["no", "Yes", "é\n<b>"])[k % 3]
    columns = {
        "x": np.sin(k + 1),
        "y": k**2 / 7,
        "float32": np.float32(k / 3),
        "Float64": pd.array(k / 3, "Float64"),
        "Int64": pd.array(k + 2**60, "Int64"),
        "UInt8": pd.array(k, "UInt8"),
        "boolean": pd.array(k % 2 == 0, "boolean"),
        "str": pd.array(words, "str"),
        "string": pd.array(words, "string[python]"),
        "object": pd.Series(words, dtype=object),
        "decimal": [Decimal(int(i)) / 8 for i in k],
        "flags": pd.Series(k % 2 == 0, dtype=object),
        "ordered": pd.Categorical(words, ["no", "unused", "é\n<b>", "Yes"], ordered=True),
        "numbered": pd.Categorical(k % 3 / 2),
        "bins": pd.cut(k, [-1, 5, 11]),
        "seconds": instants.dt.as_unit("s"),
        "zoned": instants.dt.tz_localize("UTC").dt.tz_convert("Europe/Amsterdam"),
        "offset": instants.dt.tz_localize(dt.timezone(dt.timedelta(hours=-3))),
        "dates": instants.dt.date,
        "times": instants.dt.time,
        "datetimes": pd.Series(instants.dt.to_pydatetime(), dtype=object),
        "spans": instants - instants[0],
        "months": pd.period_range("2020-01", periods=N, freq="M")[k],
    }
    data = pd.DataFrame(columns)
    for place, name in enumerate(columns):
        data.loc[place % N, name] = None
    return data.assign(int8=np.int8(k), bool=k > 4)


def kept_data():
    return every_type().set_axis(pd.MultiIndex.from_product([["a", "b"], range(6)], names=["g", 0]))


def kept_settings(data):
    """Numbers that R can give too. Every column but y is drawn from its own values."""
    return {
        "m": 2,
        "seed": 11,
        "method": dict.fromkeys(data, "sample") | {"y": "pmm"},
        "predictor_matrix": {name: ["x"] if name == "y" else [] for name in data},
        "post": {"y": mx.squeeze(1, np.inf)},
        "blots": {"y": {"donors": 2}},
        "ignore": np.arange(N) == 11,
        "remove_constant": False,
    }
