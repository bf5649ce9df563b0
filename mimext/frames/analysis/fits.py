"""One model, fitted to each imputation."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from mimext.arrays import FloatArray
from mimext.errors import InputError, listed
from mimext.frames.analysis.display import Shown

INTERCEPT = "(Intercept)"
_GLANCE = ["nobs", "df_residual", "log_likelihood", "r_squared", "adj_r_squared"]


@dataclass(frozen=True, eq=False)
class Fit:
    """The fit to one imputation. A term that depends on earlier ones has NaN, as in R."""

    terms: tuple[str, ...]
    estimates: FloatArray  # (p,)
    covariance: FloatArray  # (p, p)
    df_residual: float
    nobs: int
    levels: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # of each factor
    log_likelihood: float = np.nan
    r_squared: float = np.nan
    adj_r_squared: float = np.nan
    result: Any = None  # what the function given to `apply` returned


# The m log-likelihoods at given coefficients. See `Model.fit_each`.
Profile = Callable[[FloatArray, bool], FloatArray]


@dataclass(frozen=True, eq=False, repr=False)
class Fits(Shown):
    """R's `mira`. Pass it to `pool`, `D1`, `D2` or `D3`."""

    analyses: tuple[Fit, ...]
    model: str  # such as "lm"
    formula: str = ""
    response: str = ""
    match_r: bool = False
    without_noise: Mapping[str, str] = field(default_factory=dict)  # such methods, by column
    profile: Profile | None = None
    has_offset: bool = False

    @property
    def m(self) -> int:
        return len(self.analyses)

    @property
    def terms(self) -> tuple[str, ...]:
        return self.analyses[0].terms

    @property
    def title(self) -> str:
        return f"{self.model}({self.formula})" if self.formula else self.model

    def __len__(self) -> int:
        return self.m

    def __iter__(self) -> Iterator[Fit]:
        return iter(self.analyses)

    def summary(self) -> pd.DataFrame:
        """The estimates and standard errors, by imputation and term."""
        index = [(number, term) for number, fit in enumerate(self, 1) for term in fit.terms]
        columns = {
            "estimate": np.concatenate([fit.estimates for fit in self]),
            "std_error": np.sqrt(np.concatenate([fit.covariance.diagonal() for fit in self])),
        }
        return pd.DataFrame(columns, pd.MultiIndex.from_tuples(index, names=["imputation", "term"]))

    def glance(self) -> pd.DataFrame:
        """A row of fit statistics for each imputation."""
        rows = [[getattr(fit, name) for name in _GLANCE] for fit in self]
        index = pd.RangeIndex(1, self.m + 1, name="imputation")
        return pd.DataFrame(rows, index, _GLANCE).dropna(axis=1, how="all")

    def stacked(self) -> tuple[FloatArray, FloatArray]:
        """Estimates (m, p) and covariances (m, p, p), provided that they mean the same in all."""
        first = self.analyses[0]
        estimates, covariances = [], []
        for number, fit in enumerate(self, 1):
            _check_alike(first, fit, number)
            order = (
                slice(None) if fit.terms == first.terms else [*map(fit.terms.index, first.terms)]
            )
            estimates.append(fit.estimates[order])
            covariances.append(fit.covariance[order][:, order])
        return np.array(estimates), np.array(covariances)

    def _view(self) -> tuple[str, pd.DataFrame]:
        rows = [dict(zip(fit.terms, fit.estimates, strict=True)) for fit in self]
        table = pd.DataFrame(rows, pd.RangeIndex(1, self.m + 1, name="imputation"))
        return f"Fits of {self.title} to {self.m} imputations; pool them with mimext.pool", table


def _check_alike(first: Fit, fit: Fit, number: int) -> None:
    fix = "Give every fit the same terms: merge rare levels, and fix the levels and breaks."
    for name, levels in fit.levels.items():
        if (expected := first.levels.get(name, levels)) != levels:
            raise InputError(
                f"Fits 1 and {number} cannot be pooled: {name} has the levels {listed(expected)} "
                f"in one and {listed(levels)} in the other, so their terms differ. {fix}"
            )
    if fit.terms != first.terms and sorted(fit.terms) != sorted(first.terms):
        strays = sorted(set(fit.terms) ^ set(first.terms))
        raise InputError(
            f"Fits 1 and {number} cannot be pooled: only one has the terms {listed(strays)}. {fix}"
        )
