"""Imputation of several categories, unordered or ordered."""

from dataclasses import dataclass, replace

import numpy as np

from mimext.arrays import FloatArray, IntArray
from mimext.errors import LimitError
from mimext.kernels.rstream import RStream
from mimext.methods.augmentation import (
    SORTED_LEVELS,
    UNUSED_LEVEL,
    Sample,
    training_sample,
    unused_level_cause,
)
from mimext.methods.category_models import best_model, multinomial_model, ordinal_model
from mimext.methods.rare_levels import calibrating_factors, corrects_rare_level, rescaled
from mimext.methods.task import Method, Targets, Task, true_or_false, whole_number
from mimext.policy import Fault

MANY_LEVELS = Fault("many-levels", "stops", "fits the model")

MOST_COEFFICIENTS = 50_000  # levels times predictors
MOST_CHANCES = 200_000_000  # levels times rows
_MOST_LEVELS_IN_R = 50


@dataclass(frozen=True)
class _Polytomous(Method):
    """`nnet_maxit` limits the iterations of R's multinomial fit, and `nnet_max_nwts` its size."""

    targets = Targets.CATEGORICAL

    nnet_maxit: int = 100
    nnet_max_nwts: int = 1500

    def __post_init__(self) -> None:
        whole_number("nnet_maxit", self.nnet_maxit, least=1, most=2**31 - 1)
        whole_number("nnet_max_nwts", self.nnet_max_nwts, least=1)

    def __call__(self, task: Task, stream: RStream) -> FloatArray:
        sample = _sample_within_limit(task)
        if not corrects_rare_level(task, sample, drawn=False):
            return _draw(task, *self._chances(task, sample), stream)
        both = replace(task, wanted=np.append(task.wanted, task.observed))
        sample, chances = self._chances(both, sample)
        wanted, observed = np.hsplit(chances, [task.wanted.size])
        factors = calibrating_factors(observed, sample.counts.astype(np.float64))
        return _draw(task, sample, rescaled(wanted, factors), stream)

    def _chances(self, task: Task, sample: Sample) -> tuple[Sample, FloatArray]:
        """The chances of the classes, and the sample that has those classes. Multinomial here."""
        if not sample.counts.all():
            occurring = np.bincount(sample.y.astype(np.int64)).nonzero()[0]
            if occurring.size < sample.levels.size:
                if occurring.size > 1:
                    task.overrules(UNUSED_LEVEL, unused_level_cause(task, sample))
                sample = _with_classes(sample, occurring)
        n_classes, k = sample.levels.size, task.predictors.size
        if n_classes == 1:
            return sample, np.ones((1, task.wanted.size))
        n_weights = (max(k, 1) + 2) * (n_classes if n_classes > 2 else 1)
        if n_weights > self.nnet_max_nwts:
            task.overrules(MANY_LEVELS, f"needs {n_weights} weights, more than nnet_max_nwts")
        elif not _exceeds_levels_in_r(task, sample):
            return sample, multinomial_model(task, sample, int(self.nnet_maxit)).chances()
        return sample, best_model(task, sample, ordinal=False).chances()


@dataclass(frozen=True)
class Polyreg(_Polytomous):
    """Multinomial logistic regression. As in mice, its coefficients are fitted and not drawn."""


@dataclass(frozen=True)
class Polr(_Polytomous):
    """Proportional-odds logistic regression, or multinomial where R cannot start that fit.

    `polr_to_logged_events` logs each such fall-back.
    """

    polr_to_logged_events: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        true_or_false("polr_to_logged_events", self.polr_to_logged_events)

    def _chances(self, task: Task, sample: Sample) -> tuple[Sample, FloatArray]:
        sample = _in_declared_order(task, sample)
        if not task.predictors.size:
            shares = sample.counts[:, np.newaxis] / task.observed.size
            return sample, shares.repeat(task.wanted.size, axis=1)
        if _exceeds_levels_in_r(task, sample):
            return sample, best_model(task, sample, ordinal=True).chances()
        if model := ordinal_model(task, sample):
            return sample, model.chances()
        if self.polr_to_logged_events:
            task.policy.note(task.column.name, "polr falls back to multinom")
        return super()._chances(task, sample)


def _sample_within_limit(task: Task) -> Sample:
    n_levels = len(task.column.levels)
    for count, things, limit in (
        (task.predictors.size, "predictors", MOST_COEFFICIENTS),
        (task.design.shape[1], "rows", MOST_CHANCES),
    ):
        if n_levels * count > limit:
            raise LimitError(
                f"Column {task.column.name!r} has {n_levels} levels and {count:,} {things}, and "
                f"the limit of {task.policy.method} is {limit:,} for their product. Merge levels, "
                "or use 'pmm' or 'cart'."
            )
    return training_sample(task)


def _exceeds_levels_in_r(task: Task, sample: Sample) -> bool:
    n_levels = np.count_nonzero(sample.counts)
    if n_levels > _MOST_LEVELS_IN_R:
        task.overrules(MANY_LEVELS, f"has {n_levels} levels, more than {_MOST_LEVELS_IN_R}")
    return bool(n_levels > _MOST_LEVELS_IN_R)


def _in_declared_order(task: Task, sample: Sample) -> Sample:
    """Augmentation sorts an unordered factor's levels. Only their reversal is the same model."""
    rises = sample.levels[1:] > sample.levels[:-1]
    if rises.all() or not rises.any():
        return sample
    if task.corrects(SORTED_LEVELS, "is imputed by polr but is not an ordered category"):
        return _with_classes(sample, sample.levels.argsort())
    return sample


def _with_classes(sample: Sample, classes: IntArray) -> Sample:
    """The sample with its classes numbered in this order. Any that is left out must not occur."""
    numbers = np.zeros(sample.levels.size)
    numbers[classes] = np.arange(classes.size)
    y = numbers[sample.y.astype(np.int64)]
    return replace(sample, y=y, levels=sample.levels[classes], counts=sample.counts[classes])


def _draw(task: Task, sample: Sample, chances: FloatArray, stream: RStream) -> FloatArray:
    """For each wanted row, the first class at which the chances add up to a uniform."""
    uniforms = stream.uniform(task.wanted.size)
    classes = (uniforms > chances[:-1].cumsum(axis=0)).sum(axis=0)
    unused = sample.counts[classes] == 0
    if unused.any() and task.corrects(UNUSED_LEVEL, unused_level_cause(task, sample)):
        used = sample.counts.nonzero()[0]
        totals = chances[used][:, unused].cumsum(axis=0)
        classes[unused] = used[(stream.uniform(unused.sum()) * totals[-1] > totals).sum(axis=0)]
    return sample.levels[classes].astype(np.float64)
