"""The least-squares fit that the linear and donor methods share."""

from dataclasses import dataclass, replace

import numpy as np

from mimext.arrays import FloatArray, IntArray
from mimext.kernels import least_squares as kernels
from mimext.kernels.moments import UNWEIGHTED, moments_of
from mimext.kernels.normal import add_noise
from mimext.kernels.prediction import predict
from mimext.kernels.rstream import RStream
from mimext.methods.task import Task

NEAR_DUPLICATE = 0.99  # a correlation
_NEARLY_EXACT = 1e-6  # below this share, a sum of squares found from moments has lost its digits


@dataclass(slots=True)
class Fit:
    """A regression of a task's target. See `kernels.least_squares` for the form of a line."""

    line: FloatArray
    factor: FloatArray
    rss: float
    rank: int  # the intercept included


def least_squares(task: Task, weights: FloatArray = UNWEIGHTED) -> Fit:
    """The fit to the task's moments. Pass the weights, if any, that those were taken with."""
    line, factor, rss, rank = kernels.solve(task.cross)
    if rss < _NEARLY_EXACT * task.cross[-1, -1]:
        squares = (task.y_observed - task.means[-1] - heights(task, line, task.observed)) ** 2
        rss = float((squares * weights if weights.size else squares).sum())
    return Fit(line, factor, rss, rank + 1)


def draw_coefficients(task: Task, fit: Fit, stream: RStream) -> tuple[FloatArray, float]:
    """A line and a residual standard deviation from their posterior."""
    n = task.observed.size
    df = max(n - fit.rank, 1)
    return kernels.draw_line(stream.state, fit.line, fit.factor, task.means, n, fit.rss, df)


def heights(task: Task, line: FloatArray, rows: IntArray) -> FloatArray:
    """Predictions for ascending rows, less the target's mean."""
    return predict(task.design, task.predictors, task.means, line, rows)


def noisy_predictions(task: Task, line: FloatArray, sigma: float, stream: RStream) -> FloatArray:
    return add_noise(stream.state, heights(task, line, task.wanted), task.means[-1], sigma)


def on_rows(task: Task, rows: IntArray, weights: FloatArray = UNWEIGHTED) -> Task:
    """The task with other rows to learn from, and their moments."""
    means, cross = moments_of(task.design, np.append(task.predictors, task.target), rows, weights)
    return replace(task, observed=rows, means=means, cross=cross)


def with_predictors(task: Task, places: IntArray) -> Task:
    """The task with only the predictors at these places among its own."""
    kept = np.append(places, task.predictors.size)
    cross = task.cross.take(kept, 0).take(kept, 1)
    return replace(task, predictors=task.predictors[places], means=task.means[kept], cross=cross)


def with_target(cross: FloatArray) -> FloatArray:
    """Each predictor's correlation with the target, and 0 for a constant."""
    spreads = np.sqrt(cross.diagonal())
    scale = spreads[:-1] * spreads[-1]
    return cross[-1, :-1] / np.where(scale > 0, scale, 1.0)
