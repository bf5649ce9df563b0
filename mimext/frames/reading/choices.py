"""What the user asks for, and how a message tells them to ask for more."""

import shlex
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from mimext.errors import InputError, unknown
from mimext.frames.encoding import level_labels

TYPES = ("number", "category", "ordered", "logical", "text", "date")
EVERY_COLUMN = "*"


def option(name: str, value: object, column: str | None = None) -> str:
    """An option as Python and the command line spell it: "header=3 (--header 3)"."""
    flag = "--type" if name == "types" else "--" + name.replace("_", "-")
    word = ",".join(map(str, value)) if isinstance(value, list) else str(value)
    if column is not None:
        value, word = {column: value}, f"{column}={word}"
    return f"{name}={value!r} ({flag} {shlex.quote(word)})"


@dataclass(frozen=True)
class Layout:
    """Where the table is in a file, and how it is spelt. None means that it is to be found."""

    sep: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    header: int | None = None
    first_row: int | None = None
    last_row: int | None = None
    sheet: str | int | None = None


@dataclass(frozen=True)
class Choice:
    """How to read one column."""

    name: str
    type: str | None = None
    levels: tuple[str, ...] | None = None
    missing: tuple[str, ...] = ()
    excluded: bool = False

    @property
    def is_category(self) -> bool:
        return self.type in ("category", "ordered")

    @property
    def date_format(self) -> str | None:
        return self.type if self.type and "%" in self.type else None

    def as_type(self, type: str) -> str:
        """The option that would give the column a type."""
        return option("types", type, self.name)


def choices_for(
    names: Sequence[str], types: Any, levels: Any, missing: Any, exclude: Any
) -> list[Choice]:
    """A checked choice for each column, from the arguments of `read_table`."""
    if not isinstance(missing, Mapping):
        missing = {EVERY_COLUMN: missing}
    types, levels = _by_column("types", types, names), _by_column("levels", levels, names)
    missing = _by_column("missing", missing, [*names, EVERY_COLUMN])
    excluded = _by_column("exclude", dict.fromkeys(_as_list(exclude)), names)
    choices = []
    for name in names:
        kind = _checked_type(name, types.get(name), name in levels)
        order = level_labels(name, _as_list(levels[name])) if name in levels else None
        codes = [*_as_list(missing.get(EVERY_COLUMN)), *_as_list(missing.get(name))]
        marks = tuple(level_labels(name, [code])[0].strip() for code in codes)
        choices.append(Choice(name, kind, order, marks, name in excluded))
    return choices


def _checked_type(name: str, kind: object, has_levels: bool) -> str | None:
    if kind is None:
        return "category" if has_levels else None
    if not isinstance(kind, str) or (kind not in TYPES and "%" not in kind):
        raise unknown(f"type for column {name!r}:", kind, TYPES)
    if has_levels and kind not in ("category", "ordered"):
        raise InputError(f"Column {name!r} has levels, so its type is 'category' or 'ordered'.")
    return kind


def _by_column(argument: str, given: Any, names: Sequence[str]) -> dict[str, Any]:
    if not isinstance(given, Mapping | None):
        raise InputError(f"{argument} must be a dict by column, not {given!r}.")
    by_name = {str(name): value for name, value in (given or {}).items()}
    for name in by_name.keys() - set(names):
        raise unknown(f"column in {argument}:", name, [n for n in names if n != EVERY_COLUMN])
    return by_name


def _as_list(given: Any) -> list[Any]:
    if isinstance(given, Iterable) and not isinstance(given, str):
        return list(given)
    return [] if given is None else [given]
