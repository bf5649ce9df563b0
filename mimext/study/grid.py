"""The factors of a design, and the scenarios that they span."""

import itertools
import math
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple

from mimext.errors import InputError, LimitError
from mimext.methods.task import whole_number
from mimext.study.analyses import ANALYSES
from mimext.study.contamination import CLEAN, CONTAMINATIONS, targets
from mimext.study.design import FEWEST_ROWS, Scenario
from mimext.study.keys import as_list, between, known_keys, one_of
from mimext.study.masks import MECHANISMS, causes
from mimext.study.populations import Model

MOST_SCENARIOS = 5_000
_AS_IN_PAPER = "paper"


class _Factor(NamedTuple):
    default: Any
    check: Callable[[str, Any], Any]


FACTORS = {
    "n": _Factor(200, partial(whole_number, least=FEWEST_ROWS, most=1_000_000)),
    "predictors": _Factor(2, partial(whole_number, least=2, most=50)),
    "rho": _Factor(0.6, partial(between, low=-1, high=1)),
    "contamination": _Factor(
        [CLEAN, "three_sigma"], partial(one_of, allowed=(CLEAN, *CONTAMINATIONS))
    ),
    "p_ext": _Factor(0.1, partial(between, low=0, high=1)),
    "size": _Factor(None, lambda key, size: size if size is None else between(key, size, 0, 1e6)),
    "mechanism": _Factor("MCAR", partial(one_of, allowed=MECHANISMS)),
    "p_miss": _Factor(0.3, partial(between, low=0, high=1)),
    "m": _Factor(5, partial(whole_number, least=2, most=1000)),
    "analysis": _Factor(
        _AS_IN_PAPER, lambda key, name: one_of(key, name, (_AS_IN_PAPER, *ANALYSES))
    ),
}


def scenarios_of(
    grids: object, replicates: object, of_table: Mapping[str, Any]
) -> tuple[Scenario, ...]:
    """Every combination within each grid, once. `of_table` is what a user's table settles."""
    count = whole_number("replicates", replicates, least=2)
    scenarios: dict[Scenario, None] = {}
    for grid in as_list("grid", grids):
        levels = _levels(known_keys("grid", grid, FACTORS), of_table)
        if len(scenarios) + math.prod(map(len, levels)) > MOST_SCENARIOS:
            raise LimitError(f"The grid has over {MOST_SCENARIOS:,} scenarios. Split the study.")
        for cell in itertools.product(*levels):
            scenarios[_scenario(dict(zip(FACTORS, cell, strict=True)), count)] = None
    return tuple(scenarios)


def _levels(grid: Mapping[str, Any], of_table: Mapping[str, Any]) -> list[list[Any]]:
    levels = {
        key: [factor.check(key, value) for value in as_list(key, grid.get(key, factor.default))]
        for key, factor in FACTORS.items()
    }
    if of_table:
        for key in grid.keys() & {"predictors", "rho"}:
            raise InputError(f"{key} belongs to the generator. With [data], leave it out.")
        levels.update({key: [value] for key, value in of_table.items() if key not in grid})
    return list(levels.values())


def _scenario(cell: dict[str, Any], replicates: int) -> Scenario:
    """A factor that plays no part is set to 0, so that equal scenarios are run only once."""
    kind = CONTAMINATIONS.get(cell["contamination"])
    if kind is None or not kind.has_share:
        cell["p_ext"] = 0.0
    cell["size"] = 0.0 if kind is None else cell["size"] or kind.size
    if cell["analysis"] == _AS_IN_PAPER:
        cell["analysis"] = "ols" if kind is None else "elastic_net"
    return Scenario(**cell, replicates=replicates)


def check_scenario(scenario: Scenario, model: Model, incomplete: tuple[str, ...]) -> None:
    """Refuse a scenario that could not do what its factors say."""
    for name in incomplete:
        one_of("incomplete", name, model.names)
    n, missing = scenario.n, round(scenario.n * scenario.p_miss)
    needed = max(len(model.terms), len(model.columns)) + 2
    if not missing or n - missing < needed:
        raise InputError(
            f"p_miss = {scenario.p_miss} masks {missing} of n = {n} rows. At least 1 must be "
            f"masked and {needed} left: change p_miss or n."
        )
    if scenario.p_ext and not round(n * scenario.p_ext):
        raise InputError(f"p_ext = {scenario.p_ext} spoils none of n = {n} rows. Raise either.")
    if scenario.mechanism == "MAR" and not causes(model, incomplete):
        raise InputError("mechanism 'MAR' needs a complete column in the model. See incomplete.")
    kind = CONTAMINATIONS.get(scenario.contamination)
    if kind and not targets(model, incomplete)[kind.target]:
        raise InputError(
            f"contamination {scenario.contamination!r} needs a numeric {kind.target}, and the "
            "model has none. Change contamination or incomplete."
        )
