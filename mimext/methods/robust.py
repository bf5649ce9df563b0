"""Normal imputation from a high-breakdown fit, which does not believe wild predictor cells."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mimext.arrays import BoolArray, FloatArray, IntArray
from mimext.errors import InputError
from mimext.kernels.least_squares import draw_line
from mimext.kernels.rstream import RStream
from mimext.methods import trimmed
from mimext.methods.linear import Norm
from mimext.methods.pmm import Pmm
from mimext.methods.regression import least_squares
from mimext.methods.task import Method, Targets, Task
from mimext.methods.trimmed import Trimmed
from mimext.methods.wild_cells import (
    Bulk,
    coarse_columns,
    doubtful_rows,
    find_wild_cells,
    sound_rows,
)
from mimext.spread import median_and_spread

_FARTHEST = 1e12  # robust standard deviations; squares of cells further out could overflow
_EXACT = 1e-14
_MOST_OUTLYING = 0.25
_TAIL = 6.0  # residual standard deviations
_CONVINCING = 4.0  # a log likelihood ratio
_ONE_ROW_AT_MOST = 6.0
_REACH = 3.0  # trust extends to this multiple of the furthest cell that earned it


@dataclass(frozen=True)
class Robust(Method):
    """Bayesian linear regression on the rows that an MM regression accepts.

    A row with a wild predictor cell is not learnt from, and is filled from its other cells.
    """

    targets = Targets.NUMERIC

    def __call__(self, task: Task, stream: RStream) -> FloatArray:
        model = fitted(task)
        if isinstance(model, Method):
            return model(task, stream)
        if task.policy.last_iteration:
            _report(task, model)
        return draw(model, stream, stream.normal)


class _Model(NamedTuple):
    table: "_Standardised"
    wild: BoolArray
    typical: IntArray  # rows whose predictors were all sound at first
    rows: IntArray  # observed rows whose predictors are trusted
    fit: Trimmed


def fitted(task: Task) -> _Model | Method:
    """The robust model or, where there is none, the method to use in its place."""
    _check_enough_rows(task)
    table, n = _Standardised.of(task), task.observed.size
    data, x = table.data, table.data[:-1]
    wild = find_wild_cells(x, table.coarse, table.known)
    typical, rows = sound_rows(wild[: table.known]), sound_rows(wild[:n])
    if rows.size < _fewest_rows(task):
        return _fall_back(task, f"has only {rows.size} rows with no outlying predictor")
    first = trimmed.start(data, rows)
    if first is None:
        if least_squares(task).rss <= _EXACT * task.cross[-1, -1]:
            return Norm()
        return _fall_back(task, "is constant, or fitted exactly, in most rows")
    fit = trimmed.settle(data, rows, first)
    if rows.size < n and _trust_proven_cells(data, wild, n, fit, Bulk.of(x, typical)):
        rows = sound_rows(wild[:n])
        fit = trimmed.settle(data, rows, fit)
    return _Model(table, wild, typical, rows, fit)


@dataclass(frozen=True)
class _Standardised:
    """A task's rows: the observed, then the others that may be learnt from, then the ignored."""

    data: FloatArray  # (k + 1, rows), with the target last
    rows: IntArray  # their places in the design
    known: int  # how many may be learnt from
    wanted: IntArray  # places among `rows`, in the order of the task
    coarse: BoolArray
    centre: float  # of the target
    spread: float

    @classmethod
    def of(cls, task: Task) -> "_Standardised":
        n, places = task.observed.size, np.full(task.design.shape[1], -1)
        places[task.observed] = np.arange(n)
        others = task.wanted[places[task.wanted] < 0]
        known = n + others.size
        if task.ignored is not None:
            others = others[task.ignored[others].argsort(kind="stable")]
            known -= int(task.ignored[others].sum())
        places[others] = np.arange(n, n + others.size)
        rows = np.concatenate((task.observed, others))
        data = task.design[np.append(task.predictors, task.target)].take(rows, axis=1)
        ordered = np.sort(data[:-1, :known])
        centres, spreads = np.concatenate(
            (median_and_spread(ordered), median_and_spread(np.sort(data[-1:, :n]))), axis=1
        )[..., np.newaxis]
        data = ((data - centres) / spreads).clip(-_FARTHEST, _FARTHEST)
        coarse = coarse_columns((ordered - centres[:-1]) / spreads[:-1])
        return cls(data, rows, known, places[task.wanted], coarse, centres[-1, 0], spreads[-1, 0])


def _fewest_rows(task: Task) -> int:
    return 2 * (task.predictors.size + 1) + 4


def _check_enough_rows(task: Task) -> None:
    if task.observed.size < _fewest_rows(task):
        raise InputError(
            f"Column {task.column.name!r} has {task.observed.size} observed values, but robust "
            f"needs at least {_fewest_rows(task)} to tell outliers with {task.predictors.size} "
            "predictors. Give it fewer predictors (predictor_matrix), or use 'pmm'."
        )


