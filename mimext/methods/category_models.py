"""Multinomial and proportional-odds fits: first as R makes them, then to the optimum if need be."""

import math
from dataclasses import dataclass

import numpy as np

from mimext.arrays import FloatArray
from mimext.kernels.bfgs import Descent, Stopping, minimise
from mimext.kernels.least_squares import solve, whiten
from mimext.kernels.likelihoods import MULTINOMIAL, ORDINAL, TWO_CLASSES
from mimext.methods.augmentation import Sample
from mimext.methods.logistic import fit_logistic
from mimext.methods.task import Task
from mimext.policy import Fault

STOPS_SHORT = Fault("stops-short", "imputes from that unfinished fit", "finishes the fit")

_AS_POLR = Stopping(100, -math.inf, 2.0**-26)
_TO_THE_END = Stopping(500, 1e-4, 1e-8)
# R's fit stands if its log-likelihood is this near the best, which puts every estimate and
# every prediction within one standard error of the finished fit's.
_TOLERATED_SHORTFALL = 0.5
_SURELY_FINISHED = _TOLERATED_SHORTFALL / 100  # for the shortfall guessed from the gradient
_MOST_FOR_NEWTON = 200  # coefficients
_ROWS_AT_A_TIME = 2048


@dataclass(frozen=True)
class Model:
    """A fit. See `kernels.likelihoods` for the form of its point."""

    ordinal: bool
    point: FloatArray
    x_wanted: FloatArray  # (coefficients of a score, wanted), on the scale of the fit

    def chances(self) -> FloatArray:
        """Shape (classes, wanted)."""
        width, n = self.x_wanted.shape
        if self.ordinal:
            cuts = np.concatenate(([-np.inf, 0.0], np.exp(self.point[width:]).cumsum(), [np.inf]))
            below = np.tanh((cuts[:, np.newaxis] - self.point[:width] @ self.x_wanted) / 2)
            return (below[1:] - below[:-1]) / 2
        scores = np.zeros((self.point.size // width + 1, n))
        scores[1:] = self.point.reshape(-1, width) @ self.x_wanted
        odds = np.exp(scores - scores.max(axis=0))
        return odds / odds.sum(axis=0)


def multinomial_model(task: Task, sample: Sample, iterations: int) -> Model:
    """The fit of `nnet::multinom`, which starts from zero. Every class must occur in the sample."""
    n_scores = sample.levels.size - 1
    # With no predictors mice adds a second column of ones, which doubles the first steps.
    start = np.zeros(n_scores * (task.predictors.size + 1))
    scales = np.full(start.size, 1.0 if task.predictors.size else 2.0)
    kind, stopping = MULTINOMIAL if n_scores > 1 else TWO_CLASSES, Stopping(iterations, 1e-4, 1e-8)
    descent = minimise(kind, sample.x, sample.y, sample.weights, n_scores, start, scales, stopping)
    return _Whitened(task, sample, ordinal=False).vetted(descent)


def ordinal_model(task: Task, sample: Sample) -> Model | None:
    """The fit of `MASS::polr`, which starts from a logistic fit. None where that gives up."""
    n_classes, middle = sample.levels.size, sample.levels.size // 2
    if n_classes < 3:
        return None
    halves = fit_logistic(sample, (sample.y >= middle).astype(np.float64))
    if not halves.converged:
        return None
    slopes, ranks = halves.line[:-1], np.arange(1, n_classes)
    cuts = np.log(ranks / (n_classes - ranks))
    intercept = halves.line[-1] - slopes @ halves.means + cuts[middle - 1] - cuts[0]
    start = np.concatenate(([intercept], slopes, np.log(cuts[1:] - cuts[:-1])))
    scales = np.ones(start.size)
    descent = minimise(ORDINAL, sample.x, sample.y, sample.weights, 1, start, scales, _AS_POLR)
    if not math.isfinite(descent.loss):
        return None
    return _Whitened(task, sample, ordinal=True).vetted(descent)


def best_model(task: Task, sample: Sample, ordinal: bool) -> Model:
    """The finished fit, for where R has none to follow."""
    whitened = _Whitened(task, sample, ordinal)
    return whitened.model(whitened.descend(whitened.null_model()[0]))


class _Whitened:
    """The same model on uncorrelated predictors of mean 0 and variance 1.

    There the search is quick and sure, whatever the predictors' units and origins.
    """

    def __init__(self, task: Task, sample: Sample, ordinal: bool) -> None:
        self.task, self.sample, self.ordinal = task, sample, ordinal
        n, k = task.observed.size, task.predictors.size
        self.n_scores, self.means = 1 if ordinal else sample.levels.size - 1, task.means[:-1]
        self.root = solve(task.cross)[1] / math.sqrt(n)
        self.inverse = np.eye(k)  # transposed, as `whiten` works on rows
        whiten(self.root, self.inverse)
        self.counts = sample.counts + 0.5
        # Roughly the inverse Hessian of the model with no slopes.
        if ordinal:
            self.scales = np.concatenate((np.full(k + 1, 4 / n), 1 / self.counts[1:-1]))
        else:
            self.scales = (1 / self.counts[1:] + 1 / max(self.counts[0], n / 2)).repeat(k + 1)

    def vetted(self, in_r: Descent) -> Model:
        """R's fit, unless it is too far from the optimum."""
        gradient = in_r.gradient.copy()
        by_score = self._by_score(gradient)
        by_score[:, 1:] = (by_score[:, 1:] - by_score[:, :1] * self.means) @ self.inverse
        guess = gradient**2 @ self.scales / 2
        if not (guess < _SURELY_FINISHED or self._newton_gain(in_r) < _TOLERATED_SHORTFALL / 2):
            start, null_loss = self.null_model()
            best = self.descend(self._converted(in_r.point) if in_r.loss < null_loss else start)
            shortfall = in_r.loss - best.loss
            cause = f"has a model whose fit stops {shortfall:.3g} short of the best log-likelihood"
            if shortfall > _TOLERATED_SHORTFALL and self.task.corrects(STOPS_SHORT, cause):
                return self.model(best)
        return Model(self.ordinal, in_r.point, _with_ones(self.task.x_wanted.T))

    def _newton_gain(self, in_r: Descent) -> float:
        """What one step of Newton's method promises, or infinity where a search tells sooner.

        That is about the shortfall, and half of it where a class is separated.
        """
        sample, size = self.sample, in_r.point.size
        if self.n_scores == 1 or size > _MOST_FOR_NEWTON:
            return math.inf
        point, width = self._converted(in_r.point), len(sample.x)
        derivatives, labels = np.zeros((size + 1, size + 1)), np.arange(1, self.n_scores + 1)
        for start in range(0, sample.y.size, _ROWS_AT_A_TIME):
            rows = slice(start, start + _ROWS_AT_A_TIME)
            x, roots = self._predictors(sample.x[1:, rows]), np.sqrt(sample.weights[rows])
            chances = Model(False, point, x).chances()[1:]
            x *= roots
            spread = (chances[:, np.newaxis] * x).reshape(size, -1)
            derivatives[:-1, :-1] -= spread @ spread.T
            for score, own in enumerate((spread @ x.T).reshape(-1, width, width)):
                places = slice(score * width, (score + 1) * width)
                derivatives[places, places] += own
            residuals = (chances - (sample.y[rows] == labels[:, np.newaxis])) * roots
            derivatives[-1, :-1] += (residuals @ x.T).ravel()
        _, _, rest, rank = solve(derivatives)
        return -rest / 2 if rank == size else math.inf

    def null_model(self) -> tuple[FloatArray, float]:
        """The point that gives each class about its share, and about its loss."""
        shares, point = self.counts / self.counts.sum(), np.zeros(self.scales.size)
        if self.ordinal:
            below = shares.cumsum()[:-1]
            cuts = np.log(below / (1 - below))
            point[0], point[self.means.size + 1 :] = -cuts[0], np.log(np.diff(cuts))
        else:
            self._by_score(point)[:, 0] = np.log(shares[1:] / shares[0])
        return point, -self.sample.counts @ np.log(shares)

    def descend(self, start: FloatArray) -> Descent:
        kind, sample = ORDINAL if self.ordinal else MULTINOMIAL, self.sample
        x = self._predictors(sample.x[1:])
        return minimise(
            kind, x, sample.y, sample.weights, self.n_scores, start, self.scales, _TO_THE_END
        )

    def model(self, descent: Descent) -> Model:
        return Model(self.ordinal, descent.point, self._predictors(self.task.x_wanted.T))

    def _predictors(self, x: FloatArray) -> FloatArray:
        return _with_ones(self.inverse.T @ (x - self.means[:, np.newaxis]))

    def _converted(self, point: FloatArray) -> FloatArray:
        point = point.copy()
        by_score = self._by_score(point)
        by_score[:, 0] += by_score[:, 1:] @ self.means
        by_score[:, 1:] = by_score[:, 1:] @ self.root
        return point

    def _by_score(self, point: FloatArray) -> FloatArray:
        """A view of the coefficients, with a row for each score."""
        return point[: self.n_scores * (self.means.size + 1)].reshape(self.n_scores, -1)


def _with_ones(x: FloatArray) -> FloatArray:
    return np.concatenate((np.ones((1, x.shape[1])), x))
