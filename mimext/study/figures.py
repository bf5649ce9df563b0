"""The figures of a study. Users' names are drawn as they are, never as mathematics."""

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from mimext.arrays import FloatArray
from mimext.report import new_figure
from mimext.study.palette import Look, looks
from mimext.study.replicate import FITTED_QUANTILES, OBSERVED_QUANTILES, Replicate

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from mimext.study.results import Numbers

_WIDTH = 11.0
_LEGEND_CHARACTERS = 165  # in one row
_MOST_POINTS = 2000
_GUIDE: dict[str, Any] = {"color": "#555555", "linewidth": 0.8, "linestyle": "--", "zorder": 1}


def overview(summary: pd.DataFrame, names: Mapping[int, str], term: str) -> "Figure":
    """Prediction error, bias and coverage, with a band for each of the named scenarios."""
    rows = summary[(summary["term"] == term) & summary["scenario"].isin(list(names))]
    styles = looks(list(rows["method"].unique()))
    figure = new_figure(_WIDTH, 1.5 + len(names) * max(0.4, 0.075 * len(styles)))
    titles = {
        "prediction_mse": "Prediction error on new data",
        "bias": f"Bias of {_plain(term)}",
        "coverage": f"Coverage of {_plain(term)}",
    }
    panels = figure.subplots(1, len(titles), sharey=True)
    for axes, (measure, title) in zip(panels, titles.items(), strict=True):
        for place, (label, look) in enumerate(styles.items()):
            own = rows[rows["method"] == label]
            heights = np.arange(len(own)) + 0.84 * ((place + 0.5) / len(styles) - 0.5)
            axes.errorbar(
                own[measure],
                heights,
                xerr=2 * own[f"{measure}_mcse"],
                color=look.colour,
                fmt=look.marker,
                markersize=4,
                linewidth=0.9,
            )
        for band in range(0, len(names), 2):
            axes.axhspan(band - 0.5, band + 0.5, color="#f0f2f4", zorder=0)
        _tidy(axes, title)
    if rows["prediction_mse"].max() > 10 * rows["prediction_mse"].min() > 0:
        panels[0].set_xscale("log")
    panels[1].axvline(0, **_GUIDE)
    panels[2].axvline(0.95, **_GUIDE)
    panels[0].set_yticks(range(len(names)), list(names.values()))
    panels[0].set_ylim(len(names) - 0.5, -0.5)
    _legend(figure, styles)
    return figure


def distributions(by_method: Mapping[str, "Numbers"]) -> "Figure":
    """One scenario's errors across replicates, and the calibration of its fitted values."""
    styles = looks(list(by_method))
    figure = new_figure(_WIDTH, 3.3)
    density, leaky, new, calibration = figure.subplots(1, 4)
    for place, (label, numbers) in enumerate(by_method.items()):
        look, done = styles[label], ~np.isnan(numbers["estimate_b0"])
        _density(density, numbers["leaky_cv_mse"], look)
        _box(leaky, numbers["leaky_cv_mse"], place, look)
        _box(new, numbers["prediction_mse"], place, look)
        if done.any():
            observed, fitted = (
                [np.median(numbers[name][done]) for name in names]
                for names in (OBSERVED_QUANTILES, FITTED_QUANTILES)
            )
            calibration.plot(observed, fitted, color=look.colour, linewidth=1)
    low, high = calibration.get_xlim()
    calibration.plot([low, high], [low, high], **_GUIDE)
    _tidy(density, "Leaky CV-MSE: density")
    _tidy(leaky, "Leaky CV-MSE")
    _tidy(new, "Prediction error on new data")
    _tidy(calibration, "Quantiles: fitted against observed")
    density.set_yticks([])
    _legend(figure, styles)
    return figure


