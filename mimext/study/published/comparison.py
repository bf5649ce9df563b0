"""Each published figure beside its fresh counterpart."""

import numpy as np
import pandas as pd

from mimext.study.published.procedure import KEYS, scenario_of
from mimext.study.results import Results

LIMIT = 3  # combined standard errors
_ROUNDING_VARIANCE = 0.001**2 / 12  # of a figure that is printed to three decimals

# The published columns, as (measure, place of the term) in a study's summary.
FIGURES = {
    **{f"{name}_b{j}": (name, j) for name in ("bias", "rmse", "coverage") for j in range(3)},
    "mse_mean": ("leaky_cv_mse", 0),
    **{f"mse_{name}": (f"leaky_cv_mse_{name}", 0) for name in ("var", "q025", "q50", "q975")},
}
JUDGED = ("bias_b0", "bias_b1", "bias_b2", "mse_mean")


def compare(published: pd.DataFrame, results: Results, replicates: int | None) -> pd.DataFrame:
    """A row for each figure: published, computed, their errors, and the difference in errors."""
    numbers = {scenario: number for number, scenario in enumerate(results.design.scenarios, 1)}
    places = [(numbers[scenario_of(row, replicates)], row.method) for row in published.itertuples()]
    by_term = [
        rows.set_index(["scenario", "method"]).loc[places]
        for _, rows in results.summary.groupby("term", sort=False)
    ]
    parts = [_figure(published, figure, by_term[j]) for figure, (_, j) in FIGURES.items()]
    return pd.concat(parts).sort_index(kind="stable").reset_index(names="row")


def _figure(published: pd.DataFrame, figure: str, summary: pd.DataFrame) -> pd.DataFrame:
    measure = FIGURES[figure][0]
    theirs, their_count = published[figure].to_numpy(), published["n_sim"].to_numpy()
    ours, mcse = summary[measure].to_numpy(), summary[f"{measure}_mcse"].to_numpy()
    count = (summary["replicates"] - summary["failed"]).to_numpy()
    # The paper gives no errors. If both runs follow one procedure, they share one spread.
    spread = mcse**2 * count
    if measure == "coverage":  # a share of exactly 1 in either run would claim no error at all
        share = (ours * count + theirs * their_count) / (count + their_count)
        spread = (share * (1 - share)).clip(min=0)
    with np.errstate(divide="ignore", invalid="ignore"):
        combined = np.sqrt(spread * (1 / count + 1 / their_count) + _ROUNDING_VARIANCE)
    return published[KEYS].assign(
        figure=figure,
        published=theirs,
        computed=ours,
        mcse=mcse,
        combined_se=combined,
        z=(ours - theirs) / combined,
    )


def agrees(comparison: pd.DataFrame) -> "pd.Series[bool]":
    """A figure that could not be computed does not."""
    return comparison["z"].abs() <= LIMIT


def as_published(comparison: pd.DataFrame) -> pd.DataFrame:
    """The computed figures, in the rows and columns of the published ones."""
    keys = comparison.groupby("row")[KEYS].first()
    figures = comparison.pivot(index="row", columns="figure", values="computed")[list(FIGURES)]
    return keys.join(figures).reset_index(drop=True)
