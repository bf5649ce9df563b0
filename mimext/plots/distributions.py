"""Observed against imputed values."""

from typing import Any

import numpy as np

from mimext.arrays import FloatArray
from mimext.frames.mids import Mids
from mimext.plots.panels import (
    IMPUTED,
    OBSERVED,
    Columns,
    Values,
    add_legend,
    each_column,
    jitter,
    panels,
    thinned,
    values_of,
)


def densityplot(imp: Mids, columns: Columns = None, ax: Any = None) -> Any:
    """The density of the observed values and of each imputation's; for a category, the shares."""
    return each_column(imp, columns, ax, _densities)


def stripplot(imp: Mids, columns: Columns = None, ax: Any = None) -> Any:
    """The values as points: the observed at 0, and each imputation's at its number."""
    return each_column(imp, columns, ax, _strips)


def bwplot(imp: Mids, columns: Columns = None, ax: Any = None) -> Any:
    """Box plots: the observed values at 0, and each imputation's at its number."""
    return each_column(imp, columns, ax, _boxes)


def xyplot(imp: Mids, x: Any, y: Any, imputation: int | None = None, ax: Any = None) -> Any:
    """A scatter plot of one imputation or of all. A row is red if either value is imputed."""
    across, up = values_of(imp, x), values_of(imp, y)
    names = (across.column.name, up.column.name)
    points = np.array([imp.completed_values(name) for name in names])
    if imputation is not None:
        imp.complete(imputation)  # refuses a number out of range
        points = points[:, [imputation - 1]]
    for place, values in enumerate((across, up)):
        if values.column.levels:
            points[place] += jitter(points[place].shape, seed=place)
    imputed = np.union1d(*(imp.settings.where[name] for name in names))
    ax = panels(1, ax, size=(5.0, 4.0))[0]
    _points(ax, thinned(np.delete(points[:, 0], imputed, axis=1)), OBSERVED)
    _points(ax, thinned(points[:, :, imputed].reshape(2, -1)), IMPUTED)
    across.label(ax.xaxis)
    up.label(ax.yaxis)
    add_legend(ax)
    return ax


def _groups(values: Values) -> list[tuple[FloatArray, str]]:
    return [(values.observed, OBSERVED), *((draws, IMPUTED) for draws in values.draws)]


def _densities(ax: Any, values: Values) -> None:
    n_levels = len(values.column.levels)
    for group, colour in _groups(values)[::-1]:
        style = {"color": colour, "linewidth": 2.2 if colour == OBSERVED else 0.9}
        if not group.size:
            continue
        if n_levels:
            shares = np.bincount(group.astype(np.int64), minlength=n_levels) / group.size
            ax.plot(shares, marker="o", markersize=4, **style)
        elif np.ptp(group):
            ax.plot(*_density(group), **style)
        else:
            ax.axvline(group[0], **style)
    ax.set_ylim(bottom=0)
    ax.set_ylabel("share" if n_levels else "density")
    values.label(ax.xaxis)


def _density(values: FloatArray) -> tuple[FloatArray, FloatArray]:
    """A binned Gaussian kernel estimate, with Silverman's bandwidth as in R."""
    from scipy.ndimage import gaussian_filter1d

    spread = values.std(ddof=1)
    quartile_spread = np.ptp(np.percentile(values, [25, 75])) / 1.34
    width = 0.9 * min(spread, quartile_spread or spread) * values.size**-0.2
    limits = (values.min() - 3 * width, values.max() + 3 * width)
    heights, edges = np.histogram(values, 512, limits, density=True)
    smooth = gaussian_filter1d(heights, width / (edges[1] - edges[0]), mode="constant")
    return (edges[1:] + edges[:-1]) / 2, smooth


def _strips(ax: Any, values: Values) -> None:
    for number, (group, colour) in enumerate(_groups(values)):
        shown = thinned(group)
        across, up = jitter((2, shown.size), seed=number)
        _points(ax, np.array([number + across, shown + up * bool(values.column.levels)]), colour)
    _label_imputations(ax, values)


def _boxes(ax: Any, values: Values) -> None:
    for number, (group, colour) in enumerate(_groups(values)):
        lines = {f"{part}props": {"color": colour} for part in ("box", "whisker", "cap")}
        ax.boxplot(
            group,
            positions=[number],
            widths=0.6,
            manage_ticks=False,
            medianprops={"color": colour, "linewidth": 2},
            flierprops={"markeredgecolor": colour, "markersize": 3},
            **lines,
        )
    _label_imputations(ax, values)


def _points(ax: Any, points: FloatArray, colour: str) -> None:
    x, y = points
    ax.scatter(x, y, s=12, color=colour, alpha=0.7 if x.size < 200 else 0.3, linewidths=0)


def _label_imputations(ax: Any, values: Values) -> None:
    ax.set_xlabel("imputation")
    ax.locator_params(axis="x", integer=True)
    values.label(ax.yaxis)
