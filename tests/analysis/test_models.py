"""Pooled lm, glm and Cox models equal R's."""

import pickle
import subprocess
import sys
import warnings

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.optimize import brentq
from scipy.special import expit, softmax

import mimext as mx
import mimext_rbridge as rb
from tests.analysis.cases import assert_pooled_as_in_r, cohort, in_r, without_chl
from tests.oracle import assert_same_as_r

pytestmark = pytest.mark.filterwarnings("error::mimext.MimextWarning")


def r_arguments(options):
    return "".join(f", {name} = {value}" for name, value in options.items())


def complete_table(match_r=False, **columns):
    """Two imputations that agree in these columns."""
    data = pd.DataFrame(columns, dtype=float)
    data["gap"] = (data.index % 3).where(data.index > 0)
    with warnings.catch_warnings(action="ignore"):
        return mx.mice(data, m=2, method="sample", maxit=1, seed=1, match_r=match_r)


def test_nhanes2_from_imputation_to_table():
    imp, theirs = assert_same_as_r(mx.datasets.nhanes2(), seed=123, match_r=False)
    fits = imp.lm("chl ~ age + bmi + hyp")
    assert fits.terms == ("(Intercept)", "age40-59", "age60-99", "bmi", "hypyes")
    assert_pooled_as_in_r(fits, theirs, "lm(chl ~ age + bmi + hyp)", 1e-8)


def test_lung_with_the_cumulative_hazard():
    lung = rb.call("function() survival::lung[c('time', 'status', 'age', 'ph.ecog', 'wt.loss')]")
    lung["status"] -= 1
    lung["ph.ecog"] = lung["ph.ecog"].clip(upper=2).astype("Int64").astype("category")
    lung["hazard"] = mx.nelsonaalen(lung, "time", "status")
    hazard = rb.call("function(d) mice::nelsonaalen(d, time, status)", lung)
    np.testing.assert_allclose(lung.hazard, hazard, 1e-10)
    imp, theirs = assert_same_as_r(lung, seed=123, match_r=False, maxit=2)
    full, null = (
        "Surv(time, status) ~ age + ph.ecog + wt.loss",
        "Surv(time, status) ~ age + wt.loss",
    )
    fits = imp.coxph(full)
    assert_pooled_as_in_r(fits, theirs, f"coxph({full})", 1e-6)
    assert mx.pool(fits).dfcom == lung.status.sum() - 4
    r = in_r(theirs, f"c(mice::D1(each(coxph({full})), each(coxph({null})))$result)")
    np.testing.assert_allclose(mx.D1(fits, imp.coxph(null)).summary().iloc[0], r, 1e-6)


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("b ~ a + I(a^2) + group * flag + grade", {}),
        ("log(b) ~ year + I(year^2) + a", {}),
        ("b ~ 1", {}),
        ("b ~ 0 + group + a", {"weights": "w"}),
        ("I(a > 0) ~ spare + b + offset(w)", {"weights": "misses"}),
        ("b ~ poly(a, 2) + ns(w, 2) + group", {"subset": "group != 'p' & year > 2006"}),
        ("b ~ scale(a)", {"weights": "1 / w^2", "offset": "a * w", "subset": "b < 60"}),
    ],
)
def test_lm(formula, options):
    call = f"lm({formula}{r_arguments(options)})"
    assert_pooled_as_in_r(cohort().lm(formula, **options), cohort(), call, 1e-8)


