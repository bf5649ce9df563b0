"""Imputation of two categories by logistic regression."""

import math
from dataclasses import dataclass

import numpy as np

from mimext.arrays import FloatArray, IntArray
from mimext.kernels import links
from mimext.kernels.least_squares import draw_line, whiten
from mimext.kernels.prediction import predict
from mimext.kernels.reweighting import Likelihood, Reweighted, fit_reweighted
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
from mimext.methods.rare_levels import calibrating_factors, corrects_rare_level
from mimext.methods.task import Method, Targets, Task
from mimext.policy import Fault

SEPARATION = Fault(
    "separation",
    "adds no pseudo-observations for one missing cell, and in effect tosses a coin",
    "adds them",
)
RUNAWAY_FIT = Fault("runaway-fit", "imputes from wherever it ends", "shortens the steps")

_LOGISTIC = Likelihood(links.LOGIT, links.BINOMIAL)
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
        return resample.levels[_toss(_logits(task, fit, fit.line), stream)].astype(np.float64)


def drawn_line(fit: Reweighted, stream: RStream) -> FloatArray:
    variance = 1 / fit.total_weight
    factor = fit.factor * math.sqrt(variance)
    return draw_line(stream.state, fit.line, factor, fit.means, 1, variance, 0)[0]


def calibrating_shift(
    task: Task, sample: Sample, fit: Reweighted, line: FloatArray, stream: RStream
) -> float:
    """The change of logits that gives the observed rows shares drawn from their posterior."""
    logits = predict(task.design, task.predictors, fit.means, line, task.observed)
    counts = np.array([stream.chi_square(2.0 * count) for count in sample.counts])
    factors = calibrating_factors(
        _chance(np.array([-logits, logits])), counts * logits.size / counts.sum()
    )
    return math.log(factors[1] / factors[0])


def _logits(task: Task, fit: Reweighted, line: FloatArray) -> FloatArray:
    return predict(task.design, task.predictors, fit.means, line, task.wanted)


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
    line = drawn_line(fit, stream)
    if corrects_rare_level(task, sample, drawn=True):
        line[-1] += calibrating_shift(task, sample, fit, line, stream)
    classes = _toss(_logits(task, fit, line) + offsets, stream)
    unseen = not sample.counts[classes].all()
    if unseen and task.corrects(UNUSED_LEVEL, unused_level_cause(task, sample)):
        classes[:] = sample.counts.argmax()
    return sample.levels[classes].astype(np.float64)


def _chance(logits: FloatArray) -> FloatArray:
    return 1 / (1 + np.exp(np.minimum(-logits, 700.0)))


def _toss(logits: FloatArray, stream: RStream) -> IntArray:
    return (stream.uniform(logits.size) <= _chance(logits)).astype(np.int64)


def _tosses_a_coin(task: Task, fit: Reweighted) -> bool:
    """Whether the doubt about the coefficients swamps what they say about some wanted row."""
    deviations = np.ascontiguousarray(task.x_wanted - fit.means)
    whiten(fit.factor, deviations)
    errors = np.sqrt(1 / fit.total_weight + (deviations**2).sum(axis=1))
    swamped = (errors > _WILD_LOGIT) & (np.abs(_logits(task, fit, fit.line)) < _DECISIVE * errors)
    return bool(swamped.any() or fit.rank > np.count_nonzero(fit.factor.diagonal()))


def _sound_fit(task: Task, sample: Sample) -> Reweighted:
    fit = fit_logistic(sample, sample.y)
    if fit.overshoot > 1 and task.corrects(RUNAWAY_FIT, "has a logistic fit that diverges"):
        return fit_logistic(sample, sample.y, cautious=True)
    return fit


def fit_logistic(sample: Sample, y: FloatArray, cautious: bool = False) -> Reweighted:
    """As R's `glm.fit`. A `cautious` fit halves any step that would raise the deviance."""
    data = np.zeros((3, y.size))
    data[links.RESPONSE], data[links.WEIGHT] = y, sample.weights
    logits = (2 * y - 1) * np.log(2 * sample.weights + 1)
    fit = fit_reweighted(sample.x[1:], data, logits, _LOGISTIC, cautious=cautious)
    assert fit, "every logit has a valid mean"
    return fit
