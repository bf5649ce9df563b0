"""From a file's cells or typed columns to the table to impute, as the user chose it."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from mimext.errors import InputError, listed, warn
from mimext.frames.reading.choices import Choice, Layout, option
from mimext.frames.reading.grid import Grid, index_of
from mimext.frames.reading.inference import TextColumn
from mimext.frames.reading.labelled import Labels, with_labels
from mimext.frames.reading.numbers import Scan, scan, whole_if_complete
from mimext.frames.reading.stored import as_chosen
from mimext.kernels.decimals import COMMA, GROUPED, POINT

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


def from_grid(grid: Grid, choose: Chooser, layout: Layout, sep: str | None) -> Source:
    """`sep` is None for a workbook."""
    choices, decimal = choose(grid.names), layout.decimal
    scans = [scan(cells, c.missing) for cells, c in zip(grid.columns, choices, strict=True)]
    if sep is None and decimal is None:
        for scanned in scans:  # a workbook's own numbers have no separators of thousands
            scanned.looks[scanned.looks & POINT != 0] &= ~np.uint8(GROUPED)
    if layout.first_row is None:
        _refuse_units(grid, scans)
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


def _refuse_units(grid: Grid, scans: Sequence[Scan]) -> None:
    """Units, or a survey's questions, in the rows between the header and the first number."""
    numbered = np.logical_or.reduce([column.looks[:4] != 0 for column in scans])
    first = int(numbered.argmax())
    headed = [
        s.cells[0] for s in scans if s.words[0] and s.looks.any() and not s.words[first:].any()
    ]
    if len(headed) > 1:
        raise InputError(
            f"Line {grid.lines[0]} has {listed(headed)} above columns of numbers. If these are "
            f"units or labels, give {option('first_row', grid.lines[first])}. If they mean "
            "missing, list them in missing (--missing)."
        )


def _likely_mark(column: Scan, shown: Counter[str], sep: str | None) -> str | None:
    """For a column whose own numbers, such as 1,234, leave the decimal mark open."""
    has_commas = (column.looks & COMMA).any()
    if len(shown) == 1 and not (sep is None and has_commas):
        return next(iter(shown))
    return None if has_commas or shown or sep == ";" else "."


def from_frame(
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
