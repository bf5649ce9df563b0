"""Cox models on statsmodels' partial likelihood, with the conventions of R's `coxph`."""

from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from mimext.arrays import FloatArray
from mimext.errors import InputError, listed, unknown, warn
from mimext.frames.analysis.conditioning import Orthonormal
from mimext.frames.analysis.fits import Fit, Fits
from mimext.frames.analysis.model import Model
from mimext.frames.analysis.sample import Sample

if TYPE_CHECKING:
    from mimext.frames.mids import Mids

_TIES = ("efron", "breslow")
_MOST_STEPS = 20
_TOLERANCE = 1e-9
_SAME_TIME = np.finfo(float).eps ** 0.5


def coxph(imp: "Mids", formula: str, ties: str = "efron", **options: Any) -> Fits:
    """A Cox model on each imputation. The options are `subset` and `offset`."""
    if ties not in _TIES:
        raise unknown("ties", ties, _TIES)
    if options.get("weights") is not None:
        raise InputError(
            "coxph takes no weights, since statsmodels has no weighted Cox model. Save the "
            "imputations with imp.save('imp.rds'), and fit it in R."
        )
    unbounded: dict[str, None] = {}
    fit = partial(_fit, ties=ties, unbounded=unbounded)
    fits = Model(imp, formula, options, survival=True).fit_each("coxph", fit)
    if unbounded:
        warn(
            f"In some imputations, the coefficients of {listed(unbounded)} did not converge and "
            "may be infinite, as when a level has no events. Merge rare levels."
        )
    return fits


def _fit(sample: Sample, ties: str, unbounded: dict[str, None]) -> Fit:
    from statsmodels.duration.hazard_regression import PHReg

    events = sample.response.data[-1]
    if not events.any():
        raise InputError("There is no event to fit a Cox model to. Check the coding of the status.")
    groups = np.zeros((1, sample.n)) if sample.strata is None else sample.strata
    _, firsts, strata = np.unique(groups, axis=1, return_index=True, return_inverse=True)
    # Only differences within a stratum count, so what is constant there is aliased.
    design = Orthonormal(sample.predictors - sample.predictors[:, firsts[strata]], intercept=False)
    if not design.columns.size:
        raise InputError("A Cox model needs a term that varies within strata. Add one.")
    entry, time = _ranks(sample.response.data[:-1])
    if np.unique(time[events > 0]).size == events.sum():
        ties = "breslow"  # the same without ties, and faster
    model = PHReg(time, design.columns, events, entry, strata, sample.offset, ties)
    estimates, covariance, log_likelihood = _maximised(model)
    step = design.restored(covariance @ model.score(estimates), covariance)[0]
    estimates, covariance = design.restored(estimates, covariance)
    moving = np.abs(step) > _TOLERANCE**0.5 * np.maximum(np.abs(estimates), _floor(sample))
    unbounded.update({sample.terms[j]: None for j in moving.nonzero()[0]})
    df = max(int(events.sum()) - len(sample.terms), 1)
    return sample.fit(estimates, covariance, df, log_likelihood=log_likelihood)


@np.errstate(divide="ignore")
def _floor(sample: Sample) -> FloatArray:
    """For each term, the coefficient that spans one unit of log hazard."""
    return 1 / np.ptp(sample.predictors, axis=1)


def _ranks(times: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Entries and exits as ranks, with times that differ by rounding tied, as in R.

    Entry comes just after its time: statsmodels would count a subject at risk at that very time.
    """
    distinct, places = np.unique(times, return_inverse=True)
    # R's scale, unless units or origin would make it tie times that really differ.
    scale = min(max(np.abs(distinct).mean(), 1), 100 * np.ptp(distinct))
    apart = np.diff(distinct) > _SAME_TIME * scale
    ranks = np.cumsum([1.0, *apart])[places]
    entry = ranks[0] + 0.5 if len(times) == 2 else np.zeros(times.shape[1])
    if (entry > ranks[-1]).any():
        raise InputError(
            f"In Surv(start, stop, event), {(entry > ranks[-1]).sum()} rows do not stop after they "
            "start. Correct them, or leave them out with `subset`."
        )
    return entry, ranks[-1]


@np.errstate(all="ignore")
def _maximised(model: Any) -> tuple[FloatArray, FloatArray, float]:
    """Newton's method with step halving, which `PHReg.fit` lacks."""
    estimates = np.zeros(model.exog.shape[1])
    best = model.loglike(estimates)
    step = _covariance(model, estimates) @ model.score(estimates)
    for _ in range(_MOST_STEPS):
        height = model.loglike(estimates + step)
        if abs(height - best) <= _TOLERANCE * abs(height) < np.inf:
            estimates, best = estimates + step, height
            break
        if best < height < np.inf:
            estimates, best = estimates + step, height
            step = _covariance(model, estimates) @ model.score(estimates)
        else:
            step = step / 2
    return estimates, _covariance(model, estimates), float(best)


def _covariance(model: Any, estimates: FloatArray) -> FloatArray:
    information = -model.hessian(estimates)
    if not np.isfinite(information).all() or np.linalg.cond(information) > 1e13:
        raise InputError(
            "The Cox model cannot be estimated: some term does not vary among those at risk when "
            "the events happen. Merge rare levels, or use fewer terms."
        )
    return np.linalg.inv(information)
