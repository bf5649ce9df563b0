"""pool and its relatives: R's numbers, and errors where R pools what does not belong together."""

import numpy as np
import pytest
import statsmodels.formula.api as smf

import mimext as mx
import mimext_rbridge as rb
from tests.analysis.cases import assert_pooled_as_in_r, cohort, in_r, without_chl

pytestmark = pytest.mark.filterwarnings("error::mimext.MimextWarning")


def test_columns():
    pooled = mx.pool(cohort().lm("b ~ a"))
    tests = ["estimate", "std_error", "statistic", "df", "p_value"]
    assert list(pooled.summary()) == tests
    assert list(pooled.summary(conf_int=True)) == [*tests, "conf_low", "conf_high"]
    r = in_r(cohort(), "mice::pool(each(lm(b ~ a)), dfcom = 30)$pooled[-1]")
    assert list(pooled.pooled) == list(r)
    np.testing.assert_allclose(mx.pool(pooled.fits, dfcom=30).pooled, r.astype(float), 1e-8)


def test_exponentiate_leaves_the_standard_error_on_the_log_scale():
    pooled = mx.pool(cohort().glm("flag ~ a", "binomial"))
    ours = pooled.summary(conf_int=True, exponentiate=True)
    table = "summary(mice::pool(each(glm(flag ~ a, binomial))), conf.int=TRUE, exponentiate=TRUE)"
    r = in_r(cohort(), f"as.data.frame({table})")[[name.replace("_", ".") for name in ours]]
    np.testing.assert_allclose(ours, r, 1e-6)
    assert ours.std_error.equals(pooled.summary().std_error)


@pytest.mark.parametrize(
    ("fit", "call"),
    [
        (lambda d: smf.ols("b ~ group + a", d).fit(), "lm(b ~ group + a)"),
        (
            lambda d: smf.poisson("count ~ a", d).fit(disp=0),
            "glm(count ~ a, poisson, epsilon = 1e-15)",
        ),
        (
            lambda d: smf.phreg("time ~ a + b", d, status=d.status - 1, ties="efron").fit(),
            "coxph(Surv(time, status) ~ a + b)",
        ),
    ],
)
def test_statsmodels_results(fit, call):
    names = ["estimate", "t", "dfcom", "df", "fmi"]
    r = in_r(cohort(), f"mice::pool(each({call}))$pooled")[names].astype(float)
    for fits in (cohort().apply(fit), [fit(completed) for completed in cohort()]):
        np.testing.assert_allclose(mx.pool(fits).pooled[names], r, 1e-6)


@pytest.mark.filterwarnings("ignore:::statsmodels")
def test_multinomial_and_mixed_models():
    fits = cohort().apply(lambda d: smf.mnlogit("start ~ a", d).fit(disp=0))
    table = mx.pool(fits).pooled
    assert table.estimate["2:a"] == pytest.approx(
        np.mean([f.result.params.loc["a", 1] for f in fits])
    )
    assert table.ubar["2:a"] == pytest.approx(
        np.mean([f.result.bse.loc["a", 1] ** 2 for f in fits])
    )
    mixed = cohort(2).apply(lambda d: smf.mixedlm("b ~ a", d, groups=d.grade).fit())
    assert mixed.terms == ("Intercept", "a")


def test_terms_are_matched_by_name():
    fits = [smf.ols(f, d).fit() for f, d in zip(["b ~ a + w", "b ~ w + a"], cohort(2), strict=True)]
    expected = mx.pool(cohort(2).lm("b ~ a + w")).pooled
    np.testing.assert_allclose(mx.pool(fits).pooled, expected, 1e-7, 1e-20)


