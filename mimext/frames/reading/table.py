"""`read_table`: from a file to a data frame that is ready to impute."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, fields, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mimext.errors import InputError, MimextError, listed, unknown, warn
from mimext.files import PathLike
from mimext.frames.reading.choices import Choice, Layout, choices_for, option
from mimext.frames.reading.delimited import delimited_rows
from mimext.frames.reading.grid import Grid, grid_of, index_of
from mimext.frames.reading.inference import TextColumn
from mimext.frames.reading.labelled import Labels, read_labelled, with_labels
from mimext.frames.reading.numbers import Scan, scan, whole_if_complete
from mimext.frames.reading.stored import as_chosen, read_parquet, read_r_table
from mimext.frames.reading.workbook import workbook_rows
from mimext.kernels.decimals import COMMA, GROUPED, POINT
from mimext.methods.task import whole_number

_FORMATS = {
    **dict.fromkeys([".csv", ".tsv", ".txt", ".tab", ".dat", ""], "text"),
    **dict.fromkeys([".xlsx", ".xlsm"], "workbook"),
    ".parquet": "parquet",
    **dict.fromkeys([".rds", ".rda", ".rdata"], "r"),
    **dict.fromkeys([".sav", ".zsav", ".dta", ".sas7bdat", ".xpt"], "labelled"),
}
_LAYOUT_OPTIONS = {
    "text": ("sep", "decimal", "encoding", "header", "last_row"),
    "workbook": ("decimal", "header", "last_row", "sheet"),
    "r": ("sheet",),
    "labelled": ("encoding",),
}
Chooser = Callable[[Sequence[str]], list[Choice]]


@dataclass(frozen=True)
class Source:
    """A file's table: what to impute, and what else it takes to write the table out again."""

    data: pd.DataFrame
    names: list[str]  # of all columns, in the file's order
    verbatim: dict[str, Any]  # the excluded columns, and those whose digits `data` does not keep
    problems: dict[str, InputError]  # columns that could not be read; `data` lacks them

    def checked(self) -> "Source":
        """Itself, if every column could be read."""
        if self.problems:
            errors = [str(error) for error in self.problems.values()]
            rest = list(self.problems)[5:]
            raise InputError("\n".join(errors[:5] + [f"Also see {listed(rest)}."] * bool(rest)))
        return self

    def warn_of_lost_digits(self, name: str) -> None:
        warn(
            f"Column {name!r} is read as numbers, as in R, which drops leading zeros or digits "
            f"past the 15th. To keep them, give {option('types', 'text', name)}."
        )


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
        last_row: The line with which the table ends.
        sheet: The name or number of a workbook's sheet, or the name of an RData file's object.
    """
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"read_table takes the name of a file, not {type(path).__name__}.")
    layout = Layout(sep, decimal, encoding, header, last_row, sheet)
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
        return _from_frame(file, choose)
    path = Path(file).expanduser()
    kind = _format_of(path)
    _check_layout(layout, kind, repr(path.name))
    if kind == "text":
        with _reading(path):
            rows, sep = delimited_rows(path, layout)
        return _from_grid(grid_of(rows, layout), choose, layout.decimal, sep)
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
        return _from_grid(grid_of(sheet, layout, padded=True), choose, layout.decimal, None)
    return _from_frame(data, choose, labels, loosely_typed=kind == "labelled")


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
    if layout.header is not None:
        whole_number("header", layout.header, least=0)
    if layout.last_row is not None:
        whole_number("last_row", layout.last_row, least=1)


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


def _from_grid(grid: Grid, choose: Chooser, decimal: str | None, sep: str | None) -> Source:
    """`sep` is None for a workbook."""
    choices = choose(grid.names)
    scans = [scan(cells, c.missing) for cells, c in zip(grid.columns, choices, strict=True)]
    if sep is None and decimal is None:
        for scanned in scans:  # a workbook's own numbers have no separators of thousands
            scanned.looks[scanned.looks & POINT != 0] &= ~np.uint8(GROUPED)
    pairs = list(zip(scans, choices, strict=True))
    numeric = [s for s, c in pairs if not (s.n_words or c.excluded) and c.type in (None, "number")]
    shown = Counter(mark for scanned in numeric for mark in scanned.marks)
    # Among columns with points, "1,2" is more likely a list of answers than a number.
    usual = decimal or (max(".,", key=shown.__getitem__) if len(shown) > 1 else None)

    def place(row: int) -> str:
        return f"{'row' if sep is None else 'line'} {grid.lines[row]}"

    columns = {
        c.name: TextColumn(s, c, place, decimal if c.type else usual, _likely_mark(s, shown, sep))
        for s, c in pairs
    }
    index: pd.Index[Any] = pd.RangeIndex(1, len(grid.lines) + 1)
    if grid.row_names is not None:
        index = index_of(grid.row_names.texts())
    source = _assembled(choices, index, lambda c: columns[c.name].typed())
    for choice, column in zip(choices, columns.values(), strict=True):
        name = choice.name
        coded = name in source.data and not choice.type and column.scan.has_codes
        if choice.excluded or (coded and source.data[name].dtype.kind in "if"):
            source.verbatim[name] = column.verbatim()
    return source


def _likely_mark(column: Scan, shown: Counter[str], sep: str | None) -> str | None:
    """For a column whose own numbers, such as 1,234, leave the decimal mark open."""
    has_commas = (column.looks & COMMA).any()
    if len(shown) == 1 and not (sep is None and has_commas):
        return next(iter(shown))
    return None if has_commas or shown or sep == ";" else "."


def _from_frame(
    data: pd.DataFrame,
    choose: Chooser,
    labels: Mapping[str, Labels] | None = None,
    loosely_typed: bool = False,
) -> Source:
    """A loosely typed format has only doubles and text, as a CSV file has."""
    names = [str(label) for label in data.columns]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(f"More than one column is named {listed(repeated)}. Rename them.")
    data = data.set_axis(names, axis=1)
    if isinstance(data.index, pd.RangeIndex) and data.index.equals(pd.RangeIndex(len(data))):
        data = data.set_axis(data.index + 1) if data.index.name is None else data

    def convert(choice: Choice) -> Any:
        series = data[choice.name]
        if labels and labels.get(choice.name):
            series = with_labels(series, labels[choice.name], choice)
        values = as_chosen(series, choice, infer_text=loosely_typed)
        if loosely_typed and values.dtype.name == "float64":
            return whole_if_complete(np.asarray(values))
        return values

    choices = choose(names)
    source = _assembled(choices, data.index, convert)
    return replace(source, verbatim={c.name: convert(c) for c in choices if c.excluded})


def _assembled(
    choices: Sequence[Choice], index: "pd.Index[Any]", convert: Callable[[Choice], Any]
) -> Source:
    columns, problems = {}, {}
    for choice in choices:
        try:
            if not choice.excluded:
                columns[choice.name] = convert(choice)
        except InputError as error:
            problems[choice.name] = error
    return Source(pd.DataFrame(columns, index), [c.name for c in choices], {}, problems)
