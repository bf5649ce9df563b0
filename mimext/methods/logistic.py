"""Imputation of two categories by logistic regression."""

import math
from dataclasses import dataclass

import numpy as np

from mimext.arrays import FloatArray, IntArray
from mimext.kernels.least_squares import draw_line, predict, solve, whiten
from mimext.kernels.logistic import fill_products, linearise
from mimext.kernels.moments import moments_of
from mimext.kernels.rstream import RStream
from mimext.methods.augmentation import (
    SORTED_LEVELS,
    UNUSED_LEVEL,
    Sample,
    augmented_sample,
    plain_sample,
    training_sample,
    unused_level_cause,
)
from mimext.methods.linear import ALIASED_RESAMPLE
from mimext.methods.task import Method, Targets, Task
from mimext.policy import Fault

SEPARATION = Fault(
    "separation",
    "adds no pseudo-observations for one missing cell, and in effect tosses a coin",
    "adds them",
)
RUNAWAY_FIT = Fault("runaway-fit", "imputes from wherever it ends", "shortens the steps")

_MOST_ITERATIONS = 25
_TOLERANCE = 1e-8
_MOST_HALVINGS = 60
_WILD_LOGIT = 10.0  # a standard error that spans all from impossible to certain
_DECISIVE = 4.0  # standard errors


@dataclass(frozen=True)
class Logreg(Method):
    """Bayesian logistic regression: coefficients from their approximate posterior, then a draw."""

    targets = Targets.BINARY

    def __call__(self, task: Task, stream: RStream) -> FloatArray:
        return draw_binary(task, stream, 0.0)


@dataclass(frozen=True)
class LogregBoot(Method):
    """A draw from the logistic regression fitted to a bootstrap resample."""

    targets = Targets.BINARY

    def __call__(self, task: Task, stream: RStream) -> FloatArray:
        n = task.observed.size
        resample = plain_sample(task, task.observed[stream.sample(n, n, replace=True)])
        fit = _sound_fit(task, resample)
        if fit.rank < task.predictors.size:
            task.overrules(ALIASED_RESAMPLE, "has dependent predictors in a bootstrap resample")
        return resample.levels[_toss(fit.logits(task, fit.line), stream)].astype(np.float64)


@dataclass(slots=True)
class LogisticFit:
    """A line of logits, with the weighted moments of its last step. See `kernels.least_squares`."""

    line: FloatArray
    means: FloatArray
    factor: FloatArray
    total_weight: float
    rank: int  # of the slopes
    converged: bool
    overshoot: float  # how far the deviance ended above its lowest

    def logits(self, task: Task, line: FloatArray) -> FloatArray:
        return predict(task.design, task.predictors, self.means, line, task.wanted)

    def drawn_line(self, stream: RStream) -> FloatArray:
        variance = 1 / self.total_weight
        factor = self.factor * math.sqrt(variance)
        return draw_line(stream.state, self.line, factor, self.means, 1, variance, 0)[0]


def draw_binary(task: Task, stream: RStream, offsets: FloatArray | float) -> FloatArray:
    """The draw of `logreg`, with `offsets` added to the logits of the wanted rows."""
    sample = training_sample(task)
    fit = _sound_fit(task, sample)
    if (
        not sample.augmented
        and task.predictors.size
        and _tosses_a_coin(task, fit)
        and task.corrects(SEPARATION, "has classes that its predictors separate")
    ):
        sample = augmented_sample(task)
        fit = _sound_fit(task, sample)
    swapped = sample.levels[0] > 0 and np.any(offsets)
    if swapped and task.corrects(SORTED_LEVELS, "has its log odds shifted"):
        offsets = -offsets
    classes = _toss(fit.logits(task, fit.drawn_line(stream)) + offsets, stream)
    unseen = not sample.counts[classes].all()
    if unseen and task.corrects(UNUSED_LEVEL, unused_level_cause(task, sample)):
        classes[:] = sample.counts.argmax()
    return sample.levels[classes].astype(np.float64)


def _toss(logits: FloatArray, stream: RStream) -> IntArray:
    chances = 1 / (1 + np.exp(np.minimum(-logits, 700.0)))
    return (stream.uniform(logits.size) <= chances).astype(np.int64)


def _tosses_a_coin(task: Task, fit: LogisticFit) -> bool:
    """Whether the doubt about the coefficients swamps what they say about some wanted row."""
    deviations = np.ascontiguousarray(task.x_wanted - fit.means[:-1])
    whiten(fit.factor, deviations)
    errors = np.sqrt(1 / fit.total_weight + (deviations**2).sum(axis=1))
    swamped = (errors > _WILD_LOGIT) & (np.abs(fit.logits(task, fit.line)) < _DECISIVE * errors)
    return bool(swamped.any() or fit.rank > np.count_nonzero(fit.factor.diagonal()))


def _sound_fit(task: Task, sample: Sample) -> LogisticFit:
    fit = fit_logistic(sample, sample.y)
    if fit.overshoot > 1 and task.corrects(RUNAWAY_FIT, "has a logistic fit that diverges"):
        return fit_logistic(sample, sample.y, cautious=True)
    return fit


def fit_logistic(sample: Sample, y: FloatArray, cautious: bool = False) -> LogisticFit:
    """Iteratively reweighted least squares, with the start and stopping rule of R's `glm.fit`.

    A `cautious` fit halves any step that would raise the deviance.
    """
    x, weights, rows = sample.x, sample.weights, np.arange(y.size)
    members = np.arange(1, len(x) + 1) % len(x)  # the ones hold the target's place
    logits = (2 * y - 1) * np.log(2 * weights + 1)
    working, pulls, deviance, _ = linearise(logits, y, weights)
    pulls += working * logits  # so that the first step leads from a line of zeros
    line, origin, lowest = np.zeros(len(x)), np.zeros(len(x)), math.inf
    for iteration in range(_MOST_ITERATIONS):
        means, cross = moments_of(x, members, rows, working)
        fill_products(x, means, pulls, cross)
        step, factor, _, step_rank = solve(cross)
        total_weight, before = working.sum(), deviance
        step[-1] = pulls.sum() / total_weight
        line[-1] += line[:-1] @ (means - origin)[:-1]
        if not iteration:
            rank = step_rank
        for _ in range(_MOST_HALVINGS):
            trial = line + step
            logits = predict(x, members[:-1], means, trial, rows)
            working, pulls, deviance, true_deviance = linearise(logits, y, weights)
            if not cautious or true_deviance <= lowest:
                break
            step /= 2
        line, origin, lowest = trial, means, min(lowest, true_deviance)
        if converged := abs(deviance - before) < _TOLERANCE * (0.1 + deviance):
            break
    return LogisticFit(line, means, factor, total_weight, rank, converged, true_deviance - lowest)
