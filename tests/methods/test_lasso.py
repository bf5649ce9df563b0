import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import mimext as mx
from tests.methods.linear_cases import CASES, corrections, quietly
from tests.oracle import assert_same_as_r
from tests.tables import awkward, masked, normal_table, recovery

both = pytest.mark.parametrize("method", ["lasso.norm", "lasso.select.norm"])


@both
@pytest.mark.parametrize("case", CASES)
def test_the_default_gives_rs_cells(case, method):
    assert_same_as_r(CASES[case](), method=method, m=1, maxit=2, match_r=False)


@both
@pytest.mark.parametrize("nfolds", [3, 20])
def test_nfolds_follows_r(method, nfolds):
    assert_same_as_r(CASES["study 20"](), method=method, m=2, maxit=1, nfolds=nfolds)


@both
def test_too_few_folds_are_refused(method):
    with pytest.raises(mx.InputError, match="nfolds"):
        mx.mice(CASES["nhanes"](), method=method, nfolds=2)


@both
def test_more_predictors_than_rows_are_all_seen(method):
    data, truth = awkward("wide")
    assert recovery(quietly(data, method=method), truth) > 0.85


def test_a_saturated_selection_is_cut_back():
    # Every predictor counts a little, so cross-validation often prefers the end of the path.
    x = normal_table(13, 60, rho=0.7)
    data = x.assign(y=x.sum(axis=1).mask(x.index >= 8))
    data.iloc[8:, :-1] = x.iloc[8].to_numpy()  # so these cells differ only by their noise
    imp = quietly(data, method="lasso.select.norm", m=30, maxit=1)
    assert "saturated-selection" in corrections(imp)
    assert imp.chains.draws["y"].std(axis=1).min() > 1e-4 * data.y.std()


@both
def test_no_predictors_give_the_intercept_only_model(method):
    data = masked(5 + 2 * normal_table(400, 2), ["x0"], share=0.5)
    imp = quietly(data, method=method, predictor_matrix=np.zeros((2, 2)), m=10, maxit=1)
    assert corrections(imp) == {"nothing-to-select"}
    assert imp.chains.draws["x0"].mean() == pytest.approx(data.x0.mean(), abs=0.25)
    assert imp.chains.draws["x0"].std() == pytest.approx(data.x0.std(), rel=0.1)


@both
def test_a_constant_training_set_is_logged_and_does_not_stop_the_run(method):
    data = pd.DataFrame({"x": np.arange(40.0), "y": np.r_[1.0, np.zeros(34), [np.nan] * 5]})
    imp = quietly(data, method=method, maxit=1)
    assert "nothing-to-select" in corrections(imp)
    assert np.abs(imp.chains.draws["y"]).max() < 1.5


@both
@settings(derandomize=True, deadline=None, max_examples=20)
@given(st.sampled_from("xy"), st.integers(-9, 9), st.sampled_from([0, 1e9]), st.booleans())
def test_units_origin_and_sign_do_no_harm(method, column, power, shift, negated):
    data, truth = awkward("control")
    baseline = recovery(quietly(data, method=method, maxit=1), truth)
    data[column] = (-1) ** negated * 10.0**power * (data[column] + shift)
    assert abs(recovery(quietly(data, method=method, maxit=1), truth)) > baseline - 0.02
