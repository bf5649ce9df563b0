"""Passive imputation and `formulas=` give R's cells."""

import numpy as np
import pandas as pd
import pytest

import mimext as mx
from tests.oracle import assert_same_as_r
from tests.tables import masked, mixed_table

MIXED = masked(mixed_table(100), ["a", "b", "flag"])


def test_boys_with_passive_bmi():
    boys = mx.datasets.boys()[["age", "hgt", "wgt", "bmi", "reg"]]
    matrix = mx.mice(boys, maxit=0, seed=1).predictor_matrix
    matrix.loc[["hgt", "wgt"], "bmi"] = 0
    method = {"bmi": "~ I(wgt / (hgt/100)^2)", "reg": "pmm"}
    imp, _ = assert_same_as_r(boys, method=method, predictor_matrix=matrix, m=2, maxit=2)
    filled = imp.complete(2)[boys.bmi.isna()]
    np.testing.assert_allclose(filled.bmi, filled.wgt / (filled.hgt / 100) ** 2)


@pytest.mark.parametrize(
    ("derived", "text"),
    [
        (lambda d: np.log(d.b), "~ log(b)"),
        (lambda d: d.a * d.b, "~I((a - mean(a)) * b)"),
        (lambda d: (d.a > 0).where(d.a.notna()).astype(float), "~ I(as.integer(a > 0 | b > 60))"),
        (lambda d: (d.a > 0).where(d.a.notna()).astype("boolean"), "~ I(a > 0)"),
        (lambda d: pd.cut(d.a, [-9, 0, 9], labels=["lo", "hi"]), "~ ifelse(a > 0, 'hi', 'lo')"),
        (lambda d: pd.cut(d.a, [-9, 0, 9], labels=["2", "1"]), "~ ifelse(a > 0, 1, 2)"),
        (lambda d: pd.cut(d.a, [-9, 0, 9], labels=["u", "v"]), "~cut(a, c(-9, 0, 9), c('u', 'v'))"),
    ],
)
def test_passive_columns_of_each_type(derived, text):
    data = MIXED.assign(z=derived)
    formulas = ["a ~ b + flag", "b ~ a + group", "flag ~ a + b", "z ~ a"]
    assert_same_as_r(data, formulas=formulas, method={"z": text}, m=2, maxit=2)


@pytest.mark.parametrize(
    "formulas",
    [
        ["a ~ .", "b ~ .", "flag ~ ."],
        ["a ~ b * group + I(b^2)", "b ~ grade + a:flag", "flag ~ a + log(b)"],
        ["a + b ~ group:flag + grade + flag", "flag ~ 1"],
        ["b + a + flag ~ (group + grade)"],
        ["a ~ splines::ns(b, 2):flag", "b ~ poly(a, 2) + I(a > 0)", "flag ~ group / scale(a)"],
        ["a ~ factor(as.integer(grade) %% 3) + b", "b ~ a", "flag ~ cut(a, c(-9, 0, 9))"],
    ],
)
def test_formulas(formulas):
    assert_same_as_r(
        MIXED,
        formulas=formulas,
        method={"a": "norm"} if "a ~" in formulas[0] else None,
        m=2,
        maxit=2,
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"method": {"a": "~ b + 1"}}, r"Write '~ I\(b \+ 1\)'"),
        ({"method": {"a": "~ group"}}, "the column is numeric"),
        ({"method": {"a": "~ cbind(b, b)"}}, "2 columns"),
        ({"method": {"flag": "~ ifelse(a > 0, 'Yes', 'no')"}}, "gives 'Yes'"),
        ({"method": {"a": "~ log(c)"}}, "Unknown column"),
        ({"formulas": ["log(b) ~ a"]}, "Transform the column"),
        ({"formulas": ["b ~ flag + (a > 0)"]}, r"as I\(a > 0\)"),
        ({"formulas": ["b ~ 0 + a"]}, "always has an intercept"),
    ],
)
def test_mistakes_are_named(arguments, message):
    with pytest.raises(mx.InputError, match=message):
        mx.mice(MIXED, seed=1, **arguments)


def test_a_dot_does_not_swallow_the_rest_of_the_formula():
    def draws(formula):
        formulas = [formula, "b ~ a", "flag ~ a"]
        return mx.mice(MIXED, formulas=formulas, m=1, maxit=1, seed=1).chains.draws["a"]

    with pytest.warns(mx.CorrectionWarning, match="formula-dot"):
        dotted = draws("a ~ . - group + I(b^2)")
    np.testing.assert_array_equal(dotted, draws("a ~ b + flag + grade + I(b^2)"))
    assert_same_as_r(MIXED, formulas=["a ~ . - group + I(b^2)", "b ~ a", "flag ~ a"], m=1, maxit=1)
