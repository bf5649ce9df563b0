"""MM regression on each imputation, as R's `robustbase::lmrob`."""

from typing import TYPE_CHECKING, Any

import numpy as np

from mimext.errors import warn
from mimext.frames.analysis.fits import Fit, Fits
from mimext.frames.analysis.linear import numeric_response
from mimext.frames.analysis.model import Model
from mimext.frames.analysis.sample import Sample
from mimext.inference.mm import fit_lmrob

if TYPE_CHECKING:
    from mimext.frames.mids import Mids


def lmrob(imp: "Mids", formula: str, **options: Any) -> Fits:
    """MM regression on each imputation. The options are `weights`, `subset` and `offset`."""
    return Model(imp, formula, options).fit_each("lmrob", _fit)


def _fit(sample: Sample) -> Fit:
    sample.design[-1] = numeric_response(sample) - (0 if sample.offset is None else sample.offset)
    weights = None if sample.weights is None else sample.weights[np.newaxis]
    fits = fit_lmrob(sample.design[np.newaxis], weights, sample.intercept)
    if not fits.converged:
        warn("An MM regression did not converge, so do not rely on it. Try fewer terms.")
    return sample.fit(fits.estimates[0], fits.covariances[0], int(fits.df_residual[0]))
