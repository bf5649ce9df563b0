"""The report that sets the computed figures beside the published ones."""

import pandas as pd

from mimext.report import inline_image, write_page
from mimext.study import figures, sections
from mimext.study.design import Scenario
from mimext.study.published.comparison import FIGURES, JUDGED, LIMIT, agrees
from mimext.study.published.procedure import FACTORS
from mimext.study.published.replication import Replication
from mimext.study.sections import Cell, Grid, measured

_EXPECTED_SHARE = 0.97
_TITLES = {
    figure: figure.replace("mse_", "CV-MSE ", 1)
    if figure.startswith("mse")
    else figure.replace("_", " ")
    for figure in FIGURES
}


def write_replication_page(found: Replication) -> None:
    results, comparison = found.results, found.comparison
    design, names = results.design, sections.scenario_names(results.design)
    # For each sample size and kind of data, the scenario that is hardest and then best known.
    hardest = sorted(names, key=lambda number: _hardness(design.scenarios[number - 1]))
    by_kind = {(s.n, s.analysis): n for n in hardest for s in [design.scenarios[n - 1]]}
    drawn = {number: names[number] for _, number in sorted(by_kind.items(), key=_clean_first)}
    scores = {_TITLES[f]: comparison.loc[comparison["figure"] == f, "z"].to_numpy() for f in JUDGED}
    write_page(
        results.folder / "report.html",
        "mimext.study",
        "published.html",
        title=design.title,
        design=design,
        verdict=repr(found),
        reproduced=len(found.misses) <= (1 - _EXPECTED_SHARE) * len(found.judged),
        agreement=inline_image(figures.agreement(scores)),
        shares=_shares(comparison),
        misses=_misses(found.misses),
        table3=sections.grid_of("", found.table3.round(3)),
        ranges={table: _ranges(rows) for table, rows in found.ranges.groupby("table")},
        tables={table: _scenarios(rows) for table, rows in comparison.groupby("table")},
        overviews=sections.overviews(results, drawn),
        distributions=sections.distributions(results, drawn),
        views=sections.pairwise_views(design),
        **sections.troubles(results),
    )


def _hardness(scenario: Scenario) -> tuple[float, ...]:
    return scenario.p_miss, scenario.replicates, scenario.p_ext


def _clean_first(item: tuple[tuple[int, str], int]) -> tuple[int, bool]:
    (n, analysis), _ = item
    return n, analysis != "ols"


def _shares(comparison: pd.DataFrame) -> Grid:
    shares = agrees(comparison).groupby([comparison["data"], comparison["figure"]]).mean()
    rows = [
        [Cell(data), *(Cell(f"{shares[data, f]:.1%}", style="number") for f in FIGURES)]
        for data in comparison["data"].unique()
    ]
    return Grid("The share of each figure that agrees", ("Data", *_TITLES.values()), rows)


def _misses(misses: pd.DataFrame) -> Grid:
    keys = [*FACTORS, "data", "method", "figure"]
    rows = [
        [
            *(Cell(str(row[key])) for key in keys),
            Cell(f"{row['published']:.3f}", style="number"),
            measured(row["computed"], row["mcse"]),
            Cell(f"{row['z']:.1f}", style="number"),
        ]
        for row in misses.to_dict("records")
    ]
    return Grid("", (*keys, "published", "computed", "z"), rows)


def _ranges(table: pd.DataFrame) -> list[Grid]:
    grids = []
    for (n, data, missingness), block in table.groupby(["n", "data", "missingness"], sort=False):
        rows: dict[str, list[Cell]] = {}
        for row in block.to_dict("records"):
            ours, theirs = (
                f"{row[f'{source}_min']:z.3f} to {row[f'{source}_max']:z.3f}"
                for source in ("computed", "published")
            )
            cells = rows.setdefault(row["methods"], [Cell(row["methods"])])
            cells.append(Cell(ours, theirs, "number"))
        header = "Methods", *(_TITLES[figure] for figure in block["figure"].unique())
        grids.append(Grid(f"n {n}, {data}, {missingness} missingness", header, [*rows.values()]))
    return grids


def _scenarios(table: pd.DataFrame) -> list[Grid]:
    grids: dict[str, Grid] = {}
    for row in table.to_dict("records"):
        caption = ", ".join([*(f"{name} {row[name]:g}" for name in FACTORS[1:]), row["data"]])
        grid = grids.setdefault(caption, Grid(caption, ("Method", *_TITLES.values()), []))
        if row["figure"] == next(iter(FIGURES)):
            grid.rows.append([Cell(row["method"])])
        style = "number" if abs(row["z"]) <= LIMIT else "number warning"
        note = f"±{row['mcse']:.4f}\n{row['published']:.3f}"
        grid.rows[-1].append(Cell(f"{row['computed']:z.3f}", note, style))
    return list(grids.values())
