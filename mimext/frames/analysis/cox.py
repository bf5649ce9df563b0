"""Cox models, with the conventions of R's `coxph`."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from mimext.arrays import FloatArray, IntArray
from mimext.errors import InputError, listed, unknown, warn
from mimext.frames.analysis.conditioning import Orthonormal
from mimext.frames.analysis.fits import Fit, Fits
from mimext.frames.analysis.model import Model
from mimext.frames.analysis.sample import Sample
from mimext.kernels.cox import partial_likelihood

if TYPE_CHECKING:
    from mimext.frames.mids import Mids

_Derivatives = tuple[float, FloatArray, FloatArray]  # log-likelihood, score, information
_Likelihood = Callable[[FloatArray], _Derivatives]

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
            "coxph takes no weights. Fit a weighted model in R, with mimext_rbridge.pool or after "
            "imp.save('imp.rds')."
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
    events = sample.response.data[-1]
    if not events.any():
        raise InputError("There is no event to fit a Cox model to. Check the coding of the status.")
    groups = np.zeros((1, sample.n)) if sample.strata is None else sample.strata
    _, firsts, strata = np.unique(groups, axis=1, return_index=True, return_inverse=True)
    # Only differences within a stratum count, so what is constant there is aliased.
    design = Orthonormal(sample.predictors - sample.predictors[:, firsts[strata]], intercept=False)
    if not design.columns.size:
        raise InputError("A Cox model needs a term that varies within strata. Add one.")
    likelihood = _likelihood(sample, design.columns, strata, ties)
    estimates, (log_likelihood, score, information) = _maximised(
        likelihood, design.columns.shape[1]
    )
    covariance = _inverse(information)
    step = design.restored(covariance @ score, covariance)[0]
    estimates, covariance = design.restored(estimates, covariance)
    moving = np.abs(step) > _TOLERANCE**0.5 * np.maximum(np.abs(estimates), _floor(sample))
    unbounded.update({sample.terms[j]: None for j in moving.nonzero()[0]})
    df = max(int(events.sum()) - len(sample.terms), 1)
    return sample.fit(estimates, covariance, df, log_likelihood=log_likelihood)


@np.errstate(divide="ignore")
def _floor(sample: Sample) -> FloatArray:
    """For each term, the coefficient that spans one unit of log hazard."""
    return 1 / np.ptp(sample.predictors, axis=1)


def _ranks(times: FloatArray) -> tuple[IntArray, IntArray]:
    """Entries and exits as ranks, with times that differ by rounding tied, as in R."""
    distinct, places = np.unique(times, return_inverse=True)
    # R's scale, unless units or origin would make it tie times that really differ.
    scale = min(max(np.abs(distinct).mean(), 1), 100 * np.ptp(distinct))
    apart = np.diff(distinct) > _SAME_TIME * scale
    ranks = np.cumsum(np.append(1, apart))[places]
    entry = ranks[0] if len(times) == 2 else np.zeros_like(ranks[0])
    if (entry >= ranks[-1]).any():
        raise InputError(
            f"In Surv(start, stop, event), {(entry >= ranks[-1]).sum()} rows do not stop after "
            "they start. Correct them, or leave them out with `subset`."
        )
    return entry, ranks[-1]


def _likelihood(sample: Sample, x: FloatArray, strata: IntArray, ties: str) -> _Likelihood:
    entries, exits = _ranks(sample.response.data[:-1])
    start = strata * (exits.max() + 1)  # each stratum gets a stretch of time to itself
    order = np.argsort(-(start + exits))
    entries, exits = (start + entries)[order], (start + exits)[order]
    rows = np.ascontiguousarray(np.column_stack((x, np.ones(sample.n)))[order])
    offset = 0.0 if sample.offset is None else (sample.offset - sample.offset.mean())[order]
    follow_up = sample.response.data[-1][order] > 0, exits, entries, np.argsort(-entries)
    return lambda slopes: partial_likelihood(
        rows, rows[:, :-1] @ slopes + offset, *follow_up, ties == "efron"
    )


@np.errstate(all="ignore")
def _maximised(likelihood: _Likelihood, k: int) -> tuple[FloatArray, _Derivatives]:
    """Newton's method with step halving."""
    estimates = np.zeros(k)
    best = likelihood(estimates)
    step = _inverse(best[2]) @ best[1]
    for _ in range(_MOST_STEPS):
        height, score, information = tried = likelihood(estimates + step)
        if abs(height - best[0]) <= _TOLERANCE * abs(height) < np.inf:
            return estimates + step, tried
        if best[0] < height < np.inf:
            estimates, best, step = estimates + step, tried, _inverse(information) @ score
        else:
            step = step / 2
    return estimates, best


def _inverse(information: FloatArray) -> FloatArray:
    if not np.isfinite(information).all() or np.linalg.cond(information) > 1e13:
        raise InputError(
            "The Cox model cannot be estimated: some term does not vary among those at risk when "
            "the events happen. Merge rare levels, or use fewer terms."
        )
    return np.linalg.inv(information).astype(np.float64)
