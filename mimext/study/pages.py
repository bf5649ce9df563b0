"""The report of a user's study."""

from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd

from mimext.report import write_page
from mimext.study import sections
from mimext.study.design import Design
from mimext.study.results import Results
from mimext.study.sections import Cell, Grid, measured

_MOST_SHOWN = 200  # scenarios; summary.csv has them all
_LOWEST_COVERAGE = 0.93
_PREDICTION = {
    "prediction_mse": "Prediction error",
    "added_mse": "Added error",
    "leaky_cv_mse": "Leaky CV-MSE",
}
_INFERENCE = {
    "bias": "Bias",
    "added_bias": "Added bias",
    "rmse": "RMSE",
    "coverage": "Coverage",
    "empirical_se": "Empirical SE",
    "model_se": "Model SE",
    "width": "Width",
}


def write_study_page(results: Results) -> None:
    design = results.design
    names = dict(list(sections.scenario_names(design).items())[:_MOST_SHOWN])
    spread = np.linspace(1, len(names), min(len(names), sections.MOST_DRAWN)).round().astype(int)
    term, by_scenario = sections.focal_term(design), results.summary.groupby("scenario")
    write_page(
        results.folder / "report.html",
        "mimext.study",
        "study.html",
        title=design.title,
        design=design,
        settings=_settings(design),
        term=term,
        shown=len(names),
        lowest_coverage=_LOWEST_COVERAGE,
        ranking=_ranking(results.summary, term),
        overviews=sections.overviews(results, names),
        tables={name: _tables(by_scenario.get_group(number)) for number, name in names.items()},
        distributions=sections.distributions(results, {n: names[n] for n in spread}),
        views=sections.pairwise_views(design),
        **sections.troubles(results),
    )


def _settings(design: Design) -> Grid:
    factors = pd.DataFrame([asdict(scenario) for scenario in design.scenarios])
    population = {k: v for k, v in design.population.identity().items() if k != "sha256"}
    settings: dict[str, Any] = {
        "data": population.pop("kind"),
        **population,
        "incomplete": ", ".join(design.incomplete),
        "methods": ", ".join(design.labels),
        **{name: ", ".join(map(str, factors[name].unique())) for name in factors.columns},
        **{name: getattr(design, name) for name in ("seed", "maxit", "match_r", "imputer")},
    }
    if "formula" in population:
        del settings["rho"], settings["predictors"]
    return Grid("", (), [[Cell(name), Cell(str(value))] for name, value in settings.items()])


def _ranking(summary: pd.DataFrame, term: str) -> Grid:
    """Each method's prediction error over all scenarios, and its worst showing in any."""
    rows = []
    for label, own in summary[summary["term"] == term].groupby("method", sort=False):
        # Scenarios share samples, so the mean of their errors bounds the error of their mean.
        error = own[["prediction_mse", "prediction_mse_mcse"]].mean(skipna=False)
        bias = own.iloc[int(own["bias"].abs().fillna(-1).argmax())]
        coverage = own.iloc[int(own["coverage"].fillna(2).argmin())]
        cells = [measured(*error), _cell(bias, "bias"), _cell(coverage, "coverage")]
        rows.append([Cell(str(label)), *cells, _failed(own["failed"].sum())])
    header = "Method", "Prediction error", f"Largest bias of {term}", "Lowest coverage", "Failed"
    return Grid("", header, rows)


def _tables(summary: pd.DataFrame) -> list[Grid]:
    """For one scenario: its errors of prediction, and then each term's measures."""
    by_term = {term: rows.to_dict("records") for term, rows in summary.groupby("term", sort=False)}
    prediction = _grid("Prediction", next(iter(by_term.values())), _PREDICTION)
    return [prediction, *(_grid(f"Term {t!s}", rows, _INFERENCE) for t, rows in by_term.items())]


def _grid(caption: str, rows: list[Any], titles: dict[str, str]) -> Grid:
    titles = {name: title for name, title in titles.items() if name in rows[0]}
    cells = [
        [Cell(row["method"]), *(_cell(row, name) for name in titles), _failed(row["failed"])]
        for row in rows
    ]
    return Grid(caption, ("Method", *titles.values(), "Failed"), cells)


def _cell(row: Any, name: str) -> Cell:
    value, mcse = row[name], row[f"{name}_mcse"]
    too_low = name == "coverage" and value + 2 * mcse < _LOWEST_COVERAGE
    return measured(value, mcse, "bad" if too_low else "")


def _failed(count: int) -> Cell:
    return Cell(f"{count:,}", style="number bad" if count else "number")
