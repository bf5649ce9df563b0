"""The procedure that gives the published tables. It is inferred, and differs from the text."""

from collections.abc import Mapping
from dataclasses import dataclass
from importlib import resources
from typing import Any

import numpy as np
import pandas as pd

from mimext.errors import InputError, listed, unknown
from mimext.kernels.rstream import RStream
from mimext.methods.task import whole_number
from mimext.study.contamination import CLEAN
from mimext.study.design import PAPER_METHODS, PAPER_SEED, Contender, Design, Scenario
from mimext.study.imputers import imputer_names
from mimext.study.keys import as_list, one_of
from mimext.study.populations import Generator, Sample, generate, loadings

FACTORS = ["table", "n", "n_sim", "m", "p_ext", "p_miss", "rho"]
KEYS = [*FACTORS, "data", "method"]


class RecoveredGenerator(Generator):
    """x2 rises by rho / 2 for each unit of x1, where the paper's equation 2 has 0.75 rho."""

    def draw(self, scenario: Scenario, stream: RStream) -> Sample:
        factor = loadings(2, scenario.rho)
        factor[1, 0] = scenario.rho
        return generate(scenario.n, factor, stream)

    def identity(self) -> dict[str, Any]:
        return {"kind": "published"}


@dataclass(frozen=True)
class PublishedDesign(Design):
    """Every replicate has the same two samples: the seed's first, clean, and its second."""

    def data_streams(self, scenario: Scenario, replicate: int) -> tuple[RStream, RStream]:
        stream = RStream(PAPER_SEED)
        if scenario.contamination != CLEAN:
            self.population.draw(scenario, stream)
        return stream, stream


def published_rows(picks: Mapping[str, Any]) -> pd.DataFrame:
    """The published rows that have, for each factor in `picks`, one of its values."""
    with (resources.files(__package__) / "tables.csv").open(encoding="utf-8") as file:
        rows = pd.read_csv(file)
    chosen = np.ones(len(rows), bool)
    for factor, given in picks.items():
        if factor not in FACTORS:
            raise unknown("factor", factor, FACTORS)
        levels, values = sorted(set(rows[factor].tolist())), as_list(factor, given)
        if absent := [value for value in values if value not in levels]:
            raise InputError(
                f"No published scenario has {factor} = {absent[0]!r}. Choose from: "
                f"{listed(levels, limit=20)}."
            )
        chosen &= rows[factor].isin(values).to_numpy()
    if not chosen.any():
        raise InputError(f"No published scenario has all of {dict(picks)}. Pick by fewer factors.")
    return rows[chosen].reset_index(drop=True)


def scenario_of(row: Any, replicates: int | None = None) -> Scenario:
    """The clean or the contaminated half of a published scenario."""
    clean = row.data == "clean"
    return Scenario(
        n=int(row.n),
        predictors=2,
        rho=float(row.rho),
        contamination=CLEAN if clean else "three_sigma",
        p_ext=float(row.p_ext),
        size=0.0 if clean else 3.0,
        mechanism="MCAR",
        p_miss=float(row.p_miss),
        m=int(row.m),
        analysis="ols" if clean else "elastic_net",
        replicates=replicates or int(row.n_sim),
    )


def published_design(
    rows: pd.DataFrame, replicates: int | None, maxit: int, imputer: str
) -> PublishedDesign:
    if replicates is not None:
        replicates = whole_number("replicates", replicates, least=2)
    return PublishedDesign(
        title="Multiple Imputation Methods under Extreme Values: a replication",
        population=RecoveredGenerator(),
        scenarios=tuple(dict.fromkeys(scenario_of(row, replicates) for row in rows.itertuples())),
        methods=tuple(Contender(name, name) for name in PAPER_METHODS),
        baselines=(),
        incomplete=("x2",),
        seed=PAPER_SEED,
        maxit=whole_number("maxit", maxit, least=1),
        match_r=True,
        imputer=one_of("imputer", imputer, imputer_names()),
    )
