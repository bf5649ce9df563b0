"""Tests of several parameters at once: D1, D2 and D3 in the notation of Schafer (1997)."""

from dataclasses import dataclass

import numpy as np

from mimext.arrays import FloatArray
from mimext.inference.rubin import adjusted_dfcom, check_several
from mimext.policy import Fault, Policy

UNDEFINED_DF = Fault(
    "d1-degrees-of-freedom",
    "uses Reiter's formula where it does not hold",
    "combines the large-sample and the observed-data degrees of freedom",
)


@dataclass(frozen=True)
class FTest:
    statistic: float
    df1: int
    df2: float
    riv: float  # the average relative increase in variance

    @property
    def p_value(self) -> float:
        from scipy.special import chdtrc, fdtrc

        statistic = np.maximum(self.statistic, 0)
        if self.df2 > 1e12:
            return float(chdtrc(self.df1, self.df1 * statistic))
        return float(fdtrc(self.df1, self.df2, statistic))


def wald_statistics(estimates: FloatArray, covariances: FloatArray) -> FloatArray:
    """q' U^-1 q for each row q of estimates (m, k), with covariances (m, k, k) or (k, k)."""
    scales = np.sqrt(covariances.diagonal(axis1=-2, axis2=-1))
    correlations = covariances / scales[..., np.newaxis] / scales[..., np.newaxis, :]
    z = estimates / scales
    return (z * np.linalg.solve(correlations, z[..., np.newaxis])[..., 0]).sum(axis=-1)


@np.errstate(divide="ignore", invalid="ignore")
def pooled_wald_test(
    estimates: FloatArray, covariances: FloatArray, dfcom: float, policy: Policy, label: str = ""
) -> FTest:
    """D1, that all k parameters are zero: Li, Raghunathan and Rubin (1991), Reiter (2007)."""
    m, k = estimates.shape
    check_several(m)
    mean, within = estimates.mean(axis=0), covariances.mean(axis=0)
    riv = (1 + 1 / m) * wald_statistics(estimates - mean, within).sum() / (k * (m - 1))
    statistic = wald_statistics(mean, within) / (k * (1 + riv))
    df = _large_sample_df(k, m, riv)
    if np.isfinite(dfcom):
        reiter, holds = _reiter_df(k, m, riv, adjusted_dfcom(dfcom))
        cause = f"has a joint test of {k} terms on only {m} imputations and {dfcom:g} residual df"
        if holds or not policy.corrects(UNDEFINED_DF, label, cause):
            df = reiter
        else:
            df = 1 / (1 / df + (1 + riv) / adjusted_dfcom(dfcom))
    return FTest(float(statistic), k, float(df), float(riv))


@np.errstate(divide="ignore")
def pooled_chi_square_test(statistics: FloatArray, k: int) -> FTest:
    """D2, from m statistics on k degrees of freedom: Li, Meng, Raghunathan and Rubin (1991)."""
    m = len(statistics)
    check_several(m)
    riv = (1 + 1 / m) * np.sqrt(statistics).var(ddof=1)
    statistic = (statistics.mean() / k - riv * (m + 1) / (m - 1)) / (1 + riv)
    df = (m - 1) * (1 + 1 / riv) ** 2 / k ** (3 / m)
    return FTest(float(statistic), k, float(df), float(riv))


@np.errstate(divide="ignore")
def pooled_likelihood_ratio_test(at_own: FloatArray, at_pooled: FloatArray, k: int) -> FTest:
    """D3, from m ratio statistics at each fit's own and at the pooled estimates: Meng and Rubin."""
    m = len(at_own)
    check_several(m)
    riv = (m + 1) / (k * (m - 1)) * (at_own.mean() - at_pooled.mean())
    statistic = at_pooled.mean() / (k * (1 + riv))
    return FTest(float(statistic), k, float(_large_sample_df(k, m, riv)), float(riv))


def _large_sample_df(k: int, m: int, riv: float) -> float:
    t = k * (m - 1)
    if t > 4:
        return 4 + (t - 4) * (1 + (1 - 2 / t) / riv) ** 2
    return t * (1 + 1 / k) * (1 + 1 / riv) ** 2 / 2


def _reiter_df(k: int, m: int, riv: float, df: float) -> tuple[float, bool]:
    """The small-sample degrees of freedom, and whether the moments that they match exist."""
    t = np.float64(k * (m - 1))
    a = riv * t / (t - 2)
    two, four = df - 2 * (1 + a), df - 4 * (1 + a)
    spread = (
        two / (1 + a) ** 2 + (8 * two / four + 4) / (1 + a) + 4 / two + (16 * two / four + 8) / four
    )
    result = 4 + four / (1 + a * a * spread / (t - 4))
    return float(result), bool(t >= 4 and four > 0 and np.isfinite(result))
