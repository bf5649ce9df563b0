"""MM regression on m designs, with the standard errors of R's `lmrob`."""

from dataclasses import dataclass

import numpy as np

from mimext.arrays import BoolArray, FloatArray, IntArray
from mimext.errors import InputError
from mimext.inference.ols import fit_ols
from mimext.kernels.bisquare import M_TUNING, S_TUNING
from mimext.kernels.mm import THOROUGH, fit_mm
from mimext.spread import median_and_spread


@dataclass(frozen=True, slots=True)
class MmFits:
    """m fits of p coefficients, the intercept first. Those of aliased columns are NaN."""

    estimates: FloatArray  # (m, p)
    covariances: FloatArray  # (m, p, p)
    df_residual: IntArray  # (m,)
    scales: FloatArray  # (m,) robust standard deviations of the errors
    converged: bool

    @property
    def variances(self) -> FloatArray:
        return self.covariances.diagonal(axis1=1, axis2=2)


def fit_lmrob(
    designs: FloatArray, weights: FloatArray | None = None, intercept: bool = True
) -> MmFits:
    """Takes what `fit_ols` takes. Weights are inverse variances."""
    m, columns, n = designs.shape
    ordinary = fit_ols(designs, weights, intercept)
    known = ~np.isnan(ordinary.estimates)
    if not known.any(axis=1).all():
        raise InputError("The model has no coefficient to estimate.")
    if (ordinary.df_residual <= known.sum(axis=1)).any():
        raise InputError(
            f"MM regression needs more than twice as many rows as coefficients, and has {n} rows "
            f"for {known.sum(axis=1).max()}. Use fewer terms, or lm."
        )
    centres, spreads = median_and_spread(np.sort(designs.reshape(-1, n)))
    centres, spreads = centres.reshape(m, columns) * intercept, spreads.reshape(m, columns)
    if not intercept:  # a column may be far from zero for its spread
        spreads = np.hypot(spreads, np.median(designs, axis=2))
    data = np.ones((m, columns + intercept, n))
    data[:, intercept:] = (designs - centres[..., np.newaxis]) / spreads[..., np.newaxis]
    unit = np.ones(m)
    if weights is not None:
        unit = np.sqrt(np.median(weights, axis=1))
        data *= (np.sqrt(weights) / unit[:, np.newaxis])[:, np.newaxis]
    data[:, :-1][~known] = 0.0
    lines, scales, converged = _fit_each(data, known)
    back = _to_own_units(centres, spreads, intercept)
    estimates = (back @ lines[:, 0, :, np.newaxis])[..., 0]
    estimates[:, 0] += centres[:, -1]
    covariances = back @ _covariances(data, lines, scales, known) @ back.mT
    estimates[~known] = covariances[~known] = covariances.mT[~known] = np.nan
    scales = scales * spreads[:, -1] * unit
    return MmFits(estimates, covariances, ordinary.df_residual, scales, converged)


def _fit_each(data: FloatArray, known: BoolArray) -> tuple[FloatArray, FloatArray, bool]:
    """The M and the S line of each design, (m, 2, p); the scales; and whether all converged."""
    lines, scales, converged = np.zeros((len(data), 2, known.shape[1])), np.empty(len(data)), True
    for i, (table, used) in enumerate(zip(data, known, strict=True)):
        fit = fit_mm(table if used.all() else table[np.append(used, True)], THOROUGH)
        if not fit.scale:
            raise InputError(
                "More than half of the rows lie exactly on one fit, as when most responses are "
                "equal, so MM regression has no scale and no standard errors. Use lm or glm."
            )
        lines[i][:, used], scales[i] = (fit.line, fit.s_line), fit.scale
        converged &= fit.converged
    return lines, scales, converged


def _to_own_units(centres: FloatArray, spreads: FloatArray, intercept: bool) -> FloatArray:
    """The (m, p, p) maps from coefficients of standardised columns to those of the columns."""
    m, k = len(centres), centres.shape[1] - 1
    back, ratios = np.zeros((m, k + 1, k + 1)), spreads[:, -1:] / spreads[:, :-1]
    slopes = np.arange(1, k + 1)
    back[:, slopes, slopes] = ratios
    back[:, 0, 0], back[:, 0, 1:] = spreads[:, -1], -centres[:, :-1] * ratios
    return back if intercept else back[:, 1:, 1:]


def _covariances(
    data: FloatArray, lines: FloatArray, scales: FloatArray, known: BoolArray
) -> FloatArray:
    """The sandwich of Croux, Dhaene and Hoorelbeke (2003), which allows for the estimated scale."""
    x, p = data[:, :-1], known.shape[1]
    residuals = (data[:, -1:] - lines @ x) / scales[:, np.newaxis, np.newaxis]
    u = residuals[:, :1].clip(-M_TUNING, M_TUNING)
    root = 1 - (u / M_TUNING) ** 2
    psi, curvature = u * root * root, root * (5 * root - 4)
    s_root = 1 - (residuals[:, 1:] / S_TUNING).clip(-1, 1) ** 2
    s_weights = s_root * s_root
    s_slope = 6 * (s_weights * (1 - s_root)).sum(axis=2, keepdims=True)
    by_scale = x @ (curvature * u).mT / s_slope
    scores = x * psi - by_scale * (0.5 - s_weights * s_root)
    bread = np.linalg.inv((x * curvature) @ x.mT + np.eye(p) * ~known[:, np.newaxis])
    influence, by_scale = bread @ scores, bread @ by_scale
    plain = influence @ influence.mT
    # lmrob takes the mean of rho to be 1/2, where it is (n - p) / 2n. That can leave a variance
    # negative, which the plain sum of squares never is.
    as_in_r = plain - by_scale @ by_scale.mT * (known.sum(axis=1) / 2)[:, np.newaxis, np.newaxis]
    sound = np.linalg.eigvalsh(as_in_r + np.eye(p) * ~known[:, np.newaxis])[:, :1, np.newaxis] > 0
    return np.where(sound, as_in_r, plain) * (scales**2)[:, np.newaxis, np.newaxis]
