"""rf and cart where R goes wrong or cannot be asked."""

import warnings

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import mimext as mx
from mimext.errors import CorrectionWarning, InputError, LimitError, MimextWarning
from mimext.kernels import twister64
from mimext.kernels.cart import grow_tree
from mimext.methods import cart
from tests.oracle import assert_same_as_r, assert_same_imputations
from tests.tables import masked, mixed_table, normal_table, recovery

METHODS = pytest.mark.parametrize("method", ["rf", "cart"])


def quietly(data, **arguments):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", MimextWarning)
        return mx.mice(data, **{"seed": 1, "maxit": 1} | arguments)


def signal_among_noise():
    """Trees that split at random do well enough unless most predictors are useless."""
    noise = normal_table(400, 8, seed=5, rho=0).add_prefix("noise_")
    return normal_table(400, 3, rho=0.9).join(noise)


def twister(seed):
    state = np.empty(twister64.WORDS + 1, np.uint64)
    twister64.start(state, seed)
    return state


@np.errstate(over="ignore")
def test_generator_gives_the_value_that_the_cpp_standard_requires():
    state = twister(5489)
    assert [twister64.next_word(state) for _ in range(10_000)][-1] == 9981545732273789042


@pytest.mark.parametrize("n", [2, 10, 64, 1000])
@np.errstate(over="ignore")
def test_draw_rules_follow_their_definitions(n):
    state = twister(42)
    words = [int(twister64.next_word(state)) for _ in range(100)]
    low_bits = [word % 2 ** (n - 1).bit_length() for word in words]
    expected = {False: [word * n >> 64 for word in words], True: [v for v in low_bits if v < n]}
    for by_mask, values in expected.items():
        state = twister(42)
        assert [twister64.below(state, n, by_mask) for _ in values] == values


@pytest.mark.parametrize(("rule", "cells"), [("linux", [2, 2.75, 13.5]), ("macos", [6.75, 7, 13])])
def test_draw_rule_gives_the_cells_of_that_build_of_ranger(rule, cells):
    """The cells are those of ranger compiled against libstdc++ and against libc++."""
    i = np.arange(1, 21)
    data = normal_table(20, 0).assign(a=7 * i % 20, b=3 * i % 7)
    data["y"] = (i * i % 11 + data.a / 4).mask(np.isin(i, [3, 10, 17]))
    start = data.fillna(0)  # so that no starting values are drawn
    imp = quietly(data, method="rf", m=1, draw_rule=rule, data_init=start)
    assert imp.chains.draws["y"][0].tolist() == cells


def test_cells_do_not_depend_on_threads():
    data = masked(mixed_table(14_000), ["a", "group"])
    one, three = (quietly(data, method="rf", m=1, threads=threads) for threads in (1, 3))
    for name in ("a", "group"):
        assert np.array_equal(one.chains.draws[name], three.chains.draws[name])


def test_cart_can_pause_at_any_node(monkeypatch):
    calls = []
    monkeypatch.setattr(cart, "_WORK_IN_A_CALL", 1)
    monkeypatch.setattr(cart.cart, "grow_tree", lambda *a: calls.append(1) or grow_tree(*a))
    assert_same_as_r(masked(mixed_table(), ["a", "grade"]), method="cart", m=1, maxit=1)
    assert len(calls) > 10


@METHODS
@given(
    column=st.sampled_from(["x0", "x1"]),
    scale=st.sampled_from([1e-9, -1e-9, -1.0, 1.0, 1e9]),
    shift=st.sampled_from([0.0, 1e4, 9e5, 1e7, -1e9, 1e9]),
)
@settings(max_examples=25, deadline=None, derandomize=True)
def test_units_and_origin_do_no_harm(method, column, scale, shift):
    full = signal_among_noise()
    moved = full.assign(**{column: (full[column] + shift) * scale})
    scores = []
    for table in (full, moved):
        data = masked(table, ["x0"], share=0.3)
        imp = quietly(data, method=method, m=20)
        assert np.isin(imp.chains.draws["x0"], data.x0).all()
        scores.append(recovery(imp, table.x0[data.x0.isna()], "x0"))
    assert scores[1] > scores[0] - 0.03


def test_forest_centres_a_distant_outcome():
    full = signal_among_noise()
    full["x0"] += 1e9
    data = masked(full, ["x0"])
    truth = full.x0[data.x0.isna()]
    with pytest.warns(CorrectionWarning, match="'x0'.*distant-outcome"):
        ours = mx.mice(data, method="rf", maxit=1, seed=1)
    _, theirs = assert_same_as_r(data, method="rf", maxit=1)
    assert recovery(ours, truth, "x0") > recovery(theirs, truth, "x0") + 0.05


@pytest.mark.parametrize(
    "options", [{"method": "rf", "ntree": 1}, {"method": "cart", "minbucket": 1}], ids=str
)
def test_a_lone_donor_gives_its_own_value(options):
    data = masked(normal_table(300, 3) + 50, ["x0"])
    with pytest.warns(CorrectionWarning, match="'x0'.*lone-donor"):
        ours = mx.mice(data, maxit=1, seed=1, **options)
    assert np.isin(ours.chains.draws["x0"], data.x0).all()
    _, theirs = assert_same_as_r(data, maxit=1, **options)
    assert not np.isin(theirs.chains.draws["x0"], data.x0).all()
    assert_same_as_r(data - 100, maxit=1, match_r=False, **options)  # negative values are safe


def test_forest_without_predictors_draws_from_all_donors():
    data = masked(mixed_table(), ["a", "group"])
    imp = quietly(data, method="rf", m=100, predictor_matrix=np.zeros((5, 5)))
    assert set(imp.chains.draws["a"].flat) == set(data.a.dropna())
    assert set(imp.chains.draws["group"].flat) == {0, 1, 2}


@METHODS
def test_more_predictors_than_rows_are_all_used(method):
    data = masked(normal_table(40, 60), ["x0"], share=0.3)
    _, unscreened = assert_same_as_r(data, method=method, maxit=1, eps=0)
    assert_same_imputations(quietly(data, method=method), unscreened)


def test_mtry_is_at_most_the_number_of_predictors():
    data = masked(normal_table(60, 3), ["x0"])
    with pytest.warns(MimextWarning, match="fewer than mtry=9"):
        large = mx.mice(data, method="rf", mtry=9, maxit=1, seed=1)
    every = quietly(data, method="rf", mtry=2)
    assert np.array_equal(large.chains.draws["x0"], every.chains.draws["x0"])


@pytest.mark.parametrize(
    ("method", "option", "value"),
    [
        ("rf", "ntree", 0),
        ("rf", "ntree", 2.5),
        ("rf", "mtry", -1),
        ("rf", "min_node_size", "5"),
        ("rf", "min_bucket", True),
        ("rf", "max_depth", 1e30),
        ("rf", "draw_rule", "mac"),
        ("cart", "minbucket", 0),
        ("cart", "minsplit", -3),
        ("cart", "maxdepth", 31),
        ("cart", "xval", -1),
        ("cart", "cp", -0.1),
        ("cart", "cp", float("nan")),
        ("cart", "cp", "small"),
    ],
)
def test_a_bad_option_is_named(method, option, value):
    with pytest.raises(InputError, match=option):
        mx.mice(mx.datasets.nhanes(), method=method, **{option: value})


def test_too_many_trees_are_refused():
    with pytest.raises(LimitError, match="Lower ntree"):
        mx.mice(mx.datasets.nhanes(), method="rf", ntree=10**9)
