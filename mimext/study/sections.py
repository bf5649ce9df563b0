"""The parts that both reports have: tables as rows of cells, and the figures."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from mimext.report import inline_image
from mimext.study import figures
from mimext.study.contamination import CLEAN
from mimext.study.design import Design, Scenario
from mimext.study.replicate import draw_replicate
from mimext.study.results import Results

MOST_DRAWN = 12  # scenarios whose distributions a report shows
_MOST_LISTED = 100
_BANDS = 20  # scenarios in one overview


class Cell(NamedTuple):
    text: str
    note: str = ""  # in smaller type
    style: str = ""  # CSS classes


class Grid(NamedTuple):
    caption: str
    header: Sequence[str]
    rows: list[list[Cell]]


class Picture(NamedTuple):
    caption: str
    image: str


def measured(value: float, mcse: float, style: str = "") -> Cell:
    """A figure with its Monte Carlo error, and with the decimals that the error supports."""
    if math.isnan(value):
        return Cell("n/a", style="number muted")
    size = mcse if mcse > 1e-9 * abs(value) else 0.001
    decimals = min(max(1 - math.floor(math.log10(size)), 0), 15)
    note = "" if math.isnan(mcse) else f"({mcse:.{decimals}f})"
    return Cell(f"{value:z.{decimals}f}", note, f"number {style}")


def grid_of(caption: str, table: pd.DataFrame) -> Grid:
    rows = [[Cell(str(value)) for value in row] for row in table.itertuples(index=False)]
    return Grid(caption, list(table.columns), rows)


def scenario_names(design: Design) -> dict[int, str]:
    """Each scenario's number, and its level of each factor that tells it from the others."""
    factors = pd.DataFrame([asdict(scenario) for scenario in design.scenarios])
    varying = [name for name in factors.columns if factors[name].nunique() > 1]
    for name in {"size", "p_ext"}.intersection(varying):
        if factors.groupby("contamination")[name].nunique().max() == 1:
            varying.remove(name)
    return {
        number: f"{number}. {describe(asdict(scenario), varying or ['n'])}"
        for number, scenario in enumerate(design.scenarios, 1)
    }


def describe(factors: dict[str, Any], names: Iterable[str]) -> str:
    unused = {name for name in ("p_ext", "size") if not factors.get(name)}
    shown = {name: factors[name] for name in names if name not in unused}
    if shown.get("contamination") == CLEAN:
        shown["contamination"] = "clean"
    return ", ".join(v if isinstance(v, str) else f"{name} {v:g}" for name, v in shown.items())


def focal_term(design: Design) -> str:
    """The first term that is made from an incomplete column, or else the first slope."""
    slopes = design.population.model(design.scenarios[0]).terms[1:]
    exact = (term for term in slopes if term in design.incomplete)
    derived = (term for term in slopes if any(name in term for name in design.incomplete))
    return next(exact, None) or next(derived, slopes[0])


def overviews(results: Results, names: dict[int, str]) -> list[str]:
    term = focal_term(results.design)
    parts = np.array_split(list(names), math.ceil(len(names) / _BANDS))
    return [
        inline_image(figures.overview(results.summary, {n: names[n] for n in part}, term))
        for part in parts
    ]


def distributions(results: Results, names: dict[int, str]) -> list[Picture]:
    return [
        Picture(name, inline_image(figures.distributions(results.numbers(number))))
        for number, name in names.items()
    ]


def pairwise_views(design: Design) -> list[Picture]:
    """One sample of each kind of contamination, from the largest scenario of that kind."""
    largest: dict[str, Scenario] = {}
    for scenario in design.scenarios:
        rivals = largest.get(scenario.contamination, scenario), scenario
        largest[scenario.contamination] = max(rivals, key=lambda s: (s.n, s.replicates))
    return [
        Picture(
            describe(asdict(scenario), ("contamination", "n", "p_ext", "size")),
            inline_image(figures.pairwise(draw_replicate(design, scenario, 1))),
        )
        for scenario in largest.values()
    ]


def troubles(results: Results) -> dict[str, Any]:
    """What the template says of failures and of faults."""
    faults = results.faults.groupby(["method", "fault", "outcome"], as_index=False)["replicates"]
    return {
        "failed": len(results.failures),
        "analyses": len(results.replicates),
        "failures": grid_of("", results.failures.head(_MOST_LISTED)),
        "faults": grid_of("", pd.DataFrame(faults.sum())),
        "native": results.design.imputer == "native",
    }
