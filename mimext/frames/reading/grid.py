"""From rows of text to named columns: finds the header, and sets aside what is not data."""

import re
import unicodedata
from array import array
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, dropwhile, islice, takewhile
from typing import Any

import numpy as np
import pandas as pd

from mimext.errors import InputError, listed, warn
from mimext.frames.reading.cells import Cells, packed
from mimext.frames.reading.choices import Layout, option
from mimext.frames.reading.numbers import MISSING_MARKS

Row = tuple[int, list[str]]  # a line's number, and its cells

HEAD = 200  # rows that are looked at to find the layout
_ROWS_PER_CHUNK = 128  # with more of them alive, the garbage collector doubles the time
_TOTAL = re.compile(r"(grand |sub-?)?totals?:?|(sum|mean|average):?", re.IGNORECASE)
_VALUE = re.compile(r"[-+]?[.,]?\d[\d.,]*([eE][-+]?\d+)?")
_ROW_NUMBER = re.compile(r"0|[1-9]\d{0,14}")
_YEAR = re.compile(r"(19|20)\d\d")


@dataclass(frozen=True)
class Grid:
    names: list[str]
    columns: list[Cells]
    lines: Sequence[int]  # where each row is in the file
    row_names: Cells | None


def tidy(text: str) -> str:
    """Without the differences that nobody can see."""
    return unicodedata.normalize("NFC", text.replace("\xa0", " ").strip())


def index_of(row_names: list[str]) -> "pd.Index[Any]":
    if all(map(_ROW_NUMBER.fullmatch, row_names)):
        return pd.Index(np.array(row_names, np.int64))
    return pd.Index(row_names, dtype="str")


def grid_of(rows: Iterable[Row], layout: Layout, padded: bool = False) -> Grid:
    """`padded` says that a short row ends in empty cells, as in a workbook."""
    if (last := layout.last_row) is not None:
        rows = takewhile(lambda row: row[0] <= last, rows)
    rows = dropwhile(lambda row: row[0] < (layout.header or 0), rows)
    head = list(islice(rows, HEAD))
    if not any(_filled(cells) for _, cells in head):
        where = f" from line {layout.header} on" if layout.header else ""
        raise InputError(f"The file is empty{where}.")
    if layout.header == 0:
        line, header = 0, [f"V{j + 1}" for j in range(_used_width(head))]
    else:
        place = 0 if layout.header else _header_place(head)
        (line, header), head = head[place], head[place + 1 :]
        if not layout.header:
            _refuse_data_as_header(line, header, head)
        if not padded and _starts_with_row_names(header, head):
            header = ["", *header]
    if padded:
        header = header + [""] * (_used_width(head) - len(header))
    rows = dropwhile(lambda row: row[0] < (layout.first_row or 0), chain(head, rows))
    gaps: list[int] = []
    lines, columns = _columns(_body(rows, header, padded, last is None, gaps), len(header))
    if not lines:
        raise InputError(f"The file has column names in line {line}, but no rows below them.")
    if gaps:
        lines, columns = _without_gaps(lines, columns, gaps)
    grid = _named(line, [tidy(name) for name in header], columns, lines)
    if last is None:
        _refuse_totals(grid)
    return grid


def _filled(cells: Sequence[str]) -> list[int]:
    return [place for place, cell in enumerate(cells) if cell.strip()]


def _used_width(rows: Sequence[Row]) -> int:
    return max((max(_filled(cells), default=-1) + 1 for _, cells in rows), default=0)


def _header_place(head: Sequence[Row]) -> int:
    """The first row that is too wide for a title, a remark or names of groups of columns."""
    filled = [_filled(cells) for _, cells in head]
    remarks = [bool(cells) and cells[0].startswith("# ") for _, cells in head]
    counts = Counter(chain.from_iterable(filled))
    # A margin note does not make a column.
    used = {place for place, count in counts.items() if count > 1} or set(counts)
    for place, places in enumerate(filled):
        row_names = min(used) not in places and len(places) >= len(used) - 1 > 0
        wide = len(places) > max(2, len(used) / 2) or len(places) >= len(used) or row_names
        if (wide or _is_short_header(head[place:], len(used))) and not remarks[place]:
            return place
    return next(place for place, places in enumerate(filled) if places)


def _is_short_header(rows: Sequence[Row], width: int) -> bool:
    """One or two names above row names and their columns, as R's `write.table` leaves them."""
    names, below = rows[0][1], rows[1][1] if len(rows) > 1 else []
    shaped = len(_filled(names)) == len(names) == len(below) - 1 == width - 1
    return shaped and any(_VALUE.fullmatch(cell) for cell in below)


def _refuse_data_as_header(line: int, header: list[str], below: Sequence[Row]) -> None:
    names = [name.strip() for name in header if name.strip()]
    values = [name for name in names if _VALUE.fullmatch(name)]
    years = len(values) > 1 and all(_YEAR.fullmatch(value) for value in values)
    if years or names == [str(j) for j in range(len(names))]:  # as pandas names them
        values = []
    marks = [name for name in names if name in MISSING_MARKS]
    rows = [cells for _, cells in below if cells != header]
    recurring = [n for j, n in enumerate(header) if n and any(r[j : j + 1] == [n] for r in rows)]
    # One of either is no sign: NA is also sodium, and a column "case" may hold "case".
    values += marks * (len(marks) > 1) + recurring * (len(recurring) > max(1, len(names) / 2))
    if values:
        raise InputError(
            f"Line {line} should hold the column names, but {values[0]!r} looks like data. Name "
            f"the line that does, as in {option('header', line)}, or give {option('header', 0)} "
            "if there is none."
        )


