"""Cox models, with the conventions of R's `coxph`."""

import math
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from mimext.arrays import FloatArray, IntArray
from mimext.errors import InputError, listed, unknown, warn
from mimext.frames.analysis.fits import Fit, Fits
from mimext.frames.analysis.model import Model
from mimext.frames.analysis.sample import Sample
from mimext.inference.ols import orthonormal_basis
from mimext.kernels.cox import partial_likelihood, risk_sets
from mimext.kernels.least_squares import solve, whiten

if TYPE_CHECKING:
    from mimext.frames.mids import Mids

_Likelihood = Callable[[FloatArray], tuple[float, FloatArray]]  # see `partial_likelihood`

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
    if not (n_events := int(np.count_nonzero(events))):
        raise InputError("There is no event to fit a Cox model to. Check the coding of the status.")
    strata, predictors = _within_strata(sample)
    basis = _orthonormal_basis(predictors)
    if not basis.size:
        raise InputError("A Cox model needs a term that varies within strata. Add one.")
    likelihood = _likelihood(sample, basis.T @ predictors, strata, ties)
    basis[~basis.any(axis=1)] = np.nan  # an aliased term has no estimate
    estimates, log_likelihood, step, factor = _maximised(likelihood, basis.shape[1])
    roots = basis.copy()
    whiten(factor, roots)
    estimates, step, covariance = basis @ estimates, basis @ step, roots @ roots.T
    for j in (np.abs(step) > _TOLERANCE**0.5 * np.abs(estimates)).nonzero()[0].tolist():
        if abs(step[j]) * np.ptp(sample.predictors[j]) > _TOLERANCE**0.5:  # in log hazard
            unbounded[sample.terms[j]] = None
    df = max(n_events - len(sample.terms), 1)
    return sample.fit(estimates, covariance, df, log_likelihood=log_likelihood)


def _within_strata(sample: Sample) -> tuple[IntArray | int, FloatArray]:
    """Each row's stratum, and its predictors less those of that stratum's first row.

    Only such differences count, so what is constant within strata is aliased.
    """
    if sample.strata is None:
        return 0, sample.predictors - sample.predictors[:, :1]
    strata = np.zeros(sample.n, np.int64)
    for codes in sample.strata:
        combined = strata * (codes.max() + 1) + codes
        _, firsts, strata = np.unique(combined, return_index=True, return_inverse=True)
    return strata, sample.predictors - sample.predictors[:, firsts[strata]]


def _orthonormal_basis(predictors: FloatArray) -> FloatArray:
    """The (k, rank) combinations to fit, so that no column's units cost digits."""
    basis = orthonormal_basis(predictors, intercept=False) * predictors.shape[1] ** 0.5
    return basis.compress(basis.diagonal() != 0, axis=1)


def _ranks(times: FloatArray) -> tuple[IntArray, IntArray]:
    """Entries and exits as ranks from 1, with times that differ by rounding tied, as in R."""
    order = times.argsort(axis=None)
    ascending = times.take(order)
    gaps = ascending[1:] - ascending[:-1]
    sizes = np.abs(ascending[1:][gaps > 0])
    mean_size = (sizes.sum() + abs(ascending[0])) / (sizes.size + 1)
    # R's scale, unless units or origin would make it tie times that really differ.
    scale = min(max(mean_size, 1), 100 * (ascending[-1] - ascending[0]))
    ranks = np.ones(times.size, np.int64)
    ranks[order[1:]] = 1 + (gaps > _SAME_TIME * scale).cumsum()
    if len(times) == 1:
        return np.zeros(ranks.size, np.int64), ranks
    entries, exits = ranks.reshape(2, -1)
    if (entries >= exits).any():
        raise InputError(
            f"In Surv(start, stop, event), {(entries >= exits).sum()} rows do not stop after "
            "they start. Correct them, or leave them out with `subset`."
        )
    return entries, exits


def _likelihood(sample: Sample, x: FloatArray, strata: IntArray | int, ties: str) -> _Likelihood:
    entries, exits = _ranks(sample.response.data[:-1])
    events = sample.response.data[-1] > 0
    start = strata * (exits.max() + 1)  # each stratum gets a stretch of time to itself
    exits += start
    order = (events - 2 * exits).argsort()
    ordered_entries, by_entry = (start + entries)[order], order[:0]
    if len(sample.response.data) > 2:
        by_entry = (-ordered_entries).argsort()
        ordered_entries = ordered_entries[by_entry]
    sets = risk_sets(events[order], exits[order], ordered_entries, ties == "efron")
    x = x.take(order, axis=1)
    offset = 0.0 if sample.offset is None else (sample.offset - sample.offset.mean())[order]
    return lambda slopes: partial_likelihood(x, slopes @ x + offset, *sets, by_entry)


class _Point(NamedTuple):
    estimates: FloatArray
    log_likelihood: float
    step: FloatArray  # Newton's, from here
    factor: FloatArray  # of the information


@np.errstate(all="ignore")
def _maximised(likelihood: _Likelihood, k: int) -> _Point:
    """Newton's method with step halving."""
    best = _point(likelihood, np.zeros(k))
    if not best and not math.isfinite(likelihood(np.zeros(k))[0]):
        raise InputError(
            "The Cox model cannot be estimated: its offset gives some rows so much more hazard "
            "than others that those are lost in rounding. Check that it is on the log scale."
        )
    if not best:
        raise InputError(
            "The Cox model cannot be estimated: some term does not vary among those at risk when "
            "the events happen. Merge rare levels, or use fewer terms."
        )
    step = best.step
    for _ in range(_MOST_STEPS):
        tried = _point(likelihood, best.estimates + step)
        gain = tried.log_likelihood - best.log_likelihood if tried else -np.inf
        if tried and abs(gain) <= _TOLERANCE * abs(tried.log_likelihood):
            return tried
        best, step = (tried, tried.step) if tried and gain > 0 else (best, step / 2)
    return best


def _point(likelihood: _Likelihood, estimates: FloatArray) -> _Point | None:
    """None where the risks overflow, or the information is lost in rounding."""
    height, derivatives = likelihood(estimates)
    line, factor, _, _ = solve(derivatives)
    regular = min(factor.diagonal().tolist()) ** 2 > 1e-13 * max(derivatives.diagonal().tolist())
    return (
        _Point(estimates, height, line[:-1], factor) if regular and math.isfinite(height) else None
    )
