"""R's functions that make and change factors."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from mimext.arrays import FloatArray
from mimext.columns import Kind
from mimext.errors import InputError, listed
from mimext.formulas.functions import Function
from mimext.formulas.limits import MOST_COLUMNS, check_size
from mimext.formulas.values import (
    FALSE,
    TRUE,
    Argument,
    Value,
    categories,
    column_of,
    constant_labels,
    constant_numbers,
    count,
    flag,
    recoded,
    single,
    used_levels,
)


def _factor(
    x: Argument,
    levels: Argument | None = None,
    labels: Argument | None = None,
    *,
    ordered: Argument | None = None,
) -> Value:
    value = single(x)
    is_ordered = value.kind is Kind.ORDERED if ordered is None else flag(ordered)
    names = used_levels(value).levels if levels is None else constant_labels(levels)
    if len(set(names)) < len(names):
        raise InputError(f"the levels {listed(names)} are not all different")
    factor = Value(recoded(value, names), Kind.ORDERED if is_ordered else Kind.FACTOR, names)
    return factor if labels is None else _relabelled(factor, constant_labels(labels))


def _relabelled(factor: Value, labels: tuple[str, ...]) -> Value:
    """Levels that get the same label merge."""
    if len(labels) != len(factor.levels):
        raise InputError(f"there are {len(labels)} labels for the levels {listed(factor.levels)}")
    merged = tuple(dict.fromkeys(labels))
    return Value(recoded(replace(factor, levels=labels), merged), factor.kind, merged)


def _ordered(x: Argument, levels: Argument | None = None, labels: Argument | None = None) -> Value:
    return _factor(x, levels, labels, ordered=TRUE)


def _as_factor(x: Argument) -> Value:
    return single(x) if single(x).kind in (Kind.FACTOR, Kind.ORDERED) else _factor(x)


def _relevel(x: Argument, ref: Argument) -> Value:
    value = single(x)
    if value.kind not in (Kind.FACTOR, Kind.TEXT):
        raise InputError("relevel is for unordered factors; use factor(x, ordered = FALSE) first")
    if single(ref).is_factor:
        first = constant_labels(ref)[0]
    else:
        first = value.levels[count(ref, 1, len(value.levels)) - 1]
    if first not in value.levels:
        raise InputError(f"{first!r} is not among the levels {listed(value.levels)}")
    levels = tuple(dict.fromkeys([first, *value.levels]))
    return Value(recoded(value, levels), Kind.FACTOR, levels)


def _cut(
    x: Argument,
    breaks: Argument,
    labels: Argument | None = None,
    include_lowest: Argument = FALSE,
    right: Argument = TRUE,
    *,
    ordered_result: Argument = FALSE,
) -> Value:
    data, closed_right = column_of(x), flag(right)
    edges = _edges(data, breaks)
    places = np.searchsorted(edges, data, "left" if closed_right else "right") - 1
    brackets = [["(", "]"] if closed_right else ["[", ")"] for _ in edges[1:]]
    if flag(include_lowest):
        end = 0 if closed_right else -1
        places[data == edges[end]] = end % len(brackets)
        brackets[end] = ["[", "]"]
    codes = np.where((places >= 0) & (places < len(brackets)), places, np.nan)
    if labels is not None and constant_labels(labels) == ("FALSE",):
        return Value(codes + 1)
    spans = zip(brackets, pairwise(_edge_labels(edges)), strict=True)
    levels = tuple(f"{opening}{low},{high}{closing}" for (opening, closing), (low, high) in spans)
    factor = Value(codes, Kind.ORDERED if flag(ordered_result) else Kind.FACTOR, levels)
    return factor if labels is None else _relabelled(factor, constant_labels(labels))


def _edges(data: FloatArray, breaks: Argument) -> FloatArray:
    edges = np.sort(constant_numbers(breaks))
    if edges.size == 1:
        low, high = np.nanmin(data, initial=np.inf), np.nanmax(data, initial=-np.inf)
        edges = np.linspace(low, high, count(breaks, 2, MOST_COLUMNS) + 1)
        edges[[0, -1]] += np.array([-1, 1]) * (high - low) / 1000
    if not (np.diff(edges) > 0).all():
        raise InputError("the breaks must be different numbers, none of them missing")
    return edges


def _edge_labels(edges: FloatArray) -> list[str]:
    """With three digits, or as many as tell the edges apart."""
    infinity = " Inf" if edges[0] == -np.inf else "Inf"  # R pads it to the width of -Inf
    for digits in range(3, 18):
        labels = [f"{edge + 0.0:.{digits}g}" for edge in edges]
        if len(set(labels)) == len(labels):
            break
    return [{"inf": infinity, "-inf": "-Inf"}.get(label, label) for label in labels]


def _interaction(x: Argument, *others: Argument) -> Value:
    first = _as_factor(x)
    codes, levels = first.data, first.levels
    for factor in map(_as_factor, others):
        check_size(len(levels) * len(factor.levels), MOST_COLUMNS, "combinations of levels")
        codes = codes + len(levels) * factor.data
        levels = tuple(f"{a}.{b}" for b in factor.levels for a in levels)
    return Value(codes, Kind.FACTOR, levels)


def _strata(x: Argument, *others: Argument) -> Value:
    """Numbered combinations: only the grouping matters."""
    codes = categories(single(x)).data
    for other in (categories(single(other)) for other in others):
        codes = categories(Value(codes * len(other.levels) + other.data)).data
    return categories(Value(codes))


def _survival(
    time: Argument, time2: Argument | None = None, event: Argument | None = None
) -> Value:
    """A matrix of [entry,] time and event. Events are 1 of 0/1, 2 of 1/2, or TRUE."""
    *times, status = [column_of(part) for part in (time, time2, event) if part is not None]
    if not times:
        times, status = [status], np.ones_like(status)
    status = status - (np.fmax.reduce(status, axis=None, initial=0) == 2)
    if (np.abs(status * (1 - status)) > 0).any():
        raise InputError("the event must be 0/1, 1/2 or logical, as in Surv(time, status == 2)")
    return Value(np.array([*times, status]))


FUNCTIONS: dict[str, Function] = {
    "Surv": _survival,
    "as.factor": _as_factor,
    "as.ordered": lambda x: replace(_as_factor(x), kind=Kind.ORDERED),
    "cut": _cut,
    "droplevels": lambda x: _factor(x),
    "factor": _factor,
    "interaction": _interaction,
    "ordered": _ordered,
    "relevel": _relevel,
    "strata": _strata,
}
