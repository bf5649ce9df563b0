"""R's own pooled analyses, and its cross-validated elastic net."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from mimext.arrays import FloatArray, IntArray
from mimext.engine.settings import known_name
from mimext.errors import InputError
from mimext.frames.mids import Mids
from mimext.kernels.rstream import RStream
from mimext_rbridge.calls import call, script
from mimext_rbridge.seeds import Seed
from mimext_rbridge.values import r_list
from mimext_rbridge.vectors import encoded_frame, encoded_vector

_MODELS = {"lm": "stats", "glm": "stats", "coxph": "survival", "lmrob": "robustbase"}
_FAMILIES = (
    "gaussian",
    "binomial",
    "poisson",
    "Gamma",
    "inverse.gaussian",
    "quasibinomial",
    "quasipoisson",
)
_POOLED = (
    *("estimate", "std_error", "statistic", "df", "p_value", "conf_low", "conf_high"),
    *("ubar", "b", "t", "dfcom", "riv", "lambda", "fmi"),
)


def pool(
    imp: Mids,
    formula: str,
    model: str = "lm",
    *,
    family: str | None = None,
    link: str | None = None,
    weights: str | None = None,
    ties: str | None = None,
    dfcom: float | None = None,
    conf_level: float = 0.95,
    exponentiate: bool = False,
    seed: int | RStream = 1,
) -> pd.DataFrame:
    """R's `summary(pool(with(imp, model(formula))), "all", conf.int = TRUE)`, indexed by term.

    Args:
        imp: From either engine.
        model: "lm", "glm", "coxph" or "lmrob".
        family: For glm, such as "binomial". `link` replaces its usual link.
        weights: The name of a column.
        ties: For coxph.
        seed: For the random starts of lmrob.
    """
    if not isinstance(imp, Mids) or not isinstance(formula, str):
        raise InputError("pool takes a Mids and a formula, as in pool(imp, 'chl ~ age + bmi').")
    known_name("model", model, _MODELS)
    options = {"family": family, "link": link, "weights": weights, "ties": ties}
    options = {name: value for name, value in options.items() if value is not None}
    for name, owner in {"family": "glm", "link": "glm", "ties": "coxph"}.items():
        if name in options and model != owner:
            raise InputError(f"{name} is for model={owner!r}, and the model here is {model!r}.")
    if model == "glm":
        options["family"] = known_name("family", family or "gaussian", _FAMILIES)
    if weights is not None:
        options["weights"] = known_name("column in weights:", weights, imp.table.names)
    start, columns = Seed(seed), imp.table.columns
    result = call(
        script("formulas", "stream", "pool"),
        data=encoded_frame(columns, imp.table.values),
        where=imp.where.to_numpy(),
        draws=[
            r_list(encoded_vector(c, imp.chains.draws[c.name][i]) for c in columns)
            for i in range(imp.m)
        ],
        formula=formula,
        model=f"{_MODELS[model]}::{model}",
        options=options,
        seed=start.for_r(),
        dfcom=dfcom,
        level=conf_level,
        exponentiate=exponentiate,
    )
    start.advance_to(result["state"])
    table = result["table"].rename(columns=lambda name: name.replace(".", "_"))
    return table.set_index("term")[list(_POOLED)].astype(float)


@dataclass(frozen=True)
class CvGlmnet:
    """What `cv.glmnet` found along its path of penalties, from the largest down."""

    lambdas: FloatArray  # (path,)
    cvm: FloatArray  # (path,) the cross-validated mean squared error
    cvsd: FloatArray  # (path,) its standard error
    lambda_min: float
    lambda_1se: float
    intercepts: FloatArray  # (path,)
    slopes: FloatArray  # (path, predictors)
    foldid: IntArray  # (n,) from 1

    def coef(self, s: str = "lambda_1se") -> FloatArray:
        """The intercept and the slopes at "lambda_1se", as in R, or at "lambda_min"."""
        penalty = getattr(self, known_name("penalty", s, ("lambda_1se", "lambda_min")))
        place = self.lambdas.tolist().index(penalty)
        return np.append(self.intercepts[place], self.slopes[place])


def cv_glmnet(
    x: Any,
    y: Any,
    *,
    alpha: float = 1.0,
    foldid: Any = None,
    nfolds: int = 10,
    seed: int | RStream | None = None,
) -> CvGlmnet:
    """R's `cv.glmnet` for a numeric outcome. `foldid` gives each row the label of its fold."""
    try:
        x, y = np.asarray(x, np.float64), np.asarray(y, np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"x and y must hold only numbers: {error}.") from error
    if x.ndim != 2 or y.shape != x.shape[:1] or (foldid is not None and len(foldid) != y.size):
        raise InputError("x must be a matrix, with a row for each value of y and of foldid.")
    if not (np.isfinite(x).all() and np.isfinite(y).all()):
        raise InputError("x or y has a missing or infinite value. Impute or drop those rows first.")
    if not 0 <= alpha <= 1:
        raise InputError(f"alpha must lie between 0 (ridge) and 1 (lasso), not {alpha!r}.")
    folds = None if foldid is None else np.unique(foldid, return_inverse=True)[1] + 1
    start = Seed(seed)
    result = call(script("stream", "glmnet"), x, y, alpha, folds, nfolds, start.for_r())
    start.advance_to(result["state"])
    return CvGlmnet(**result["fit"])
