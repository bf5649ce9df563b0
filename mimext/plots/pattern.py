"""The pattern of missing values as a picture."""

from typing import Any

import numpy as np
import pandas as pd

from mimext.errors import require
from mimext.frames.helpers.missingness import md_pattern
from mimext.methods.task import whole_number
from mimext.plots.panels import IMPUTED, OBSERVED, panels, plain


def patternplot(data: pd.DataFrame, most_patterns: int = 30, ax: Any = None) -> Any:
    """`md_pattern` as a grid, blue for observed and red for missing, of the commonest patterns."""
    table = md_pattern(data)
    counts = table.index[:-1].to_numpy(np.int64)
    commonest = np.argsort(-counts, kind="stable")[
        : whole_number("most_patterns", most_patterns, 1)
    ]
    shown = table.iloc[np.sort(commonest)]
    down, across = len(shown), table.shape[1] - 1
    ax = panels(1, ax, size=(max(3.2, 1.8 + 0.45 * across), 1.8 + 0.3 * down))[0]
    colours = require("matplotlib.colors", "plots").ListedColormap([IMPUTED, OBSERVED])
    ax.pcolormesh(shown.iloc[:, :-1].to_numpy(), cmap=colours, vmin=0, vmax=1, edgecolors="white")
    ax.set_ylim(down, 0)
    left_out = f" ({down} commonest of {counts.size} patterns)" if down < counts.size else ""
    rows, columns = np.arange(down) + 0.5, np.arange(across) + 0.5
    top, right = ax.secondary_xaxis("top"), ax.secondary_yaxis("right")
    top.set_xticks(columns, [*map(plain, table.columns[:-1])], rotation=45, ha="left")
    ax.set_xticks(columns, table.iloc[-1, :-1])
    ax.set_yticks(rows, shown.index)
    right.set_yticks(rows, shown.iloc[:, -1])
    ax.set(xlabel="missing cells (red)", ylabel=f"rows{left_out}")
    right.set_ylabel("missing columns")
    for axes in (ax, top, right):
        axes.tick_params(length=0, labelsize="small")
        axes.spines[:].set_visible(False)
    return ax
