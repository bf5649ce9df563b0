"""R's operators. NaN is NA, and logic has three values."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from mimext.columns import Kind
from mimext.errors import InputError, listed
from mimext.formulas.limits import MOST_COLUMNS, check_size
from mimext.formulas.values import (
    Argument,
    Listing,
    Value,
    as_texts,
    constant_labels,
    constants,
    logical,
    number,
    numbers,
    numeric,
    recoded,
    single,
)


def _arithmetic(operation: Any, left: Argument, right: Argument) -> Value:
    a, b = single(left), single(right)
    return Value(np.asarray(operation(numbers(a), numbers(b))), suffixes=a.suffixes or b.suffixes)


def _power(base: Any, exponent: Any) -> Any:
    return base * base if exponent.ndim == 0 and exponent == 2 else np.power(base, exponent)


def _compare(comparison: Any, left: Argument, right: Argument) -> Value:
    a, b = single(left), single(right)
    x, y = a.data, b.data
    if comparison not in (np.equal, np.not_equal) and {a.kind, b.kind} & {
        Kind.FACTOR,
        Kind.ORDERED,
    }:
        x, y = _ranks(a, b)
    elif a.is_factor or b.is_factor:
        x, y = (text.data for text in as_texts(a, b))
    return logical(comparison(x, y), np.isnan(x) | np.isnan(y))


def _ranks(a: Value, b: Value) -> tuple[Any, Any]:
    if Kind.FACTOR in (a.kind, b.kind):
        raise InputError("the levels of an unordered factor have no order; use == or %in%")
    levels = (a if a.kind is Kind.ORDERED else b).levels
    x, y = recoded(a, levels), recoded(b, levels)
    different = a.kind is b.kind and a.levels != b.levels
    if different or ((np.isnan(x) != np.isnan(a.data)) | (np.isnan(y) != np.isnan(b.data))).any():
        raise InputError(f"an ordered factor is compared only with its levels, {listed(levels)}")
    return x, y


def _and(left: Argument, right: Argument) -> Value:
    x, y = numbers(left), numbers(right)
    possible = (x != 0) & (y != 0)
    return logical(possible, possible & (np.isnan(x) | np.isnan(y)))


def _or(left: Argument, right: Argument) -> Value:
    return negation(_and(negation(left), negation(right)))


def negation(operand: Argument) -> Value:
    x = numbers(operand)
    return logical(x == 0, np.isnan(x))


def _among(left: Argument, right: Argument) -> Value:
    value, options = single(left), constants(right)
    if value.is_factor or any(option.is_factor for option in options):
        found = ~np.isnan(recoded(value, constant_labels(options)))
    else:
        found = np.isin(value.data, [option.data for option in options])
    if any(np.isnan(option.data) for option in options):
        found |= np.isnan(value.data)
    return logical(found)


def _sequence(left: Argument, right: Argument) -> Listing:
    start, stop = number(left), number(right)
    length = np.nan_to_num(abs(stop - start), nan=np.inf) + 1
    check_size(length, MOST_COLUMNS, "numbers in a sequence")
    return tuple(numeric(start + np.sign(stop - start) * step) for step in range(int(length)))


INFIX: dict[str, Callable[[Argument, Argument], Argument]] = {
    "+": partial(_arithmetic, np.add),
    "-": partial(_arithmetic, np.subtract),
    "*": partial(_arithmetic, np.multiply),
    "/": partial(_arithmetic, np.divide),
    "^": partial(_arithmetic, _power),
    "%%": partial(_arithmetic, np.mod),
    "%/%": partial(_arithmetic, np.floor_divide),
    "==": partial(_compare, np.equal),
    "!=": partial(_compare, np.not_equal),
    "<": partial(_compare, np.less),
    "<=": partial(_compare, np.less_equal),
    ">": partial(_compare, np.greater),
    ">=": partial(_compare, np.greater_equal),
    "&": _and,
    "|": _or,
    "%in%": _among,
    ":": _sequence,
}
PREFIX: dict[str, Callable[[Argument], Argument]] = {
    "-": lambda operand: numeric(-numbers(operand)),
    "+": lambda operand: numeric(numbers(operand)),
    "!": negation,
}
