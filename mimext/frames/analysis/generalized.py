"""Generalized linear models, as R's `glm`."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from mimext.arrays import BoolArray, FloatArray
from mimext.errors import InputError, listed, warn
from mimext.formulas.values import used_levels
from mimext.frames.analysis.families import Family, family_of
from mimext.frames.analysis.fits import Fit, Fits
from mimext.frames.analysis.linear import normal_log_likelihood, numeric_response
from mimext.frames.analysis.model import Model
from mimext.frames.analysis.sample import Sample
from mimext.inference.ols import orthonormal_basis
from mimext.kernels.reweighting import MOST_STEPS, Reweighted, fit_reweighted
from mimext.policy import Fault, Policy

if TYPE_CHECKING:
    from mimext.frames.mids import Mids

_CERTAIN = 10 * np.finfo(float).eps
_RANGES = {"binomial": "a factor, logical, or from 0 to 1", "poisson": "zero or more"}


STOPS_EARLY = Fault(
    "glm-stops-early",
    "takes R's glm, which stops once the deviance changes by less than 1e-9",
    "goes on until the fit has converged",
)
RUNS_AWAY = Fault(
    "glm-runs-away", "takes R's glm, which reports wherever it ends", "shortens the steps"
)


@dataclass
class _Log:
    """What the fits met, to be reported once for all imputations."""

    policy: Policy
    response: str
    troubles: dict[str, None] = field(default_factory=dict)


def glm(
    imp: "Mids", formula: str, family: Any = "gaussian", link: str | None = None, **options: Any
) -> Fits:
    """A GLM on each imputation. The options are `weights`, `subset` and `offset`."""
    chosen = family_of(family, link)
    model = Model(imp, formula, options)
    log = _Log(Policy(imp.settings.match_r), model.formula.left.text)
    fit = partial(_fit, family=chosen, log=log)
    refit = partial(fit, held=True) if chosen.has_likelihood else None
    fits = model.fit_each(f"glm[{chosen.name}, {chosen.link}]", fit, refit)
    log.policy.issue_warnings()
    if log.troubles:
        warn(
            f"In some imputations, {fits.title} {' and '.join(log.troubles)}. Its estimates and "
            "standard errors may mean little. Merge rare levels, or use fewer terms."
        )
    return fits


@np.errstate(all="ignore")
def _fit(sample: Sample, family: Family, log: _Log, held: bool = False) -> Fit:
    """If the slopes are `held`, a fit runs away only where they all but rule out the data."""
    y, trials = _response(sample, family)
    weights = trials if sample.weights is None else trials * sample.weights
    data = np.array([y, weights, np.zeros(y.size) if sample.offset is None else sample.offset])
    x = sample.predictors
    if not weights.all():
        rows = weights.nonzero()[0]
        data, x, trials = data.take(rows, 1), x.take(rows, 1), trials[rows]
        y, weights, _ = data
    known = orthonormal_basis(x, sample.intercept).diagonal() != 0
    rank = int(np.count_nonzero(known))
    x = x if rank == known.size else x[known[sample.intercept :]]
    start = family.first_scores(y, trials if sample.response.data.ndim > 1 else weights)
    run = partial(fit_reweighted, x, data, start, family.likelihood(y), sample.intercept)
    fit = _vetted(run() if held else _corrected(run, family, log), family, log)
    estimates, covariance = fit.coefficients()
    df = y.size - rank
    if family.has_dispersion:
        covariance *= np.square(fit.roots * fit.residuals).sum() / max(df, 1)
    used = slice(not sample.intercept, None)
    estimates, covariance = _among_all_terms(known, estimates[used], covariance[used, used])
    impossible = held and _runs_away(fit, family)
    log_likelihood = -np.inf if impossible else _log_likelihood(family, y, fit, weights, trials)
    return sample.fit(estimates, covariance, df, log_likelihood=log_likelihood)


def _among_all_terms(
    known: BoolArray, estimates: FloatArray, covariance: FloatArray
) -> tuple[FloatArray, FloatArray]:
    if estimates.size == known.size:
        return estimates, covariance
    all_estimates, all_covariance = np.full(known.size, np.nan), np.full((known.size,) * 2, np.nan)
    all_estimates[known], all_covariance[np.ix_(known, known)] = estimates, covariance
    return all_estimates, all_covariance


def _response(sample: Sample, family: Family) -> tuple[FloatArray, FloatArray]:
    """The response, which is a share of so many trials if it is binomial."""
    response, trials = sample.response, np.ones(sample.n)
    if family.distribution == "binomial" and response.is_factor:
        used = used_levels(response)
        if len(used.levels) < 2:
            raise InputError(
                f"The response is {listed(used.levels)} in every row, so has no model."
            )
        return np.minimum(used.data, 1), trials
    if family.distribution == "binomial" and response.data.shape == (2, sample.n):
        if (response.data < 0).any():
            raise InputError("In cbind(successes, failures), no count can be negative.")
        trials = response.data.sum(axis=0)
        if not trials.any():
            raise InputError("In cbind(successes, failures), every count is zero. Check them.")
        return response.data[0] / np.where(trials > 0, trials, 1), trials
    y = numeric_response(sample)
    if not family.admits(y):
        raise InputError(
            f"A {family.name} response must be {_RANGES.get(family.distribution, 'positive')}, but "
            f"runs from {y.min():g} to {y.max():g}. Recode it, or impute it with 'pmm'."
        )
    return y, trials


def _runs_away(fit: Reweighted, family: Family) -> bool:
    """Only a binomial deviance has no units, and stays finite however far the line goes."""
    return family.distribution == "binomial" and fit.overshoot > 1


def _corrected(
    run: Callable[..., Reweighted | None], family: Family, log: _Log
) -> Reweighted | None:
    """R's fit, unless that ends in the wrong place."""
    fit = run()
    if fit and family.has_units and fit.converged and fit.last_change > 1e-5 * fit.deviance:
        cause = f"has units in which the deviance is only {fit.deviance:.2g}"
        if log.policy.corrects(STOPS_EARLY, log.response, cause):
            return run(negligible=0.0)
    cause = "has a binomial fit that diverges"
    if fit and _runs_away(fit, family) and log.policy.corrects(RUNS_AWAY, log.response, cause):
        return run(cautious=True)
    return fit


