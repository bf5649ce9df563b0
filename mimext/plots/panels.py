"""What the plots share: colours, axes, and the values of a column."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from mimext.arrays import FloatArray
from mimext.columns import Column
from mimext.engine.settings import known_name
from mimext.errors import InputError, require
from mimext.frames.mids import Mids, check_is_mids
from mimext.frames.times import decode_times

OBSERVED, IMPUTED = "#0b6bb3", "#c9304e"
Columns = str | Iterable[Any] | None

_MOST_PANELS = 48
_MOST_POINTS = 2_000


@dataclass(frozen=True)
class Values:
    """A column as the plots need it: encoded, so a category is its level's number from 0."""

    column: Column
    observed: FloatArray
    draws: FloatArray  # (m, cells)
    describe: Callable[[float], str] | None  # of a time

    def label(self, axis: Any) -> None:
        axis.set_label_text(plain(self.column.name))
        if self.column.levels:
            axis.set_ticks(range(len(self.column.levels)), [*map(plain, self.column.levels)])
        elif describe := self.describe:
            axis.set_major_formatter(lambda value, _: describe(value))
            axis.get_major_locator().set_params(nbins=3)


def values_of(imp: Mids, name: object) -> Values:
    check_is_mids(imp)
    place = imp.table.names.index(known_name("column", name, imp.table.names))
    column, values = imp.table.columns[place], imp.table.values[place]
    original = imp.source.iloc[:, place]

    def describe(value: float) -> str:
        return str(decode_times(original, column, np.array([value]))[0]).removesuffix(" 00:00:00")

    draws = imp.chains.draws[column.name]
    filled = draws[:, ~np.isnan(draws).any(axis=0)]
    return Values(column, values[~np.isnan(values)], filled, describe if column.time else None)


def chosen_values(imp: Mids, columns: Columns) -> list[Values]:
    """The columns asked for, or else all that were imputed."""
    check_is_mids(imp)
    if columns is not None:
        single = isinstance(columns, str) or not isinstance(columns, Iterable)
        return [values_of(imp, name) for name in ([columns] if single else columns)]
    imputed = [name for name, draws in imp.chains.draws.items() if not np.isnan(draws).all()]
    if not 0 < len(imputed) <= _MOST_PANELS:
        raise InputError(
            f"{len(imputed)} columns were imputed, and one figure shows 1 to {_MOST_PANELS}. Name "
            "the columns to plot."
        )
    return [values_of(imp, name) for name in imputed]


def panels(count: int, given: Any, across: int = 3, size: tuple[float, float] = (3.6, 2.8)) -> Any:
    """A flat array of `count` axes: those given, or a new figure's."""
    if given is not None:
        if np.size(given) != count:
            raise InputError(f"This plot needs {count} axes, and was given {np.size(given)}.")
        return np.ravel(given)
    across = min(across, count)
    down = math.ceil(count / across)
    pyplot = require("matplotlib.pyplot", "plots")
    figure = pyplot.figure(figsize=(size[0] * across, size[1] * down), layout="constrained")
    return np.array([figure.add_subplot(down, across, place + 1) for place in range(count)])


def each_column(imp: Mids, columns: Columns, ax: Any, draw: Callable[[Any, Values], None]) -> Any:
    """Draw a panel for each column. One column's name gives one Axes, and otherwise an array."""
    chosen = chosen_values(imp, columns)
    axes = panels(len(chosen), ax)
    for panel, values in zip(axes, chosen, strict=True):
        draw(panel, values)
    add_legend(axes[0])
    return axes[0] if isinstance(columns, str) else axes


def add_legend(ax: Any) -> None:
    line = require("matplotlib.lines", "plots").Line2D
    handles = [line([], [], color=colour) for colour in (OBSERVED, IMPUTED)]
    ax.legend(
        handles,
        ["observed", "imputed"],
        loc="lower left",
        bbox_to_anchor=(0, 1),
        ncols=2,
        frameon=False,
        fontsize="small",
        borderaxespad=0,
    )


def thinned(values: FloatArray) -> FloatArray:
    """At most a few thousand points along the last axis: more would only be ink."""
    if values.shape[-1] <= _MOST_POINTS:
        return values
    return values[..., np.random.default_rng(0).choice(values.shape[-1], _MOST_POINTS, False)]


def jitter(shape: tuple[int, ...], seed: int = 0) -> FloatArray:
    return np.random.default_rng(seed).uniform(-0.22, 0.22, shape)


def plain(text: object) -> str:
    """Matplotlib would read the text between two dollar signs as mathematics."""
    return str(text).replace("$", r"\$")
