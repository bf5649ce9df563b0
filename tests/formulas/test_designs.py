"""Designs have the names, the order and the values of R's `model.matrix`."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import mimext_rbridge as rb
from mimext.formulas import parse_formula
from mimext.frames.encoding import encode
from tests.tables import mixed_table

DATA = mixed_table(40).assign(
    y=np.sin(np.arange(40.0)),
    dose=np.tile([0.5, 2.0, 10.0, 2.0], 10),
    tied=np.maximum(np.arange(40.0) - 16, 0),
    done=np.arange(40) % 3 == 0,
    town=pd.Series(np.tile(["york", "Zug", "arles", "Bern"], 10), dtype="str"),
    **{"Solar.R": np.arange(40.0) ** 1.5 + 1, "body mass": np.cos(np.arange(40.0))},
)
TABLE = encode(DATA)
VALUES = dict(zip(TABLE.names, TABLE.values, strict=True))
MODEL_MATRIX = """function(text, d) {
  d$town <- factor(d$town, c("arles", "Bern", "york", "Zug"))
  f <- as.formula(text, env = asNamespace("splines"))
  frame <- suppressWarnings(model.frame(f, d, na.action = na.pass))
  x <- suppressWarnings(model.matrix(terms(frame), frame))
  kept <- colnames(x) != "(Intercept)"
  list(names = I(c("", colnames(x)[kept])), x = I(c(0, x[, kept])), intercept = !all(kept))
}"""


def assert_design_is_rs(right):
    formula = parse_formula(f"y ~ {right}", TABLE.columns, VALUES)
    r = rb.call(MODEL_MATRIX, f"y ~ {right}", DATA)
    assert list(formula.predictor_names) == list(r["names"])[1:]
    assert formula.terms.intercept == r["intercept"]
    np.testing.assert_allclose(formula.predictors(VALUES).ravel(), r["x"][1:], 1e-11, 1e-12)


ALGEBRA = """
    1
    a + b + a
    b:a + a
    a * group * flag
    (a + b + group)^2
    (a + b + group + flag)**3 - a:b
    a^2
    group / a
    (group + flag) / (a + b)
    a %in% group + group
    (a + b) %in% (group + flag)
    group:flag
    group:flag + a:flag
    a:group + group:flag
    0 + group + flag
    a + group:a - 1
    -1 + a + grade + done
    a - 0
    0 + a + 1
    a - (b - 1)
    .
    . - group - `body mass` + log(b)
    (. - town - grade - group)^2
    y + a
    a + offset(log(b))
    grade * done
    town + town:a
    Solar.R * `body mass` + `a`
"""
EXPRESSIONS = """
    I(a^2) + I(-a^2) + I(2^-a*3) + I(2^3^a) + I(a - b - 1) + I(a/b/2) + I(- -a)
    I(a*1e5) + I(a*100000.0+.5) + I(a*0.0001) + I(a*1e-3) + I(a*123456) + I(a+2L) + I(a*pi)
    I(b %% 7) + I(-b %/% 7) + I(2 * b %% 7) + I(a * !done) + I(1 + !a > 0 & done)
    log(b) + log(b, 2) + log(base = 3, b) + log10(b) + log1p(b) + log2(b) + exp(a) + log(a)
    sqrt(b) + abs(a) + floor(a) + ceiling(a) + trunc(a) + sign(a) + plogis(a) + atan(a)
    round(b) + round(a, 2) + round(b, -1) + round(dose) + round(tied * 0.05 + 0.15, 1)
    pmin(a, 0) + pmax(a, 0, b - 55) + pmax(log(a), 0, na.rm = TRUE) + pmin(log(a), 0)
    (a > 0) + I(a > 0 | b < 50) + I(!done) + xor(done, a > 0) + is.na(log(a))
    I(log(a) > 0 & done) + I(log(a) > 0 | done) + ifelse(log(a) > 0, b, NA)
    I(group == 'q') + I(group != "p") + I(grade >= "III") + I(group %in% c("p", "r"))
    I(dose %in% 1:2) + I(factor(dose) == 10) + I(ifelse(done, NA, dose) %in% c(NA, 2))
    ifelse(a > 0, "Up", "down") + ifelse(a > 0, TRUE, done) + ifelse(done, 1, a > 0)
    as.numeric(group) + as.integer(grade) + as.integer(a) + as.numeric(as.character(factor(dose)))
    I(a - mean(a)) + I(a / sd(a)) + I(b > median(b)) + I((a - min(a)) / (max(a) - sum(a) * var(a)))
    I(log(a) - mean(log(a), na.rm = TRUE)) + rowMeans(cbind(a, log(a)), na.rm = T)
    factor(dose) + as.factor(done) + ordered(dose) + factor(grade, ordered = FALSE)
    factor(dose, levels = c(10, 2, 0.5), labels = c("hi", "lo", "lo")) + factor(dose, c(2, 10))
    relevel(group, "r") + relevel(factor(dose), ref = 2) + relevel(factor(dose), ref = "10")
    interaction(flag, group) + as.ordered(group) + droplevels(grade)
    cut(b, 3) + cut(a, c(-Inf, 0, Inf)) + cut(dose, c(0.5, 2, 10), right = FALSE)
    cut(dose, c(0.5, 2, 10), include.lowest = TRUE) + cut(b, c(0, 50.01, 50.02, 1000))
    cut(dose, c(0.5, 2, 10), include.lowest = TRUE, right = FALSE, ordered_result = TRUE)
    cut(b, quantile(b), labels = FALSE) + cut(a, c(-9, 0, 9), c("lo", "hi"))
    poly(a, 3) * flag + poly(b, 1) + poly(b, degree = 2, raw = TRUE)
    scale(a) + scale(b, scale = FALSE) + scale(b, FALSE) + scale(b, 50, 10) + scale(log(a))
    cbind(a, b) + cbind(u = a, b + 1):group + cbind(a + 1, b + 1)
    ns(a, 4) + splines::ns(b, df = 2) + ns(log(a), 3) + ns(a) + ns(tied, 4)
    ns(a, knots = c(-0.5, 0.5), Boundary.knots = c(-1, 1)) + ns(b, 4, intercept = TRUE)
    bs(a) + bs(b, df = 6) + bs(a, knots = 0, degree = 1) + bs(tied, 6)
    bs(a, 5, Boundary.knots = c(-1, 1)) + ns(b, knots = quantile(b, c(0.3, 0.6)))
"""


@pytest.mark.parametrize(
    "right", [line.strip() for line in (ALGEBRA + EXPRESSIONS).split("\n") if line]
)
def test_design(right):
    assert_design_is_rs(right)


RIGHT_SIDES = st.recursive(
    st.sampled_from(["a", "log(b)", "flag", "group", "done", "ordered(dose)"]),
    lambda parts: (
        st.tuples(parts, st.sampled_from(["+", "+", "*", ":", "/", "%in%"]), parts).map(" ".join)
        | parts.map("({})".format)
        | parts.map("({})^2".format)
    ),
    max_leaves=7,
)


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(RIGHT_SIDES, st.sampled_from(["", " - 1", " - flag", " - a:group"]))
def test_any_algebra(right, ending):
    assert_design_is_rs(right + ending)


def test_a_basis_ignores_origin_and_units():
    formula = parse_formula("y ~ poly(a, 3) + ns(a, 3) + scale(a)", TABLE.columns)
    moved = formula.predictors({"a": 1e-9 * (VALUES["a"] + 1e6)})
    np.testing.assert_allclose(moved, formula.predictors(VALUES), atol=1e-8)
