"""`read_table`: from a file to a data frame that is ready to impute."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import fields
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from mimext.errors import InputError, MimextError, unknown
from mimext.files import PathLike
from mimext.frames.reading.choices import Layout, choices_for
from mimext.frames.reading.delimited import delimited_rows
from mimext.frames.reading.grid import grid_of
from mimext.frames.reading.labelled import read_labelled
from mimext.frames.reading.source import Source, from_frame, from_grid
from mimext.frames.reading.stored import read_parquet, read_r_table
from mimext.frames.reading.workbook import workbook_rows
from mimext.methods.task import whole_number

_FORMATS = {
    **dict.fromkeys([".csv", ".tsv", ".txt", ".tab", ".dat", ""], "text"),
    **dict.fromkeys([".xlsx", ".xlsm"], "workbook"),
    ".parquet": "parquet",
    **dict.fromkeys([".rds", ".rda", ".rdata"], "r"),
    **dict.fromkeys([".sav", ".zsav", ".dta", ".sas7bdat", ".xpt"], "labelled"),
}
_LAYOUT_OPTIONS = {
    "text": ("sep", "decimal", "encoding", "header", "first_row", "last_row"),
    "workbook": ("decimal", "header", "first_row", "last_row", "sheet"),
    "r": ("sheet",),
    "labelled": ("encoding",),
}


def read_table(
    path: PathLike,
    *,
    types: Mapping[str, str] | None = None,
    levels: Mapping[str, Sequence[Any]] | None = None,
    missing: Any = None,
    exclude: str | Iterable[str] | None = None,
    sep: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    header: int | None = None,
    first_row: int | None = None,
    last_row: int | None = None,
    sheet: str | int | None = None,
) -> pd.DataFrame:
    """Read a CSV, TSV, Excel, Parquet, R, SPSS, Stata or SAS table, with R's numbers and levels.

    Where a file can be read in two ways, an error names the line and the option that settles it.
    Rows are labelled by the file's row names, or else numbered from 1.

    Args:
        path: The file. Its extension gives the format.
        types: By column: "number", "category", "ordered", "logical", "text", "date", or the
            format of its dates, such as "%d/%m/%Y".
        levels: By column, the levels of a category in order. The first is the reference.
        missing: Further values that mean missing: a list, or lists by column, with "*" for all.
        exclude: Columns to leave out.
        sep: The separator. By default it is found.
        decimal: The decimal mark, "." or ",". By default it is found.
        encoding: By default UTF-8, or what an SPSS, Stata or SAS file declares.
        header: The line of the column names, counted from 1, or 0 for none. By default it is found.
        first_row: The line with which the data start, if units or labels follow the header.
        last_row: The line with which the table ends.
        sheet: The name or number of a workbook's sheet, or the name of an RData file's object.
    """
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"read_table takes the name of a file, not {type(path).__name__}.")
    layout = Layout(sep, decimal, encoding, header, first_row, last_row, sheet)
    source = read_source(
        path, types=types, levels=levels, missing=missing, exclude=exclude, **vars(layout)
    ).checked()
    for name in [name for name in source.data.columns if name in source.verbatim]:
        source.warn_of_lost_digits(name)
    return source.data


def read_source(
    file: PathLike | pd.DataFrame,
    *,
    types: Any = None,
    levels: Any = None,
    missing: Any = None,
    exclude: Any = None,
    **layout_options: Any,
) -> Source:
    """As `read_table`, but a column that cannot be read is only noted."""
    choose = partial(choices_for, types=types, levels=levels, missing=missing, exclude=exclude)
    layout = Layout(**layout_options)
    if isinstance(file, pd.DataFrame):
        _check_layout(layout, "frame", "an example")
        return from_frame(file, choose)
    path = Path(file).expanduser()
    kind = _format_of(path)
    _check_layout(layout, kind, repr(path.name))
    if kind == "text":
        with _reading(path):
            rows, sep = delimited_rows(path, layout)
        return from_grid(grid_of(rows, layout), choose, layout, sep)
    with _reading(path):
        if kind == "workbook":
            sheet = workbook_rows(path, layout)
        elif kind == "labelled":
            data, labels = read_labelled(path, layout.encoding)
        else:
            data, labels = (
                read_r_table(path, layout.sheet) if kind == "r" else (read_parquet(path), {})
            )
    if kind == "workbook":
        return from_grid(grid_of(sheet, layout, padded=True), choose, layout, None)
    return from_frame(data, choose, labels, loosely_typed=kind == "labelled")


def _format_of(path: Path) -> str:
    if not path.exists() or path.is_dir():
        raise InputError(f"Cannot read {str(path)!r}: there is no such file.")
    suffix = path.suffix.lower()
    if suffix not in _FORMATS:
        raise InputError(
            f"Cannot read {str(path)!r}: {suffix!r} is not a known format. Save it as one of "
            f"{', '.join(filter(None, _FORMATS))}."
        )
    return _FORMATS[suffix]


def _check_layout(layout: Layout, kind: str, what: str) -> None:
    for field in fields(layout):
        if getattr(layout, field.name) is not None and field.name not in _LAYOUT_OPTIONS.get(
            kind, ()
        ):
            raise InputError(f"The option {field.name!r} does not apply to {what}. Leave it out.")
    if layout.decimal not in (None, ".", ","):
        raise unknown("decimal mark", layout.decimal, ".,")
    for name, least in {"header": 0, "first_row": 1, "last_row": 1}.items():
        if getattr(layout, name) is not None:
            whole_number(name, getattr(layout, name), least)


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except (MimextError, MemoryError):
        raise
    except Exception as error:  # each library has its own errors for a damaged file
        reason = getattr(error, "strerror", None) or error
        raise InputError(
            f"Cannot read {str(path)!r} as a {path.suffix or 'text'} file ({reason}). Check that "
            "it is whole, and that its extension is the right one."
        ) from error
