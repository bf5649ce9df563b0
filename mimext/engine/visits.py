"""One column's turn in an iteration: a draw from its model, or a passive calculation."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from mimext.arrays import BoolArray, FloatArray, IntArray
from mimext.engine.design import Design, Variable
from mimext.engine.screening import Screen, determining_places
from mimext.engine.unobserved import advise_of_unobserved_levels
from mimext.errors import InputError, listed
from mimext.kernels.design import needs_no_screening
from mimext.kernels.moments import moments_without
from mimext.kernels.rstream import RStream
from mimext.methods.regression import with_predictors
from mimext.methods.task import Method, Predictors, Task
from mimext.policy import Fault, Policy

HOLES = Fault("holes-left", "leaves those cells missing", "stops")
STUCK_CHAIN = Fault(
    "stuck-chain",
    "lets such cells lose their link or keep their random starting values",
    "draws the first of them without the other",
)

Calculation = Callable[[Mapping[str, FloatArray]], FloatArray]


@dataclass
class PassiveVisit:
    """A column that is calculated from others."""

    variable: Variable
    method_name: str
    wanted: IntArray
    design: Design
    calculation: Calculation

    def draw(self, stream: RStream, policy: Policy) -> FloatArray:
        values = self.calculation({name: v[self.wanted] for name, v in self.design.items()})
        return np.broadcast_to(values, self.wanted.shape).astype(np.float64)


@dataclass
class ModelVisit:
    """A column that a method imputes from predictors."""

    variable: Variable
    method_name: str
    wanted: IntArray
    design: Design
    method: Method
    screen: Screen
    inputs: dict[str, range]  # the design columns that stem from each predicting variable
    predictors: IntArray
    observed: IntArray
    not_observed: IntArray
    ignored: BoolArray | None
    threads: int
    agenda: "Agenda"
    terms: tuple[slice, Calculation] | None = None  # a formula's design columns
    cluster: str | None = None

    def __post_init__(self) -> None:
        self._members = np.array([*self.predictors.tolist(), self.variable.place])
        self._has_reserves = bool(self.screen.in_reserve.any())

    def draw(self, stream: RStream, policy: Policy) -> FloatArray:
        design = self.design
        if self.terms:
            design.store_terms(self.terms[0], self.terms[1](design))
        if self.terms or (design.with_holes and not design.with_holes.isdisjoint(self.inputs)):
            return self._draw_around_holes(stream, policy)
        return self._draw(self._task(self.observed, self.not_observed, self.wanted, policy), stream)

    def _task(self, observed: IntArray, others: IntArray, wanted: IntArray, policy: Policy) -> Task:
        design, variable = self.design, self.variable
        if not observed.size:
            raise InputError(
                f"Column {variable.column.name!r} has no observed value to learn from in the rows "
                "that are not ignored and whose predictors are complete."
            )
        means, cross = moments_without(
            design.matrix, design.shift, design.totals, self._members, observed, others
        )
        return Task(
            variable.column,
            design.matrix,
            design.names,
            self.predictors,
            variable.place,
            observed,
            wanted,
            means,
            cross,
            policy,
            self.threads,
            design[self.cluster] if self.cluster else None,
            self.ignored,
        )

    def _draw(self, task: Task, stream: RStream) -> FloatArray:
        limits = self.screen.thresholds
        n, spreads = task.observed.size, self.design.spreads
        if not task.predictors.size or (
            needs_no_screening(task.cross, n, limits.eps, limits.maxcor, task.predictors, spreads)
            and not self._has_reserves
        ):
            return self._checked(self.method(task, stream), task)
        if self.method.predictors is Predictors.UNUSED:
            return self._checked(self.method(task, stream), task)
        screened = with_predictors(task, self.screen(task))
        # Such a level leaves a contrast constant or dependent, so only screened steps need look.
        if task.policy.last_iteration:
            advise_of_unobserved_levels(task, self.design, self.inputs)
        partner, shared = self._locking_partner(screened)
        if not partner:
            return self._checked(self.method(screened, stream), task)
        values = np.empty(task.wanted.size)
        free = with_predictors(
            task, np.flatnonzero(~np.isin(task.predictors, self.inputs[partner]))
        )
        free.wanted, task.wanted = task.wanted[shared], task.wanted[~shared]
        values[shared] = self._draw(free, stream)
        if task.wanted.size:
            values[~shared] = self._draw(task, stream)
        return values

    def _locking_partner(self, task: Task) -> tuple[str, BoolArray]:
        """A later column that fixes this one and is missing with it, and in which wanted rows.

        Two such cells would only ever copy each other.
        """
        later = [name for name in self.agenda.still_to_come() if name in self.inputs]
        if later and not self.method.clustered:
            determining = set(task.predictors[determining_places(task)].tolist())
            for name in later:
                if determining.isdisjoint(self.inputs[name]):
                    continue
                shared = np.isin(task.wanted, self.design.variables[name].missing)
                cause = f"is all but fixed by {name!r}, and {shared.sum()} rows lack both"
                if shared.any() and task.corrects(STUCK_CHAIN, cause):
                    self.agenda.bring_forward(name)
                    return name, shared
        return "", np.empty(0, bool)

    def _draw_around_holes(self, stream: RStream, policy: Policy) -> FloatArray:
        """A row with an unfilled predictor cannot be learnt from, nor filled."""
        name, design = self.variable.column.name, self.design
        complete = np.isnan(design.matrix[self.predictors]).sum(axis=0) == 0
        fillable = complete[self.wanted]
        if not fillable.all():
            blocked = self.wanted[~fillable]
            culprits = [n for n in self.inputs if np.isnan(design[n][blocked]).any()]
            source = listed(culprits) if culprits else "a term of its formula"
            cause = f"has {blocked.size} cells in rows where {source} is missing and not imputed"
            if policy.corrects(HOLES, name, cause):
                raise InputError(
                    f"Column {name!r} {cause}. Give that a method, or stop using it as a predictor."
                )
        learn = np.zeros(complete.size, bool)
        learn[self.observed] = complete[self.observed]
        values = np.full(self.wanted.size, np.nan)
        if fillable.any():
            task = self._task(
                learn.nonzero()[0], (~learn).nonzero()[0], self.wanted[fillable], policy
            )
            values[fillable] = self._draw(task, stream)
        return values

    def _checked(self, values: FloatArray, task: Task) -> FloatArray:
        values = np.asarray(values, np.float64)
        if values.shape != task.wanted.shape:
            raise InputError(
                f"Method {self.method_name!r} returned shape {values.shape} for the "
                f"{task.wanted.size} wanted cells of column {task.column.name!r}."
            )
        return values


Visit = ModelVisit | PassiveVisit


class Agenda:
    """The visits of one pass over the columns."""

    def __init__(self) -> None:
        self._stack: list[Visit] = []

    def through(self, visits: Sequence[Visit]) -> Iterator[Visit]:
        self._stack = list(visits[::-1])
        while self._stack:
            yield self._stack.pop()

    def still_to_come(self) -> list[str]:
        """Their columns, the last first."""
        return [visit.variable.column.name for visit in self._stack]

    def bring_forward(self, name: str) -> None:
        """Visit a column next, before any other uses its values, which are now out of date."""
        place = self.still_to_come().index(name)
        visit = self._stack[place]
        if isinstance(visit, ModelVisit):  # a calculation must still follow its other inputs
            del self._stack[place]
        self._stack.append(visit)
