"""Keeping a rare level rare, where mice's categorical models would impute it far too often.

The pseudo-observations weigh as much as one row for each coefficient, shared equally among the
levels, which swamps a level with few rows. Drawn slopes then add as much again.
"""

import numpy as np

from mimext.arrays import FloatArray
from mimext.methods.augmentation import Sample, level_label
from mimext.methods.task import Task
from mimext.policy import Fault

RARE_LEVEL = Fault(
    "rare-level",
    "imputes that level far too often",
    "scales the chances to agree with the observed shares",
)

_MOST_ROUNDS = 200
_CLOSE_ENOUGH = 1e-3  # of a count


def inflation(task: Task, sample: Sample, drawn: bool) -> FloatArray:
    """By class, about how far the model overstates its share, in standard errors."""
    shares = sample.counts / task.observed.size
    pseudo_rows = (task.predictors.size + 1) * sample.augmented * (1 + drawn)
    variances = np.where((shares > 0) & (shares < 1), sample.counts * (1 - shares), np.inf)
    return pseudo_rows * (1 / shares.size - shares) / np.sqrt(variances)


def corrects_rare_level(task: Task, sample: Sample, drawn: bool) -> bool:
    """Whether to correct a bias of over a standard error in the completed column's shares."""
    missing = task.wanted.size / (task.wanted.size + task.observed.size)
    if (task.predictors.size + 1) * (1 + drawn) * missing <= np.sqrt(sample.counts.min()):
        return False  # a bound that spares most steps the rest
    biases = missing * inflation(task, sample, drawn)
    rarest = int(biases.argmax())
    if biases[rarest] <= 1:
        return False
    label = level_label(task, sample, rarest)
    count, k = sample.counts[rarest], task.predictors.size
    return task.corrects(RARE_LEVEL, f"has its level {label} in {count} rows, and {k} predictors")


def calibrating_factors(chances: FloatArray, counts: FloatArray) -> FloatArray:
    """What to multiply each class's odds by, for chances (classes, rows) to add up to `counts`."""
    factors, chances = np.ones(counts.size), np.maximum(chances, 1e-100)
    for _ in range(_MOST_ROUNDS):
        expected = factors * (chances @ (1 / (factors @ chances)))
        if (np.abs(expected - counts) <= _CLOSE_ENOUGH * counts).all():
            break
        factors *= counts / np.where(expected > 0, expected, 1.0)
    return factors


def rescaled(chances: FloatArray, factors: FloatArray) -> FloatArray:
    odds = np.maximum(chances, 1e-100) * factors[:, np.newaxis]
    return odds / odds.sum(axis=0)
