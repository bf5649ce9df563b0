"""Imputation by normal linear regression."""

import math
from dataclasses import dataclass

from mimext.arrays import FloatArray
from mimext.errors import InputError
from mimext.kernels.rstream import RStream
from mimext.kernels.stream import bootstrap
from mimext.methods.regression import (
    Fit,
    draw_coefficients,
    heights,
    least_squares,
    noisy_predictions,
    on_rows,
)
from mimext.methods.task import Method, Targets, Task
from mimext.policy import Fault

ALIASED_RESAMPLE = Fault(
    "aliased-resample", "leaves every cell missing", "leaves the aliased columns out of that draw"
)


@dataclass(frozen=True)
class Norm(Method):
    """Bayesian linear regression: coefficients from their posterior, then noise."""

    targets = Targets.NUMERIC

    def __call__(self, task: Task, stream: RStream) -> FloatArray:
        line, sigma = draw_coefficients(task, least_squares(task), stream)
        return noisy_predictions(task, line, sigma, stream)


@dataclass(frozen=True)
class NormNob(Method):
    """The fitted line plus noise. It ignores the doubt about the line."""

    targets = Targets.NUMERIC

    def __call__(self, task: Task, stream: RStream) -> FloatArray:
        fit = least_squares(task)
        return noisy_predictions(task, fit.line, _residual_sigma(task, fit), stream)


@dataclass(frozen=True)
class NormBoot(Method):
    """The line fitted to a bootstrap resample, plus noise."""

    targets = Targets.NUMERIC

    def __call__(self, task: Task, stream: RStream) -> FloatArray:
        rows, counts = bootstrap(stream.state, task.observed)
        resample = on_rows(task, rows, counts)
        fit = least_squares(resample, counts)
        if fit.rank <= task.predictors.size:
            task.overrules(ALIASED_RESAMPLE, "has dependent predictors in a bootstrap resample")
        return noisy_predictions(resample, fit.line, _residual_sigma(task, fit), stream)


@dataclass(frozen=True)
class NormPredict(Method):
    """The fitted value, with no noise. Intervals pooled after it are far too narrow."""

    targets = Targets.NUMERIC

    def __call__(self, task: Task, stream: RStream) -> FloatArray:
        return heights(task, least_squares(task).line, task.wanted) + task.means[-1]


def _residual_sigma(task: Task, fit: Fit) -> float:
    # mice takes off one degree of freedom more than there are coefficients.
    n, coefficients = task.observed.size, task.predictors.size + 1
    if n - coefficients - 1 < 1:
        raise InputError(
            f"Column {task.column.name!r} has {n} observed values, but {task.policy.method} needs "
            f"at least {coefficients + 2} for {coefficients} coefficients. Give it fewer "
            "predictors (predictor_matrix), or use 'norm' or 'pmm'."
        )
    return math.sqrt(fit.rss / (n - coefficients - 1))
