"""logreg, logreg.boot, polyreg and polr give the cells and the stream of live R."""

import numpy as np
import pandas as pd
import pytest

import mimext as mx
import mimext_rbridge as rb
from tests.oracle import assert_same_as_r
from tests.tables import awkward, masked, mixed_table

SHORT = {"m": 2, "maxit": 2}


def assert_same_by_default(data, **arguments):
    ours, _ = assert_same_as_r(data, match_r=False, **arguments)
    assert [event.message for event in ours.events if event.kind == "correction"] == []
    return ours


@pytest.mark.parametrize("seed", [1, 2, 123])
def test_nhanes2_needs_no_correction(seed):
    assert_same_by_default(mx.datasets.nhanes2(), seed=seed)


def test_boys_needs_no_correction():
    assert_same_by_default(mx.datasets.boys(), m=3, maxit=3)


def test_lung_with_factors():
    lung = rb.call(
        """function() transform(survival::lung[-1], sex = factor(sex, 1:2, c("male", "female")),
           ph.ecog = ordered(pmin(ph.ecog, 2)), wt.loss = cut(wt.loss, c(-99, 0, 10, 99)),
           meal.cal = factor(meal.cal > 950))"""
    )
    assert_same_by_default(lung, **SHORT)


@pytest.mark.parametrize(("n", "seed"), [(40, 1), (150, 2), (150, 3), (1500, 4)])
def test_mixed_tables(n, seed):
    assert_same_by_default(masked(mixed_table(n, seed)), seed=seed, **SHORT)


@pytest.mark.parametrize(
    "method",
    [
        {"flag": "logreg.boot"},
        {"flag": "polyreg", "grade": "polyreg"},
        {"flag": "polr", "group": "polr"},
    ],
)
def test_methods_on_other_columns(method):
    assert_same_by_default(masked(mixed_table()), method=method, **SHORT)


@pytest.mark.parametrize("method", ["logreg", "logreg.boot"])
@pytest.mark.parametrize("dtype", ["boolean", float])
def test_logical_and_zero_one_columns(method, dtype):
    data = mixed_table().assign(flag=lambda table: (table.flag == "yes").astype(dtype))
    assert_same_by_default(masked(data), method={"flag": method}, **SHORT)


def test_levels_out_of_alphabetical_order_or_unused():
    data = masked(mixed_table(), ["flag", "group", "grade"])
    data["flag"] = data.flag.cat.rename_categories(["Yes", "no"])
    data["group"] = data.group.cat.set_categories(["r", "unused", "p", "q"])
    data["grade"] = data.grade.cat.set_categories(["0", "I", "II", "IIb", "III", "IV", "V"])
    predictors = {name: ["a", "b"] for name in ("flag", "group", "grade")}
    assert_same_by_default(data, predictor_matrix=predictors, **SHORT)


def test_one_missing_cell_means_no_augmentation():
    data = masked(mixed_table(80), share=0.01)
    data["group"] = data.group.cat.reorder_categories(["r", "p", "q"])
    assert_same_by_default(data, m=6, maxit=1)


@pytest.mark.parametrize(
    ("name", "method"), [("flag", "logreg"), ("flag", "polyreg"), ("group", "polyreg")]
)
def test_no_predictors(name, method):
    data = masked(mixed_table(), [name])
    assert_same_by_default(data, method={name: method}, predictor_matrix={name: []}, **SHORT)


def test_pseudo_observations_stay_within_the_range_of_a_rare_flag():
    data = masked(mixed_table(50), ["flag", "group", "grade"], share=0.4)
    data["rare"], data["common"] = 1.0 * (data.a > 1), 1.0 * (data.b > 38)
    assert_same_by_default(data, m=5, maxit=1)


def test_where_and_ignore():
    data = masked(mixed_table())
    where = data.isna()
    where.iloc[:10, 2:] = True
    assert_same_as_r(data, where=where, ignore=np.arange(len(data)) % 4 == 0, **SHORT)


def test_predictors_with_holes():
    data = masked(mixed_table())
    assert_same_as_r(data, method={"a": ""}, **SHORT)


@pytest.mark.parametrize("iterations", [1, 4])
def test_an_unfinished_fit_is_followed_step_by_step(iterations):
    data = masked(mixed_table(), ["group"], share=0.5)
    ours, _ = assert_same_as_r(data, nnet_maxit=iterations, m=4, maxit=1)
    assert "[stops-short]" in ours.events[0].message


def test_polr_falls_back_where_its_start_does_not_converge():
    x = np.linspace(-3, 3, 200)
    y = pd.cut(x, [-9, -1, 1, 9], labels=["low", "mid", "high"])
    data = pd.DataFrame({"x": x, "y": y}).mask(np.outer(np.arange(200) == 133, [False, True]))
    ours, _ = assert_same_as_r(data, m=8, maxit=1, polr_to_logged_events=True)
    assert ours.events[0].message == "polr falls back to multinom"


@pytest.mark.parametrize(
    ("name", "levels", "fault"),
    [
        ("factor_target_year_predictor", ["low", "mid", "high"], "stops-short"),
        ("separation_one_missing", ["no", "yes"], "separation"),
    ],
)
def test_match_r_reproduces_faults(name, levels, fault):
    ours, _ = assert_same_as_r(awkward(name, y=levels)[0], m=12, maxit=1)
    assert [(e.kind, e.message.split()[-1]) for e in ours.events] == [("fault", f"[{fault}]")]


def test_match_r_sorts_the_levels_of_an_unordered_polr_target():
    data = masked(mixed_table(), ["group"])
    data["group"] = data.group.cat.rename_categories(["low", "mid", "high"])
    assert_same_as_r(data, method={"group": "polr"}, **SHORT)


@pytest.mark.parametrize("seed", [11, 53])
def test_skewed_predictors_that_put_pseudo_observations_far_on_the_wrong_side(seed):
    x, z = np.exp(2 * np.random.default_rng(seed).normal(size=(200, 2))).T
    data = masked(pd.DataFrame({"x": x, "z": z, "y": 1.0 * (x > z)}), ["y"], share=0.3)
    assert_same_by_default(data, method={"y": "logreg"}, m=20, maxit=1)
