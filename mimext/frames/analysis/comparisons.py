"""Tests of a model against a smaller one, across imputations."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import pandas as pd

from mimext.arrays import FloatArray
from mimext.errors import InputError, listed, unknown
from mimext.frames.analysis.display import Shown
from mimext.frames.analysis.fits import INTERCEPT, Fits
from mimext.frames.analysis.foreign import as_fits
from mimext.frames.analysis.pooling import complete_data_df, poolable
from mimext.inference import joint
from mimext.policy import Fault, Policy

Results = Fits | Iterable[Any]

CHANGED_MODEL = Fault(
    "d3-changed-model",
    "drops the offset and adds an intercept when it evaluates the likelihood",
    "evaluates the model as it was fitted",
)
_INTERCEPTS = (INTERCEPT, "Intercept", "const")


@dataclass(frozen=True, repr=False)
class Comparison(Shown, joint.FTest):
    """An F test, with `statistic`, `df1`, `df2`, `p_value` and `riv`."""

    method: str
    m: int
    model: str
    null_model: str

    def summary(self) -> pd.DataFrame:
        names = ("statistic", "df1", "df2", "p_value", "riv")
        return pd.DataFrame({name: getattr(self, name) for name in names}, [self.method])

    def _view(self) -> tuple[str, pd.DataFrame]:
        return f"{self.model} against {self.null_model}, {self.m} imputations", self.summary()


def D1(fits: Results, null_fits: Results | None = None, dfcom: float | None = None) -> Comparison:  # noqa: N802
    """The Wald test of the terms that `null_fits` lacks; by default, of all but the intercept."""
    full, null = _pair(fits, null_fits)
    policy = Policy(full.match_r)
    dfcom = complete_data_df(full, dfcom)
    test = joint.pooled_wald_test(*_extra_terms(full, null), dfcom, policy, full.response)
    policy.issue_warnings()
    return _comparison(test, "D1", full, null)


def D2(fits: Results, null_fits: Results | None = None, use: str = "wald") -> Comparison:  # noqa: N802
    """The test that pools each imputation's own statistic: "wald" or "likelihood"."""
    if use not in ("wald", "likelihood"):
        raise unknown("use", use, ("wald", "likelihood"))
    full, null = _pair(fits, null_fits)
    if use == "wald":
        estimates, covariances = _extra_terms(full, null)
        statistics, k = joint.wald_statistics(estimates, covariances), estimates.shape[1]
    else:
        statistics, k = _likelihood_ratios(full, null, as_mice=False)
    return _comparison(joint.pooled_chi_square_test(statistics, k), "D2", full, null)


def D3(fits: Results, null_fits: Results | None = None) -> Comparison:  # noqa: N802
    """The likelihood-ratio test. As in mice, the intercept is fitted anew in each imputation."""
    full, null = _pair(fits, null_fits)
    policy = Policy(full.match_r)
    changed = any(f.has_offset or INTERCEPT not in f.terms for f in (full, null) if f)
    cause = "has a model with an offset or without an intercept"
    as_mice = changed and not policy.corrects(CHANGED_MODEL, full.response, cause)
    at_full = _at_pooled(full, as_mice)
    at_null = _at_pooled(null, as_mice) if null else _at_zero(full, as_mice)
    at_own, k = _likelihood_ratios(full, null, as_mice)
    test = joint.pooled_likelihood_ratio_test(at_own, 2 * (at_full - at_null), k)
    policy.issue_warnings()
    return _comparison(test, "D3", full, null)


def _comparison(test: joint.FTest, method: str, full: Fits, null: Fits | None) -> Comparison:
    against = null.title if null else "no predictors"
    return Comparison(**asdict(test), method=method, m=full.m, model=full.title, null_model=against)


def _pair(fits: Results, null_fits: Results | None) -> tuple[Fits, Fits | None]:
    full = poolable(fits)
    if null_fits is None:
        return full, None
    null = as_fits(null_fits)
    for what, of_full, of_null in (
        ("numbers of imputations", full.m, null.m),
        ("kinds", full.model, null.model),
        ("responses", full.response, null.response),
        ("numbers of rows", [fit.nobs for fit in full], [fit.nobs for fit in null]),
    ):
        if of_full != of_null:
            raise InputError(
                f"The two models have different {what}, {of_full} and {of_null}. Fit the same "
                "model to the same rows and imputations, once with fewer terms."
            )
    return full, null


def _extra_terms(full: Fits, null: Fits | None) -> tuple[FloatArray, FloatArray]:
    """The estimates and covariances of the terms that only the full model has."""
    keys = [_key(term) for term in full.terms]
    if null and (strays := [term for term in null.terms if _key(term) not in keys]):
        raise InputError(
            f"The null model has the terms {listed(strays)}, which the full model lacks. Pass the "
            "larger model first. For models that are nested under other names, use D3."
        )
    shared = set(map(_key, null.terms if null else _INTERCEPTS))
    places = [place for place, key in enumerate(keys) if key not in shared]
    if not places:
        raise InputError("The full model has no term that the null model lacks, so none to test.")
    estimates, covariances = full.stacked()
    estimates = estimates[:, places]
    _check_estimated(estimates)
    return estimates, covariances[:, places][:, :, places]


def _key(term: str) -> tuple[str, ...]:
    """An interaction is the same in either order."""
    return tuple(sorted(term.split(":")))


def _check_estimated(estimates: FloatArray) -> None:
    if np.isnan(estimates).any():
        raise InputError("A term has no estimate, since it follows from others. Take it out.")


def _likelihood_ratios(full: Fits, null: Fits | None, as_mice: bool) -> tuple[FloatArray, int]:
    """Each imputation's statistic, and their degrees of freedom."""
    for fits in (full, null or full):
        _check_estimated(fits.stacked()[0])
    k = len(full.terms) - (len(null.terms) if null else INTERCEPT in full.terms or as_mice)
    lower = np.array([fit.log_likelihood for fit in null]) if null else _at_zero(full, as_mice)
    upper = np.array([fit.log_likelihood for fit in full])
    if not np.isfinite(upper - lower).all():
        raise InputError(f"{full.title} has no finite likelihood to compare. Use D1.")
    if k < 1 or (upper - lower < -1e-6 * (1 + np.abs(upper))).any():
        raise InputError(
            "The null model must be a special case of the full one, with fewer terms and a fit "
            "that is no better. Pass the larger model first."
        )
    return 2 * np.maximum(upper - lower, 0), k


def _at_pooled(fits: Fits, as_mice: bool) -> FloatArray:
    return _log_likelihoods(fits, fits.stacked()[0].mean(axis=0), as_mice)


def _at_zero(fits: Fits, as_mice: bool) -> FloatArray:
    return _log_likelihoods(fits, np.zeros(fits.stacked()[0].shape[1]), as_mice)


def _log_likelihoods(fits: Fits, coefficients: FloatArray, as_mice: bool) -> FloatArray:
    if fits.profile is None:
        raise InputError(
            f"This test must refit the model, which works for imp.lm and for imp.glm with a "
            f"likelihood, but not for {fits.title}. Use D1, or D2 with a null model."
        )
    found = fits.profile(coefficients, as_mice)
    if not np.isfinite(found).all():
        raise InputError(
            f"At the pooled estimates of {fits.title}, some imputed data are impossible, as when "
            "a term separates the outcomes. Merge rare levels, or use D2(use='likelihood')."
        )
    return found
