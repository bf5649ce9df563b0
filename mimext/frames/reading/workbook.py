"""A sheet of an Excel workbook, as rows of text that lose nothing."""

import datetime as dt
import warnings
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from mimext.errors import InputError, listed, require, unknown
from mimext.frames.reading.cells import number_texts
from mimext.frames.reading.choices import Layout, option
from mimext.frames.reading.dates import duration_text
from mimext.frames.reading.grid import HEAD, Row


def workbook_rows(path: Path, layout: Layout) -> list[Row]:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="openpyxl")  # about styles and the like
        with closing(_opened(path, results=False)) as book:
            sheet = _chosen_sheet(book.worksheets, layout.sheet)
            rows = [list(row) for row in sheet.iter_rows(values_only=True)]
        if any(_may_be_formula(value) for row in rows for value in row):
            with closing(_opened(path, results=True)) as book:
                _put_in_results(rows, book[sheet.title])
    numbers = np.array([value for row in rows for value in row if type(value) is float])
    texts = (text.replace(".", layout.decimal or ".") for text in number_texts(numbers))
    return [
        (line, [next(texts) if type(value) is float else _text(value) for value in row])
        for line, row in enumerate(rows, 1)
    ]


def _opened(path: Path, results: bool) -> Any:
    book = require("openpyxl", "files").load_workbook(path, read_only=True, data_only=results)
    for sheet in book.worksheets:
        sheet.reset_dimensions()  # some programs state a wrong size
    return book


def _chosen_sheet(sheets: list[Any], wanted: str | int | None) -> Any:
    if wanted is not None:
        numbered = {str(number): sheet for number, sheet in enumerate(sheets, 1)}
        by_name = {sheet.title: sheet for sheet in sheets}
        found = (numbered if isinstance(wanted, int) else numbered | by_name).get(str(wanted))
        if found is None:
            raise unknown("sheet", wanted, by_name)
        return found
    visible = [sheet for sheet in sheets if sheet.sheet_state == "visible"] or sheets
    tables = [sheet for sheet in visible if _holds_table(sheet)] if visible[1:] else []
    if len(tables) > 1:
        raise InputError(
            f"The workbook has tables in the sheets {listed(s.title for s in tables)}. Choose one, "
            f"as in {option('sheet', tables[0].title)}."
        )
    return (tables or visible)[0]


def _holds_table(sheet: Any) -> bool:
    rows = islice(sheet.iter_rows(values_only=True), HEAD)
    return sum(len(row) - row.count(None) > 1 for row in rows) > 2


def _may_be_formula(value: object) -> bool:
    return value.startswith("=") if isinstance(value, str) else hasattr(value, "ref")


def _put_in_results(rows: list[list[Any]], sheet: Any) -> None:
    """A program other than Excel may have saved a formula without its result."""
    for row, cells in zip(rows, sheet.iter_rows(), strict=True):
        for place, cell in enumerate(cells):
            if _may_be_formula(row[place]) and cell.value is None and cell.data_type == "n":
                raise InputError(
                    f"Cell {cell.coordinate} has a formula but no result. Open the workbook in a "
                    "spreadsheet program, and save it again."
                )
            row[place] = cell.value


def _text(value: object) -> str:
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, dt.timedelta):
        return duration_text(value)
    return "" if value is None else str(value)