@pytest.mark.parametrize(
    ("formula", "family", "options"),
    [
        ("flag ~ a + group + grade", "binomial", {}),
        ("group ~ a + b", "binomial(link = 'probit')", {"weights": "misses"}),
        ("I(a > 0) ~ b + year + I(year^2)", "binomial(cloglog)", {"subset": "w > 0.7"}),
        ("cbind(count, misses) ~ a + flag", "binomial", {"weights": "w"}),
        ("flag ~ 0 + a + b", "quasibinomial", {"weights": "w"}),
        ("count ~ a + spare + offset(log(w))", "poisson", {}),
        ("count ~ a * flag", "quasipoisson()", {"offset": "log(time)"}),
        ("b ~ a + group", "gaussian", {"weights": "w"}),
        ("b ~ a + group", "gaussian(log)", {}),
        ("b ~ a + flag", "Gamma", {}),
        ("time ~ a + flag", "Gamma(link = log)", {"weights": "w"}),
        ("b ~ a + flag", "inverse.gaussian", {}),
        ("flag ~ a + b", "binomial(cauchit)", {}),
        ("I(count + 1) ~ a + flag", "poisson(sqrt)", {}),
        ("b ~ 0 + group + a", "Gamma(identity)", {"weights": "w"}),
        ("I(b * 1e7^(flag == 'yes')) ~ flag", "Gamma(log)", {}),
        ("I(b * 1e3^(flag == 'yes')) ~ flag + 0", "inverse.gaussian", {}),
        ("count ~ 0 + offset(log(w)) + a", "poisson", {}),
    ],
)
def test_glm(formula, family, options):
    call = f"glm({formula}, {family}{r_arguments(options)})"
    fits = cohort().glm(formula, family, **options)
    assert_pooled_as_in_r(fits, cohort(), call, 1e-6)
    if "misses" not in options.get("weights", ""):
        r = in_r(cohort(), f"sapply(each({call})$analyses, function(fit) c(logLik(fit)))")
        np.testing.assert_allclose([fit.log_likelihood for fit in fits], r, 1e-8)


def test_the_second_level_is_the_event():
    by_factor = mx.pool(cohort().glm("flag ~ a", sm.families.Binomial())).summary()
    by_number = mx.pool(cohort().glm("as.numeric(flag == 'yes') ~ a", "binomial")).summary()
    np.testing.assert_allclose(by_factor, by_number)
    assert by_factor.estimate["a"] > 0


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("Surv(time, status) ~ a + group + grade", {}),
        ("Surv(time, status == 2) ~ a * flag + year + I(year^2)", {"ties": "breslow"}),
        ("Surv(start, time, status) ~ a + flag", {}),
        ("Surv(time, event = status - 1) ~ a + strata(flag, spare) + offset(log(w))", {}),
        ("Surv(start, time, status) ~ strata(group) + b + strata(flag) - 1", {"subset": "w > 1"}),
        ("Surv(time / 10 + w - w) ~ a", {}),
    ],
)
def test_coxph(formula, options):
    for_r = {name: repr(value) if name == "ties" else value for name, value in options.items()}
    call = f"coxph({formula}{r_arguments(for_r)})"
    assert_pooled_as_in_r(cohort().coxph(formula, **options), cohort(), call, 1e-6)


@pytest.mark.parametrize("seed", range(12))
def test_coxph_on_ties_and_risk_sets_that_run_empty(seed):
    rng, n = np.random.default_rng(seed), 60
    start = rng.integers(0, 3 * seed + 1, n)
    imp = complete_table(
        start=start,
        stop=start + rng.integers(1, 5, n),
        event=rng.random(n) < 0.7,
        x=rng.normal(size=n),
        z=rng.lognormal(size=n),
        centre=rng.integers(0, 1 + seed % 3, n),
    )
    for times, ties in (("start, stop", "efron"), ("start, stop", "breslow"), ("stop", "efron")):
        formula = f"Surv({times}, event) ~ x + z + strata(centre)"
        fit = imp.coxph(formula, ties=ties).analyses[0]
        model = f"each(coxph({formula}, ties = '{ties}'))$analyses[[1]]"
        r = in_r(imp, f"with({model}, unname(c(coefficients, var, loglik[2])))")
        ours = [*fit.estimates, *fit.covariance.flat, fit.log_likelihood]
        np.testing.assert_allclose(ours, r, 1e-6)