def pairwise(replicate: Replicate) -> "Figure":
    """The outcome and two predictors of one complete sample. Spoiled rows are red."""
    model = replicate.model
    numeric = [j for j in (model.outcome, *model.inputs) if model.columns[j].is_numeric][:3]
    values = replicate.full[numeric, :_MOST_POINTS]
    spoiled = (replicate.full != replicate.sample.values).any(axis=0)[:_MOST_POINTS]
    figure = new_figure(5.3, 4.7)
    panels = figure.subplots(len(numeric), len(numeric), squeeze=False, sharex="col")
    for (i, j), axes in np.ndenumerate(panels):
        x, y = values[j], values[i]
        if i == j:
            axes.hist(x, bins=25, color="#6f94b8")
            axes.set_yticks([])
        elif i > j:
            axes.scatter(x[~spoiled], y[~spoiled], s=5, linewidths=0, color="#6f94b8")
            axes.scatter(x[spoiled], y[spoiled], s=10, linewidths=0, color="#cf222e")
            _trend(axes, x, y)
        else:
            _contours(axes, x, y)
        _tidy(axes, "")
    for place, column in enumerate(numeric):
        panels[-1, place].set_xlabel(_plain(model.names[column]))
        panels[place, 0].set_ylabel(_plain(model.names[column]))
    return figure


def agreement(scores: Mapping[str, FloatArray]) -> "Figure":
    """Histograms of standardised differences, beside the normal curve that chance would give."""
    figure = new_figure(_WIDTH, 2.6)
    edges = np.linspace(-5, 5, 41)
    for axes, (title, z) in zip(figure.subplots(1, len(scores)), scores.items(), strict=True):
        axes.hist(z[~np.isnan(z)].clip(-5, 5), bins=edges, density=True, color="#6f94b8")
        axes.plot(edges, np.exp(-(edges**2) / 2) / np.sqrt(2 * np.pi), color="black", linewidth=1)
        for limit in (-3, 3):
            axes.axvline(limit, **_GUIDE)
        axes.set_yticks([])
        _tidy(axes, title)
    return figure


def _density(axes: "Axes", values: FloatArray, look: Look) -> None:
    from scipy.stats import gaussian_kde

    values = values[np.isfinite(values)]
    if values.size > 2 and np.ptp(values) > 1e-9 * np.abs(values).max():
        low, high = np.quantile(values, [0.005, 0.995])
        grid = np.linspace(max(low - (high - low) / 8, 0), high + (high - low) / 8, 100)
        axes.plot(grid, gaussian_kde(values)(grid), color=look.colour, linewidth=1.2)


def _box(axes: "Axes", values: FloatArray, place: int, look: Look) -> None:
    axes.boxplot(
        values[np.isfinite(values)],
        positions=[place],
        widths=0.7,
        whis=(2.5, 97.5),
        showfliers=False,
        patch_artist=True,
        boxprops={"facecolor": look.colour, "edgecolor": look.colour},
        medianprops={"color": "white"},
        whiskerprops={"color": look.colour},
        capprops={"color": look.colour},
    )
    axes.set_xticks([])


def _trend(axes: "Axes", x: FloatArray, y: FloatArray) -> None:
    if np.ptp(x):
        ends = np.array([x.min(), x.max()])
        axes.plot(ends, np.polynomial.Polynomial.fit(x, y, 1)(ends), color="black", linewidth=0.8)


def _contours(axes: "Axes", x: FloatArray, y: FloatArray) -> None:
    from scipy.ndimage import gaussian_filter

    counts, across, up = np.histogram2d(x, y, bins=48)
    density = gaussian_filter(counts.T, 48 / 6 * x.size ** (-1 / 6), mode="constant")
    levels = density.max() * np.array([0.04, 0.15, 0.3, 0.5, 0.75, 1.0])
    extent = across[0], across[-1], up[0], up[-1]
    axes.contourf(density, levels, extent=extent, cmap="Blues")


def _tidy(axes: "Axes", title: str) -> None:
    axes.set_title(title, fontsize=10)
    axes.tick_params(labelsize=8)
    axes.spines[["top", "right"]].set_visible(False)


def _legend(figure: "Figure", styles: Mapping[str, Look]) -> None:
    from matplotlib.lines import Line2D

    handles = [Line2D([], [], color=look.colour, marker=look.marker) for look in styles.values()]
    labels = [_plain(label) for label in styles]
    rows = math.ceil(sum(len(label) + 7 for label in labels) / _LEGEND_CHARACTERS)
    columns = math.ceil(len(labels) / rows)
    figure.legend(
        handles, labels, loc="outside upper center", ncols=columns, frameon=False, fontsize=8.5
    )


def _plain(text: str) -> str:
    return text.replace("$", r"\$")
