"""Rubin's rules, with the degrees of freedom of Barnard and Rubin (1999)."""

from dataclasses import dataclass

import numpy as np

from mimext.arrays import FloatArray
from mimext.errors import InputError

_FEWEST_DF = 0.001  # mice's floor for p-values


@dataclass(frozen=True, slots=True)
class Pooled:
    """Pooled estimates, in mice's notation. Each array has the shape of one imputation's."""

    estimate: FloatArray
    ubar: FloatArray  # variance within imputations
    b: FloatArray  # variance between them
    t: FloatArray  # total variance
    df: FloatArray
    riv: FloatArray  # relative increase in variance
    lambda_: FloatArray  # share of the variance that is due to missing data
    fmi: FloatArray  # fraction of missing information

    @property
    def std_error(self) -> FloatArray:
        return np.sqrt(self.t)

    @property
    def statistic(self) -> FloatArray:
        with np.errstate(divide="ignore", invalid="ignore"):
            return self.estimate / self.std_error

    @property
    def p_value(self) -> FloatArray:
        from scipy.special import stdtr

        return 2 * stdtr(np.maximum(self.df, _FEWEST_DF), -np.abs(self.statistic))

    def confidence_limits(self, level: float = 0.95) -> tuple[FloatArray, FloatArray]:
        """The lower and the upper limits."""
        from scipy.special import stdtrit

        if not 0 < level < 1:
            raise InputError(f"A confidence level lies between 0 and 1, as 0.95 does: got {level}.")
        margin = stdtrit(self.df, (1 + level) / 2) * self.std_error
        return self.estimate - margin, self.estimate + margin


def pool_estimates(estimates: FloatArray, variances: FloatArray, dfcom: float = np.inf) -> Pooled:
    """Pool estimates (m, ...) and their variances, given the complete-data degrees of freedom."""
    m = len(estimates)
    check_several(m)
    estimate, ubar = estimates.sum(axis=0) / m, variances.sum(axis=0) / m
    deviations = estimates - estimate
    b = (deviations * deviations).sum(axis=0) / (m - 1)
    added = (1 + 1 / m) * b
    t = ubar + added
    with np.errstate(divide="ignore", invalid="ignore"):
        riv, lambda_ = added / ubar, added / t
        df = 1 / (lambda_ * lambda_ / (m - 1) + (1 + riv) / adjusted_dfcom(dfcom))
        fmi = (riv + 2 / (df + 3)) / (riv + 1)
    return Pooled(estimate, ubar, b, t, df, riv, lambda_, fmi)


def adjusted_dfcom(dfcom: float) -> float:
    """The degrees of freedom that remain where no information is missing."""
    return dfcom * (1 - 2 / (dfcom + 3))


def check_several(m: int) -> None:
    if m < 2:
        raise InputError(
            f"Pooling needs at least two imputations, and got {m}: one cannot show how uncertain "
            "the imputed values are. Impute with m=5 or more."
        )
