"""D1, D2 and D3 equal R's."""

import numpy as np
import pytest
import statsmodels.formula.api as smf

import mimext as mx
from tests.analysis.cases import cohort, in_r

pytestmark = pytest.mark.filterwarnings("error::mimext.MimextWarning")
TESTS = {
    "D1({})": mx.D1,
    "D1({}, dfcom = 40)": lambda *fits: mx.D1(*fits, dfcom=40),
    "D2({})": mx.D2,
    "D2({}, use = 'likelihood')": lambda *fits: mx.D2(*fits, use="likelihood"),
    "D3({})": mx.D3,
}


def assert_as_in_r(test, imp, formulas, family=None):
    fits = [imp.glm(f, family) if family else imp.lm(f) for f in formulas]
    calls = [f"each(glm({f}, {family}))" if family else f"each(lm({f}))" for f in formulas]
    r = in_r(imp, f"c(mice::{test.format(', '.join(calls))}$result)")
    np.testing.assert_allclose(TESTS[test](*fits).summary().iloc[0], r, 1e-6 if family else 1e-8)


@pytest.mark.parametrize("test", TESTS)
@pytest.mark.parametrize(
    ("formulas", "family"),
    [
        (["b ~ a + group + flag", "b ~ a"], None),
        (["b ~ a + w", "b ~ w"], None),
        (["b ~ a + grade"], None),
        (["flag ~ a + group", "flag ~ a"], "binomial"),
    ],
)
def test_comparison(test, formulas, family):
    assert_as_in_r(test, cohort(), formulas, family)


def test_d1_of_one_term_in_a_large_sample_is_the_pooled_t_test():
    fits = cohort().lm("b ~ w + a")
    test = mx.D1(fits, cohort().lm("b ~ w"), dfcom=np.inf)
    row = mx.pool(fits, dfcom=np.inf).summary().loc["a"]
    assert (test.statistic, test.df2, test.p_value) == pytest.approx(
        (row.statistic**2, row.df, row.p_value)
    )


def test_statsmodels_results_and_reordered_interactions():
    def each(formula):
        return [smf.ols(formula, completed).fit() for completed in cohort()]

    expected = mx.D1(cohort().lm("b ~ a * w + group"), cohort().lm("b ~ w * a")).summary()
    found = mx.D1(each("b ~ a * w + group"), each("b ~ a * w")).summary()
    np.testing.assert_allclose(found, expected, 1e-8)


def test_d1_with_too_few_imputations_for_reiters_formula():
    formulas = ["b ~ w + a", "b ~ w"]
    with pytest.warns(mx.RFaultWarning):
        assert_as_in_r("D1({})", cohort(3, match_r=True), formulas)
    fits = [cohort(3).lm(formula) for formula in formulas]
    with pytest.warns(mx.CorrectionWarning, match="d1-degrees-of-freedom"):
        test = mx.D1(*fits)
    assert test.p_value == pytest.approx(mx.pool(fits[0]).summary().p_value["a"])


def test_d3_keeps_an_offset():
    with pytest.warns(mx.RFaultWarning):
        assert_as_in_r("D3({})", cohort(match_r=True), ["b ~ a + offset(w)", "b ~ offset(w)"])
    with pytest.warns(mx.CorrectionWarning, match="d3-changed-model"):
        test = mx.D3(cohort().lm("b ~ a + offset(w)"), cohort().lm("b ~ offset(w)"))
    same = mx.D3(cohort().lm("I(b - w) ~ a"), cohort().lm("I(b - w) ~ 1"))
    np.testing.assert_allclose(test.summary(), same.summary(), 1e-8)


@pytest.mark.parametrize("test", [mx.D1, mx.D2, mx.D3])
def test_models_that_cannot_be_compared(test):
    full = cohort().lm("b ~ a + w")
    for null, message in [
        (cohort().lm("b ~ a + w + group"), "larger model first"),
        (full, "none to test|fewer terms"),
        (cohort().lm("time ~ a"), "different responses"),
        (cohort().lm("b ~ a", subset="w > 1"), "different numbers of rows"),
        (cohort(3).lm("b ~ a"), "different numbers of imputations"),
        (cohort().glm("b ~ a", "Gamma"), "different kinds"),
    ]:
        with pytest.raises(mx.InputError, match=message):
            test(full, null)


def test_d3_needs_a_model_that_it_can_refit():
    with pytest.raises(mx.InputError, match="Use D1"):
        mx.D3(cohort(2).coxph("Surv(time, status) ~ a"))


def test_d3_is_refused_where_a_term_separates_the_outcomes():
    imp = mx.mice(mx.datasets.nhanes2(), seed=123)
    with pytest.warns(mx.MimextWarning, match="separated the outcomes"):
        fits = [imp.glm(formula, "binomial") for formula in ("hyp ~ age + bmi", "hyp ~ bmi")]
    with pytest.raises(mx.InputError, match="separates the outcomes"):
        mx.D3(*fits)
