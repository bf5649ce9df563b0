"""MM regression against robustbase."""

import numpy as np
import pandas as pd
import pytest

import mimext as mx
import mimext_rbridge as rb
from mimext.inference.mm import fit_lmrob
from tests.tables import masked, mixed_table

pytestmark = pytest.mark.filterwarnings("ignore::mimext.MimextWarning")

IN_R = """function(d, f) {
  set.seed(1)
  fit <- robustbase::lmrob(as.formula(f), d, nResample = 5000, best.r.s = 10)
  # lmrob can keep the S residuals of a candidate that lost, and makes its covariance from those.
  fitted <- drop(model.matrix(fit) %*% fit$init$coefficients)
  fit$init$residuals <- model.response(model.frame(fit)) - fitted
  fit$cov <- robustbase:::.vcov.avar1(fit)
  list(estimates = unname(coef(fit)), covariance = matrix(vcov(fit), fit$rank), scale = fit$scale)
}"""


@pytest.fixture(scope="module")
def imp():
    data = mixed_table(240).assign(w=np.random.default_rng(0).uniform(20, 90, 240))
    data.loc[:19, "a"] += 9
    data.loc[20:29, "b"] += 200
    return mx.mice(masked(data, ["b", "group"]), m=3, method={"b": "robust"}, seed=1)


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("a ~ b", {}),
        ("a ~ 1", {}),
        ("a ~ b + group", {}),
        ("b ~ 0 + a + w", {}),
        ("a ~ b + flag", {"weights": "w"}),
        ("a ~ b + offset(w / 100)", {}),
    ],
)
def test_pooled_tables_are_those_of_r(imp, formula, options):
    ours = mx.pool(imp.lmrob(formula, **options)).summary()
    theirs = rb.pool(imp, formula, "lmrob", **options)
    assert list(ours.index) == list(theirs.index)
    assert ((ours.estimate - theirs.estimate).abs() < 1e-4 * theirs.std_error).all()
    np.testing.assert_allclose(ours[["std_error", "df"]], theirs[["std_error", "df"]], rtol=1e-3)


def test_a_model_with_several_optima_finds_the_best(imp):
    """With its default search, R itself misses that optimum for some seeds."""
    formula = "a ~ b * flag + group + grade"
    for ours, completed in zip(imp.lmrob(formula).analyses, imp, strict=True):
        theirs = rb.call(IN_R, completed, formula)
        errors = np.sqrt(theirs["covariance"].diagonal())
        assert (np.abs(ours.estimates - theirs["estimates"]) < 1e-4 * errors).all()
        np.testing.assert_allclose(np.sqrt(ours.covariance.diagonal()), errors, rtol=1e-3)


@pytest.mark.parametrize(
    ("name", "response"),
    [("datasets::stackloss", "stack.loss"), ("robustbase::starsCYG", "log.light")],
)
def test_classic_tables(name, response):
    data = rb.call(f"function() {name}").astype(float)
    theirs = rb.call(IN_R, data, f"{response} ~ .")
    ours = fit_lmrob(data[[*data.columns.drop(response), response]].to_numpy().T[np.newaxis])
    np.testing.assert_allclose(ours.estimates[0], theirs["estimates"], rtol=1e-5)
    np.testing.assert_allclose(ours.covariances[0], theirs["covariance"], rtol=1e-3)
    assert ours.scales[0] == pytest.approx(theirs["scale"], rel=1e-5)


def planted(n, share):
    """x, a rare dummy and y = 1 + 2x + 50 dummy + noise, with a cluster of bad leverage points."""
    rng = np.random.default_rng(0)
    x, dummy = rng.normal(size=n), np.arange(n) >= n - 4
    y = 1 + 2 * x + 50 * dummy + rng.normal(size=n)
    x[: int(share * n)] += 12
    y[: int(share * n)] -= 60
    return np.array([[x, dummy, y]])


@pytest.mark.parametrize("n", [300, 50_000])
def test_a_third_of_bad_leverage_points_and_a_rare_category(n):
    fit = fit_lmrob(planted(n, 0.33))
    assert (np.abs(fit.estimates - [1, 2, 50]) < [0.25, 0.25, 2]).all()


@pytest.mark.parametrize(("scale", "shift"), [(1e-9, 0), (-1e9, 0), (1, 1e9)])
def test_units_and_origin_change_nothing(scale, shift):
    design = planted(300, 0.1)
    changed = design.copy()
    changed[0, 0] = scale * (design[0, 0] + shift)
    plain, other = fit_lmrob(design), fit_lmrob(changed)
    assert other.estimates[0, 1] * scale == pytest.approx(plain.estimates[0, 1], rel=1e-5)
    assert other.variances[0, 1] * scale**2 == pytest.approx(plain.variances[0, 1], rel=1e-3)


def test_it_is_deterministic_and_an_aliased_term_has_no_estimate(imp):
    plain = mx.pool(imp.lmrob("a ~ b")).summary()
    pd.testing.assert_frame_equal(plain, mx.pool(imp.lmrob("a ~ b")).summary(), check_exact=True)
    with pytest.warns(mx.MimextWarning, match="no estimate"):
        aliased = mx.pool(imp.lmrob("a ~ b + I(2 * b)")).summary()
    np.testing.assert_allclose(aliased.iloc[:2], plain, rtol=1e-9)
    assert np.isnan(aliased.estimate.iloc[2])


@pytest.mark.parametrize(
    ("formula", "options", "cause"),
    [
        ("I(1 * (a > 1)) ~ b", {}, "exactly on one fit"),
        ("a ~ b + w", {"subset": np.arange(240) < 6}, "twice as many rows"),
        ("flag ~ b", {}, "one numeric column"),
        ("a ~ 0", {}, "no coefficient"),
    ],
)
def test_refusals(imp, formula, options, cause):
    with pytest.raises(mx.MimextError, match=cause):
        imp.lmrob(formula, **options)