def _fall_back(task: Task, cause: str) -> Method:
    advice = f"{cause}, so robust used pmm instead, which does not resist outliers."
    task.policy.advise("robust-fallback", task.column.name, advice)
    return Pmm()


def _trust_proven_cells(
    data: FloatArray, wild: BoolArray, n: int, fit: Trimmed, bulk: Bulk
) -> bool:
    """Trust extreme cells again as far out as, in the n observed rows, they predict the target.

    Ignoring the honest tail of a skewed predictor would flatten its slope.
    """
    rows = doubtful_rows(wild[:n])
    witnesses, slopes = data.take(rows, axis=1), fit.line[:-1]
    heights, doubts = bulk.project(witnesses[:-1], wild[rows], slopes)
    intercept = fit.means[-1] - (slopes * fit.means[:-1]).sum()
    without = _log_density(witnesses[-1] - intercept - heights, fit.variance + doubts)
    with_them = _log_density(fit.residuals(data, rows), fit.predictive_variances(data, rows))
    evidence = (with_them - without).clip(-_ONE_ROW_AT_MOST, _ONE_ROW_AT_MOST)
    changed = False
    for j in (evidence.clip(0) @ wild[rows] > _CONVINCING).nonzero()[0]:
        for side in (data[j], -data[j]):
            cases = wild[rows, j] & (side[rows] >= 0)
            if reach := _proven_reach(side[rows[cases]], evidence[cases]):
                wild[(side >= 0) & (side < reach), j] = False
                changed = True
    return changed


def _log_density(residuals: FloatArray, variances: FloatArray) -> FloatArray:
    return -(residuals * residuals / variances + np.log(variances)) / 2


def _proven_reach(distances: FloatArray, evidence: FloatArray) -> float:
    """The distance from the median up to which the evidence for the cells is greatest, or 0."""
    order = distances.argsort(kind="stable")
    distances, totals = np.append(distances[order], np.inf), evidence[order].cumsum()
    totals[distances[:-1] == distances[1:]] = -np.inf  # equal cells stand or fall together
    if not totals.size or totals.max() < _CONVINCING:
        return 0.0
    last = totals.argmax()
    return min(_REACH * distances[last], (distances[last] + distances[last + 1]) / 2)


def draw(model: _Model, stream: RStream, normals: Callable[[int], FloatArray]) -> FloatArray:
    """A value for each wanted row, whose noise comes from `normals`."""
    table, wild, typical, _, fit = model
    data, wanted = table.data, table.wanted
    line, sigma = draw_line(
        stream.state, fit.line, fit.factor, fit.means, fit.rows.size, fit.variance * fit.df, fit.df
    )
    heights = fit.heights(data, line, np.arange(data.shape[1]))[wanted]
    variances = np.full(wanted.size, sigma**2)
    noise = normals(wanted.size)
    doubtful = doubtful_rows(wild.take(wanted, axis=0))
    if doubtful.size:
        # A Bayesian bootstrap carries the doubt about how the predictors go together.
        bulk = Bulk.of(data[:-1], typical, -np.log(stream.uniform(typical.size)))
        rows, slopes = wanted[doubtful], line[:-1]
        expected, doubts = bulk.project(data[:-1].take(rows, axis=1), wild[rows], slopes)
        heights[doubtful] = expected + fit.means[-1] + line[-1] - (slopes * fit.means[:-1]).sum()
        variances[doubtful] += doubts
    return table.centre + table.spread * (heights + np.sqrt(variances) * noise)


def _report(task: Task, model: _Model) -> None:
    table, wild, _, rows, fit = model
    name, policy = task.column.name, task.policy
    for place, cells in zip(task.predictors, wild.T, strict=True):
        if (doubted := table.rows[cells]).size:
            policy.distrust(task.names[place], doubted)
    if fit.rows.size == rows.size:
        return
    rejected = np.delete(rows, rows.searchsorted(fit.rows))
    policy.distrust(name, table.rows[rejected])
    if rejected.size > _MOST_OUTLYING * rows.size:
        policy.advise(
            "many-outliers",
            name,
            f"is far from its fit in {rejected.size} of {rows.size} rows. That looks like a second "
            "group, which robust leaves out. Add a predictor that tells the groups apart.",
        )
    # A long tail runs on past the limit, whereas gross outliers leave this stretch empty.
    residuals = fit.residuals(table.data, rows)
    residuals = residuals[residuals * residuals < _TAIL**2 * fit.variance]
    residuals -= residuals.mean()
    squares = residuals * residuals
    skewness = (squares * residuals).mean() / max(squares.mean(), fit.variance) ** 1.5
    if abs(skewness) > max(0.5, 3.5 * (6 / residuals.size) ** 0.5):
        policy.advise(
            "skewed-column",
            name,
            "is skewed about its fit. If the long tail is real, robust biases the mean by taking "
            "it for outliers: impute on a symmetric scale, such as the logarithm, or use 'pmm'.",
        )
