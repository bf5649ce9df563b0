"""Ordinary tables on which mice goes wrong: right by default, and R's numbers on request."""

import warnings

import numpy as np
import pandas as pd
import pytest

import mimext as mx
import mimext_rbridge as rb
from tests.oracle import assert_same_as_r
from tests.tables import awkward, masked, normal_table, recovery

GRADES = ["low", "mid", "high"]

# table: (its levels, the call, the fault, the right recovery of the hidden values)
CORRECTED = {
    "small_target": ({}, {}, "small-units", 0.91),
    "large_target": ({}, {"method": "midastouch"}, "", 0.92),
    "factor_target_year_predictor": ({"y": GRADES}, {}, "", 0.71),
    "high_positive_cor": ({}, {}, "strong-predictor", 0.98),
    "near_duplicate_target": ({}, {}, "collinear", 0.99),
    "items_and_totals": ({}, {}, "dependent-predictors", 0.82),
    "numeric_looking_levels": ({"y": ["2", "3", "1"]}, {"method": "midastouch"}, "", 0.7),
    "text_predictor": ({}, {}, "text", 0.69),
    "id_factor": ({"id": None}, {}, "identifier", 0.90),
    "wide": ({}, {"method": "lasso.norm"}, "too-wide", 0.89),
}
SINGULAR_IN_R = {"items_and_totals", "id_factor", "wide"}


def corrected(data, **arguments):
    with pytest.warns(mx.CorrectionWarning, match="R's numbers differ") as caught:
        imp = mx.mice(data, **{"seed": 1, **arguments})
    assert sum(warning.category is mx.CorrectionWarning for warning in caught) == 1
    return imp, " ".join(imp.logged_events.query("kind == 'correction'").out)


@pytest.mark.parametrize("name", CORRECTED)
def test_the_default_is_right_and_says_so(name):
    levels, call, fault, right = CORRECTED[name]
    data, truth = awkward(name, **levels)
    imp, events = corrected(data, m=20, **call)
    assert f"[{fault}" in events
    assert recovery(imp, truth) > right - 0.05


@pytest.mark.parametrize(
    "name", sorted({*CORRECTED, "tied_predictions", "inf_predictor"} - SINGULAR_IN_R)
)
def test_match_r_reproduces_the_fault_and_names_it(name):
    levels, call, *_ = CORRECTED.get(name, ({"g": None} if "tied" in name else {}, {}))
    data, _ = awkward(name, **levels)
    assert_same_as_r(data, seed=1, **call)
    with pytest.warns(mx.RFaultWarning, match="match_r=True does the same"):
        mx.mice(data, seed=1, match_r=True, **call)


@pytest.mark.parametrize(
    ("name", "method", "rule_off"),
    [("small_target", "pmm", {"eps": 0}), ("high_positive_cor", "norm", {"maxcor": 1})],
)
def test_a_correction_equals_r_with_the_rule_turned_off(name, method, rule_off):
    data, _ = awkward(name)
    in_r, (ours, _) = (
        rb.mice(data, method=method, seed=1, **rule_off),
        corrected(data, method=method),
    )
    pd.testing.assert_frame_equal(ours.complete("long"), in_r.complete("long"), rtol=1e-8)


@pytest.mark.parametrize("sign", [1, -1])
def test_pmm_beside_a_near_duplicate_keeps_the_slope(sign):
    slopes = []
    for seed in range(40):
        x, noise = normal_table(100, 2, seed, rho=0).to_numpy().T
        data = masked(pd.DataFrame({"x": sign * x, "y": x + noise / 20}), ["y"], 0.3)
        imp, events = corrected(data, maxit=1, seed=seed)
        assert "sparse-donors" in events
        slopes.append(sign * mx.pool(imp.lm("y ~ x")).summary().estimate["x"])
    assert np.mean(slopes) == pytest.approx(1, abs=0.003)  # three standard errors


