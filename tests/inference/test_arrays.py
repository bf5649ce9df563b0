"""Batched least squares and Rubin's rules, against R."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import mimext_rbridge as rb
from mimext.inference.ols import fit_ols
from mimext.inference.rubin import pool_estimates

LM = """function(d, w, intercept) {
  x <- t(d[-nrow(d), , drop = FALSE]); y <- d[nrow(d), ]
  fit <- if (intercept) lm(y ~ x, weights = w) else lm(y ~ 0 + x, weights = w)
  list(I(unname(coef(fit))), unname(vcov(fit)), fit$df.residual)
}"""
RNG = np.random.default_rng(5)
U, V, NOISE = RNG.normal(size=(3, 60))
YEAR = RNG.integers(2010, 2021, 60).astype(float)
DESIGNS = {
    "plain": [U, V, U + NOISE],
    "year and its square": [YEAR, YEAR**2, U, 0.05 * (YEAR - 2014) ** 2 + NOISE],
    "nearly collinear": [U, U + 1e-5 * V, NOISE],
    "nearly exact": [U, V, U - V + 1e-6 * NOISE],
    "aliased": [U, V, U - 2 * V, YEAR, NOISE],
    "aliased and ill-conditioned": [YEAR, YEAR**2, YEAR**2 - 4030 * YEAR, U, NOISE],
    "zero column": [0 * U, V, NOISE],
}


@pytest.mark.parametrize("name", DESIGNS)
@pytest.mark.parametrize(("weighted", "intercept"), [(False, True), (True, True), (True, False)])
def test_least_squares(name, weighted, intercept):
    design = np.array(DESIGNS[name])
    weights = np.linspace(0.5, 3, 60) if weighted else np.ones(60)
    batch = np.array([design[:, ::-1] ** 3, design])
    fits = fit_ols(batch, np.array([weights] * 2) if weighted else None, intercept)
    estimates, covariance, df = rb.call(LM, design, weights, intercept)
    errors = np.sqrt(covariance.diagonal())
    scale = np.outer(errors, errors)
    np.testing.assert_allclose(fits.estimates[1], estimates, rtol=1e-8)
    np.testing.assert_allclose(fits.covariances[1] / scale, covariance / scale, atol=1e-8)
    assert fits.df_residual[1] == df


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(st.integers(-9, 9), st.integers(0, 9), st.sampled_from([-1, 1]), st.integers(0, 2))
def test_units_and_origin_do_not_change_t_statistics(power, shift, sign, column):
    design = np.array([DESIGNS["plain"]])
    before = fit_ols(design)
    design[0, column] = sign * 10.0**power * (design[0, column] + 10.0**shift)
    t, expected = (f.estimates**2 / f.variances for f in (fit_ols(design), before))
    np.testing.assert_allclose(t[0, 1:], expected[0, 1:], rtol=1e-5)


@pytest.mark.parametrize("dfcom", [1.0, 17.0, 1e6, np.inf])
@pytest.mark.parametrize("between", [0, 1e-3, 1, 1e3])
def test_rubins_rules(dfcom, between):
    estimates, variances = 2 + between * U[:4], 1 + V[:4] ** 2
    pooled = pool_estimates(estimates[:, np.newaxis], variances[:, np.newaxis], dfcom)
    r = rb.call("function(q, u, n) mice::pool.scalar(q, u, n, k = 0)", estimates, variances, dfcom)
    ours = [pooled.estimate, pooled.ubar, pooled.b, pooled.t, pooled.df, pooled.riv, pooled.fmi]
    theirs = [r[name] for name in ("qbar", "ubar", "b", "t", "df", "r", "fmi")]
    np.testing.assert_allclose(np.ravel(ours), theirs, rtol=1e-9)