def _starts_with_row_names(header: list[str], below: Sequence[Row]) -> bool:
    """R's `write.table` gives the row names no cell in the header."""
    rows = [cells for _, cells in below if _filled(cells)]
    longer = all(len(cells) == len(header) + 1 for cells in rows)
    return longer and any(cells[-1].strip() for cells in rows) and _distinct([c[0] for c in rows])


def _distinct(texts: Sequence[str]) -> bool:
    return len(set(texts) - {""}) == len(texts)


def _body(
    rows: Iterable[Row], header: list[str], padded: bool, find_end: bool, gaps: list[int]
) -> Iterator[Row]:
    """The rows of data, each as wide as the header. `gaps` gets the lines of empty cells."""
    width = len(header)
    named = max(_filled(header), default=0) + 1
    first = _filled(header)[0] if padded and named > 1 else 0
    needed = 0 if padded else named
    waiting: list[Row] = []  # rows with one cell at most, which at the end may be notes
    for row in rows:
        cells = row[1]
        if len(cells) != width or not cells[-1].strip():
            if not "".join(cells[first + (named > 1) :]).strip():
                waiting.append(row)
                continue
            row = _fitted(row, width, needed)
        for held in waiting:
            if _filled(held[1]):
                yield _fitted(held, width, needed)
            elif padded or len(held[1]) > 1:
                gaps.append(held[0])
                yield held[0], [""] * width
        waiting.clear()
        if cells != header:  # files that were joined repeat it
            yield row
    gaps += [line for line, cells in waiting if len(cells) > 1 and not _filled(cells)]
    last_rows = _without_notes(waiting) if find_end else waiting
    yield from (_fitted(row, width, needed) for row in last_rows if _filled(row[1]))


def _without_gaps(
    lines: Sequence[int], columns: list[Cells], gaps: list[int]
) -> tuple[Sequence[int], list[Cells]]:
    """Empty cells make a blank row, unless every column has them elsewhere for missing values."""
    rows = np.flatnonzero(~np.isin(lines, gaps))
    others = [cells.take(rows) for cells in columns]
    if not all(cells.blank or cells.has_empty for cells in others):
        return np.take(lines, rows).tolist(), others
    if within := [line for line in gaps if line < lines[-1]]:
        warn(
            f"Line {listed(within)} has only empty cells, and is read as a case with every value "
            "missing, as in R. If it is a blank row, delete it."
        )
    if after := gaps[len(within) :]:
        warn(
            f"Skipped the empty cells in line {listed(after)}, at the end. If they are cases with "
            "every value missing, as R would take them, write NA in them."
        )
    return lines, columns


def _without_notes(last_rows: list[Row]) -> list[Row]:
    """Words in the first cell alone are a note if they follow a gap, or are a phrase."""
    after_gap = False
    for place, (line, cells) in enumerate(last_rows):
        text = "".join(cells).strip()
        phrase = len(text.split()) > 2 or ":" in text or text.startswith(("#", "```"))
        if text and (after_gap or phrase) and not _VALUE.match(text):
            warn(
                f"Skipped the notes below the table, from {text!r} in line {line}. If that is "
                f"data, give {option('last_row', last_rows[-1][0])}."
            )
            return last_rows[:place]
        after_gap = after_gap or not text
    return last_rows


def _fitted(row: Row, width: int, needed: int) -> Row:
    line, cells = row
    if len(cells) < needed or "".join(cells[width:]).strip():
        raise InputError(
            f"Line {line} has {len(cells)} cells ({listed(cells)}), but the header has {width}. "
            "Mend the line: a value with a separator in it needs quotes. Or give the right "
            "separator, header or end of the table, with sep (--sep), header (--header) or "
            f"{option('last_row', line - 1)}."
        )
    return line, cells[:width] + [""] * (width - len(cells))


def _columns(rows: Iterator[Row], width: int) -> tuple[Sequence[int], list[Cells]]:
    lines = array("q")
    parts = [bytearray() for _ in range(width)]
    while chunk := list(islice(rows, _ROWS_PER_CHUNK)):
        numbers, cells = zip(*chunk, strict=True)
        lines.extend(numbers)
        for part, texts in zip(parts, zip(*cells, strict=True), strict=True):
            part += packed(texts)
    return lines, [Cells(part) for part in parts]


def _named(line: int, names: list[str], columns: list[Cells], lines: Sequence[int]) -> Grid:
    kept = [j for j, name in enumerate(names) if name or not columns[j].blank]
    row_names = None
    if len(kept) > 1 and not names[kept[0]] and _distinct(columns[kept[0]].texts()):
        row_names = columns[kept.pop(0)]
    for j in kept:
        if not names[j]:
            names[j] = f"V{j + 1}"
            warn(f"Column {j + 1} has no name in line {line}, so it is called {names[j]!r}.")
    names = [names[j] for j in kept]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(
            f"Line {line} names more than one column {listed(repeated)}. Rename them, or name "
            f"the right line, as in {option('header', line + 1)}."
        )
    return Grid(names, [columns[j] for j in kept], lines, row_names)


def _refuse_totals(grid: Grid) -> None:
    last, line = len(grid.lines) - 1, grid.lines[-1]
    for cells in filter(None, [grid.row_names, *grid.columns]):
        label = cells[last].strip()
        if _TOTAL.fullmatch(label) and cells[last] not in cells.texts()[:last]:
            raise InputError(
                f"Line {line}, with {label!r}, looks like a summary of the rows above it. Leave it "
                f"out with {option('last_row', line - 1)}, or keep it with "
                f"{option('last_row', line)}."
            )