def test_new_values_from_pmm_stay_whole_and_positive():
    x = np.exp(normal_table(100, 1).x0)
    data = masked(pd.DataFrame({"x": x, "y": (1000 * x).round().astype("Int64")}), ["y"], 0.3)
    data.loc[data.y.isna().idxmax(), "x"] = -1
    filled = corrected(data)[0].complete(1).y
    assert filled.dtype == "Int64"
    assert filled.min() > 0


@pytest.mark.parametrize("name", ["control", "nhanes", "nhanes2", "airquality", "boys"])
def test_well_behaved_data_keep_the_cells_of_r_without_a_warning(name):
    package = "datasets" if name == "airquality" else "mice"
    data = awkward(name)[0] if name == "control" else rb.call("getExportedValue", package, name)
    for seed in range(2 if name == "boys" else 8):
        assert_same_as_r(data, seed=seed, m=2, match_r=False)
        with warnings.catch_warnings(action="error"):
            mx.mice(data, seed=seed)


def test_a_rank_deficient_resample_still_gives_values():
    data, truth = awkward("near_duplicate_flags")
    imp, events = corrected(data, method="norm.boot", seed=10)
    assert "aliased-resample" in events
    assert recovery(imp, truth) > 0.85


def test_a_large_tie_is_drawn_from_as_a_whole():
    data, _ = awkward("tied_predictions", g=None)
    imp, _ = corrected(data)
    assert imp.imp["y"].nunique().min() > 25  # R's five donors in each of two groups give 10
    donors = data.dropna().set_index("y").g
    assert all(set(donors[[value]]) >= {data.g[row]} for row, value in imp.imp["y"][1].items())


@pytest.mark.parametrize("method", ["polyreg", "polr", "pmm", "midastouch", "rf", "cart"])
def test_an_unused_level_is_never_imputed(method):
    data, truth = awkward("unused_level_one_missing", y=["none", *GRADES])
    with warnings.catch_warnings(action="ignore"):
        cells = mx.mice(data, m=40, maxit=1, method=method, seed=1).imp["y"].iloc[0]
    assert "none" not in set(cells)
    assert cells.mode()[0] == truth.iloc[0] == "high"


def test_separation_with_one_missing_cell():
    data, _ = awkward("separation_one_missing", y=["no", "yes"])
    imp, _ = corrected(data, m=300, maxit=1)
    assert (imp.imp["y"] == "yes").mean(axis=None) > 0.95


@pytest.mark.parametrize(
    ("name", "call", "message"),
    [
        ("wide", {}, "'y' has .* too many for pmm. Use 'lasso.norm' .*quickpred"),
        ("wide", {"method": "norm.predict"}, "too many for norm.predict"),
        ("four_observed", {"method": "norm.boot"}, "'y' has 4 observed values"),
        ("inf_predictor", {}, "'x' has -inf in row 0"),
        ("unimputed_predictor", {"method": ["", "", "pmm"]}, "20 cells in rows where 'z' is"),
    ],
)
def test_what_cannot_be_done_is_refused(name, call, message):
    with pytest.raises(mx.InputError, match=message):
        mx.mice(awkward(name)[0], seed=1, **call)


def test_match_r_leaves_the_holes_that_r_leaves():
    data, _ = awkward("unimputed_predictor")
    native, _ = assert_same_as_r(data, method=["", "", "pmm"], seed=1)
    assert native.complete(1).y.isna().sum() == 20


def test_no_donors_nearby_keeps_the_numbers_of_r_with_advice():
    data, _ = awkward("missing_tail")
    assert_same_as_r(data, seed=1, match_r=False)
    with pytest.warns(mx.MimextWarning, match="cannot extrapolate.*'norm'"):
        mx.mice(data, seed=1)


def hide(data, column="x0"):
    incomplete = masked(data, [column], share=0.3)
    return incomplete, data[column][incomplete[column].isna()]


def test_a_correlation_from_one_wild_row_removes_nothing():
    data = normal_table(200, 3).assign(x0=lambda d: d.x2 - d.x1)
    data.loc[200] = [0, 1e4, 1e4]
    incomplete, truth = hide(data)
    imp, events = corrected(incomplete)
    assert "only through a few rows" in events
    assert recovery(imp, truth, "x0") > 0.95


