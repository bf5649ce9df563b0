"""The chained-equations sampler. As in R, all chains take turns on one random stream."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from mimext.arrays import BoolArray, FloatArray, IntArray
from mimext.columns import Table
from mimext.engine.limits import check_imputations, check_memory
from mimext.engine.outliers import advise_on_outliers, log_distrusted
from mimext.engine.plan import Plan, make_plan
from mimext.engine.settings import Settings
from mimext.engine.vetting import vet
from mimext.engine.visits import HOLES, ModelVisit, Visit
from mimext.errors import InputError
from mimext.kernels.pairwise import describe
from mimext.kernels.rstream import RStream
from mimext.methods.marginal import sample_values
from mimext.policy import Policy


@dataclass(frozen=True)
class Chains:
    """The state of m chains, and its history."""

    draws: dict[str, FloatArray]  # for every column, (m, wanted cells); NaN where not imputed
    mean: FloatArray  # (iterations, m, columns) of the draws; NaN for a column not imputed
    variance: FloatArray

    @property
    def m(self) -> int:
        return self.mean.shape[1]

    @property
    def iteration(self) -> int:
        return self.mean.shape[0]


def impute(
    table: Table,
    settings: Settings,
    m: int,
    maxit: int,
    stream: RStream,
    policy: Policy,
    threads: int = 1,
    initial: Mapping[str, FloatArray] | None = None,
    on_step: Callable[[int], None] | None = None,
    watch_outliers: bool = False,
) -> tuple[Settings, Chains]:
    """A whole run on arrays: vet, plan, start and iterate. Returns the settings that it used."""
    settings = vet(table, settings, policy)
    plan = make_plan(table, settings, threads)
    chains = start_chains(plan, m, stream, initial)
    chains = iterate(plan, chains, maxit, stream, policy, on_step)
    if watch_outliers and maxit:
        advise_on_outliers(plan, policy)
    return settings, chains


def start_chains(
    plan: Plan, m: int, stream: RStream, initial: Mapping[str, FloatArray] | None = None
) -> Chains:
    """Start each cell at one of its column's observed values, or at its value in `initial`."""
    where, ignore = plan.settings.where, plan.settings.ignore
    check_imputations(m, where)
    draws = {name: np.full((m, rows.size), np.nan) for name, rows in where.items()}
    for visit in plan.visits:
        column, cells = visit.variable.column, m * visit.wanted.size
        values = plan.design[column.name]
        pool = values[~np.isnan(values) if ignore is None else ~(np.isnan(values) | ignore)]
        if initial is not None:
            draws[column.name][:] = initial[column.name][visit.wanted]
        elif pool.size:
            draws[column.name] = sample_values(pool, cells, stream).reshape(m, -1)
        elif column.is_factor:
            draws[column.name].flat[:] = stream.sample(
                max(len(column.levels), 1), cells, replace=True
            )
        else:
            draws[column.name].flat[:] = stream.normal(cells)
    history = np.empty((0, m, len(where)))
    return Chains(draws, history, history)


def iterate(
    plan: Plan,
    chains: Chains,
    maxit: int,
    stream: RStream,
    policy: Policy,
    on_step: Callable[[int], None] | None = None,
) -> Chains:
    """Run `maxit` more iterations, in place in `chains.draws`. `on_step` gets the total steps."""
    check_memory(2 * maxit * chains.m * len(plan.table.columns), "The traces", "Lower maxit or m.")
    cells = {v.variable.column.name: _Cells(plan, v, chains) for v in plan.visits}
    places = {name: place for place, name in enumerate(plan.table.names)}
    mean, spread = np.full((2, maxit, chains.m, len(places)), np.nan)
    for step in range(maxit):
        policy.iteration, policy.last_iteration = chains.iteration + step + 1, step == maxit - 1
        for chain in range(chains.m):
            policy.imputation = chain + 1
            for column in cells.values():
                column.restore(chain)
            for visit in plan.agenda.through(plan.visits):
                policy.method = visit.method_name
                cells[visit.variable.column.name].update(chain, visit.draw(stream, policy), policy)
                if on_step:
                    on_step(maxit * chains.m * len(plan.visits))
        for name, column in cells.items():
            _, mean[step, :, places[name]], spread[step, :, places[name]] = describe(column.draws)
    log_distrusted(plan.table, chains.m, policy)
    spread[:, :, [rows.size < 2 for rows in plan.settings.where.values()]] = np.nan
    return Chains(
        chains.draws,
        np.concatenate((chains.mean, mean)),
        np.concatenate((chains.variance, spread**2)),
    )


class _Cells:
    """The wanted cells of one column. A draw for an observed cell is kept, but never used."""

    def __init__(self, plan: Plan, visit: Visit, chains: Chains) -> None:
        name = visit.variable.column.name
        self.plan, self.visit, self.draws = plan, visit, chains.draws[name]
        self.post = plan.settings.post.get(name) if isinstance(visit, ModelVisit) else None
        is_missing = np.isnan(plan.table.values[plan.table.names.index(name)][visit.wanted])
        self.only: BoolArray | None = None if is_missing.all() else is_missing
        self.rows: IntArray = visit.wanted if self.only is None else visit.wanted[is_missing]

    def restore(self, chain: int) -> int:
        values = self.draws[chain] if self.only is None else self.draws[chain][self.only]
        return self.plan.design.store(self.visit.variable, self.rows, values)

    def update(self, chain: int, values: FloatArray, policy: Policy) -> None:
        self.draws[chain] = values
        invalid = self.restore(chain)
        if self.post:
            self.draws[chain] = self.post(values, self.visit.wanted, self.plan.design)
            invalid = self.restore(chain)
        if invalid or (self.only is not None and not np.isfinite(self.draws[chain]).all()):
            self._refuse(self.draws[chain], policy)

    def _refuse(self, values: FloatArray, policy: Policy) -> None:
        column = self.visit.variable.column
        valid = (
            np.isfinite(values) if column.is_numeric else np.isin(values, range(len(column.levels)))
        )
        place = int(valid.argmin())
        row = self.plan.table.row_label(self.visit.wanted[place])
        source = f"{self.visit.method_name!r}" + (" and its post-processing" if self.post else "")
        cause = f"got {values[place]} from {source} in row {row}"
        if not np.isnan(values[~valid]).all() or policy.corrects(HOLES, column.name, cause):
            raise InputError(
                f"Column {column.name!r} {cause}, which is not a valid value. Check that what it "
                "is made from is imputed and in range."
            )
