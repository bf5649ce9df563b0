"""An Excel workbook of one sheet, in which text stays text and numbers keep every digit."""

import datetime as dt
import math
import re
from pathlib import Path
from typing import Any

import pandas as pd

from mimext.errors import InputError, LimitError, require

_LONGEST_TEXT = 32_767
_FORBIDDEN = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def check_texts(data: pd.DataFrame) -> None:
    for name, series in data.items():
        values = series.dropna().unique() if series.dtype.kind == "O" else []
        for text in [value for value in (name, *values) if isinstance(value, str)]:
            if len(text) > _LONGEST_TEXT:
                raise LimitError(
                    f"Column {name!r} has a text of {len(text):,} characters, and the limit of "
                    f".xlsx is {_LONGEST_TEXT:,}. Write .csv or .parquet."
                )
            if found := _FORBIDDEN.search(text):
                raise InputError(
                    f"Column {name!r} has the control character {found[0]!r}, which .xlsx cannot "
                    "hold. Write .csv or .parquet."
                )


def write_workbook(data: pd.DataFrame, path: Path) -> None:
    openpyxl = require("openpyxl", "files")
    check_texts(data)
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet("data")

    def cell(value: Any) -> Any:
        text, kind = _spelt(value)
        if kind is None:
            return value
        made = openpyxl.cell.WriteOnlyCell(sheet, text)
        made.data_type = kind  # or the library would take "=1+1" for a formula
        return made

    sheet.append([cell(str(name)) if name != "" else None for name in data.columns])
    columns = [series.astype(object).where(series.notna(), None) for _, series in data.items()]
    for row in zip(*columns, strict=True):
        sheet.append([cell(value) for value in row])
    book.save(path)


def _spelt(value: Any) -> tuple[str, str | None]:
    """A cell's text and type, unless the library can be left to write the value."""
    if isinstance(value, float) and math.isfinite(value):
        # The library writes 16 digits, and some doubles need 17.
        return ("", None) if float(f"{value:.16g}") == value else (repr(float(value)), "n")
    if isinstance(value, int):
        return ("", None) if abs(value) < 10**15 else (str(value), "s")
    if isinstance(value, dt.date) and (value.year <= 1900 or getattr(value, "tzinfo", None)):
        return value.isoformat(), "s"  # Excel has neither early dates nor time zones
    if value is None or isinstance(value, dt.date | dt.time | dt.timedelta):
        return "", None
    return str(value), "s"
