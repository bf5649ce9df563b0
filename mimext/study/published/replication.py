"""Regenerating the published tables."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from mimext.files import PathLike
from mimext.study.design import NATIVE
from mimext.study.published.comparison import JUDGED, agrees, as_published, compare
from mimext.study.published.procedure import published_design, published_rows
from mimext.study.published.tables import complete_data_fits, ranges
from mimext.study.results import Results
from mimext.study.runner import simulate

_ENOUGH = 30  # replicates, to estimate a standard error


@dataclass(frozen=True, eq=False, repr=False)
class Replication:
    results: Results
    summary: pd.DataFrame  # the published columns, computed afresh
    comparison: pd.DataFrame  # a row for each figure
    table3: pd.DataFrame
    ranges: pd.DataFrame  # Tables 4 to 9

    @property
    def judged(self) -> pd.DataFrame:
        """The biases and the mean CV-MSEs."""
        return self.comparison[self.comparison["figure"].isin(JUDGED)]

    @property
    def misses(self) -> pd.DataFrame:
        """Those of `judged` that differ by more than three combined standard errors."""
        return self.judged[~agrees(self.judged)]

    def __repr__(self) -> str:
        total = len(self.judged)
        close = total - len(self.misses)
        fewest = min(scenario.replicates for scenario in self.results.design.scenarios)
        doubt = f" {fewest} replicates are too few to trust those errors." * (fewest < _ENOUGH)
        return (
            f"{close:,} of {total:,} biases and mean CV-MSEs ({close / total:.1%}) lie within "
            f"three combined standard errors of the published ones.{doubt}"
        )


def run_published(
    output: PathLike,
    *,
    replicates: int | None = None,
    maxit: int = 1,
    imputer: str = NATIVE,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: bool | None = None,
    report: bool = True,
    **picks: Any,
) -> Replication:
    """Compute the paper's tables afresh, and compare each figure with the published one.

    Args:
        replicates: In each scenario. By default as many as the paper has.
        maxit: Iterations. With one incomplete column, more than 1 changes no distribution.
        imputer: "native", or "r" for the real mice.
        **picks: One value or a list for any of table, n, n_sim, m, p_ext, p_miss and rho.

    The other arguments are those of `run`.
    """
    published = published_rows(picks)
    design = published_design(published, replicates, maxit, imputer)
    results = simulate(design, output, workers, scheduler, progress)
    comparison = compare(published, results, replicates)
    found = Replication(
        results, as_published(comparison), comparison, complete_data_fits(), ranges(comparison)
    )
    summary = found.summary if replicates is None else found.summary.assign(n_sim=replicates)
    results.write_table("summary.csv", summary)
    results.write_table("comparison.csv", comparison.drop(columns="row"))
    results.write_table("table3.csv", found.table3)
    results.write_table("tables4-9.csv", found.ranges)
    results.report_failures()
    if report:
        from mimext.study.published.page import write_replication_page

        write_replication_page(found)
    return found
