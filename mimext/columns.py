"""A table as the numerical layers see it: typed columns of floats."""

import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum
from typing import Any

from mimext.arrays import FloatArray


class Kind(Enum):
    """R's type of a column. Dates and times count as numeric."""

    NUMERIC = "numeric"
    LOGICAL = "logical"
    FACTOR = "factor"
    ORDERED = "ordered"
    TEXT = "text"


@dataclass(frozen=True)
class Column:
    """A column's name and type. Unless numeric, its values are codes into `levels`, from 0."""

    name: str
    kind: Kind = Kind.NUMERIC
    levels: tuple[str, ...] = ()
    time: str = ""  # if its numbers stand for dates or times, pandas' word for which
    in_days: bool = False  # as R's dates are; other times are in seconds

    @property
    def is_numeric(self) -> bool:
        return self.kind is Kind.NUMERIC

    @property
    def is_factor(self) -> bool:
        """As R's `is.factor`, with text taken as a factor. A logical is neither type."""
        return self.kind is not Kind.NUMERIC and self.kind is not Kind.LOGICAL


@dataclass(frozen=True)
class Table:
    """Columns and their values, each of shape (n,) with NaN for missing. Never written to."""

    columns: tuple[Column, ...]
    values: tuple[FloatArray, ...]
    row_labels: Any = None  # anything indexable by position; for messages only

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(column.name for column in self.columns)

    @property
    def n_rows(self) -> int:
        return len(self.values[0])

    def row_label(self, row: int) -> str:
        return str(row if self.row_labels is None else self.row_labels[row])


def sorted_as_in_r(labels: Iterable[str]) -> tuple[str, ...]:
    """The order of R's `factor` in an English locale, where "no" comes before "Yes"."""
    return tuple(sorted(labels, key=_collation_key))


_PUNCTUATION = "\t\n\r _-,;:!?.'\"()[]{}@*/\\&#%`^+<=>|~$"


def _collation_key(label: str) -> tuple[object, ...]:
    accented = unicodedata.normalize("NFKD", label)
    letters = [c for c in accented.casefold() if not unicodedata.combining(c)]
    primary = [(c.isalnum(), _PUNCTUATION.find(c) % 100, c) for c in letters]
    return primary, accented.casefold(), accented.swapcase(), label