@pytest.mark.parametrize("moved", ["I(a * 1e-9)", "I(a * -1e9)", "I(a + 1e9)"])
@pytest.mark.parametrize(
    "fit",
    [
        lambda term: cohort().lm(f"b ~ w + {term}"),
        lambda term: cohort().glm(f"flag ~ w + {term}", "binomial"),
        lambda term: cohort().coxph(f"Surv(time, status) ~ w + {term}"),
    ],
)
def test_units_and_origin_of_a_predictor_do_not_matter(fit, moved):
    before, after = (mx.pool(fit(term)).summary().statistic.abs()[-2:] for term in ("a", moved))
    np.testing.assert_allclose(after, before, 1e-5)


@pytest.mark.parametrize(
    "family", ["gaussian(log)", "Gamma", "Gamma(log)", "quasipoisson", "inverse.gaussian(log)"]
)
@pytest.mark.parametrize("unit", [1e-9, 1e9])
def test_units_of_a_glm_response_do_not_matter(family, unit):
    with warnings.catch_warnings(action="ignore", category=mx.CorrectionWarning):
        fits = [cohort().glm(f"I(b * {factor}) ~ a", family) for factor in (1, unit)]
    before, after = (mx.pool(fit).summary() for fit in fits)
    assert after.statistic["a"] == pytest.approx(before.statistic["a"], rel=1e-4)


def test_a_glm_that_r_stops_early():
    formula = "I(b * 1e-9) ~ a"
    with pytest.warns(mx.CorrectionWarning, match="glm-stops-early"):
        cohort().glm(formula, "gaussian", link="log")
    with pytest.warns(mx.RFaultWarning):
        fits = cohort(match_r=True).glm(formula, "gaussian", link="log")
    assert_pooled_as_in_r(fits, cohort(match_r=True), f"glm({formula}, gaussian(log))", 1e-6)


def test_a_glm_at_the_edge_of_its_means_halves_its_steps_as_r_does():
    imp = complete_table(x=range(8), y=[11, 3, 3, 3, 2, 1, 0, 0])
    call = "glm(y ~ x, poisson(sqrt))"
    assert in_r(imp, f"each({call})$analyses[[1]]$boundary")
    with pytest.warns(mx.MimextWarning, match="edge of the range"):
        fits = imp.glm("y ~ x", "poisson(sqrt)")
    r = in_r(imp, f"sapply(each({call})$analyses, coef)")
    np.testing.assert_allclose(fits.stacked()[0].T, r, 1e-6)


def test_a_binomial_glm_that_runs_away_in_r_finds_its_maximum():
    columns = {"y": [0, 0, 0, 1, 1, 1, 1, 1], "o": [-2, -2, -2, -2, 8, 8, 8, 8]}
    formula = "y ~ 1 + offset(o)"
    with pytest.warns(mx.CorrectionWarning, match="glm-runs-away"):
        fit = complete_table(**columns).glm(formula, "binomial").analyses[0]
    # At the maximum, as many events are expected as were seen.
    assert expit(fit.estimates + columns["o"]).sum() == pytest.approx(5, rel=1e-6)
    audited = complete_table(match_r=True, **columns)
    with pytest.warns(mx.MimextWarning) as caught:
        fits = audited.glm(formula, "binomial")
    assert mx.RFaultWarning in [warning.category for warning in caught]
    r = in_r(audited, f"sapply(each(glm({formula}, binomial))$analyses, coef)")
    np.testing.assert_allclose(fits.stacked()[0][:, 0], r, 1e-6)
    assert (np.abs(r) > 1e10).all()


@pytest.mark.parametrize("formula", ["b ~ a + group", "b ~ 0 + a", "b ~ a + offset(3 * w)"])
def test_fit_statistics(formula):
    table = f"summary(each(lm({formula}, weights = w)), type = 'glance')"
    names = "c('nobs', 'df.residual', 'logLik', 'r.squared', 'adj.r.squared')"
    r = in_r(cohort(), f"sapply({table}[{names}], as.numeric)")
    np.testing.assert_allclose(cohort().lm(formula, weights="w").glance(), r, 1e-8)


