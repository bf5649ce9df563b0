"""Each setting of the sampler gives R's cells and R's final stream."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest

import mimext as mx
import mimext_rbridge as rb
from tests.oracle import assert_same_as_r
from tests.tables import masked, mixed_table, normal_table

DATA = masked(normal_table(80, 4), ["x0", "x1", "x3"]).assign(x1=lambda d: d.x1.mask(d.x2 > 1))
MIXED = masked(mixed_table(), share=0.1)
SOME_CELLS = DATA.isna() | (normal_table(80, 4, seed=5) > 1.2)
FEWER = mx.make_predictor_matrix(DATA).assign(x1=0)

SETTINGS = {
    "one method each": {"method": ["norm", "pmm", "", "norm.boot"]},
    "dict out of order": {"method": {"x3": "norm.nob", "x0": "mean"}},
    "predictor matrix": {"predictor_matrix": FEWER},
    "shuffled matrix": {"predictor_matrix": FEWER.iloc[::-1, [2, 0, 3, 1]]},
    "predictor lists": {"predictor_matrix": {"x0": ["x2"], "x1": "x0"}},
    "no predictors": {"predictor_matrix": {"x0": []}, "method": "norm"},
    "listed visits": {"visit_sequence": ["x3", "x0", "x1", "x0"]},
    **{name: {"visit_sequence": name} for name in ("roman", "arabic", "monotone", "revmonotone")},
    "one monotone pass": {"visit_sequence": "monotone", "maxit": 1},
    "observed cells too": {"where": SOME_CELLS, "method": "norm"},
    "every cell": {"where": "all"},
    "ignored rows": {"ignore": np.arange(80) % 3 == 0},
    "blocks": {"blocks": [["x3", "x0"], "x1", "x2"]},
    "named blocks": {"blocks": {"pair": ["x0", "x1"], "x3": "x3"}, "method": {"pair": "norm"}},
    "squeeze": {"method": "norm", "post": {"x0": mx.squeeze(-0.5, 0.5)}},
    "starting values": {"data_init": normal_table(80, 4, seed=9)},
    "default methods": {"default_method": ["norm", "pmm", "pmm", "pmm"]},
    "dry run": {"maxit": 0},
    "one imputation": {"m": 1},
    "donors": {"donors": 1},
    "more donors than rows": {"donors": 500},
    "blots": {"blots": {"x0": {"donors": 9}}},
    "matchtype 0": {"matchtype": 0},
    "matchtype 2": {"matchtype": 2},
    "exclude": {"exclude": DATA.x0.dropna().head(30).tolist()},
    "no screening": {"eps": 0},
}


@pytest.mark.parametrize("name", SETTINGS)
def test_setting(name):
    native, in_r = assert_same_as_r(DATA, **{"m": 2, "maxit": 2, "seed": 11, **SETTINGS[name]})
    pd.testing.assert_frame_equal(native.predictor_matrix, in_r.predictor_matrix)
    assert (native.method, native.visit_sequence) == (in_r.method, in_r.visit_sequence)
    pd.testing.assert_frame_equal(native.chain_mean, in_r.chain_mean, atol=1e-9)
    pd.testing.assert_frame_equal(native.chain_var, in_r.chain_var, atol=1e-9)


@pytest.mark.parametrize("options", [{}, {"quantify": False}, {"exclude": "q"}, {"trim": 30}])
@pytest.mark.parametrize("seed", range(3))
def test_pmm_on_factors(options, seed):
    native, in_r = assert_same_as_r(MIXED, method="pmm", m=2, maxit=2, seed=seed, **options)
    pd.testing.assert_frame_equal(native.chain_mean, in_r.chain_mean)


@pytest.mark.parametrize("seed", range(5))
def test_pmm_on_a_factor_with_more_levels_than_predictors(seed):
    data = masked(mixed_table(seed=seed)[["a", "b", "grade"]], ["grade"])
    assert_same_as_r(data, method="pmm", m=2, maxit=1, seed=seed)


def test_calls_share_a_stream_as_after_set_seed():
    source = """function(data) {
        set.seed(5); mice::mice(data, maxit = 0)
        as.matrix(mice::mice(data, printFlag = FALSE)$imp$x1)
    }"""
    stream = mx.RStream(5)
    mx.mice(DATA, maxit=0, seed=stream)
    np.testing.assert_array_equal(mx.mice(DATA, seed=stream).imp["x1"], rb.call(source, DATA))


def test_a_run_without_a_seed_can_be_repeated():
    first = mx.mice(DATA)
    pd.testing.assert_frame_equal(
        first.complete("long"), mx.mice(DATA, seed=first.seed).complete("long")
    )
    assert mx.mice(DATA).seed != first.seed


def test_a_post_function_sees_labels_and_current_values():
    def lowest_if_small(draws, rows):
        return draws.mask(rows.b < 50, "I")

    source = """function(data) {
        post <- mice::make.post(data)
        post["grade"] <- "imp[[j]][data$b[!r[, j]] < 50, i] <- 'I'"
        imp <- mice::mice(data, method = "pmm", post = post, seed = 2, printFlag = FALSE)
        mice::complete(imp, 5)
    }"""
    native = mx.mice(MIXED, method="pmm", post={"grade": lowest_if_small}, seed=2).complete(5)
    pd.testing.assert_frame_equal(native, rb.call(source, MIXED).set_axis(MIXED.index))


def test_nothing_is_learnt_from_ignored_rows():
    ignore = np.arange(80) >= 60
    changed = DATA.copy()
    changed.loc[ignore] += 100
    a, b = (mx.mice(d, method="norm", ignore=ignore, seed=1).complete(5) for d in (DATA, changed))
    pd.testing.assert_frame_equal(a[~ignore], b[~ignore], atol=1e-9)


def test_logged_events_equal_r():
    data = DATA.assign(same=1.0, twice=2 * DATA.x2, rare=DATA.x0.isna().astype(float))
    native, in_r = assert_same_as_r(data, m=2, maxit=2, seed=1)
    columns = ["it", "im", "meth", "out"]
    assert set(native.logged_events.meth) == {"constant", "collinear", "pmm"}
    pd.testing.assert_frame_equal(native.logged_events[columns], in_r.logged_events[columns])


@pytest.mark.parametrize("shape", ["long", "stacked", "broad", "repeated"])
@pytest.mark.parametrize("include", [False, True])
def test_shapes_of_complete(shape, include):
    data = mx.datasets.nhanes()
    source = """function(shape, include)
        mice::complete(mice::mice(mice::nhanes, 2, seed = 1, printFlag = FALSE), shape, include)"""
    native, in_r = (
        mx.mice(data, 2, seed=1).complete(shape, include),
        rb.call(source, shape, include),
    )
    assert list(native.columns) == list(in_r.columns)
    np.testing.assert_array_equal(native.astype(float), in_r.astype(float))


def test_a_registered_method_runs_in_the_chain(monkeypatch):
    @dataclass(frozen=True)
    class Fitted(mx.Method):
        offset: float = 0.0

        def __call__(self, task, stream):
            x, wanted = (np.insert(x, 0, 1, axis=1) for x in (task.x_observed, task.x_wanted))
            return wanted @ np.linalg.lstsq(x, task.y_observed)[0] + self.offset

    monkeypatch.setattr("mimext.methods.registry._registered", {})
    mx.register_method("fitted", Fitted)
    own = mx.mice(DATA, method="fitted", seed=1).complete(1)
    shifted = mx.mice(DATA[["x0", "x2"]], method=Fitted(offset=100), seed=1).imp["x0"]
    pd.testing.assert_frame_equal(own, mx.mice(DATA, method="norm.predict", seed=1).complete(1))
    assert (shifted > 90).all(axis=None)


def test_a_long_run_shows_progress(monkeypatch, capsys):
    monkeypatch.setattr("mimext.frames.progress._PATIENCE", 0)
    mx.mice(DATA, seed=1, progress=False)
    assert "Imputing" not in capsys.readouterr().err
    mx.mice(DATA, seed=1, progress=True)
    assert "75/75" in capsys.readouterr().err
