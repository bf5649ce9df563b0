"""The warning that gross outliers have moved the fit of a method that does not resist them."""

import numpy as np
import pandas as pd
import pytest

import mimext as mx
import mimext_rbridge as rb
from mimext.engine import sampler
from tests.tables import AWKWARD, masked, normal_table

pytestmark = pytest.mark.filterwarnings("ignore::mimext.MimextWarning")


def alarms(data, **arguments):
    imp = mx.mice(data, **{"m": 1, "maxit": 1, "seed": 1, **arguments})
    return [event.message for event in imp.events if event.message.endswith("[gross-outliers]")]


def spoilt(column, rows, by, n=200):
    data = masked(normal_table(n, 3, rho=0.8), ["x0"])
    rows = data.x0.dropna().index[rows]
    data.loc[rows, column] += by
    return data, rows


@pytest.mark.parametrize("method", ["pmm", "norm", "norm.boot"])
@pytest.mark.parametrize("column", ["x0", "x1"])
def test_it_names_the_rows_and_suggests_robust(column, method):
    data, rows = spoilt(column, [4, 70], 60)
    named = f"'x0' is imputed by {method} .* '{column}' in rows r{rows[0]}, r{rows[1]}. .*'robust'"
    with pytest.warns(mx.MimextWarning, match=named):
        mx.mice(data.rename(index="r{}".format), method=method, seed=1)


@pytest.mark.parametrize(
    ("n", "rows", "by"),
    [(30, [3], 100), (200, slice(20), 6), (30_000, slice(0, None, 10), -6), (30_000, [7], 9999)],
)
def test_lone_values_and_clusters_are_found_at_any_length(n, rows, by):
    assert len(alarms(spoilt("x0", rows, by, n)[0])) == 1


def test_it_changes_no_number_and_draws_nothing(monkeypatch):
    data, _ = spoilt("x1", slice(10), 30)
    watched = mx.mice(data, seed=1)
    monkeypatch.setattr(sampler, "advise_on_outliers", lambda *_: None)
    plain = mx.mice(data, seed=1)
    assert len(watched.events) == len(plain.events) + 1
    np.testing.assert_array_equal(watched.chains.draws["x0"], plain.chains.draws["x0"])
    np.testing.assert_array_equal(watched.last_seed_value, plain.last_seed_value)


def test_outliers_that_do_not_move_the_fit_pass():
    data, rows = spoilt("x1", slice(5), 0)
    data.loc[rows] = [8 / 9 * 40, 40, 40]  # on the regression plane
    assert not alarms(data)
    assert not alarms(spoilt("x1", slice(5), 60)[0], predictor_matrix={"x0": ["x2"]})
    assert not alarms(spoilt("x0", [7], 25, n=30_000)[0])


def test_a_resumed_dry_run_gets_the_warning():
    dry = mx.mice(spoilt("x0", slice(5), 60)[0], maxit=0, seed=1)
    with pytest.warns(mx.MimextWarning, match="gross-outliers"):
        dry.resume(2)


def test_robust_itself_gets_no_warning():
    assert not alarms(spoilt("x0", slice(5), 60)[0], method="robust")


@pytest.mark.parametrize(
    "table",
    [
        mx.datasets.nhanes,
        mx.datasets.nhanes2,
        mx.datasets.boys,
        lambda: rb.call("function() datasets::airquality"),
        lambda: pd.read_csv(AWKWARD / "control.csv"),
    ],
)
def test_ordinary_tables_raise_no_alarm(table):
    assert not alarms(table(), m=2, maxit=5)


@pytest.mark.parametrize(
    "shape",
    [
        np.exp,
        np.square,
        lambda z: np.exp(z / 2),
        lambda z: np.floor(np.exp(z)),
        lambda z: np.exp(z) * (z > 0.3),
        lambda z: np.digitize(z, [-1.5, -0.5, 0.5, 1.5]),
        lambda z: np.digitize(z, [0.5, 1.1, 1.3, 1.5]),
    ],
)
def test_skewed_and_five_point_columns_almost_never_do(shape):
    tables = (normal_table(n, 3, seed) for n in (60, 200, 1000, 5000) for seed in range(25))
    assert sum(bool(alarms(masked(table.apply(shape)))) for table in tables) <= 2
