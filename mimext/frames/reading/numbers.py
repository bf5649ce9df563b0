"""The numbers in a column of text, with either decimal mark and with separators of thousands."""

import re
import unicodedata
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mimext.arrays import BoolArray, FloatArray
from mimext.errors import InputError
from mimext.frames.reading.cells import Cells
from mimext.frames.reading.choices import Choice, option
from mimext.kernels.decimals import CODE, COMMA, GROUPED, NUMBER, POINT

# R's, SAS's and Stata's, Excel's, and that of SPSS in a workbook
MISSING_MARKS = frozenset(["", "NA", ".", "#N/A", "#NULL!"])
Place = Callable[[int], str]  # from a row to words such as "line 12"

_BITS = {".": POINT, ",": COMMA}
_SPECIAL = {"nan": np.nan, "inf": np.inf, "+inf": np.inf, "-inf": -np.inf}
_CURRENCY = re.compile(r"^([-+]?)[$€£¥] ?| ?[$€£¥]$")
_THOUSANDS = re.compile(r"([-+]?[1-9]\d{0,2}([.,' ’])\d{3}(?:\2\d{3})*)((?!\2)[.,]\d*)?")  # noqa: RUF001


@dataclass(frozen=True)
class Scan:
    """What each cell of a column would be as a number, before the decimal mark is known."""

    cells: Cells
    values: FloatArray  # with either mark taken as the decimal one
    looks: NDArray[np.uint8]
    missing: BoolArray
    n_words: int  # different texts that are neither numbers nor missing

    @property
    def words(self) -> BoolArray:
        return (self.looks == 0) & ~self.missing

    @property
    def has_codes(self) -> bool:
        return bool((self.looks & CODE).any())

    def shows(self, mark: str) -> BoolArray:
        """The cells in which this mark can only be the decimal one."""
        return self.looks & (_BITS[mark] | GROUPED) == _BITS[mark]

    @property
    def marks(self) -> set[str]:
        return {mark for mark in _BITS if self.shows(mark).any()}


def scan(cells: Cells, codes: Iterable[str] = ()) -> Scan:
    """`codes` are further texts that mean missing."""
    values, looks = cells.numbers()
    missing = np.zeros(len(cells), bool)
    rows = np.flatnonzero(looks == 0)
    which, found = pd.factorize(np.array(cells.take(rows).texts(), object))
    texts = [text.strip() for text in found]
    marks = MISSING_MARKS.union(codes)
    absent = np.array([text in marks or text.lower() == "nan" for text in texts], bool)
    other_values, other_looks = _spelt_otherwise(texts)
    values[rows], looks[rows], missing[rows] = (
        other_values[which],
        other_looks[which],
        absent[which],
    )
    looks[missing] = 0
    return Scan(cells, values, looks, missing, int((~absent & (other_looks == 0)).sum()))


def _spelt_otherwise(texts: list[str]) -> tuple[FloatArray, NDArray[np.uint8]]:
    """Numbers as spreadsheets display them: with a currency, a true minus sign or thousands."""
    plain, implied = [], np.zeros(len(texts), np.uint8)
    for place, text in enumerate(texts):
        if not text.isascii() or text.startswith(("$", "-$")):
            spaced = "".join(" " if unicodedata.category(c) == "Zs" else c for c in text)
            text = _CURRENCY.sub(r"\1", spaced.replace("\N{MINUS SIGN}", "-"))
        match = _THOUSANDS.fullmatch(text)
        if match and (match[2] not in _BITS or match[3] or text.count(match[2]) > 1):
            text = match[1].replace(match[2], "") + (match[3] or "")
            implied[place] = {",": POINT, ".": COMMA}.get(match[2], 0)
        plain.append(text)
    values, looks = Cells.of(plain).numbers()
    for place, text in enumerate(texts):
        if text.lower() in _SPECIAL:
            values[place], looks[place] = _SPECIAL[text.lower()], NUMBER
    return values, looks | implied


def decimal_mark(
    column: Scan, choice: Choice, place: Place, given: str | None, likely: str | None
) -> str:
    """The mark that the user gave, or the column shows, or else the rest of the file suggests."""
    marks = column.marks | ({given} if given else set())
    if len(marks) > 1:
        usual = given or max(_BITS, key=lambda mark: column.shows(mark).sum())
        other = "," if usual == "." else "."
        row = int(column.shows(other).argmax())
        fix = f"If the file's mark is {other!r}, give {option('decimal', other)}"
        if len(column.marks) > 1:
            fix = "Correct the value"
        raise InputError(
            f"Column {choice.name!r} has {column.cells[row]!r} in {place(row)}, but the decimal "
            f"mark is {usual!r}. {fix}; or, if these are labels, give {choice.as_type('category')}."
        )
    doubtful = column.looks & GROUPED != 0
    if mark := marks.pop() if marks else likely:
        return mark
    if not doubtful.any():
        return "."
    row = int(doubtful.argmax())
    raise InputError(
        f"Column {choice.name!r} has {column.cells[row]!r} in {place(row)}, where the mark could "
        f"be the decimal one or separate thousands. Name the decimal mark: "
        f"{option('decimal', ',')} or {option('decimal', '.')}."
    )


def numbers_of(column: Scan, mark: str, codes: Iterable[str]) -> FloatArray:
    """The values under a decimal mark, with NaN for missing cells and for the missing codes."""
    thousands = (column.looks & GROUPED != 0) & (column.looks & _BITS[mark] == 0)
    values = np.where(column.missing, np.nan, column.values)
    values[thousands] = (values[thousands] * 1000).round()
    return without_codes(values, codes)


def without_codes(values: FloatArray, codes: Iterable[str]) -> FloatArray:
    if not (texts := list(codes)):
        return values
    return np.where(np.isin(values, Cells.of(texts).numbers()[0]), np.nan, values)


def whole_if_complete(values: FloatArray) -> NDArray[np.float64 | np.int64]:
    """As pandas reads them: integers, unless one is missing."""
    whole = (values == values.round()) & (np.abs(values) <= 2**53)
    return values.astype(np.int64) if whole.all() else values
