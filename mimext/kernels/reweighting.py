"""Iteratively reweighted least squares, with the steps and the stopping rule of R's `glm.fit`.

R takes its standard errors from the weights of the last step, so the steps must be the same.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mimext.arrays import FloatArray
from mimext.kernels import links
from mimext.kernels.least_squares import whiten
from mimext.kernels.triangle import weighted_fit

MOST_STEPS = 25
_TOLERANCE = 1e-8
_MOST_HALVINGS = 60
_NO_LINE = np.empty(0)


class Likelihood(NamedTuple):
    """The codes are those of `kernels.links`."""

    link: int
    distribution: int
    least_mean: float = links.EPSILON  # of the log link


@dataclass(slots=True)
class Reweighted:
    """A fit, with the weighted moments of its last step. See `kernels.least_squares`."""

    line: FloatArray
    means: FloatArray  # (k,), or zeros without an intercept
    factor: FloatArray
    total_weight: float
    rank: int  # of the slopes, in the first step
    fitted: FloatArray  # (n,) on the scale of the response
    roots: FloatArray  # (n,) of the last step's weights
    residuals: FloatArray  # (n,) on the scale of the line
    deviance: float
    last_change: float  # of the deviance
    converged: bool
    at_edge: bool  # the last step had to be shortened to keep the means valid
    overshoot: float  # how far the true deviance ended above its lowest

    def coefficients(self) -> tuple[FloatArray, FloatArray]:
        """The intercept and the slopes, and their covariance at a dispersion of 1.

        A slope that the last step's weights leave without any support is NaN, as in R.
        """
        k = self.means.size
        basis = np.eye(k + 1, k, -1)
        basis[0] = -self.means
        whiten(self.factor, basis)
        covariance, estimates = basis @ basis.T, np.empty(k + 1)
        covariance[0, 0] += 1 / (self.total_weight or math.inf)
        estimates[0], estimates[1:] = self.line[k] - self.line[:k].dot(self.means), self.line[:k]
        if not self.factor.diagonal().all():
            lost = 1 + (self.factor.diagonal() == 0).nonzero()[0]
            estimates[lost] = covariance[lost] = covariance[:, lost] = np.nan
        return estimates, covariance


def fit_reweighted(
    x: FloatArray,
    data: FloatArray,
    first_scores: FloatArray,
    likelihood: Likelihood,
    intercept: bool = True,
    cautious: bool = False,
    negligible: float = 0.1,
) -> Reweighted | None:
    """Fit x (k, n) to `data`, as `kernels.links` has it. None if no line gives valid means.

    A `cautious` fit halves any step that would raise the deviance. The stopping rule is relative
    to the deviance plus `negligible`.
    """
    k, n = x.shape
    work, earlier = np.empty((2, links.WORK_ROWS, n))
    work[links.SCORE] = first_scores
    origin = np.empty(k)
    deviance, _ = links.linearise(x, origin, _NO_LINE, *likelihood, data, work)
    if not math.isfinite(deviance):
        return None
    triangle, (line, previous), lowest = np.empty((k + 1, k + 2)), np.empty((2, k + 1)), math.inf
    for step in range(MOST_STEPS):
        work, earlier, line, previous, before = earlier, work, previous, line, deviance
        target, roots = earlier[links.TARGET], earlier[links.ROOT]
        step_rank = weighted_fit(x, origin, target, roots, intercept, triangle, line)
        if not step:
            rank = step_rank
        at_edge = False
        for halvings in range(_MOST_HALVINGS if step else 1):
            if halvings:
                line[:] = (line + previous) / 2
            deviance, hidden = links.linearise(x, origin, line, *likelihood, data, work)
            at_edge |= not math.isfinite(deviance)
            if deviance + hidden <= lowest if cautious else math.isfinite(deviance):
                break
        if not math.isfinite(deviance):
            return None
        lowest, change = min(lowest, deviance + hidden), abs(deviance - before)
        if converged := change <= _TOLERANCE * (negligible + abs(deviance)):
            break
    root_of_total = triangle[0, 0]
    offsets = triangle[0, k:0:-1] / (root_of_total or 1.0)
    line[-1] += line[:-1].dot(offsets)
    return Reweighted(
        line,
        origin + offsets,
        triangle[k:0:-1, k:0:-1].T.copy(),
        root_of_total**2,
        rank,
        work[links.MEAN],
        roots,
        work[links.RESIDUAL],
        deviance,
        change,
        converged,
        at_edge,
        deviance + hidden - lowest,
    )
