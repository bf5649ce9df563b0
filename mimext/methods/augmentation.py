"""What the categorical models are fitted to: observed rows, and usually pseudo-observations.

Those keep a fit finite when predictors separate the classes (White, Daniel and Royston, 2010).
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from mimext.arrays import FloatArray, IntArray
from mimext.columns import Kind, sorted_as_in_r
from mimext.kernels.combinations import GROUP
from mimext.kernels.samples import add_pseudo_rows, gather
from mimext.methods.task import Task
from mimext.policy import Fault

IGNORED_ROWS = Fault(
    "ignored-rows",
    "lets them shape the pseudo-observations of its model",
    "learns nothing from them",
)
SORTED_LEVELS = Fault(
    "sorted-levels", "ranks its levels alphabetically", "ranks them in the order of its categories"
)
UNUSED_LEVEL = Fault("unused-level", "stops or imputes that level", "never imputes it")


@dataclass(slots=True)
class Sample:
    """Rows to fit. `y` holds classes, which are places in `levels`."""

    x: FloatArray  # (1 + k, n): ones, then the predictors
    y: FloatArray
    weights: FloatArray
    levels: IntArray  # the code of each class
    counts: IntArray  # how often each class was observed
    augmented: bool


def training_sample(task: Task) -> Sample:
    """The sample that mice fits: it augments unless there is just one row not to learn from."""
    if task.predictors.size and task.design.shape[1] - task.observed.size != 1:
        return augmented_sample(task)
    return plain_sample(task, task.observed)


def plain_sample(task: Task, rows: IntArray) -> Sample:
    return _sample(task, rows, np.arange(_n_levels(task)), 0)


def augmented_sample(task: Task) -> Sample:
    """The observed rows and, for each predictor, two light pseudo-observations of each level."""
    rows = _describing_rows(task)
    codes = task.design[task.target].take(rows)
    present = np.bincount(codes[~np.isnan(codes)].astype(np.int64), minlength=_n_levels(task)) > 0
    levels = np.arange(present.size)
    if task.column.is_factor and task.column.kind is not Kind.ORDERED:
        # mice makes the factor anew, which sorts its levels and drops the unused ones.
        levels = _alphabetical(task.column.levels)
        levels = levels[present[levels]]
    classes = present[levels].nonzero()[0]
    k, n, each = task.predictors.size, task.observed.size, 2 * classes.size
    sample = _sample(task, task.observed, levels, k * each)
    add_pseudo_rows(task.design, task.predictors, task.means, rows, sample.x, n, each)
    sample.y[n : n + k * each].reshape(k, each)[:] = classes.repeat(2)
    sample.weights[n : n + k * each] = (k + 1) / (k * each)
    return sample


def _describing_rows(task: Task) -> IntArray:
    if task.ignored is not None and task.ignored.any():
        cause = f"is imputed with {task.ignored.sum()} rows ignored"
        if task.corrects(IGNORED_ROWS, cause):
            return (~task.ignored).nonzero()[0]
    return np.arange(task.design.shape[1])


def _sample(task: Task, rows: IntArray, levels: IntArray, n_pseudo: int) -> Sample:
    n, used = rows.size, rows.size + n_pseudo
    width = used + -used % GROUP  # rows of no weight fill up the last vectors
    x, y, weights = np.empty((task.predictors.size + 1, width)), np.empty(width), np.zeros(width)
    gather(task.design, task.predictors, rows, x)
    codes = task.design[task.target].take(rows).astype(np.int64)
    class_of = np.zeros(_n_levels(task))
    class_of[levels] = np.arange(levels.size)
    x[0], y[:n], weights[:n] = 1.0, class_of.take(codes), 1.0
    x[:, used:], y[used:] = x[:, :1], y[0]
    counts = np.bincount(codes, minlength=class_of.size)[levels]
    return Sample(x, y, weights, levels, counts, n_pseudo > 0)


def _n_levels(task: Task) -> int:
    return len(task.column.levels) or 2  # a numeric column holds 0 and 1


@lru_cache
def _alphabetical(labels: tuple[str, ...]) -> IntArray:
    codes = {label: code for code, label in enumerate(labels)}
    return np.array([codes[label] for label in sorted_as_in_r(labels)])


def level_label(task: Task, sample: Sample, place: int) -> str:
    """A class as the user knows it, quoted."""
    code = int(sample.levels[place])
    return repr(task.column.levels[code] if task.column.levels else code)


def unused_level_cause(task: Task, sample: Sample) -> str:
    label = level_label(task, sample, int(sample.counts.argmin()))
    return f"has no observed value of its level {label}"
