"""What a run says about outliers when it ends. Nothing here draws or changes a number."""

import numpy as np

from mimext.arrays import BoolArray, FloatArray, IntArray
from mimext.columns import Table
from mimext.engine.gross import Range, sound_range
from mimext.engine.plan import Plan
from mimext.engine.visits import ModelVisit
from mimext.kernels.least_squares import solve
from mimext.kernels.moments import moments_of
from mimext.methods.task import Predictors
from mimext.policy import Event, Policy

_RESISTANT = ("robust", "rf", "cart", "sample")  # they fit no line that outliers could move
_SAMPLE = 4096
_SHIFT_THAT_MATTERS = 0.2  # of fitted values, in residual standard deviations
_INFLATION_THAT_MATTERS = 1.5  # of the residual variance
_ROWS_NAMED = 10


def log_distrusted(table: Table, m: int, policy: Policy) -> None:
    """An event for each column, with the observed cells doubted in at least half the chains."""
    if not policy.doubts:
        return
    for column, values in zip(table.columns, table.values, strict=True):
        if column.is_numeric and column.name in policy.doubts:
            votes = np.zeros(values.size, np.int64)
            for doubted in policy.doubts[column.name].values():
                votes[np.concatenate(doubted)] += 1  # once, however often a row is listed
            rows = ((2 * votes >= m) & ~np.isnan(values)).nonzero()[0]
            if rows.size:
                cells = tuple((table.row_label(row), values.item(row)) for row in rows.tolist())
                message = (
                    f"Column {column.name!r} is outlying in {_named(table, rows)}. robust left "
                    "the values as they are and did not rely on them; see .distrusted. [distrusted]"
                )
                place = policy.iteration, policy.imputation, column.name
                policy.events.append(Event(*place, "robust", "distrust", message, cells))
    policy.doubts.clear()


def advise_on_outliers(plan: Plan, policy: Policy) -> None:
    """Warn for each numeric column whose least-squares fit is moved by gross outliers."""
    visits = {
        visit.variable.column.name: visit
        for visit in plan.visits
        if isinstance(visit, ModelVisit)
        and visit.variable.column.is_numeric
        and visit.method_name not in _RESISTANT
        and not visit.method.clustered
    }
    used = {name for visit in visits.values() for name in visit.inputs} | visits.keys()
    gross = {
        column.name: _beyond(plan.design[column.name], limits)
        for column, values in zip(plan.table.columns, plan.table.values, strict=True)
        if column.is_numeric and column.name in used and (limits := sound_range(values))
    }
    for name, visit in visits.items() if gross else ():
        alone = visit.method.predictors is Predictors.UNUSED
        suspects = {c: gross[c] for c in (name, *(() if alone else visit.inputs)) if c in gross}
        members = np.append(visit.predictors[: 0 if alone else None], visit.variable.place)
        if suspects and (culprits := _culprits(plan, visit, members, suspects)):
            policy.method = visit.method_name
            policy.advise(
                "gross-outliers",
                name,
                f"is imputed by {visit.method_name} from a fit that gross outliers have moved: "
                f"{culprits}. Check those values, or use method 'robust'.",
            )


def _beyond(values: FloatArray, limits: Range) -> BoolArray:
    return (values < limits[0]) | (values > limits[1])


def _culprits(
    plan: Plan, visit: ModelVisit, members: IntArray, suspects: dict[str, BoolArray]
) -> str:
    """The observed gross cells in words, if the fit is different without their rows."""
    outlying = np.logical_or.reduce(list(suspects.values()))[visit.observed]
    sound, wild = visit.observed[~outlying], visit.observed[outlying]
    if not wild.size or sound.size < 2 * members.size + 4:
        return ""
    if not _moves_fit(plan.design.matrix, members, sound, wild):
        return ""
    table, parts = plan.table, []
    for name, beyond in suspects.items():
        rows = (beyond & ~np.isnan(table.values[table.names.index(name)])).nonzero()[0]
        parts.append(f"{name!r} in {_named(table, rows)}")
    return "; ".join(parts)


def _moves_fit(design: FloatArray, members: IntArray, sound: IntArray, wild: IntArray) -> bool:
    """Whether wild rows shift the line or widen the noise, by much and by more than chance."""
    step = sound.size // _SAMPLE + 1
    some, some_wild = sound[::step].copy(), wild[:: wild.size // _SAMPLE + 1]
    weights = np.ones(some.size + some_wild.size)
    weights[some.size :] = wild.size / some_wild.size / step
    means, cross = moments_of(design, members, some, np.empty(0))
    all_means, all_cross = moments_of(design, members, np.append(some, some_wild), weights)
    _, _, rss, rank = solve(cross)
    line, _, all_rss, _ = solve(all_cross)
    if not rss > 1e-10 * cross[-1, -1] > 0:  # an exact fit, or unfilled cells
        return False
    line[-1] = -1.0
    df = some.size - rank - 1
    variance = rss / df
    shift = (line @ cross @ line + some.size * (line @ (means - all_means)) ** 2 - rss) / variance
    # Honest rows give at most chi-squared on the coefficients, or on the added rows.
    slack = 1 + 10 / df
    added = weights[some.size :].sum()
    widening = (all_rss - rss) / variance - added
    return bool(
        shift > max(_SHIFT_THAT_MATTERS**2 * some.size, (2 * members.size + 4) * slack)
        or widening > max((_INFLATION_THAT_MATTERS - 1) * (df + added), 12 * slack * added**0.5)
    )


def _named(table: Table, rows: IntArray) -> str:
    labels = ", ".join(table.row_label(row) for row in rows[:_ROWS_NAMED].tolist())
    rest = f" and {rows.size - _ROWS_NAMED} more" * (rows.size > _ROWS_NAMED)
    return f"row{'s' * (rows.size > 1)} {labels}{rest}"
