"""Negative controls: faulty engines that levels 2 and 3 must tell from R."""

from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

import mimext as mx
from mimext.arrays import FloatArray
from mimext.frames.mids import Mids
from mimext.kernels.moments import UNWEIGHTED
from mimext.kernels.rstream import RStream
from mimext.methods.forest import Rf
from mimext.methods.regression import on_rows
from mimext.methods.task import Task
from mimext.policy import Policy
from mimext_validation import measures, tolerances
from mimext_validation.different_seeds import Candidate, Reference
from mimext_validation.verdicts import Outcome


class Control(NamedTuple):
    name: str
    imitates: str
    candidate: Candidate


def _with(data: pd.DataFrame, *, changes: dict[str, Any], **arguments: Any) -> Mids:
    return mx.mice(data, **arguments | changes)


def _forest_predictions(data: pd.DataFrame, *, seed: int, **arguments: Any) -> Mids:
    """Each cell gets the mean of its leaves, in place of one of their donors."""
    imp = _with(data, changes={"maxit": 0}, seed=seed, **arguments)
    design, names, stream = np.array(imp.table.values), list(imp.table.names), RStream(seed)
    (target,) = measures.imputed_places(imp)
    task = Task(
        imp.table.columns[target],
        design,
        names,
        predictors=np.delete(np.arange(len(names)), target),
        target=target,
        observed=np.isfinite(design[target]).nonzero()[0],
        wanted=imp.settings.where[names[target]],
        means=UNWEIGHTED,
        cross=UNWEIGHTED,
        policy=Policy(),
    )
    task = on_rows(task, task.observed)
    predictions = np.array([_leaf_means(task, stream) for _ in range(imp.m)])
    draws = imp.chains.draws | {names[target]: predictions}
    return replace(imp, chains=replace(imp.chains, draws=draws))


def _leaf_means(task: Task, stream: RStream) -> FloatArray:
    members, pools = Rf().leaves(task, stream)
    totals = np.zeros((len(members), members.shape[1] + 1))
    totals[:, 1:] = task.y_observed.take(members, mode="clip").cumsum(axis=1)
    trees, starts, sizes = np.arange(len(members))[:, np.newaxis], pools[..., 0], pools[..., 1]
    return ((totals[trees, starts + sizes] - totals[trees, starts]) / sizes).mean(axis=0)


def _pooling_without_factor(
    estimates: FloatArray, variances: FloatArray, dfcom: float
) -> measures.Rules:
    """Shrinking the estimates towards their mean cancels the factor in every result but b."""
    mean, factor = estimates.mean(axis=0), 1 + 1 / len(estimates)
    rules = measures.native_rules(mean + (estimates - mean) / factor**0.5, variances, dfcom)
    return rules._replace(b=rules.b * factor)


CONTROLS = (
    Control(
        "norm without its parameter draw",
        "norm",
        Candidate(partial(_with, changes={"method": "norm.nob"})),
    ),
    Control("pmm with 50 donors", "pmm", Candidate(partial(_with, changes={"donors": 50}))),
    Control("rf returning predictions", "rf", Candidate(_forest_predictions)),
    Control("pooling without (1 + 1/m)", "norm", Candidate(pooling=_pooling_without_factor)),
)


def check_control(control: Control, reference: Reference) -> dict[str, Any]:
    """To be caught it must be shown to differ: an inconclusive test does not count."""
    evidence, _ = reference.test(control.candidate)
    shown = [row for row in evidence.rows() if row["outcome"] is Outcome.DIFFERENT]
    power = evidence.power()
    return {
        "control": control.name,
        "power": power,
        "caught by": ", ".join(f"{row['statistic']} (level {row['level']})" for row in shown),
        "outcome": Outcome.CAUGHT if shown and power >= tolerances.LEAST_POWER else Outcome.MISSED,
    }
