"""Fits that statsmodels made."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from mimext.errors import InputError, warn
from mimext.frames.analysis.fits import Fit, Fits
from mimext.frames.analysis.provenance import imputed_without_noise, warn_of_dry_run
from mimext.frames.mids import Mids


def apply(imp: Mids, fit: Callable[..., Any], **options: Any) -> Fits:
    """Call `fit(completed, **options)` for each imputation."""
    if not callable(fit):
        raise InputError(
            "apply takes a function, as in imp.apply(lambda d: smf.ols('y ~ x', d).fit())."
        )
    warn_of_dry_run(imp, imp.table.names)
    return replace(
        as_fits([fit(completed, **options) for completed in imp]),
        match_r=imp.settings.match_r,
        without_noise=imputed_without_noise(imp, imp.table.names),
    )


def as_fits(results: Fits | Iterable[Any]) -> Fits:
    if isinstance(results, Fits):
        return results
    if isinstance(results, Mids):
        raise InputError("Fit a model to the imputations first, as in pool(imp.lm('y ~ x')).")
    results = list(results) if isinstance(results, Iterable) else [results]
    if not results:
        raise InputError("There are no fits to pool.")
    analyses = tuple(r if isinstance(r, Fit) else _from_statsmodels(r) for r in results)
    models = [getattr(result, "model", None) for result in results]
    if left_out := max(len(_data(model, "missing_row_idx", ())) for model in models):
        warn(
            f"statsmodels left up to {left_out} incomplete rows out of each fit. Impute those "
            "cells, or choose the rows yourself."
        )
    formula = getattr(models[0], "formula", None)
    return Fits(
        analyses,
        "model" if models[0] is None else type(models[0]).__name__,
        formula if isinstance(formula, str) else "",
        str(_data(models[0], "ynames", "")),
    )


def _data(model: Any, name: str, default: Any) -> Any:
    found = getattr(getattr(model, "data", None), name, None)
    return default if found is None else found


def _from_statsmodels(result: Any) -> Fit:
    if not (hasattr(result, "params") and hasattr(result, "cov_params")):
        raise InputError(
            f"Cannot pool a {type(result).__name__}. Pass the result of imp.lm, imp.glm, imp.coxph "
            "or imp.apply, or a list of fitted statsmodels results (did you call .fit()?)."
        )
    model = getattr(result, "model", None)
    params = getattr(result, "fe_params", result.params)  # of a mixed model, the fixed effects
    estimates = np.asarray(params, np.float64).ravel(order="F")
    size = estimates.size
    nobs = int(getattr(result, "nobs", 0) or len(getattr(model, "endog", ())))
    if hasattr(model, "surv"):
        df = max(np.sum(model.status) - size, 1)  # type: ignore[union-attr]
    else:
        df = getattr(result, "df_resid", np.inf)
    return Fit(
        _terms(params, model),
        estimates,
        np.asarray(result.cov_params(), np.float64)[:size, :size],
        float(df),
        nobs,
        _levels(model),
        _statistic(result, "llf"),
        _statistic(result, "rsquared"),
        _statistic(result, "rsquared_adj"),
        result,
    )


def _statistic(result: Any, name: str) -> float:
    try:
        return float(getattr(result, name, np.nan))
    except NotImplementedError:  # as statsmodels says that a model has no likelihood
        return np.nan


def _terms(params: Any, model: Any) -> tuple[str, ...]:
    if isinstance(params, pd.Series):
        return tuple(map(str, params.index))
    names = getattr(params, "index", None) if isinstance(params, pd.DataFrame) else None
    if names is None:
        names = getattr(model, "exog_names", None) or []
    names = [*map(str, names), *(f"x{j + 1}" for j in range(len(names), len(params)))]
    if np.ndim(params) == 1:
        return tuple(names[: len(params)])
    outcomes = list(getattr(model, "_ynames_map", {}).values())[1:] or range(params.shape[1])
    return tuple(f"{outcome}:{name}" for outcome in outcomes for name in names)


def _levels(model: Any) -> dict[str, tuple[str, ...]]:
    """The levels of each factor, as patsy or formulaic recorded them."""
    spec = _data(model, "model_spec", None) or _data(model, "design_info", None)
    if hasattr(spec, "factor_infos"):
        found = {factor.name(): info.categories for factor, info in spec.factor_infos.items()}
    else:
        states = getattr(spec, "encoder_state", {})
        found = {name: state.get("categories") for name, (_, state) in states.items()}
    return {name: tuple(map(str, levels)) for name, levels in found.items() if levels is not None}
