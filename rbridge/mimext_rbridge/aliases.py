"""Harmless stand-ins for names and levels, which mice pastes into code that it then runs."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from mimext.columns import Column, Table, sorted_as_in_r
from mimext_rbridge.values import RValue, characters
from mimext_rbridge.vectors import encoded_frame

_RESERVED = "if|else|repeat|while|function|for|in|next|break|TRUE|FALSE|NULL|Inf|NaN|NA(_[a-z]+_)?"
_PLAIN_NAME = re.compile(rf"(?!({_RESERVED})$)[A-Za-z][\w.]{{0,99}}", re.ASCII)
_NUMBER = re.compile(r"-?[\d.]+(e[-+]\d+)?", re.ASCII)
_PLAIN_LEVEL = re.compile(rf"(?!NA$)[\w.]{{1,100}}|{_NUMBER.pattern}", re.ASCII)


class Aliases:
    """Plain names and levels stay as they are. The others are replaced, on R's side only."""

    def __init__(self, table: Table, blocks: Iterable[str] = ()) -> None:
        self.table = table
        names = list(dict.fromkeys([*table.names, *blocks]))
        levels = {level for column in table.columns for level in column.levels}
        stem, everything = "odd", " ".join([*names, *levels])
        while stem in everything:
            stem += "x"
        odd_levels = {level for level in levels if not _PLAIN_LEVEL.fullmatch(level)}
        # R sorts a column's levels, so if one is replaced then all are, in their order.
        sets = [set(column.levels) for column in table.columns]
        while mixed := [own for own in sets if own & odd_levels and own - odd_levels]:
            odd_levels = odd_levels.union(*mixed)
        self._names = _numbered(f"{stem}N", [n for n in names if not _PLAIN_NAME.fullmatch(n)])
        self._levels = _numbered(f"{stem}L", sorted_as_in_r(odd_levels))
        self._originals = {a: text for d in (self._names, self._levels) for text, a in d.items()}
        self._alias = re.compile(rf"{stem}[NL]\d+_")

    def name(self, name: str) -> str:
        return self._names.get(name, name)

    def level(self, level: str) -> str:
        return self._levels.get(level, level)

    def term(self, term: str) -> str:
        """A column of the design, which is named for a column, or for a column and a level."""
        for column in self.table.columns:
            level = term.removeprefix(column.name)
            if term.startswith(column.name) and level in ("", *column.levels):
                return self.name(column.name) + (level and self.level(level))
        return term

    def keyed(self, by_name: Mapping[str, Any]) -> dict[str, Any]:
        return {self.name(name): value for name, value in by_name.items()}

    def column(self, column: Column) -> Column:
        levels = tuple(map(self.level, column.levels))
        return replace(column, name=self.name(column.name), levels=levels)

    def data_frame(self, table: Table) -> RValue:
        """A table with these columns, under their aliases."""
        return encoded_frame([self.column(column) for column in table.columns], table.values)

    def for_formulas(self) -> dict[str, RValue]:
        """What formulas.R needs to rewrite a formula."""
        return {
            "columns": characters(self.table.names),
            "column_aliases": characters(map(self.name, self.table.names)),
            "texts": characters(self._levels),
            "text_aliases": characters(self._levels.values()),
        }

    def restored(self, text: str) -> str:
        """A name, a term or a message from R, in the user's own words."""
        return self._alias.sub(lambda found: self._originals.get(found[0], found[0]), text)


def _numbered(stem: str, texts: Iterable[str]) -> dict[str, str]:
    return {text: f"{stem}{number:08}_" for number, text in enumerate(texts)}
