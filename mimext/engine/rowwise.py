"""Imputing new rows from a finished run, each as if there were no others.

The chain is the sampler's. Only its models are fixed beforehand, and every random number comes
from the key of the row that it is for.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from mimext.arrays import BoolArray, FloatArray, IntArray
from mimext.columns import Table
from mimext.engine.plan import make_plan
from mimext.engine.sampler import Chains, iterate
from mimext.engine.screening import determining_places
from mimext.engine.settings import Post, Settings, missing_rows
from mimext.engine.streams import Keys, derived_stream, keyed_uniforms
from mimext.engine.visits import ModelVisit
from mimext.errors import InputError, listed
from mimext.kernels.rstream import RStream
from mimext.methods.frozen import Frozen, freeze, pick
from mimext.methods.regression import on_rows, with_predictors
from mimext.methods.task import Predictors, Task
from mimext.policy import Policy


@dataclass(frozen=True)
class _Conditional:
    """One column given others."""

    draw: Frozen
    places: IntArray  # of its predictors, among those of the visit
    partners: list[str]  # later columns that all but fix it; see `visits.STUCK_CHAIN`


@dataclass
class RowImputer:
    """`settings` have a method for every column that may need one. Models are fitted on demand."""

    training: Table  # incomplete
    completed: Table
    settings: Settings
    seed: int
    maxit: int

    def __reduce__(self) -> tuple[Any, ...]:
        return RowImputer, (self.training, self.completed, self.settings, self.seed, self.maxit)

    @cached_property
    def _visits(self) -> dict[str, ModelVisit]:
        any_row = dict.fromkeys(self.completed.names, np.zeros(1, np.int64))
        plan = make_plan(self.completed, replace(self.settings, where=any_row))
        return {v.variable.column.name: v for v in plan.visits if isinstance(v, ModelVisit)}

    @cached_property
    def _conditionals(self) -> dict[tuple[str, tuple[str, ...]], _Conditional]:
        return {}

    def impute(
        self, new: Table, keys: Keys, post: dict[str, Post], policy: Policy
    ) -> dict[str, FloatArray]:
        """By column, a draw for each missing cell: shape (1, cells)."""
        where = missing_rows(new)
        plan = make_plan(new, replace(self.settings, where=where, post=post))
        draws = {name: np.full((1, rows.size), np.nan) for name, rows in where.items()}
        for name in {visit.variable.column.name for visit in plan.visits}:
            j = new.names.index(name)
            observed = self.training.values[j][~np.isnan(self.training.values[j])]
            pool = observed if observed.size else self.completed.values[j]
            draws[name][0] = pick(pool, keyed_uniforms(keys[where[name]], self.seed, j)[0])
        stale: dict[str, BoolArray] = {}
        visits = [
            _FrozenVisit(visit, self, keys, stale) if isinstance(visit, ModelVisit) else visit
            for visit in plan.visits
        ]
        history = np.empty((0, 1, len(where)))
        plan = replace(plan, visits=tuple(visits))
        return iterate(plan, Chains(draws, history, history), self.maxit, RStream(0), policy).draws

    def conditional(self, name: str, without: tuple[str, ...], policy: Policy) -> _Conditional:
        if (name, without) not in self._conditionals:
            visit, j = self._visits[name], self.training.names.index(name)
            task = self._task(visit, j, without, policy)
            fixing = task.predictors[determining_places(task)] if task.predictors.size else ()
            order = list(self._visits)
            later = order[: order.index(name) : -1]
            self._conditionals[name, without] = _Conditional(
                freeze(visit.method_name, visit.method, task, derived_stream(self.seed, j)),
                visit.predictors.searchsorted(task.predictors),
                [other for other in later if np.isin(fixing, visit.inputs.get(other, ())).any()],
            )
        return self._conditionals[name, without]

    def _task(self, visit: ModelVisit, j: int, without: tuple[str, ...], policy: Policy) -> Task:
        """The screened task of a column, on the training rows in which it was observed."""
        design, none = visit.design, np.empty(0)
        left_out = [place for other in without for place in visit.inputs[other]]
        unused = visit.method.predictors is Predictors.UNUSED
        predictors = visit.predictors[~np.isin(visit.predictors, left_out) & (not unused)]
        known = ~np.isnan(self.training.values[j] + design.matrix[predictors].sum(axis=0))
        if not known.any():
            raise InputError(
                f"Column {self.training.names[j]!r} has no complete row to learn from."
            )
        rows = known.nonzero()[0]
        task = Task(
            visit.variable.column, design.matrix, design.names, predictors, visit.variable.place,
            rows, visit.wanted, none, none, policy,
        )  # fmt: skip
        task = on_rows(task, rows)
        return with_predictors(task, visit.screen(task)) if predictors.size else task


class _FrozenVisit(ModelVisit):
    """A visit to the new rows.

    A cell that is drawn without its partner leaves the partner's value stale. Until that is
    drawn again, no other cell of the row may use it. The sampler brings the partner's visit
    forward instead, which here would let one row change the order for all.
    """

    def __init__(
        self, visit: ModelVisit, imputer: RowImputer, keys: Keys, stale: dict[str, BoolArray]
    ) -> None:
        vars(self).update(vars(visit))
        self.imputer, self.keys, self.stale, self.turns = imputer, keys[visit.wanted], stale, 0

    def draw(self, stream: RStream, policy: Policy) -> FloatArray:
        name, x = (
            self.variable.column.name,
            self.design.matrix.take(self.wanted, 1).take(self.predictors, 0),
        )
        if np.isnan(x).any():
            holes = [n for n in self.inputs if np.isnan(self.design[n][self.wanted]).any()]
            raise InputError(
                f"Column {name!r} is missing in rows where {listed(holes)} is missing and not "
                "imputed. Give that a method, or stop using it as a predictor."
            )
        self.turns += 1
        self.stale.pop(name, None)
        step = self.imputer.training.names.index(name), self.turns
        uniforms = keyed_uniforms(self.keys, self.imputer.seed, *step)
        return self._drawn(x, uniforms, self.wanted, (), policy)

    def _drawn(
        self,
        x: FloatArray,
        uniforms: FloatArray,
        rows: IntArray,
        without: tuple[str, ...],
        policy: Policy,
    ) -> FloatArray:
        model = self.imputer.conditional(self.variable.column.name, without, policy)
        if not (self.stale or model.partners):
            return model.draw(x.take(model.places, 0), uniforms)
        values, left = np.empty(rows.size), np.ones(rows.size, bool)
        stale = sorted((self.stale.keys() & self.inputs.keys()) - {*without})
        unusable = [(other, self.stale[other][rows]) for other in stale]
        unusable += [(o, np.isin(rows, self.design.variables[o].missing)) for o in model.partners]
        for other, in_rows in unusable:
            if (some := left & in_rows).any():
                fewer = tuple(sorted((*without, other)))
                values[some] = self._drawn(x[:, some], uniforms[:, some], rows[some], fewer, policy)
                self.stale.setdefault(other, np.zeros(self.design.matrix.shape[1], bool))[
                    rows[some]
                ] = True
                left &= ~some
        if left.any():
            values[left] = model.draw(
                x.take(model.places, 0).compress(left, 1), uniforms.compress(left, 1)
            )
        return values
