"""Least squares on the rows that a high-breakdown fit accepts.

`data` is (k + 1, n): standardised predictors, and then the target.
"""

import math
from dataclasses import dataclass

import numpy as np

from mimext.arrays import FloatArray, IntArray
from mimext.kernels.least_squares import solve, whiten
from mimext.kernels.mm import QUICK, fit_mm
from mimext.kernels.moments import UNWEIGHTED, moments_of
from mimext.kernels.prediction import predict
from mimext.methods.wild_cells import squared_limit

_FIRST_LIMIT = 3.0
_MOST_PASSES = 5


@dataclass(frozen=True)
class Trimmed:
    """A fit to `rows`, which were chosen for residuals within `limit` standard deviations."""

    rows: IntArray
    means: FloatArray
    line: FloatArray
    factor: FloatArray
    variance: float
    df: int

    @classmethod
    def of(cls, data: FloatArray, rows: IntArray, limit: float) -> "Trimmed":
        means, cross = moments_of(data, np.arange(len(data)), rows, UNWEIGHTED)
        line, factor, rss, rank = solve(cross)
        df = max(rows.size - rank - 1, 1)
        tails = limit * math.sqrt(2 / math.pi) * math.exp(-(limit**2) / 2)
        kept_variance = 1 - tails / math.erf(limit / math.sqrt(2))
        rss = max(rss, 1e-15 * cross[-1, -1], 1e-30)  # what is less is rounding error
        return cls(rows, means, line, factor, rss / df / kept_variance, df)

    def heights(self, data: FloatArray, line: FloatArray, rows: IntArray) -> FloatArray:
        return predict(data, np.arange(len(data) - 1), self.means, line, rows) + self.means[-1]

    def residuals(self, data: FloatArray, rows: IntArray) -> FloatArray:
        return data[-1].take(rows) - self.heights(data, self.line, rows)

    def predictive_variances(self, data: FloatArray, rows: IntArray) -> FloatArray:
        """Of the residuals of rows that took no part in the fit."""
        offsets = np.ascontiguousarray(data[:-1].take(rows, axis=1).T) - self.means[:-1]
        whiten(self.factor, offsets)
        return self.variance * (1 + 1 / self.rows.size + (offsets * offsets).sum(axis=1))


def start(data: FloatArray, rows: IntArray) -> Trimmed | None:
    """Trim by the residuals of an MM regression. None if that is exact for most rows."""
    table = np.ones((len(data) + 1, rows.size))
    table[1:] = data.take(rows, axis=1)
    fit = fit_mm(table, QUICK)
    if not fit.scale:
        return None
    residuals = table[-1] - np.einsum("j,jn->n", fit.line, table[:-1])
    return Trimmed.of(data, rows[np.abs(residuals) < _FIRST_LIMIT * fit.scale], _FIRST_LIMIT)


def settle(data: FloatArray, rows: IntArray, fit: Trimmed) -> Trimmed:
    """Refit to those of `rows` that the fit predicts well enough, until they stay the same."""
    for _ in range(_MOST_PASSES):
        # The margin widens a normal limit to about that of Student's t.
        limit = float(squared_limit(rows.size - fit.rows.size, rows.size))
        limit *= 1 + (limit + 1) / (2 * fit.df)
        squares = fit.residuals(data, rows) ** 2
        accepted = squares < limit * fit.variance
        far = (~accepted).nonzero()[0]
        if far.size:
            accepted[far] = squares[far] < limit * fit.predictive_variances(data, rows[far])
        before, fit = fit.rows.size, Trimmed.of(data, rows[accepted], math.sqrt(limit))
        if abs(fit.rows.size - before) <= rows.size // 1000:
            break
    return fit