def test_a_correlation_from_two_shared_rows_removes_nothing():
    data = normal_table(200, 3, rho=0.8)
    incomplete = data.assign(x0=data.x0[:101], x1=data.x1[99:])
    imp, _ = corrected(incomplete)
    assert imp.complete(1).notna().all(axis=None)
    assert recovery(imp, data.x0[101:], "x0") > 0.4


def test_the_difference_of_two_near_duplicates_is_kept_where_it_predicts():
    x = normal_table(200, 3, rho=0)
    data = pd.DataFrame({"x0": x.x1 + 0.3 * x.x0, "start": 1000 * x.x2, "end": 1000 * x.x2 + x.x1})
    incomplete, truth = hide(data)
    assert recovery(corrected(incomplete)[0], truth, "x0") > 0.85


def test_a_harmless_duplicate_is_dropped_as_in_r():
    data = masked(normal_table(), ["x0"]).assign(pounds=lambda d: (2.2 * d.x1).round(2))
    native, _ = assert_same_as_r(data, seed=1, match_r=False)
    assert list(native.logged_events.meth) == ["collinear"]


@pytest.mark.parametrize("link", ["twin", "negative twin", "total", "passive total"])
def test_cells_that_fix_each_other_do_not_keep_their_starting_values(link):
    data = normal_table(300, 4, rho=0.8)
    noise = normal_table(300, 1, seed=4).x0 / 100
    twins = {"twin": data.x0 + noise, "negative twin": noise - data.x0}
    incomplete, truth = hide(data.assign(partner=twins.get(link, data.x0 + data.x1)))
    incomplete["partner"] = incomplete.partner.mask(incomplete.x0.isna())
    method = {"x0": "norm", "partner": "~ I(x0 + x1)" if "passive" in link else "norm"}
    imp, events = corrected(incomplete, method=method)
    assert "stuck-chain" in events
    assert recovery(imp, truth, "x0") > 0.65  # the other columns explain 74% of x0
    completed = imp.complete(1)
    kept = completed.partner - (0 if link in twins else completed.x1)
    assert abs(kept.corr(completed.x0)) > 0.999


def test_a_column_between_two_twins_keeps_its_relation_to_them():
    data = normal_table(6000)
    data["twin"] = data.x0 + normal_table(6000, 1, seed=4).x0 / 100
    data.loc[:2999, ["x0", "x1", "twin"]] = np.nan
    filled = corrected(data, method="norm", m=1)[0].complete(1)[:3000]
    assert filled.x0.corr(filled.x1) == pytest.approx(0.5, abs=0.05)


def test_a_constant_with_missing_cells_is_filled():
    imp, _ = corrected(masked(normal_table().assign(x0=7.0)))
    assert (imp.complete(1).x0 == 7).all()


@pytest.mark.parametrize("n", [9, 120])
def test_a_text_identifier_is_carried_along_as_in_r(n):
    data = masked(normal_table(n, 2)).assign(name=[f"p{row}" for row in range(n)])
    with pytest.warns(mx.MimextWarning, match=f"'name' has {n} different values"):
        imp = mx.mice(data, seed=1)
    expected = rb.mice(data, seed=1).complete(1)
    pd.testing.assert_frame_equal(imp.complete(1), expected)
    assert np.array_equal(imp.complete(1).name, data.name)


def test_a_predictor_that_is_flat_only_in_the_observed_rows_is_dropped_in_any_units():
    data = masked(normal_table(200), ["x0"])
    noise = np.random.default_rng(5).normal(size=200)
    data["w"] = np.where(data.x0.isna(), noise, 1e-7 * noise)
    small, _ = assert_same_as_r(data, method="norm", m=2, maxit=1, match_r=False)
    large, events = corrected(data.assign(w=1e9 * data.w), method="norm", m=2, maxit=1)
    assert "flat-predictor" in events
    pd.testing.assert_frame_equal(large.imp["x0"], small.imp["x0"])
