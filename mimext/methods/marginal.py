"""Imputation that uses no predictors."""

from dataclasses import dataclass

import numpy as np

from mimext.arrays import FloatArray
from mimext.kernels.rstream import RStream
from mimext.methods.task import Method, Predictors, Targets, Task


@dataclass(frozen=True)
class Mean(Method):
    """The mean of the observed values."""

    targets = Targets.NUMERIC
    predictors = Predictors.UNUSED

    def __call__(self, task: Task, stream: RStream) -> FloatArray:
        return np.full(task.wanted.size, task.means[-1])


@dataclass(frozen=True)
class Sample(Method):
    """Observed values, drawn with replacement."""

    predictors = Predictors.UNUSED

    def __call__(self, task: Task, stream: RStream) -> FloatArray:
        return sample_values(task.y_observed, task.wanted.size, stream)


def sample_values(values: FloatArray, size: int, stream: RStream) -> FloatArray:
    # mice draws from two copies of a lone value.
    return values.take(stream.sample(max(values.size, 2), size, replace=True), mode="clip")
