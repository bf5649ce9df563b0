"""The engines that can fill a replicate's table."""

from collections.abc import Callable
from functools import cache
from importlib.metadata import entry_points
from typing import Any

from mimext.arrays import FloatArray
from mimext.columns import Table
from mimext.engine.plan import make_plan
from mimext.engine.sampler import impute
from mimext.engine.settings import Settings, default_predictor_matrix, missing_rows, resolve_blocks
from mimext.kernels.rstream import RStream
from mimext.policy import Policy
from mimext.study.design import NATIVE, Contender, Design

# An entry point in this group is a function with the arguments and the result of `mimext.mice`.
_GROUP = "mimext.imputers"

Draws = dict[str, FloatArray]  # each column's (m, cells) draws


def imputer_names() -> tuple[str, ...]:
    return NATIVE, *sorted(entry_points(group=_GROUP).names)


def run_imputer(
    design: Design, table: Table, method: Contender, m: int, seed: int, policy: Policy
) -> Draws:
    """Impute each incomplete column from all other columns."""
    if design.imputer != NATIVE:
        return _through_frames(design, table, method, m, seed)
    settings = _settings(design, table, method)
    _, chains = impute(table, settings, m, design.maxit, RStream(seed), policy, threads=1)
    return chains.draws


def check_methods(design: Design, table: Table) -> None:
    """Refuse now a method that does not suit a column, and would fail in every replicate."""
    if design.imputer == NATIVE:
        for method in design.methods:
            make_plan(table, _settings(design, table, method))


def _settings(design: Design, table: Table, method: Contender) -> Settings:
    blocks = resolve_blocks(table.names, None)
    return Settings(
        blocks,
        {name: method.name if name in design.incomplete else "" for name in blocks},
        default_predictor_matrix(table.names, blocks),
        tuple(blocks),
        missing_rows(table),
        blots=dict.fromkeys(design.incomplete, method.options),
        match_r=design.match_r,
    )


def _through_frames(design: Design, table: Table, method: Contender, m: int, seed: int) -> Draws:
    from mimext.study.frames import as_data_frame

    imputed = _external(design.imputer)(
        as_data_frame(table),
        m=m,
        method=dict.fromkeys(design.incomplete, method.name),
        maxit=design.maxit,
        seed=seed,
        **method.options,
    )
    return imputed.chains.draws


@cache
def _external(name: str) -> Callable[..., Any]:
    return entry_points(group=_GROUP)[name].load()