def test_fits_can_go_to_another_process():
    fits = cohort(2).glm("flag ~ a + b", "binomial")
    assert mx.D3(pickle.loads(pickle.dumps(fits))) == mx.D3(fits)


def test_weights_and_subset_may_be_arrays():
    imp, data = cohort(), cohort().data
    given = imp.lm("b ~ a", weights=data.w.to_numpy(), subset=data.year > 2008)
    assert_pooled_as_in_r(given, imp, "lm(b ~ a, weights = w, subset = year > 2008)", 1e-8)


def test_incomplete_rows_are_dropped_as_in_r_but_not_in_silence():
    imp = without_chl()
    with pytest.warns(mx.MimextWarning, match="10 rows are left out of each fit, because 'chl'"):
        fits = imp.lm("chl ~ bmi")
    assert_pooled_as_in_r(fits, imp, "lm(chl ~ bmi)", 1e-8)
    assert imp.lm("chl ~ bmi", subset="!is.na(chl)").glance().nobs.tolist() == [15] * 5


@pytest.mark.parametrize(
    ("model", "formula"),
    [
        ("lm", "b ~ a + I(2 * a) + w"),
        ("glm", "b ~ a + I(2 * a) + w"),
        ("coxph", "Surv(time, status) ~ a + I(2 * a) + w"),
    ],
)
def test_an_aliased_term_has_no_estimate(model, formula):
    with pytest.warns(mx.MimextWarning, match=r"'I\(2 \* a\)' are constant or follow"):
        fits = getattr(cohort(), model)(formula)
    r = in_r(cohort(), f"sapply(each({model}({formula}))$analyses, coef)")
    np.testing.assert_allclose(fits.stacked()[0].T, r, 1e-6)
    assert mx.pool(fits).summary().p_value.isna().sum() == 1


def test_fits_without_a_finite_optimum_warn():
    with pytest.warns(mx.MimextWarning, match="separated the outcomes"):
        cohort().glm("I(a > 0) ~ a", "binomial")
    with pytest.warns(mx.MimextWarning, match="'flagyes' did not converge and may be infinite"):
        cohort().coxph("Surv(time, flag == 'no') ~ a + flag")
    with pytest.warns(mx.MimextWarning, match="'time' did not converge and may be infinite"):
        cohort().coxph("Surv(time, status) ~ time")


@pytest.mark.parametrize(
    ("model", "formula", "options", "message"),
    [
        ("lm", "flag ~ a", {}, "family='binomial'"),
        ("lm", "b ~ a", {"weight": "w"}, "Did you mean 'weights'"),
        ("lm", "b ~ a", {"weights": "a"}, "cannot be negative"),
        ("lm", "b ~ a", {"weights": "group"}, "one column of numbers"),
        ("lm", "b ~ a", {"weights": [1, 2]}, "each of the 120 rows"),
        ("lm", "b ~ a", {"subset": "w"}, "true or false"),
        ("lm", "b ~ a", {"subset": "w < 0"}, "No complete row"),
        ("lm", "b ~ flag", {"subset": "flag == 'no'"}, "two or more levels"),
        ("lm", "b ~ log(count)", {}, r"log\(count\) is infinite in row \d"),
        ("lm", "b ~ factor(w)", {}, "as many coefficients as rows"),
        ("lm", "b ~ 0", {}, "no coefficient"),
        ("lm", "b ~ strata(flag)", {}, "is for coxph"),
        ("lm", "Surv(time, status) ~ a", {}, "no other model"),
        ("glm", "b ~ a", {"family": "binomal"}, "Did you mean 'binomial'"),
        ("glm", "b ~ a", {"link": "logg"}, "Did you mean 'log'"),
        ("glm", "status ~ a", {"family": "binomial"}, "runs from 1 to 2"),
        ("glm", "cbind(0 * a, 0 * a) ~ b", {"family": "binomial"}, "every count is zero"),
        ("glm", "a ~ b", {"family": "gaussian(log)"}, "range of valid means"),
        ("coxph", "time ~ a", {}, r"Surv\(time, status\)"),
        ("coxph", "Surv(time, count) ~ a", {}, "0/1, 1/2 or logical"),
        ("coxph", "Surv(time, w < 0) ~ a", {}, "no event"),
        ("coxph", "Surv(time, start, status) ~ a", {}, "do not stop after"),
        ("coxph", "Surv(time, status) ~ 1", {}, "needs a term"),
        ("coxph", "Surv(time, status) ~ a * strata(flag)", {}, "term of its own"),
        ("coxph", "Surv(time, status) ~ a", {"ties": "exact"}, "Unknown ties"),
    ],
)
def test_mistakes_are_named(model, formula, options, message):
    with pytest.raises(mx.InputError, match=message):
        getattr(cohort(), model)(formula, **options)


