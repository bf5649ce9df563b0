"""What an expression evaluates to, and how functions read their arguments."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from mimext.arrays import FloatArray
from mimext.columns import Kind, sorted_as_in_r
from mimext.errors import InputError

LOGICAL_LEVELS = ("FALSE", "TRUE")


@dataclass(frozen=True, slots=True)
class Value:
    """A constant (), a column (n,) or a matrix (c, n). As in `Column`, categories are codes."""

    data: FloatArray
    kind: Kind = Kind.NUMERIC
    levels: tuple[str, ...] = ()
    suffixes: tuple[str, ...] = ()  # of a matrix's columns; they are numbered if this is empty

    @property
    def is_factor(self) -> bool:
        return self.kind is not Kind.NUMERIC and self.kind is not Kind.LOGICAL


Listing = tuple[Value, ...]  # constants, from c(1, 2) or 1:3
Argument = Value | Listing


def numeric(data: Any) -> Value:
    return Value(np.asarray(data, np.float64))


def logical(truth: Any, missing: Any = False) -> Value:
    return Value(np.where(missing, np.nan, truth), Kind.LOGICAL, LOGICAL_LEVELS)


def constant(value: float | str | bool | None) -> Value:
    if isinstance(value, str):
        return Value(np.zeros(()), Kind.TEXT, (value,))
    return numeric(value) if isinstance(value, float) else logical(bool(value), value is None)


TRUE, FALSE = constant(True), constant(False)


def single(argument: Argument) -> Value:
    if isinstance(argument, Value):
        return argument
    if len(argument) != 1:
        raise InputError("a list of constants cannot stand for a column")
    return argument[0]


def numbers(argument: Argument) -> FloatArray:
    value = single(argument)
    if value.is_factor:
        raise InputError("categories and text are not numbers; as.numeric() gives level numbers")
    return value.data


def column_of(argument: Argument) -> FloatArray:
    data = numbers(argument)
    if data.ndim != 1:
        raise InputError("this needs one column")
    return data


def constants(argument: Argument) -> Listing:
    listing = argument if isinstance(argument, tuple) else (argument,)
    if any(value.data.ndim for value in listing):
        raise InputError("a column stands where a constant is needed")
    return listing


def constant_numbers(argument: Argument) -> FloatArray:
    return np.array([numbers(value) for value in constants(argument)])


def constant_labels(argument: Argument) -> tuple[str, ...]:
    return tuple(label for value in constants(argument) for label in used_levels(value).levels)


def number(argument: Argument) -> float:
    return float(numbers(constants(single(argument))[0]))


def flag(argument: Argument) -> bool:
    return bool(number(argument))


def count(argument: Argument, least: int, most: int) -> int:
    value = number(argument)
    if not (value.is_integer() and least <= value <= most):
        raise InputError(f"{value:g} is not a whole number from {least} to {most}")
    return int(value)


def looked_up(table: Sequence[float] | FloatArray, codes: FloatArray) -> FloatArray:
    """The table's entry for each code, and NaN for NaN."""
    places = np.where(np.isnan(codes), len(table), codes).astype(np.intp)
    return np.asarray(np.append(table, np.nan)[places])


def recoded(value: Value, levels: Sequence[str]) -> FloatArray:
    """Codes into other levels, matched by label. NaN where the label is not among them."""
    value = categories(value)
    places = {label: place for place, label in enumerate(levels)}
    return looked_up([places.get(label, np.nan) for label in value.levels], value.data)


def categories(value: Value) -> Value:
    """The value with levels: a number's label is its text."""
    if value.kind is not Kind.NUMERIC:
        return value
    distinct = np.unique(value.data[~np.isnan(value.data)])
    labels = [f"{x + 0.0:.15g}".replace("inf", "Inf") for x in distinct.tolist()]
    places = {label: place for place, label in enumerate(dict.fromkeys(labels))}
    codes = np.searchsorted(distinct, value.data).astype(np.float64)  # NaN sorts past the end
    return Value(looked_up([places[label] for label in labels], codes), Kind.FACTOR, tuple(places))


def used_levels(value: Value) -> Value:
    """As `categories`, without the levels that do not occur."""
    value = categories(value)
    codes = value.data[~np.isnan(value.data)].astype(np.intp)
    used = np.bincount(codes, minlength=len(value.levels)) > 0
    if used.all():
        return value
    levels = tuple(label for label, is_used in zip(value.levels, used, strict=True) if is_used)
    return Value(recoded(value, levels), value.kind, levels)


def as_texts(*values: Value) -> list[Value]:
    """The values as text, coded with one sorted set of levels."""
    labelled = [categories(v) if v.is_factor else used_levels(v) for v in values]
    levels = sorted_as_in_r({label for value in labelled for label in value.levels})
    return [Value(recoded(value, levels), Kind.TEXT, levels) for value in labelled]
