"""SPSS and Stata files, with categories as labelled codes."""

import re
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mimext.errors import InputError, require
from mimext.frames.encoding import content_of, encode_column

# Neither program allows a name to start with a dot.
_RENAMED = {".imp": "imp_", ".id": "id_", "": "row_"}
_NAMES = {".dta": r"[^\W\d]\w{0,31}", ".sav": r"[^\W\d_][\w.@#$]{0,63}"}


def write_labelled(data: pd.DataFrame, path: Path, suffix: str) -> None:
    readstat = require("pyreadstat", "files")
    columns, labels = {}, {}
    for label, series in data.items():
        name = _RENAMED.get(str(label), str(label))
        if name in columns:
            raise InputError(f"A {suffix} file would have two columns named {name!r}. Rename one.")
        if not re.fullmatch(_NAMES[suffix], name):
            raise InputError(
                f"A {suffix} file cannot have a column named {name!r}. Rename it, with at most 32 "
                "letters, digits and underscores, or write .csv or .parquet."
            )
        columns[name], levels = _coded(name, series.reset_index(drop=True))
        if levels:
            labels[name] = levels
    write = readstat.write_dta if suffix == ".dta" else readstat.write_sav
    try:
        write(pd.DataFrame(columns), str(path), variable_value_labels=labels)
    except (readstat.ReadstatError, readstat.PyreadstatError) as error:
        raise InputError(
            f"The table does not fit a {suffix} file: {str(error).rstrip('.')}. Change that, or "
            "write .csv or .parquet."
        ) from error


def _coded(name: str, series: "pd.Series[Any]") -> tuple[Any, dict[int, str]]:
    content = content_of(series)
    if content == "string":
        return series.fillna(""), {}
    if content == "integer" and (series.abs() > 2**53).any():
        return series.astype("str").fillna(""), {}
    column, values = encode_column(name, series)
    if content in ("datetime64", "datetime", "date"):
        instants = pd.to_datetime(series, utc=True).dt.tz_localize(None)
        return instants.dt.date.where(series.notna(), None) if column.in_days else instants, {}
    first = int(column.is_factor)
    return np.add(values, first), dict(enumerate(column.levels, first))
