"""Rubin's rules for fitted models, for one number, and for R squared."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from mimext.errors import InputError, listed, unknown, warn
from mimext.frames.analysis.display import Shown
from mimext.frames.analysis.fits import Fits
from mimext.frames.analysis.foreign import as_fits
from mimext.inference.rubin import Pooled, check_several, pool_estimates
from mimext.policy import Fault, Policy

LOST_SIGN = Fault(
    "r-squared-sign",
    "squares it, so that a negative limit or estimate turns positive",
    "keeps its sign, or stops at zero if R squared is not adjusted",
)


@dataclass(frozen=True, eq=False, repr=False)
class Mipo(Shown):
    """Pooled estimates of a model, as R's `mipo`."""

    fits: Fits
    rules: Pooled
    dfcom: float

    @property
    def m(self) -> int:
        return self.fits.m

    @property
    def pooled(self) -> pd.DataFrame:
        """By term: m, estimate, ubar, b, t, dfcom, df, riv, lambda and fmi."""
        return self._table(self._components())

    def summary(
        self,
        conf_int: bool = False,
        conf_level: float = 0.95,
        exponentiate: bool = False,
        type: str = "tests",
    ) -> pd.DataFrame:
        """A t test for each term; `type="all"` adds the columns of `pooled`.

        `exponentiate` changes the estimate and its limits. As in R, the standard error stays on
        the model's scale.
        """
        if type not in ("tests", "all"):
            raise unknown("type", type, ("tests", "all"))
        shown = np.exp if exponentiate else np.asarray
        tests = ("std_error", "statistic", "df", "p_value")
        with np.errstate(over="ignore"):
            columns = {"estimate": shown(self.rules.estimate)}
            columns |= {name: getattr(self.rules, name) for name in tests}
            if conf_int:
                low, high = self.rules.confidence_limits(conf_level)
                columns |= {"conf_low": shown(low), "conf_high": shown(high)}
        if type == "all":
            columns |= {k: v for k, v in self._components().items() if k not in columns}
        return self._table(columns)

    def _components(self) -> dict[str, Any]:
        r = self.rules
        variances = {"m": self.m, "estimate": r.estimate, "ubar": r.ubar, "b": r.b, "t": r.t}
        shares = {"riv": r.riv, "lambda": r.lambda_, "fmi": r.fmi}
        return variances | {"dfcom": self.dfcom, "df": r.df} | shares

    def _table(self, columns: dict[str, Any]) -> pd.DataFrame:
        return pd.DataFrame(columns, pd.Index(self.fits.terms, name="term"))

    def _view(self) -> tuple[str, pd.DataFrame]:
        table = self.summary(conf_int=True).assign(fmi=self.rules.fmi)
        return f"{self.fits.title}, pooled over {self.m} imputations, with 95% limits", table


def pool(fits: Fits | Iterable[Any], dfcom: float | None = None) -> Mipo:
    """Combine the fits to m imputations by Rubin's rules.

    Args:
        fits: What `Mids.lm` or its like returned, or a list of statsmodels results.
        dfcom: The degrees of freedom with complete data. By default, the first fit's residual ones.
    """
    fits = poolable(fits)
    estimates, covariances = fits.stacked()
    dfcom = complete_data_df(fits, dfcom)
    return Mipo(fits, pool_estimates(estimates, covariances.diagonal(0, 1, 2), dfcom), dfcom)


def poolable(results: Fits | Iterable[Any]) -> Fits:
    fits = as_fits(results)
    check_several(fits.m)
    if fits.without_noise:
        warn(
            f"{listed(fits.without_noise)} was imputed by "
            f"{listed(dict.fromkeys(fits.without_noise.values()))}, which adds no noise, so the "
            "pooled standard errors, intervals and tests are invalid. Use 'pmm' or 'norm'."
        )
    return fits


def complete_data_df(fits: Fits, dfcom: float | None) -> float:
    if dfcom is None:
        return float(fits.analyses[0].df_residual)
    if not (isinstance(dfcom, int | float | np.number) and dfcom > 0):
        raise InputError(f"dfcom must be a positive number or infinity, not {dfcom!r}.")
    return max(float(dfcom), 1.0)


@dataclass(frozen=True, repr=False)
class PooledScalar(Shown):
    """One pooled number, with R's names: `qbar` is the estimate, and `r` is riv."""

    m: int
    qbar: float
    ubar: float
    b: float
    t: float
    df: float
    r: float
    fmi: float

    def _view(self) -> tuple[str, pd.DataFrame]:
        return f"Pooled over {self.m} imputations", pd.DataFrame(asdict(self), [""])


def pool_scalar(
    estimates: ArrayLike, variances: ArrayLike, n: float = np.inf, k: int = 1
) -> PooledScalar:
    """Pool m estimates of one number, each from n rows and a model of k parameters."""
    try:
        q, u = np.array([estimates, variances], np.float64)
    except (TypeError, ValueError):
        q = u = np.array(np.nan)
    if q.ndim != 1 or not (np.isfinite(q).all() and np.isfinite(u).all() and (u >= 0).all()):
        raise InputError(
            "pool_scalar takes two lists of finite numbers, of one length: the estimates, and "
            "their variances (squared standard errors)."
        )
    if not n > k:
        raise InputError(f"The sample size n={n} must exceed the number of parameters k={k}.")
    p = pool_estimates(q, u, n - k)
    return PooledScalar(q.size, *map(float, (p.estimate, p.ubar, p.b, p.t, p.df, p.riv, p.fmi)))


def pool_r_squared(fits: Fits | Mipo | Iterable[Any], adjusted: bool = False) -> pd.DataFrame:
    """R squared with 95% limits, pooled on Fisher's z scale (Harel, 2009)."""
    fits = fits.fits if isinstance(fits, Mipo) else poolable(fits)
    squares = np.array([fit.adj_r_squared if adjusted else fit.r_squared for fit in fits])
    sizes = np.array([fit.nobs for fit in fits])
    if not ((np.abs(squares) < 1) & (sizes > 3)).all():
        raise InputError(
            "R squared can be pooled only for linear models, such as imp.lm's, that have more "
            "than three rows and do not fit perfectly."
        )
    z = pool_estimates(np.arctanh(np.sign(squares) * np.sqrt(np.abs(squares))), 1 / (sizes - 3))
    roots = np.tanh(z.estimate + np.array([0, -1.96, 1.96]) * z.std_error)
    values, policy = roots**2, Policy(fits.match_r)
    cause = "has a multiple correlation whose interval reaches below zero"
    if roots[1] < 0 and policy.corrects(LOST_SIGN, fits.response, cause):
        values = np.where(roots < 0, -values if adjusted else 0.0, values)
    policy.issue_warnings()
    columns = ["estimate", "conf_low", "conf_high", "fmi"]
    return pd.DataFrame([[*values, float(z.fmi)]], ["adj R^2" if adjusted else "R^2"], columns)