def _vetted(fit: Reweighted | None, family: Family, log: _Log) -> Reweighted:
    if not fit:
        raise InputError(
            f"The {family.name} model with the {family.link} link leaves the range of valid means. "
            "Use another link, or fewer terms."
        )
    if not fit.converged:
        log.troubles[f"did not converge in {MOST_STEPS} steps"] = None
    if fit.at_edge:
        log.troubles["stopped at the edge of the range of valid means"] = None
    if family.distribution == "binomial" and min(fit.fitted.min(), 1 - fit.fitted.max()) < _CERTAIN:
        log.troubles["separated the outcomes, with fitted probabilities of 0 or 1"] = None
    return fit


def _log_likelihood(
    family: Family, y: FloatArray, fit: Reweighted, weights: FloatArray, trials: FloatArray
) -> float:
    """As R's `logLik`, with any dispersion estimated from the deviance."""
    if not family.has_likelihood:
        return np.nan
    if family.name == "binomial" and ((weights == 1) & (y == y * y)).all():
        return -fit.deviance / 2  # a perfect fit to plain outcomes has a likelihood of 1
    if family.name == "gaussian":
        return normal_log_likelihood(fit.deviance, y.size, weights)
    from scipy.special import gammaln, xlog1py, xlogy

    means, dispersion = fit.fitted, fit.deviance / weights.sum()
    if family.name == "binomial":
        size = trials if (trials > 1).any() else weights
        total, hits = np.round(size), np.round(size * y)
        ways = gammaln(total + 1) - gammaln(hits + 1) - gammaln(total - hits + 1)
        by_row = (ways + xlogy(hits, means) + xlog1py(total - hits, -means)) / size
    elif family.name == "poisson":
        by_row = y * np.log(means) - means - gammaln(y + 1)
    elif family.name == "Gamma":
        scaled = y / (means * dispersion)
        by_row = np.log(scaled) / dispersion - scaled - np.log(y) - gammaln(1 / dispersion)
    else:
        by_row = -(np.log(2 * math.pi * dispersion) + 3 * np.log(y) + 1) / 2
    return float(weights @ by_row)
