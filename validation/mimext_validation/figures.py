"""Two engines' imputations of a column: overlaid densities, and a QQ plot."""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from scipy.stats import gaussian_kde

from mimext.arrays import FloatArray
from mimext.frames.mids import Mids
from mimext.plots.panels import Values, values_of
from mimext.report import new_figure

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_LEVELS_SHOWN = 20  # more could be identifiers
_FEWEST_VALUES = 10  # fewer could be read off the picture
_BANDWIDTH = 0.25  # standard deviations; the same for both engines, whatever their counts
_SHARES = np.linspace(0.05, 0.95, 19)
_LOOKS = {
    "observed": {"color": "#8c8c8c", "linewidth": 1.0},
    "R": {"color": "#e69f00", "linewidth": 4.0},
    "mimext": {"color": "#0072b2", "linewidth": 1.5, "linestyle": "--"},
}


class Overlay(NamedTuple):
    title: str
    ours: Values
    theirs: Values


def overlays(ours: Mids, theirs: Mids, names: list[str], prefix: str = "") -> list[Overlay]:
    found = [
        Overlay(prefix + name, values_of(ours, name), values_of(theirs, name)) for name in names
    ]
    return [
        overlay
        for overlay in found
        if min(overlay.ours.draws.size, overlay.theirs.draws.size) >= _FEWEST_VALUES
        and len(overlay.ours.column.levels) <= MOST_LEVELS_SHOWN
    ]


def draw(overlay: Overlay) -> "Figure":
    figure = new_figure(6.4, 2.5)
    left, right = figure.subplots(1, 2, width_ratios=(3, 2))
    n_levels = len(overlay.ours.column.levels)
    groups = {
        "observed": overlay.ours.observed,
        "R": overlay.theirs.draws.ravel(),
        "mimext": overlay.ours.draws.ravel(),
    }
    for name, values in groups.items():
        if (finite := values[np.isfinite(values)]).size >= _FEWEST_VALUES:
            _curve(left, finite, n_levels, label=name, **_LOOKS[name])
    left.set(ylim=(0, None), ylabel="share" if n_levels else "density")
    left.legend(frameon=False, fontsize="small")
    overlay.ours.label(left.xaxis)
    x, y = (
        _shares(groups[name], n_levels) if n_levels else np.quantile(groups[name], _SHARES)
        for name in ("R", "mimext")
    )
    right.axline((x[0], x[0]), slope=1, **_LOOKS["observed"])
    right.plot(x, y, "o", markersize=4, color=_LOOKS["mimext"]["color"])
    if n_levels:
        right.set(xlim=(0, 1), ylim=(0, 1))
    what = "shares" if n_levels else "quantiles"
    right.set(xlabel=f"R's {what}", ylabel=f"mimext's {what}")
    return figure


def _shares(codes: FloatArray, n_levels: int) -> FloatArray:
    return np.array([(codes == code).mean() for code in range(n_levels)])


def _curve(ax: Any, values: FloatArray, n_levels: int, **look: Any) -> None:
    if n_levels:
        ax.plot(_shares(values, n_levels), **look)
    elif np.ptp(values) > 1e-12 * np.abs(values).max():
        reach = values.std() / 2
        places = np.linspace(values.min() - reach, values.max() + reach, 200)
        ax.plot(places, gaussian_kde(values, _BANDWIDTH)(places), **look)
    else:
        ax.axvline(values[0], **look)
