"""The engines that can fill a replicate's table."""

from collections.abc import Callable, Sequence
from functools import cache
from importlib.metadata import entry_points
from typing import Any

from mimext.arrays import FloatArray
from mimext.columns import Table
from mimext.engine.sampler import impute
from mimext.engine.settings import Settings, default_predictor_matrix, missing_rows, resolve_blocks
from mimext.kernels.rstream import RStream
from mimext.policy import Event, Policy
from mimext.study.design import NATIVE, Contender, Design

# An entry point in this group is a function with the arguments and the result of `mimext.mice`.
_GROUP = "mimext.imputers"

Imputed = tuple[dict[str, FloatArray], Sequence[Event]]  # each column's (m, cells) draws


def imputer_names() -> tuple[str, ...]:
    return NATIVE, *sorted(entry_points(group=_GROUP).names)


def run_imputer(design: Design, table: Table, method: Contender, m: int, seed: int) -> Imputed:
    """Impute each incomplete column from all other columns."""
    if design.imputer != NATIVE:
        return _through_frames(design, table, method, m, seed)
    blocks = resolve_blocks(table.names, None)
    settings = Settings(
        blocks,
        {name: method.name if name in design.incomplete else "" for name in blocks},
        default_predictor_matrix(table.names, blocks),
        tuple(blocks),
        missing_rows(table),
        blots=dict.fromkeys(design.incomplete, method.options),
        match_r=design.match_r,
    )
    policy = Policy(design.match_r)
    _, chains = impute(table, settings, m, design.maxit, RStream(seed), policy, threads=1)
    return chains.draws, policy.events


def _through_frames(design: Design, table: Table, method: Contender, m: int, seed: int) -> Imputed:
    from mimext.study.frames import as_data_frame

    imputed = _external(design.imputer)(
        as_data_frame(table),
        m=m,
        method=dict.fromkeys(design.incomplete, method.name),
        maxit=design.maxit,
        seed=seed,
        **method.options,
    )
    return imputed.chains.draws, ()


@cache
def _external(name: str) -> Callable[..., Any]:
    return entry_points(group=_GROUP)[name].load()
