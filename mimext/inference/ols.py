"""Linear models fitted to m designs at once."""

from dataclasses import dataclass

import numpy as np

from mimext.arrays import FloatArray, IntArray
from mimext.kernels.batch import fit_each
from mimext.kernels.least_squares import ALIASED

_TOLERATED_AMPLIFICATION = 1e5  # leaves eleven digits


@dataclass(frozen=True, slots=True)
class OlsFits:
    """m fits of p coefficients, the intercept first. Those of aliased columns are NaN."""

    estimates: FloatArray  # (m, p)
    covariances: FloatArray  # (m, p, p)
    df_residual: IntArray  # (m,)
    rss: FloatArray  # (m,)
    tss: FloatArray  # (m,), about the mean if there is an intercept

    @property
    def variances(self) -> FloatArray:
        return self.covariances.diagonal(axis1=1, axis2=2)


def fit_ols(
    designs: FloatArray, weights: FloatArray | None = None, intercept: bool = True
) -> OlsFits:
    """Fit finite designs (m, k + 1, n): k predictors, no column of ones, and then the response.

    Weights (m, n) are positive. A column that depends on earlier ones is aliased, as in R.
    """
    estimates, bases, rss, tss = _solved(designs, weights, intercept)
    kept = bases.diagonal(axis1=1, axis2=2) != 0
    df = designs.shape[2] - kept.sum(axis=1)
    variance = rss / np.where(df > 0, df, np.nan)
    covariances = bases @ bases.mT * variance[:, np.newaxis, np.newaxis]
    if not kept.all():
        estimates[~kept] = covariances[~kept] = covariances.mT[~kept] = np.nan
    return OlsFits(estimates, covariances, df, rss, tss)


def orthonormal_basis(predictors: FloatArray, intercept: bool) -> FloatArray:
    """For predictors (k, n), the triangle B for which X B is orthonormal; zero where aliased."""
    design = np.zeros((1, len(predictors) + 1, predictors.shape[1]))
    design[0, :-1] = predictors
    return _solved(design, None, intercept)[1][0]


def _solved(
    designs: FloatArray, weights: FloatArray | None, intercept: bool
) -> tuple[FloatArray, FloatArray, FloatArray, FloatArray]:
    designs = _for_kernel(designs)
    weights = np.empty((len(designs), 0)) if weights is None else _for_kernel(weights)
    estimates, bases, rss, tss, amplification = fit_each(designs, weights, intercept)
    for i in (amplification > _TOLERATED_AMPLIFICATION).nonzero()[0].tolist():
        estimates[i], bases[i], rss[i] = _refined(designs[i], weights[i : i + 1], intercept)
    if not intercept:
        estimates, bases = estimates[:, 1:], bases[:, 1:, 1:]
    return estimates, bases, rss, tss


def _for_kernel(values: FloatArray) -> FloatArray:
    values = np.ascontiguousarray(values, np.float64)
    return values if values.flags.writeable else values.copy()


def _refined(
    design: FloatArray, weights: FloatArray, intercept: bool
) -> tuple[FloatArray, FloatArray, float]:
    """Regress a first fit's residuals on its nearly orthonormal basis, which is as exact as QR."""
    origin = design.mean(axis=1) * intercept
    design = design - origin[:, np.newaxis]
    while True:
        first, basis, *_ = (part[0] for part in fit_each(design[np.newaxis], weights, intercept))
        basis[0] = np.eye(len(basis))[0]
        x, y = design[:-1], design[-1]
        easy = np.vstack([basis[1:, 1:].T @ x, y - first[1:] @ x])
        step, again, rss, *_ = (part[0] for part in fit_each(easy[np.newaxis], weights, intercept))
        # Rounding in the first fit can hide that a column depends on the others.
        precisions = (basis.diagonal() * again.diagonal())[1:] ** 2
        squares = (x * x * (weights if weights.size else 1)).sum(axis=1)
        hidden = (basis.diagonal()[1:] != 0) & (
            (precisions == 0) | (precisions * squares * ALIASED > 1)
        )
        if not hidden.any():
            break
        design[hidden.argmax()] = 0
    first[0] = origin[-1] - origin[:-1] @ first[1:]
    basis[0, 1:] = -origin[:-1] @ basis[1:, 1:]
    return first + basis @ step, basis @ again, max(rss, 0.0)
