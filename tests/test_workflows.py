"""Whole analyses, each beside the R script that it replaces."""

import numpy as np
import pandas as pd

import mimext as mx
import mimext_rbridge as rb

COLUMNS = {"estimate": "estimate", "std_error": "std.error", "df": "df", "p_value": "p.value"}


def assert_same_results(imp, fits, in_r):
    ours, theirs = imp.complete("long").drop(columns=".id"), in_r["long"].drop(columns=".id")
    pd.testing.assert_frame_equal(ours, theirs.set_axis(ours.index), check_dtype=False, rtol=1e-8)
    table, expected = mx.pool(fits).summary(), in_r["pooled"]
    assert list(table.index) == list(expected.term)
    np.testing.assert_allclose(table[list(COLUMNS)], expected[list(COLUMNS.values())], rtol=1e-6)


def test_nhanes2_with_the_defaults():
    in_r = rb.call("""function() {
        imp <- mice::mice(mice::nhanes2, seed = 123, printFlag = FALSE)
        fits <- with(imp, lm(chl ~ age + bmi + hyp))
        list(long = mice::complete(imp, "long"), pooled = summary(mice::pool(fits)))
    }""")
    imp = mx.mice(mx.datasets.nhanes2(), seed=123)
    assert_same_results(imp, imp.lm("chl ~ age + bmi + hyp"), in_r)


def test_boys_with_passive_bmi_and_squeezed_tv():
    in_r = rb.call("""function() {
        set.seed(123)
        dry <- mice::mice(mice::boys, maxit = 0)
        method <- replace(dry$method, c("bmi", "tv"), c("~ I(wgt / (hgt / 100)^2)", "norm"))
        predictors <- dry$predictorMatrix
        predictors[c("hgt", "wgt"), "bmi"] <- 0
        post <- replace(dry$post, "tv", "imp[[j]][, i] <- mice::squeeze(imp[[j]][, i], c(1, 25))")
        imp <- mice::mice(mice::boys, 5, method, predictors, post = post, printFlag = FALSE)
        fits <- with(imp, lm(tv ~ age + I(age^2) + bmi + gen))
        list(long = mice::complete(imp, "long"), pooled = summary(mice::pool(fits)))
    }""")
    boys, stream = mx.datasets.boys(), mx.RStream(123)
    dry = mx.mice(boys, maxit=0, seed=stream)
    method = dry.method | {"bmi": "~ I(wgt / (hgt / 100)^2)", "tv": "norm"}
    predictors = dry.predictor_matrix
    predictors.loc[["hgt", "wgt"], "bmi"] = 0
    imp = mx.mice(boys, 5, method, predictors, post={"tv": mx.squeeze(1, 25)}, seed=stream)
    assert_same_results(imp, imp.lm("tv ~ age + I(age^2) + bmi + gen"), in_r)


def test_lung_with_the_hazard_a_cox_model_and_d1():
    in_r = rb.call("""function() {
        lung <- transform(survival::lung, inst = NULL, ph.ecog = factor(pmin(ph.ecog, 2)))
        data <- cbind(lung, hazard = mice::nelsonaalen(lung, time, status))
        predictors <- mice::make.predictorMatrix(data)
        predictors[, "time"] <- 0
        imp <- mice::mice(data, predictorMatrix = predictors, seed = 123, printFlag = FALSE)
        Surv <- survival::Surv
        fits <- with(imp, survival::coxph(Surv(time, status) ~ age + sex + ph.ecog + wt.loss))
        null <- with(imp, survival::coxph(Surv(time, status) ~ age + sex + wt.loss))
        list(lung = lung, long = mice::complete(imp, "long"), pooled = summary(mice::pool(fits)),
             d1 = as.vector(mice::D1(fits, null)$result))
    }""")
    data = in_r["lung"].assign(hazard=mx.nelsonaalen(in_r["lung"], "time", "status"))
    imp = mx.mice(data, predictor_matrix=mx.make_predictor_matrix(data).assign(time=0), seed=123)
    fits = imp.coxph("Surv(time, status) ~ age + sex + ph.ecog + wt.loss")
    assert_same_results(imp, fits, in_r)
    test = mx.D1(fits, imp.coxph("Surv(time, status) ~ age + sex + wt.loss"))
    np.testing.assert_allclose([test.statistic, test.p_value], in_r["d1"][[0, 3]], rtol=1e-6)
