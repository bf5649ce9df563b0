"""R's mathematical functions, summaries and conversions, with R's arguments."""

from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np

from mimext.columns import Kind
from mimext.errors import InputError, listed
from mimext.formulas.limits import MOST_COLUMNS, check_size
from mimext.formulas.values import (
    FALSE,
    Argument,
    Listing,
    Value,
    as_texts,
    column_of,
    constant_numbers,
    constants,
    count,
    flag,
    logical,
    looked_up,
    number,
    numbers,
    numeric,
    single,
)

Function = Callable[..., Argument]


def _elementwise(operation: Any) -> Function:
    return lambda x: numeric(operation(numbers(x)))


def _log(x: Argument, base: Argument | None = None) -> Value:
    if base is None:
        return numeric(np.log(numbers(x)))
    exact = {10.0: np.log10, 2.0: np.log2}.get(number(base))
    return numeric(exact(numbers(x)) if exact else np.log(numbers(x)) / np.log(number(base)))


def _round(x: Argument, digits: Argument = FALSE) -> Value:
    """To the nearer of the two candidates as they are stored, so that 0.15 gives 0.1."""
    data, places = numbers(x), count(digits, -300, 300)
    scaled = data * 10.0**places
    low, high = np.floor(scaled) / 10.0**places, np.ceil(scaled) / 10.0**places
    lean = (data - low) - (high - data)
    rounded = np.where((lean > 0) | ((lean == 0) & (np.floor(scaled) % 2 == 1)), high, low)
    return numeric(np.where(np.abs(scaled) < 1e15, rounded, data))


def _parallel(keeping_na: Any, dropping_na: Any) -> Function:
    def extreme(x: Argument, *others: Argument, na_rm: Argument = FALSE) -> Value:
        operation = dropping_na if flag(na_rm) else keeping_na
        return numeric(reduce(operation, map(numbers, (x, *others))))

    return extreme


def _summary(statistic: Any, fewest: int = 1) -> Function:
    def summarise(x: Argument, *, na_rm: Argument = FALSE) -> Value:
        data = column_of(x)
        data = data[~np.isnan(data)] if flag(na_rm) else data
        return numeric(statistic(data) if data.size >= fewest else np.nan)

    return summarise


def _quantile(x: Argument, probs: Argument | None = None, na_rm: Argument = FALSE) -> Listing:
    data = column_of(x)
    data = data[~np.isnan(data)] if flag(na_rm) else data
    shares = np.linspace(0, 1, 5) if probs is None else constant_numbers(probs)
    if not ((shares >= 0) & (shares <= 1)).all():
        raise InputError("probs must lie between 0 and 1")
    return tuple(map(numeric, quantiles(data, shares)))


def quantiles(data: Any, shares: Any) -> Any:
    """Rounded as R's are, since a value that equals a quantile must fall on the same side."""
    if not data.size or np.isnan(data).any():
        return shares * np.nan
    ordered, places = np.sort(data), 1 + (data.size - 1) * shares
    low, high = (ordered[side(places).astype(np.intp) - 1] for side in (np.floor, np.ceil))
    return np.where(low == high, low, (1 - places % 1) * low + places % 1 * high)


def _across(average: bool) -> Function:
    def by_row(x: Argument, na_rm: Argument = FALSE) -> Value:
        data = numbers(x)
        if data.ndim != 2:
            raise InputError("this needs several columns, as in cbind(a, b)")
        counted = ~np.isnan(data) | (not flag(na_rm))
        total = data.sum(axis=0, where=counted, dtype=np.longdouble)  # as R adds
        return numeric(total / counted.sum(axis=0) if average else total)

    return by_row


def _ifelse(test: Argument, yes: Argument, no: Argument) -> Value:
    condition, a, b = numbers(test), single(yes), single(no)
    if {a.kind, b.kind} & {Kind.FACTOR, Kind.ORDERED}:
        raise InputError("ifelse would turn levels into numbers; use as.character or as.integer")
    if a.is_factor or b.is_factor:
        a, b = as_texts(a, b)
    chosen = np.where(np.isnan(condition), np.nan, np.where(condition != 0, a.data, b.data))
    return Value(chosen, a.kind, a.levels) if a.kind is b.kind else Value(chosen)


def _as_numeric(x: Argument) -> Value:
    value = single(x)
    if value.kind is not Kind.TEXT:
        return numeric(value.data + value.is_factor)
    try:
        return numeric(looked_up([float(label) for label in value.levels], value.data))
    except ValueError:
        raise InputError(f"the text {listed(value.levels)} is not all numbers") from None


def _as_logical(x: Argument) -> Value:
    return logical(numbers(x) != 0, np.isnan(numbers(x)))


def _xor(x: Argument, y: Argument) -> Value:
    return _as_logical(numeric(_as_logical(x).data - _as_logical(y).data))


def _concatenate(*parts: Argument) -> Listing:
    listings = [constants(part) for part in parts]
    check_size(sum(map(len, listings)), MOST_COLUMNS, "constants in a list")
    return tuple(value for listing in listings for value in listing)


_ELEMENTWISE = {
    **{name: getattr(np, name) for name in ("abs", "exp", "expm1", "floor", "sign", "sqrt")},
    **{name: getattr(np, name) for name in ("log10", "log1p", "log2", "trunc")},
    **{name: getattr(np, name) for name in ("cos", "sin", "tan", "cosh", "sinh", "tanh")},
    **{"a" + name: getattr(np, "arc" + name) for name in ("cos", "sin", "tan", "sinh", "tanh")},
    "ceiling": np.ceil,
    "plogis": lambda x: 1 / (1 + np.exp(-x)),
    "qlogis": lambda p: np.log(p / (1 - p)),
}
FUNCTIONS: dict[str, Function] = {
    **{name: _elementwise(operation) for name, operation in _ELEMENTWISE.items()},
    "I": lambda x: x,
    "as.character": lambda x: as_texts(single(x))[0],
    "as.double": _as_numeric,
    "as.integer": lambda x: numeric(np.trunc(_as_numeric(x).data)),
    "as.logical": _as_logical,
    "as.numeric": _as_numeric,
    "c": _concatenate,
    "ifelse": _ifelse,
    "is.na": lambda x: logical(np.isnan(single(x).data)),
    "log": _log,
    "max": _summary(np.max),
    "mean": _summary(lambda x: x.mean(dtype=np.longdouble)),
    "median": _summary(np.median),
    "min": _summary(np.min),
    "offset": lambda object: numeric(numbers(object)),
    "pmax": _parallel(np.maximum, np.fmax),
    "pmin": _parallel(np.minimum, np.fmin),
    "quantile": _quantile,
    "round": _round,
    "rowMeans": _across(average=True),
    "rowSums": _across(average=False),
    "sd": _summary(lambda x: x.std(ddof=1), fewest=2),
    "sum": _summary(np.sum, fewest=0),
    "var": _summary(lambda x: x.var(ddof=1), fewest=2),
    "xor": _xor,
}
