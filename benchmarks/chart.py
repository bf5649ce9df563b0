"""The methods' speed against R's, as a picture."""

from collections.abc import Sequence
from pathlib import Path

from matplotlib.figure import Figure

import mimext as mx
from benchmarks.timing import Timing
from mimext.files import replacing


def draw_chart(timings: Sequence[Timing], path: Path) -> None:
    """A row for each method, and a dot for each table."""
    ratios = {
        name: found
        for name in ("defaults", *mx.method_names())
        if (found := [t.ratio for t in timings if t.job == name and t.rival == "R"])
    }
    figure = Figure(figsize=(7, 1.2 + 0.25 * len(ratios)), layout="constrained")
    ax = figure.subplots()
    for place, found in enumerate(ratios.values()):
        ax.plot(sorted(found), [place] * len(found), "o-", color="#0b6bb3", markersize=4, alpha=0.7)
    ax.set(xscale="log", xlabel="times as fast as R's mice on one thread (a dot for each table)")
    ticks = [1, 2, 5, 10, 25, 50, 100, 250, 500]
    ax.set_xticks(ticks, [*map(str, ticks)])
    ax.set_yticks(range(len(ratios)), list(ratios))
    ax.invert_yaxis()
    ax.grid(axis="x", alpha=0.3)
    with replacing(path) as temporary:
        figure.savefig(temporary, dpi=110)
