"""An orthonormal design for iterative fits, so that no column's units or origin cost digits."""

import numpy as np

from mimext.arrays import FloatArray
from mimext.inference.ols import fit_ols


class Orthonormal:
    """`columns` (n, rank) span what the predictors (k, n) and the intercept, if any, span."""

    def __init__(self, predictors: FloatArray, intercept: bool) -> None:
        k, n = predictors.shape
        origin = predictors.mean(axis=1) * intercept
        design = np.zeros((1, k + 1, n))
        design[0, :k] = predictors - origin[:, np.newaxis]
        basis = fit_ols(design, intercept=intercept).bases[0] * np.sqrt(n)
        self._aliased = basis.diagonal() == 0
        self._basis = basis[:, ~self._aliased]
        self.columns = design[0, :k].T @ self._basis[intercept:]
        if intercept:
            self.columns += self._basis[0]
            self._basis[0] -= origin @ self._basis[1:]

    def restored(
        self, estimates: FloatArray, covariance: FloatArray
    ) -> tuple[FloatArray, FloatArray]:
        """Estimates for `columns`, as those of the original terms."""
        basis = np.where(self._aliased[:, np.newaxis], np.nan, self._basis)
        missing = np.where(self._aliased, np.nan, 0)
        return basis @ estimates + missing, basis @ covariance @ basis.T + missing
