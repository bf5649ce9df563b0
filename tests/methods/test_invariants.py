"""What holds for every method. A method that is added later joins by itself."""

import warnings

import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import mimext as mx
from mimext.methods.registry import method_class
from mimext.methods.task import Predictors, Targets
from tests.tables import masked, normal_table, recovery

N = 300
BASE = normal_table(N, 3, rho=0.85)
CASES = [
    (method, kind)
    for method in mx.method_names()
    for kind, suitable in {
        "number": (Targets.NUMERIC, Targets.ANY),
        "category": (Targets.BINARY, Targets.CATEGORICAL, Targets.ANY),
    }.items()
    if method_class(method).targets in suitable
]


def complete_table(method, kind):
    if kind == "number":
        return BASE
    cuts = [-9, 0, 9] if method_class(method).targets is Targets.BINARY else [-9, -0.5, 0.5, 9]
    return BASE.assign(x0=pd.cut(BASE.x0, cuts, labels=list("abc")[: len(cuts) - 1]))


def impute(full, method, predictors=("x1", "x2")):
    """The Mids and the hidden values, having checked that every cell is as it should be."""
    data = masked(full, ["x0"], share=0.4)
    roles = dict.fromkeys(predictors, 1)
    if method_class(method).clustered:  # each row twice, so that a cluster has something to copy
        data = pd.concat([data, full if method.endswith("mean") else data], ignore_index=True)
        data["cluster"], roles["cluster"] = np.tile(np.arange(N), 2), -2
        full = pd.concat([full, full], ignore_index=True)
    matrix = 0 * mx.make_predictor_matrix(data)
    matrix.loc["x0", list(roles)] = list(roles.values())
    blots = {"x0": {"ums": "0"}} if method.startswith("mnar") else None
    with warnings.catch_warnings(action="ignore", category=mx.MimextWarning):
        imp = mx.mice(data, 8, method, matrix, maxit=1, seed=1, blots=blots)
    for completed in imp:
        pd.testing.assert_frame_equal(completed[data.x0.notna()], data.dropna(), check_exact=True)
        assert completed.notna().all(axis=None)
    assert np.isfinite(imp.chains.draws["x0"]).all()
    return imp, full.x0[data.x0.isna()]


def error(imp, truth):
    """The root mean squared error in standard deviations, or the share of wrong categories."""
    if truth.dtype == "category":
        return 1 - recovery(imp, truth, "x0")
    return np.sqrt((imp.imp["x0"].sub(truth, axis=0) ** 2).mean(axis=None)) / truth.std()


@pytest.mark.parametrize(("method", "kind"), CASES)
@settings(derandomize=True, deadline=None, max_examples=6)
@given(
    column=st.sampled_from(["x0", "x1", "x2"]),
    scale=st.integers(-9, 9).map(lambda power: 10.0**power),
    sign=st.sampled_from([1, -1]),
    shift=st.sampled_from([0, 30, -2000, 1e6, 1e9]),
)
@example(column="x0", scale=1e-9, sign=1, shift=0)
@example(column="x0", scale=1e9, sign=-1, shift=1e9)
@example(column="x1", scale=1e-9, sign=-1, shift=-1e9)
@example(column="x1", scale=1e9, sign=1, shift=0)
def test_units_origin_and_sign_do_not_degrade_imputations(method, kind, column, scale, sign, shift):
    full = complete_table(method, kind)
    column = "x2" if kind == "category" and column == "x0" else column
    changed = full.assign(**{column: sign * scale * (full[column] + shift)})
    # Losing one of the two predictors adds 0.08 or more, and chance about 0.015.
    assert error(*impute(changed, method)) < error(*impute(full, method)) + 0.05


@pytest.mark.parametrize(("method", "kind"), CASES)
def test_predictors_are_used(method, kind):
    full = complete_table(method, kind)
    with_predictors, without = (error(*impute(full, method, p)) for p in (("x1", "x2"), ()))
    if method_class(method).predictors is Predictors.UNUSED:
        assert with_predictors == pytest.approx(without, abs=1e-12)
    else:
        assert with_predictors < 0.7 * without