def test_models_import_no_heavy_library():
    script = """import sys, mimext as mx
imp = mx.mice(mx.datasets.nhanes(), seed=1)
mx.pool(imp.lm("chl ~ age + bmi")).summary(conf_int=True)
imp.glm("I(chl > 190) ~ bmi", "binomial")
print(sorted({"statsmodels", "scipy.stats"} & set(sys.modules)))"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"


def entering_late(span):
    """The later a row enters, the higher its offset `o`, by `span` in all."""
    rng = np.random.default_rng(1)
    start = rng.random(300)
    stop, event = start + rng.exponential(0.2, 300), rng.random(300) < 0.7
    return complete_table(
        start=start, stop=stop, event=event, x=rng.normal(size=300), o=span * start
    )


@pytest.mark.parametrize("span", [10, 15, 20, 25, 30, 35])
def test_coxph_with_late_entry_and_a_wide_offset_is_right_or_says_so(span):
    imp = entering_late(span)
    start, stop, event, x, offset = imp.data[["start", "stop", "event", "x", "o"]].to_numpy(float).T
    at_risk = (start < stop[event > 0, np.newaxis]) & (stop >= stop[event > 0, np.newaxis])

    def score(slope):
        shares = softmax(np.where(at_risk, slope * x + offset, -np.inf), axis=1)
        return x @ event - (shares @ x).sum()

    try:
        fit = imp.coxph("Surv(start, stop, event) ~ x + offset(o)").analyses[0]
    except (mx.MimextWarning, mx.MimextError):
        assert span > 15
    else:
        assert fit.estimates[0] == pytest.approx(brentq(score, -5, 5), abs=1e-6)


@pytest.mark.parametrize(
    ("response", "span"), [("start, stop", 33), ("start, stop", 60), ("stop", 3000)]
)
def test_coxph_refuses_an_offset_that_rounding_would_swallow(response, span):
    with pytest.raises(mx.MimextError, match="offset gives some rows so much more hazard"):
        entering_late(span).coxph(f"Surv({response}, event) ~ x + offset(o)")


def test_coxph_warns_of_a_coefficient_that_rounding_would_swallow():
    rng = np.random.default_rng(1)
    period, own = np.repeat(np.arange(20.0), 30), rng.normal(size=600)
    wait = rng.exponential(np.exp(-own))  # within a period, x has a coefficient of 1
    stop, x = period + np.minimum(wait, 1), own + 3 * period
    stop[0] = 30  # never lets the risk set run empty
    x[0] = -5
    imp = complete_table(start=period, stop=stop, event=(wait < 1) & (stop < 30), x=x)
    with pytest.warns(mx.MimextWarning, match="'x' did not converge"):
        imp.coxph("Surv(start, stop, event) ~ x")


def test_each_imputation_has_its_own_levels():
    imp, formula = cohort(), "a ~ cut(b, quantile(b), include.lowest = TRUE) + poly(count, 2)"
    expected = in_r(imp, f"lapply(each(lm({formula}))$analyses, function(f) names(coef(f)))")
    assert len({tuple(terms) for terms in expected}) > 1
    assert [list(fit.terms) for fit in imp.lm(formula)] == [list(terms) for terms in expected]
