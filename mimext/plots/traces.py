"""The chains' history."""

from typing import Any

import numpy as np

from mimext.errors import InputError
from mimext.frames.mids import Mids, check_is_mids
from mimext.plots.panels import Columns, chosen_values, panels, plain


def traceplot(imp: Mids, columns: Columns = None, ax: Any = None) -> Any:
    """R's `plot(imp)`: each chain's mean and standard deviation of its draws, by iteration.

    Takes and returns axes of shape (columns, 2). Mixed chains intertwine and show no trend.
    """
    check_is_mids(imp)
    if not imp.iteration:
        raise InputError("There are no iterations to plot. Run with maxit of 1 or more.")
    names = [values.column.name for values in chosen_values(imp, columns)]
    axes = panels(2 * len(names), ax, across=2, size=(4.2, 1.9)).reshape(-1, 2)
    traces = {"mean": imp.chain_mean.to_numpy(), "sd": np.sqrt(imp.chain_var.to_numpy())}
    for name, pair in zip(names, axes, strict=True):
        for panel, (statistic, trace) in zip(pair, traces.items(), strict=True):
            lines = trace[:, imp.table.names.index(name)].reshape(imp.iteration, imp.m)
            marker = "o" if imp.iteration == 1 else ""
            panel.plot(np.arange(1, imp.iteration + 1), lines, linewidth=1, marker=marker)
            panel.set_title(f"{plain(name)}: {statistic}", fontsize="medium")
            panel.locator_params(axis="x", integer=True)
    for panel in axes[-1]:
        panel.set_xlabel("iteration")
    return axes
