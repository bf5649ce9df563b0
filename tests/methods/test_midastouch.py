import tracemalloc

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import mimext as mx
from tests.methods.linear_cases import CASES, corrections, quietly
from tests.oracle import assert_same_as_r
from tests.tables import awkward, masked, mixed_table, normal_table, recovery


def midastouch(data, **arguments):
    return quietly(data, method="midastouch", **{"maxit": 1} | arguments)


@pytest.mark.parametrize("seed", [1, 2])
@pytest.mark.parametrize("case", CASES)
def test_cells_are_rs(case, seed):
    # In boys, R's floor gives the odd child the height of any donor at all.
    arguments = {"m": 2, "maxit": 2, "seed": seed, "match_r": case == "boys"}
    assert_same_as_r(CASES[case](), method="midastouch", **arguments)


@pytest.mark.parametrize("case", ["nhanes", "mixed predictors", "only factors"])
@pytest.mark.parametrize(
    "options",
    [{"outout": False}, {"midas_kappa": 0}, {"midas_kappa": 2.5}, {"ridge": 0.1}, {"ridge": 1e-9}],
    ids=str,
)
def test_options_follow_r(case, options):
    assert_same_as_r(CASES[case](), method="midastouch", m=2, maxit=1, **options)


def test_a_donor_that_alone_determines_a_slope_follows_r():
    data = masked(normal_table(40, 3), ["x0"])
    rows = data.index[data.x0.notna()]
    data["rare"] = data.index.isin([rows[0], *data.index[data.x0.isna()][:2]]).astype(float)
    data.loc[rows[1], "x1"] = 500
    assert_same_as_r(data, method="midastouch", m=10, maxit=1)


@pytest.mark.parametrize(
    "options", [{"ridge": -1}, {"ridge": "small"}, {"midas_kappa": np.nan}, {"outout": "no"}]
)
def test_bad_options_are_named(options):
    with pytest.raises(mx.InputError, match=next(iter(options))):
        midastouch(CASES["nhanes"](), **options)


def test_large_units_are_corrected_unless_rs_numbers_are_asked_for():
    data, truth = awkward("large_target")
    imp = midastouch(data)
    assert corrections(imp) == {"clamped-weights"}
    assert recovery(imp, truth) > 0.89
    assert recovery(assert_same_as_r(data, method="midastouch", maxit=1)[0], truth) < 0.3


def test_small_units_do_not_tie_the_donors_at_the_ceiling():
    x = normal_table(300, 2, rho=0.0)
    y = 1e-9 * (x.x0 + 0.02 * x.x1)
    data = masked(pd.DataFrame({"x": x.x0, "y": y}), ["y"])
    imp = midastouch(data)
    assert "clamped-weights" in corrections(imp)
    assert recovery(imp, y[data.y.isna()]) > 0.98


def test_a_year_keeps_its_slope_unless_rs_numbers_are_asked_for():
    data, truth = awkward("control")
    data["x"] += 2010
    imp = midastouch(data)
    assert corrections(imp) == {"uncentred-ridge"}
    assert recovery(imp, truth) > 0.89
    assert recovery(assert_same_as_r(data, method="midastouch", maxit=1)[0], truth) < 0.7


def test_a_factor_gets_its_donors_level_unless_rs_numbers_are_asked_for():
    data, truth = awkward("numeric_looking_levels", y=["2", "3", "1"])
    imp = midastouch(data)
    assert corrections(imp) == {"codes-as-labels"}
    assert recovery(imp, truth) > 0.6
    assert recovery(assert_same_as_r(data, method="midastouch", maxit=1)[0], truth) < 0.3


def test_a_factor_with_words_for_levels_is_filled_where_r_leaves_it_missing():
    data = masked(mixed_table(), ["flag"])
    assert midastouch(data).complete(1).flag.notna().all()
    ours, _ = assert_same_as_r(data, method="midastouch", m=1, maxit=1)
    assert np.isnan(ours.chains.draws["flag"]).all()


def test_no_predictors_give_a_bootstrap_of_the_donors():
    data = masked(normal_table(400, 2), ["x0"], share=0.5)
    imp = midastouch(data, predictor_matrix=np.zeros((2, 2)), m=10)
    assert corrections(imp) == {"no-distances"}
    assert np.isin(imp.chains.draws["x0"], data.x0).all()
    assert imp.chains.draws["x0"].std() == pytest.approx(data.x0.std(), rel=0.1)


def test_a_singular_resample_still_gives_donors_values():
    data = masked(normal_table(10, 6), ["x0"])
    imp = midastouch(data, ridge=0, m=20)
    assert "singular-resample" in corrections(imp)
    assert np.isin(imp.chains.draws["x0"], data.x0).all()


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.sampled_from("xy"), st.integers(-9, 9), st.sampled_from([0, 300, 1e9]), st.booleans())
def test_units_origin_and_sign_do_no_harm(column, power, shift, negated):
    data, truth = awkward("control")
    baseline = recovery(midastouch(data), truth)
    data[column] = (-1) ** negated * 10.0**power * (data[column] + shift)
    assert abs(recovery(midastouch(data), truth)) > baseline - 0.02


def test_threads_change_no_cell():
    data = masked(normal_table(4000, 3), ["x0"])
    one, three = (midastouch(data, m=1, threads=n).chains.draws["x0"] for n in (1, 3))
    assert np.array_equal(one, three)


def test_memory_is_linear_in_the_rows():
    data = masked(normal_table(10_000, 3), ["x0"])
    midastouch(data.head(500), m=1)
    tracemalloc.start()
    midastouch(data, m=1, threads=1)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 1000 * len(data)  # a weight for each pair would take 12,800 bytes a row


@pytest.mark.parametrize("noise", [0, 1e-5])
def test_a_lone_rare_value_is_imputed_rarely(noise):
    random = np.random.default_rng(0)
    data = pd.DataFrame(random.normal(size=(200, 3)), columns=["x", "z", "y"])
    data["y"] = (100 * (noise * data.y + (data.index == 0))).where(data.index < 150)
    arguments = {"method": "midastouch", "m": 20, "maxit": 1, "seed": 1}
    with pytest.warns(mx.CorrectionWarning, match="dominant-donor"):
        assert (mx.mice(data, **arguments).imp["y"] > 50).mean(axis=None) < 0.03  # 1 in 150
    with pytest.warns(mx.RFaultWarning, match="dominant-donor"):
        assert (mx.mice(data, match_r=True, **arguments).imp["y"] > 50).mean(axis=None) > 0.05
    if noise:  # without it, R's distances are rounding errors
        assert_same_as_r(data, **arguments)