def test_fits_that_do_not_belong_together():
    first, second = cohort(2)
    with pytest.raises(mx.InputError, match="only one has the terms 'w'"):
        mx.pool([smf.ols("b ~ a", first).fit(), smf.ols("b ~ a + w", second).fit()])
    renamed = second.assign(group=second.group.cat.rename_categories({"p": "o"}))
    with pytest.raises(mx.InputError, match="group has the levels 'p', 'q', 'r' in one"):
        mx.pool([smf.ols("b ~ group", table).fit() for table in (first, renamed)])
    # The terms agree here, but the reference level is the imputation's own mean.
    with pytest.raises(mx.InputError, match="has the levels"):
        mx.pool(cohort().lm("b ~ factor(ifelse(flag == 'no', mean(a), 9))"))


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: mx.pool(cohort(1).lm("b ~ a")), "at least two imputations"),
        (lambda: mx.pool([]), "no fits"),
        (lambda: mx.pool(cohort()), "Fit a model to the imputations first"),
        (lambda: cohort().apply(lambda d: smf.ols("b ~ a", d)), r"did you call \.fit"),
        (lambda: mx.pool(cohort().lm("b ~ a"), dfcom=-1), "positive"),
        (lambda: mx.pool(cohort().lm("b ~ a")).summary(True, 95), "between 0 and 1"),
        (lambda: mx.pool_scalar([1, 2], [1]), "of one length"),
        (lambda: mx.pool_scalar([1, 2], [1, -1]), "variances"),
        (lambda: mx.pool_scalar([1], [1]), "at least two"),
        (lambda: mx.pool_r_squared(cohort().glm("flag ~ a", "binomial")), "only for linear"),
    ],
)
def test_mistakes_are_named(attempt, message):
    with pytest.raises(mx.InputError, match=message):
        attempt()


@pytest.mark.parametrize("method", ["norm.predict", "mean"])
def test_imputations_without_noise_warn(method):
    data = cohort().data[["a", "b", "w", "year"]]
    formulas = ["a ~ w", "b ~ a"]
    imp = mx.mice(data, formulas=formulas, method={"a": method, "b": "~ exp(a)"}, seed=1)
    for fits in (imp.lm("w ~ a"), imp.lm("w ~ b"), imp.apply(lambda d: smf.ols("w ~ a", d).fit())):
        with pytest.warns(mx.MimextWarning, match=f"'a' was imputed by '{method}'.*invalid"):
            mx.pool(fits)
    assert_pooled_as_in_r(imp.lm("w ~ year"), imp, "lm(w ~ year)", 1e-8)


def test_rows_that_statsmodels_drops_are_reported():
    imp = without_chl()
    with pytest.warns(mx.MimextWarning, match="left up to 10 incomplete rows"):
        imp.apply(lambda d: smf.ols("chl ~ bmi", d).fit())


def test_pool_scalar():
    estimates, variances = np.array([1.2, 0.7, 1.9]), np.array([0.2, 0.3, 0.25])
    r = rb.call("function(q, u) mice::pool.scalar(q, u, n = 30, k = 2)", estimates, variances)
    ours = vars(mx.pool_scalar(list(estimates), variances, n=30, k=2))
    assert ours == pytest.approx({name: r[name] for name in ours}, rel=1e-10)


@pytest.mark.parametrize("adjusted", [False, True])
def test_pool_r_squared(adjusted):
    call = "lm(b ~ a + grade, weights = w)"
    r = in_r(cohort(), f"c(mice::pool.r.squared(each({call}), {str(adjusted).upper()}))")
    fits = cohort().lm("b ~ a + grade", weights="w")
    for given in (fits, mx.pool(fits)):
        np.testing.assert_allclose(mx.pool_r_squared(given, adjusted).iloc[0], r, 1e-8)


def test_a_limit_of_r_squared_stays_below_the_estimate():
    with pytest.warns(mx.CorrectionWarning, match="r-squared-sign"):
        ours = mx.pool_r_squared(cohort().lm("w ~ a")).iloc[0]
    with pytest.warns(mx.RFaultWarning):
        as_r = mx.pool_r_squared(cohort(match_r=True).lm("w ~ a")).iloc[0]
    r = in_r(cohort(match_r=True), "c(mice::pool.r.squared(each(lm(w ~ a))))")
    np.testing.assert_allclose(as_r, r, 1e-8)
    assert ours.conf_low == 0 < ours.estimate < as_r.conf_low


def test_results_show_and_names_stay_text():
    data = cohort().data[["a", "b"]].rename(columns={"a": "<b>a</b>"})
    fits = mx.mice(data, seed=1).lm("b ~ `<b>a</b>`")
    for result in (fits, mx.pool(fits), mx.D1(fits)):
        assert "lm(b ~ `<b>a</b>`)" in repr(result)
        assert "&lt;b&gt;a" in result._repr_html_()
        assert "<b>" not in result._repr_html_()
    assert fits.summary().estimate[2, "`<b>a</b>`"] == fits.analyses[1].estimates[1]
