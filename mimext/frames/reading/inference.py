"""The type of a column of text, and its values in that type."""

import re
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from mimext.arrays import FloatArray, IntArray
from mimext.columns import sorted_as_in_r
from mimext.engine.limits import MOST_LEVELS
from mimext.errors import InputError, listed, warn
from mimext.frames.encoding import level_labels
from mimext.frames.reading.cells import Cells, number_texts
from mimext.frames.reading.choices import Choice, option
from mimext.frames.reading.dates import looks_like_time, times_of
from mimext.frames.reading.grid import tidy
from mimext.frames.reading.numbers import (
    MISSING_MARKS,
    Place,
    Scan,
    decimal_mark,
    numbers_of,
    scan,
    whole_if_complete,
    without_codes,
)
from mimext.kernels.decimals import CODE, COMMA

_LOGICAL = {text: text[0] in "Tt" for text in "T F TRUE FALSE True False true false".split()}  # noqa: SIM905
_PERCENTAGE = re.compile(r"[-+]?[\d.,]+ ?%")
_ALWAYS_A_CATEGORY = 9  # so many labels, however few the rows


@dataclass(frozen=True)
class TextColumn:
    """A column's cells, and what is known about how they are meant."""

    scan: Scan
    choice: Choice
    place: Place
    given_mark: str | None = None
    likely_mark: str | None = "."

    @cached_property
    def _distinct(self) -> tuple[IntArray, list[str]]:
        """Each row's place among the different texts, or -1 if it is missing; and those texts."""
        which, texts = pd.factorize(np.array(self.scan.cells.texts(), object))
        labels = [tidy(text) for text in texts]
        marks = MISSING_MARKS.difference(self.choice.levels or ()).union(self.choice.missing)
        values = Cells.of(labels).numbers()[0]
        coded = np.isnan(without_codes(values, self.choice.missing)) & ~np.isnan(values)
        kept = [None if c or t in marks else t for t, c in zip(labels, coded, strict=True)]
        merged, found = pd.factorize(np.array(kept, object))
        return merged[which], found.tolist()

    def _cite(self, text: int) -> str:
        codes, texts = self._distinct
        return f"has {texts[text]!r} in {self.place(int((codes == text).argmax()))}"

    def _spread(self, values: Any) -> Any:
        """From a value for each different text to one for each row."""
        return values.take(self._distinct[0], allow_fill=True)

    def typed(self, numbers: bool = True) -> Any:
        """An array of the type that was asked for, or else of the one that the cells show.

        Without `numbers`, the file has said that the digits are text.
        """
        kind = self.choice.type or ("number" if numbers and self._is_numeric() else self._kind())
        if kind == "number":
            return whole_if_complete(self._numbers())
        if kind == "text":
            return self._spread(pd.array(self._distinct[1], dtype="str"))
        if kind == "logical":
            return self._logicals()
        if kind in ("category", "ordered"):
            return self._categories()
        return self._spread(times_of(self._distinct[1], self.choice, self._cite))

    def verbatim(self) -> Any:
        """For a column that is only carried along: numbers if they lose nothing, or else text."""
        texts, missing = self.scan.cells.texts(), self.scan.missing
        if not self.scan.n_words:
            values = np.where(missing, np.nan, self.scan.values)
            if (
                number_texts(values[~missing])
                == self.scan.cells.take(np.flatnonzero(~missing)).texts()
            ):
                return whole_if_complete(values)
        return pd.array([text if text and text != "NA" else None for text in texts], dtype="str")

    def _is_numeric(self) -> bool:
        """Whether any words are too few to be more than strays."""
        numbers = self.scan.values[self.scan.looks != 0]
        n_words = self.scan.n_words
        return numbers.size >= self.scan.words.sum() or np.unique(numbers).size > n_words

    def _kind(self) -> str:
        codes, texts = self._distinct
        if _LOGICAL.keys() >= set(texts):
            return "logical"
        counts = np.bincount(codes[codes >= 0])
        sample = range(0, len(texts), len(texts) // 1000 + 1)
        if (
            2 * counts[[t for t in sample if looks_like_time(texts[t])]].sum()
            > counts[sample].sum()
        ):
            return "date"
        if all(_PERCENTAGE.fullmatch(text) for text in texts):
            raise InputError(
                f"Column {self.choice.name!r} {self._cite(0)}. Give "
                f"{self.choice.as_type('number')} to read 12% as 12, or "
                f"{self.choice.as_type('category')}."
            )
        repeats = len(texts) <= min(max(counts.sum() / 2, _ALWAYS_A_CATEGORY), MOST_LEVELS)
        return "category" if repeats else "text"

    def _numbers(self) -> FloatArray:
        column, choice = self.scan, self.choice
        if column.n_words and choice.type == "number":
            bare = [text.rstrip().removesuffix("%") for text in column.cells.texts()]
            column = scan(Cells.of(bare), choice.missing)
        if column.n_words:
            rows = np.flatnonzero(column.words)
            words = list(dict.fromkeys(text.strip() for text in column.cells.take(rows).texts()))
            more = f" and {rows.size - 1:,} more such cells ({listed(words)})" * (rows.size > 1)
            raise InputError(
                f"Column {choice.name!r} holds numbers, but has {words[0]!r} in "
                f"{self.place(int(rows[0]))}{more}. Correct that; or, if it means missing, give "
                f"{option('missing', words[:1])}; or, if the column is not numeric, give "
                f"{choice.as_type('category')} or {option('exclude', [choice.name])}."
            )
        mark = decimal_mark(column, choice, self.place, self.given_mark, self.likely_mark)
        return numbers_of(column, mark, choice.missing)

    def _logicals(self) -> Any:
        known = _LOGICAL | {"1": True, "0": False}
        texts = self._distinct[1]
        if strays := [place for place, text in enumerate(texts) if text not in known]:
            raise InputError(
                f"Column {self.choice.name!r} {self._cite(strays[0])}, which is neither TRUE nor "
                f"FALSE. Declare it with missing (--missing), or give "
                f"{self.choice.as_type('category')}."
            )
        values = self._spread(pd.array([known[text] for text in texts], dtype="boolean"))
        return values if values.isna().any() else values.to_numpy(bool)

    def _categories(self) -> Any:
        choice, labels = self.choice, self._distinct[1]
        values, looks = Cells.of(labels).numbers()
        if np.isnan(values).any():
            order = sorted_as_in_r(labels)
        else:  # as R's factor of numbers
            if not (looks & (CODE | COMMA)).any() and not set(labels) <= set(choice.levels or ()):
                labels = [level_labels(choice.name, [value])[0] for value in values]
            order = tuple(dict.fromkeys(labels[place] for place in np.argsort(values)))
        levels = pd.Index(order if choice.levels is None else choice.levels, dtype="str")
        codes = levels.get_indexer(pd.Index(labels, dtype="str"))
        if (codes < 0).any():
            raise InputError(
                f"Column {choice.name!r} {self._cite(int(codes.argmin()))}, which is not among its "
                f"levels, {listed(levels)}. Add it to levels (--levels) or to missing (--missing)."
            )
        folded = Counter(level.casefold() for level in levels)
        twins = [level for level in levels if folded[level.casefold()] > 1]
        if twins and not choice.type:
            warn(f"Column {choice.name!r} has levels that differ only in case: {listed(twins)}.")
        ordered = choice.type == "ordered"
        return self._spread(pd.Categorical.from_codes(codes, levels, ordered))
