"""One replicate of one scenario: draw, contaminate, mask, and then impute and analyse."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from mimext.arrays import FloatArray, IntArray
from mimext.columns import Table
from mimext.errors import CouldNotCheckError, InputError
from mimext.kernels.rstream import RStream
from mimext.methods.elastic_net import draw_folds
from mimext.policy import Event, Policy
from mimext.study.analyses import ANALYSES, Analysed
from mimext.study.contamination import contaminate
from mimext.study.design import COMPLETE_CASES, FOLDS, FULL_DATA, Design, Scenario
from mimext.study.imputers import run_imputer
from mimext.study.masks import mask
from mimext.study.populations import Model, Sample

PER_TERM = ("truth", "estimate", "std_error", "conf_low", "conf_high")
PERMILLES = np.array([25, 100, 200, 300, 400, 500, 600, 700, 800, 900, 975])
OBSERVED_QUANTILES = [f"y_q{permille:03}" for permille in PERMILLES]
FITTED_QUANTILES = [f"fitted_q{permille:03}" for permille in PERMILLES]

Record = dict[str, Any]


def number_columns(terms: int) -> list[str]:
    """The names of a record's `numbers`."""
    by_term = [f"{name}_b{j}" for name in PER_TERM for j in range(terms)]
    return ["prediction_mse", "leaky_cv_mse", *by_term, *OBSERVED_QUANTILES, *FITTED_QUANTILES]


@dataclass(frozen=True)
class Replicate:
    """The data that all methods of one replicate share."""

    design: Design
    scenario: Scenario
    number: int
    model: Model
    sample: Sample
    full: FloatArray  # (columns, n) after contamination
    masked: FloatArray
    folds: IntArray  # (n,) from 1

    @property
    def table(self) -> Table:
        return Table(self.model.columns, tuple(self.masked))

    def seed_for(self, task: str, label: str) -> int:
        return self.design.seed_for(task, self.number, *self.scenario.mask_key, label)


def draw_replicate(design: Design, scenario: Scenario, number: int) -> Replicate:
    model, incomplete = design.population.model(scenario), design.incomplete
    sampling, spoiling = design.data_streams(scenario, number)
    sample = design.population.draw(scenario, sampling)
    full = contaminate(sample, model, incomplete, scenario, spoiling)
    masking = design.stream("mask", number, scenario.mask_key)
    masked = mask(full, model, incomplete, scenario, masking)
    folds = draw_folds(scenario.n, FOLDS, design.stream("folds", number, scenario.sample_key))
    return Replicate(design, scenario, number, model, sample, full, masked, folds)


def run_replicate(design: Design, scenario: Scenario, number: int) -> list[Record]:
    """A record for each baseline and method. One that fails has its error and no numbers."""
    replicate = draw_replicate(design, scenario, number)
    return [_record(replicate, label) for label in design.labels]


def _record(replicate: Replicate, label: str) -> Record:
    seed = replicate.seed_for("imputation", label)
    record: Record = {"replicate": replicate.number, "method": label, "seed": seed}
    policy = Policy(replicate.design.match_r)
    try:
        completed, folds = _completed(replicate, label, seed, policy)
        variables = np.ascontiguousarray(replicate.model.variables(completed))
        if not np.isfinite(variables).all():
            raise InputError("A term of the formula is not finite for an imputed or spoiled value.")
        stream = RStream(replicate.seed_for("analysis", label))
        analysed = ANALYSES[replicate.scenario.analysis](variables, folds, stream)
        record.update(error="", numbers=_numbers(replicate.sample, variables, analysed))
    except (CouldNotCheckError, MemoryError):
        raise  # no fault of this replicate, which a later run may yet complete
    except Exception as error:  # a user's method may raise anything
        unknown = np.full(len(number_columns(len(replicate.model.terms))), np.nan)
        record.update(error=f"{type(error).__name__}: {error}", numbers=unknown)
    record["corrected"] = _topics(policy.events, "correction")
    record["reproduced"] = _topics(policy.events, "fault")
    return record


def _completed(
    replicate: Replicate, label: str, seed: int, policy: Policy
) -> tuple[FloatArray, IntArray]:
    """The (m, columns, n) tables to analyse, and the folds of their rows."""
    design, masked, folds = replicate.design, replicate.masked, replicate.folds
    if label == FULL_DATA:
        return replicate.full[np.newaxis], folds
    if label == COMPLETE_CASES:
        used = [replicate.model.outcome, *replicate.model.inputs]
        rows = ~np.isnan(masked[used]).any(axis=0)
        kept = np.empty(rows.sum(), np.int64)  # dealt again, so that no fold is empty
        kept[np.argsort(folds[rows], kind="stable")] = np.arange(kept.size) * FOLDS // kept.size + 1
        return masked[np.newaxis, :, rows], kept
    method = design.methods[design.labels.index(label) - len(design.baselines)]
    m = replicate.scenario.m
    draws = run_imputer(design, replicate.table, method, m, seed, policy)
    completed = np.repeat(masked[np.newaxis], m, axis=0)
    for name in design.incomplete:
        column = replicate.model.names.index(name)
        if np.isnan(draws[name]).any():
            raise InputError(f"{method.name} left cells of {name!r} missing.")
        completed[:, column, np.isnan(masked[column])] = draws[name]
    return completed, folds


def _numbers(sample: Sample, variables: FloatArray, analysed: Analysed) -> FloatArray:
    m, _, n = variables.shape
    ranks = PERMILLES * n // 1000
    both = np.empty((2, m, n))  # the outcome and the fitted values
    both[0] = variables[:, -1]
    np.einsum("ij,ijn->in", analysed.predictors[:, 1:], variables[:, :-1], out=both[1])
    both.sort()
    quantiles = both.take(ranks, axis=2)
    quantiles[1] += analysed.predictors[:, :1]
    quantiles.sort(axis=1)
    medians = (quantiles[:, (m - 1) // 2] + quantiles[:, m // 2]) / 2
    errors = sample.prediction_error(analysed.predictors.sum(axis=0) / m), analysed.cv_mse
    if not (np.isfinite(analysed.inference).all() and np.isfinite(sample.truth).all()):
        raise InputError("A coefficient cannot be estimated, as when a category is absent.")
    return np.concatenate((errors, sample.truth, analysed.inference.ravel(), medians.ravel()))


def _topics(events: Sequence[Event], kind: str) -> str:
    """The names of faults, which end their events' messages in brackets."""
    names = {event.message.rpartition("[")[2][:-1] for event in events if event.kind == kind}
    return " ".join(sorted(names))
