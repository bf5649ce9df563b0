"""Checks of the values in a design. Each error names the key and what it allows."""

from collections.abc import Collection, Iterable, Mapping
from numbers import Real
from typing import Any

from mimext.errors import InputError, unknown


def known_keys(place: str, table: object, allowed: Collection[str]) -> Mapping[str, Any]:
    if not isinstance(table, Mapping):
        raise InputError(f"{place} must be a table of keys, not {table!r}.")
    for key in table:
        if key not in allowed:
            raise unknown(f"key in {place}:", key, allowed)
    return table


def as_list(key: str, value: Any, may_be_empty: bool = False) -> list[Any]:
    """One value stands for a list of one."""
    several = isinstance(value, Iterable) and not isinstance(value, str | Mapping)
    values = list(value) if several else [value]
    if not values and not may_be_empty:
        raise InputError(f"{key} is an empty list. Give at least one value, or leave the key out.")
    return values


def one_of(key: str, value: object, allowed: Collection[str]) -> str:
    if not isinstance(value, str) or value not in allowed:
        raise unknown(f"value of {key}:", value, allowed)
    return str(value)


def text(key: str, value: object) -> str:
    if not isinstance(value, str) or not value.strip():
        raise InputError(f"{key} must be some text in quotes, not {value!r}.")
    return str(value)


def between(key: str, value: object, low: float, high: float) -> float:
    """A number strictly between two limits."""
    if isinstance(value, Real) and not isinstance(value, bool) and low < float(value) < high:
        return float(value) + 0.0  # -0.0 would name another substream
    raise InputError(f"{key} must be a number above {low:g} and below {high:g}, not {value!r}.")
