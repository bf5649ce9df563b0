import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import mimext as mx
import mimext_rbridge as rb
from tests.tables import masked, mixed_table, normal_table

IN_PLAIN_R = """function(data, fit) {
  imp <- mice::mice(data, m = 3, maxit = 2, method = "pmm", seed = 4, printFlag = FALSE)
  fits <- eval(str2lang(sprintf("with(imp, %s)", fit)))
  table <- summary(mice::pool(fits), "all", conf.int = TRUE)
  data.frame(table[-1], row.names = as.character(table$term))
}"""


@pytest.fixture(scope="module")
def cohort():
    data = masked(mixed_table(), ["a", "flag", "grade"])
    return data.assign(died=np.arange(len(data)) % 3 > 0)


@pytest.mark.parametrize(
    ("formula", "options", "fit"),
    [
        ("a ~ b * flag + grade", {}, "lm(a ~ b * flag + grade)"),
        ("a ~ ns(b, 2)", {"weights": "b"}, "{ns <- splines::ns; lm(a ~ ns(b, 2), weights = b)}"),
        (
            "flag ~ a + group",
            {"model": "glm", "family": "binomial", "link": "probit"},
            "glm(flag ~ a + group, binomial('probit'))",
        ),
        (
            "Surv(round(b), died) ~ a + flag",
            {"model": "coxph", "ties": "breslow"},
            "survival::coxph(survival::Surv(round(b), died) ~ a + flag, ties = 'breslow')",
        ),
    ],
)
def test_pool_of_native_imputations_is_the_plain_r_script(cohort, formula, options, fit):
    imp = mx.mice(cohort, m=3, maxit=2, method="pmm", seed=4)
    table = rb.pool(imp, formula, **options)
    expected = rb.call(IN_PLAIN_R, cohort, fit).rename(columns=lambda c: c.replace(".", "_"))
    assert list(table.index) == list(expected.index)
    assert table.shape[1] == 14
    assert_allclose(table, expected[table.columns], rtol=1e-12)


def test_the_textbook_analysis():
    table = rb.pool(rb.mice(mx.datasets.nhanes2(), seed=123), "chl ~ age + bmi + hyp")
    assert_allclose(table.loc["bmi", ["estimate", "std_error"]], [5.076024, 2.112246], atol=1e-6)
    assert_allclose(table.loc["bmi", "df"], 10.879, atol=1e-3)


def test_odd_names_keep_the_terms_that_r_gives_them(cohort):
    data = cohort.rename(columns={"b": "q('no') #"})
    table = rb.pool(mx.mice(data, m=2, method="pmm", seed=1), "a ~ `q('no') #` + flag")
    assert list(table.index) == ["(Intercept)", "`q('no') #`", "flagyes"]


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("a ~ file.create('ran')", {}, "calls file.create"),
        ("a ~ base::file.create('ran')", {}, "calls base::file.create"),
        ("a ~ I((file.create)('ran'))", {}, "not allowed"),
        ("a ~ 'file.create'('ran')", {}, "not allowed"),
        ("a ~ b; file.create('ran')", {}, "cannot be read"),
        ("a ~ letters", {}, "not a column"),
        ("a + b", {}, "has no ~"),
        ("a ~ b", {"model": "file.create"}, "Unknown model"),
        ("a ~ b", {"model": "glm", "family": "binomal"}, "Did you mean 'binomial'"),
        ("a ~ b", {"family": "binomial"}, "is for model='glm'"),
    ],
)
def test_pool_refuses(cohort, formula, options, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(mx.MimextError, match=message):
        rb.pool(mx.mice(cohort, m=2, maxit=0, method="pmm", seed=1), formula, **options)
    assert not list(tmp_path.iterdir())


def test_cv_glmnet_meets_the_conditions_of_the_lasso():
    data = normal_table(60, 6).to_numpy()
    x, y = data[:, 1:], data[:, 0]
    fit = rb.cv_glmnet(x, y, foldid=np.arange(60) % 4)
    intercept, *slopes = fit.coef("lambda_min")
    pull = (x - x.mean(axis=0)).T @ (y - intercept - x @ slopes) / 60 / x.std(axis=0)
    active = np.array(slopes) != 0
    assert active.any()
    assert_allclose(pull[active], fit.lambda_min * np.sign(slopes)[active], atol=1e-3)
    assert (np.abs(pull[~active]) <= fit.lambda_min + 1e-3).all()
    assert fit.lambda_min == fit.lambdas[fit.cvm.argmin()] <= fit.lambda_1se
    assert_array_equal(fit.foldid, np.arange(60) % 4 + 1)


def test_cv_glmnet_draws_its_folds_from_the_stream():
    data = normal_table(40, 4)
    stream, twin = mx.RStream(8), mx.RStream(8)
    fit = rb.cv_glmnet(data.iloc[:, 1:], data.x0, alpha=0.5, nfolds=5, seed=stream)
    assert_array_equal(fit.foldid, twin.sample(40) % 5 + 1)
    assert_array_equal(stream.random_seed, twin.random_seed)


@pytest.mark.parametrize(
    ("x", "options", "message"),
    [
        (np.full((9, 2), np.nan), {}, "missing or infinite"),
        (np.ones((8, 2)), {}, "a row for each"),
        (pd.DataFrame({"a": list("abcdefghi")}), {}, "only numbers"),
        (np.ones((9, 2)), {"alpha": 2}, "alpha must lie"),
    ],
)
def test_cv_glmnet_refuses(x, options, message):
    with pytest.raises(mx.InputError, match=message):
        rb.cv_glmnet(x, np.arange(9.0), **options)
