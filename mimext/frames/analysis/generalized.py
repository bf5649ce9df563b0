"""Generalized linear models on statsmodels, which is made to start and stop where R's `glm` does.

R takes its standard errors from the weights of the last step, so the steps must be the same.
"""

import warnings
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from mimext.arrays import FloatArray
from mimext.errors import InputError, listed, warn
from mimext.formulas.values import used_levels
from mimext.frames.analysis.conditioning import Orthonormal
from mimext.frames.analysis.families import Family, family_of
from mimext.frames.analysis.fits import Fit, Fits
from mimext.frames.analysis.linear import numeric_response
from mimext.frames.analysis.model import Model
from mimext.frames.analysis.sample import Sample
from mimext.policy import Fault, Policy

if TYPE_CHECKING:
    from mimext.frames.mids import Mids

_MOST_STEPS = 25
_TOLERANCE = 1e-8
_CERTAIN = 10 * np.finfo(float).eps
_RANGES = {"binomial": "a factor, logical, or from 0 to 1", "poisson": "zero or more"}


STOPS_EARLY = Fault(
    "glm-stops-early",
    "takes R's glm, which stops once the deviance changes by less than 1e-9",
    "goes on until the fit has converged",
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
    fits = model.fit_each(f"glm[{chosen.name}, {chosen.link}]", fit, chosen.has_likelihood)
    log.policy.issue_warnings()
    if log.troubles:
        warn(
            f"In some imputations, {fits.title} {' and '.join(log.troubles)}. Its estimates and "
            "standard errors may mean little. Merge rare levels, or use fewer terms."
        )
    return fits


def _fit(sample: Sample, family: Family, log: _Log) -> Fit:
    from statsmodels.genmod.generalized_linear_model import GLM

    y, trials = _response(sample, family)
    weights = trials if sample.weights is None else trials * sample.weights
    rows = weights > 0
    y, trials, weights = y[rows], trials[rows], weights[rows]
    offset = np.zeros(y.size) if sample.offset is None else sample.offset[rows]
    design = Orthonormal(sample.predictors[:, rows], sample.intercept)
    distribution = family.in_statsmodels()
    df = y.size - design.columns.shape[1]
    if not design.columns.size:
        means, estimates, covariance = distribution.fitted(offset), np.empty(0), np.empty((0, 0))
    else:
        start = family.starting_means(y, trials if sample.response.data.ndim > 1 else weights)
        with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
            model = GLM(
                y, design.columns, distribution, offset, var_weights=weights, hasconst=False
            )
            result = _reweighted_least_squares(model, start, family, log)
        means, estimates, covariance = result.mu, result.params, result.normalized_cov_params
        if family.has_dispersion:
            covariance = covariance * (result.model.weights @ result.resid_working**2) / max(df, 1)
        if not result.converged:
            log.troubles[f"did not converge in {_MOST_STEPS} steps"] = None
        if family.distribution == "binomial" and (np.minimum(means, 1 - means) < _CERTAIN).any():
            log.troubles["separated the outcomes, with fitted probabilities of 0 or 1"] = None
    log_likelihood = _log_likelihood(family, y, means, weights, trials)
    return sample.fit(*design.restored(estimates, covariance), df, log_likelihood=log_likelihood)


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
        return response.data[0] / np.where(trials > 0, trials, 1), trials
    y = numeric_response(sample)
    if not family.admits(y):
        raise InputError(
            f"A {family.name} response must be {_RANGES.get(family.distribution, 'positive')}, but "
            f"runs from {y.min():g} to {y.max():g}. Recode it, or impute it with 'pmm'."
        )
    return y, trials


def _reweighted_least_squares(model: Any, start: FloatArray, family: Family, log: _Log) -> Any:
    model.family.starting_mu = lambda _: start
    failure = InputError(
        f"The {family.name} model with the {family.link} link leaves the range of valid means. "
        "Use another link, or fewer terms."
    )
    if family.link == "log" and (start <= 0).any():  # statsmodels would clip them in silence
        raise failure
    run = partial(model.fit, maxiter=_MOST_STEPS, scale=1.0, rtol=_TOLERANCE)
    try:
        result = run(atol=0.1 * _TOLERANCE)
        before, after = result.fit_history["deviance"][-2:]
        early = family.has_units and result.converged and abs(before - after) > 1e-5 * after
        cause = f"has units in which the deviance is only {after:.2g}"
        if early and log.policy.corrects(STOPS_EARLY, log.response, cause):
            result = run(atol=0.0)
    except (ValueError, np.linalg.LinAlgError) as error:
        raise failure from error
    if not (np.isfinite(result.mu).all() and family.admits(result.mu)):
        raise failure
    return result


@np.errstate(all="ignore")
def _log_likelihood(
    family: Family, y: FloatArray, means: FloatArray, weights: FloatArray, trials: FloatArray
) -> float:
    """As R's `logLik`, with any dispersion estimated from the deviance."""
    from scipy.special import gammaln, xlog1py, xlogy

    if not family.has_likelihood:
        return np.nan
    if family.name == "binomial":
        size = trials if (trials > 1).any() else weights
        total, hits = np.round(size), np.round(size * y)
        ways = gammaln(total + 1) - gammaln(hits + 1) - gammaln(total - hits + 1)
        return float(weights / size @ (ways + xlogy(hits, means) + xlog1py(total - hits, -means)))
    distribution = family.in_statsmodels()
    deviance = distribution.deviance(y, means, weights)
    if family.name == "gaussian":
        return float(distribution.loglike_obs(y, means, weights, deviance / y.size).sum())
    scale = deviance / weights.sum() if family.has_dispersion else 1.0
    return float(weights @ distribution.loglike_obs(y, means, scale=scale))
