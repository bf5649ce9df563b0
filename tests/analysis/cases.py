"""Imputed tables, and R's analyses of the very same imputations."""

import warnings
from functools import cache

import numpy as np
import pandas as pd

import mimext as mx
import mimext_rbridge as rb
from tests.tables import masked, mixed_table


@cache
def cohort(m=5, match_r=False):
    rng = np.random.default_rng(3)
    data = mixed_table(120)
    risk = np.exp(0.5 * data.a + 0.4 * (data.flag == "yes"))
    data = data.assign(
        year=rng.integers(2005, 2021, 120).astype(float),
        w=rng.uniform(0.5, 3, 120),
        count=rng.poisson(2 * risk).astype(float),
        misses=rng.poisson(2, 120).astype(float),
        start=rng.integers(0, 4, 120).astype(float),
        status=1.0 + (rng.random(120) < 0.7),
        spare=pd.Categorical(rng.choice(["u", "v"], 120), ["none", "u", "v"]),
    )
    data["time"] = data.start + np.ceil(rng.exponential(6 / risk))
    formulas = ["a ~ b + count + time", "b ~ a + flag + grade", "flag + group ~ a + b"]
    data = masked(data, ["a", "b", "flag", "group"])
    return mx.mice(data, m=m, maxit=2, seed=1, formulas=formulas, match_r=match_r)


def without_chl():
    """nhanes with only bmi imputed."""
    with warnings.catch_warnings(action="ignore"):
        return mx.mice(mx.datasets.nhanes(), formulas=["bmi ~ age"], method="norm", seed=1)


def in_r(imp, expression):
    """Evaluate R code in which `each(lm(...))` is `with(imp, lm(...))`."""
    code = f"""function(tables) {{
      Surv <- survival::Surv; strata <- survival::strata; coxph <- survival::coxph
      ns <- splines::ns
      each <- function(call) {{
        call <- substitute(call); home <- parent.frame()
        mice::as.mira(lapply(tables, function(d) eval(call, d, home)))
      }}
      suppressWarnings({expression})
    }}"""
    return rb.call(code, list(imp))


def assert_pooled_as_in_r(fits, imp, call, tolerance):
    table = f"summary(mice::pool(each({call})), 'all', conf.int = TRUE, conf.level = 0.9)"
    r = in_r(imp, f"as.data.frame({table})")
    r = r.rename(columns=lambda name: name.replace(".", "_"))
    ours = mx.pool(fits).summary(conf_int=True, conf_level=0.9, type="all")
    assert list(ours.index) == list(r.term)
    for name in ours:
        expected = r[name].to_numpy(float, na_value=np.nan)
        np.testing.assert_allclose(ours[name], expected, tolerance, 1e-20, err_msg=name)
