"""The robust method, judged against the models that made the data."""

import warnings

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import mimext as mx
from mimext.kernels import cells
from tests.tables import masked, mixed_table, normal_table

pytestmark = pytest.mark.filterwarnings("error::mimext.MimextWarning")


def linear_table(n=600, seed=0):
    """y = 1 + 2a - b + noise of unit variance; a and b correlate 0.5."""
    data = normal_table(n, 2, seed).set_axis(["a", "b"], axis=1)
    return data.assign(y=1 + 2 * data.a - data.b + np.random.default_rng(seed + 99).normal(size=n))


def moved(data, column, rows, by):
    data = data.copy()
    data.loc[rows, column] += by
    return data


def robust(data, m=10, maxit=1, **arguments):
    return mx.mice(data, m, "robust", maxit=maxit, seed=1, **arguments)


def errors(imp, truth, column="y"):
    return imp.imp[column].rsub(truth, axis=0).dropna()


def reported(imp, column):
    return set(imp.distrusted.index[imp.distrusted.column == column])


@pytest.mark.parametrize("by", [12, -1e4, 1e150])
@pytest.mark.parametrize("column", ["a", "y"])
def test_outliers_move_neither_the_line_nor_the_noise(column, by):
    full = linear_table()
    data = masked(moved(full, column, range(0, 600, 5), by), ["y"], 0.3)
    imp = robust(data)
    about_line = errors(imp, 1 + 2 * full.a - full.b)
    sound = about_line[about_line.index % 5 > 0]
    assert abs(sound.mean(axis=None)) < 0.2
    assert sound.stack().std() == pytest.approx(1, abs=0.12)
    planted = set(data[column].dropna().index) & set(range(0, 600, 5))
    assert planted <= reported(imp, column)
    assert len(imp.distrusted) <= len(planted) + 6
    pd.testing.assert_frame_equal(imp.complete(1)[data.y.notna()], data.dropna(), check_exact=True)


def test_a_row_with_a_wild_predictor_is_filled_from_its_other_cells():
    full = linear_table(3000)
    imp = robust(masked(moved(full, "a", range(0, 3000, 10), 15), ["y"], 0.5))
    # Given b alone, y has mean 1 and variance 1 + 4 * 0.75.
    draws = imp.imp["y"][imp.imp["y"].index % 10 == 0].stack()
    assert draws.mean() == pytest.approx(1, abs=0.2)
    assert draws.std() == pytest.approx(2, abs=0.15)


def test_outliers_within_the_range_of_every_column_are_resisted():
    full = linear_table().assign(y=lambda d: d.y + 10 * d.a)
    rows = full.index[full.a < -0.8]  # a fifth, which least squares would bend towards
    imp = robust(masked(moved(full, "y", rows, 15), ["y"], 0.3))
    assert errors(imp, 1 + 12 * full.a - full.b).stack().std() == pytest.approx(1, abs=0.12)


def test_the_honest_tail_of_a_skewed_predictor_is_used_but_a_missing_value_code_is_not():
    rng = np.random.default_rng(0)
    x = rng.lognormal(size=1500)
    full = pd.DataFrame({"x": x, "y": 2 * x + rng.normal(size=1500)})
    data = masked(full, ["y"], 0.3)
    data.loc[:29, "x"] = 9999
    imp = robust(data)
    gaps = errors(imp, 2 * full.x)
    tail = gaps[(full.x[gaps.index] > 6) & (gaps.index > 29)]
    assert len(tail) > 8
    assert tail.stack().std() < 1.3
    assert imp.imp["y"].loc[:29].max(axis=None) < 20
    assert reported(imp, "x") == set(range(30))


def test_a_small_group_that_lies_far_out_is_not_taken_for_outliers():
    data = linear_table().assign(group=pd.Categorical(np.where(np.arange(600) < 40, "p", "q")))
    full = moved(moved(data, "a", range(40), 12), "y", range(40), -30)
    imp = robust(masked(full, ["y"], 0.3))
    assert errors(imp, full.y).loc[:39].abs().mean(axis=None) < 2
    assert len(imp.distrusted) <= 2


def test_chains_with_categories_and_outliers_in_several_incomplete_columns():
    full = mixed_table(800)
    spoilt = moved(moved(full, "a", range(0, 800, 12), 14), "b", range(5, 800, 12), -150)
    data = masked(spoilt, ["a", "b", "group"])
    imp = mx.mice(data, 5, {"a": "robust", "b": "robust"}, seed=1)
    for completed in imp:
        assert completed.notna().all(axis=None)
    both = pd.concat([c[data.a.isna() | data.b.isna()] for c in imp])
    both = both[(both.index % 12 != 0) & (both.index % 12 != 5)]
    assert both.a.corr(both.b) == pytest.approx(0.5, abs=0.1)
    assert (both.a.std(), both.b.std() / 10) == pytest.approx((1, 1), abs=0.12)
    assert set(data.a.dropna().index) & set(range(0, 800, 12)) <= reported(imp, "a")
    assert not data.a.isna()[list(reported(imp, "a"))].any()


def test_draws_carry_the_doubt_about_the_parameters():
    data = pd.DataFrame({"y": [*np.random.default_rng(0).normal(size=40), *[np.nan] * 400]})
    means = robust(data, m=400).imp["y"].mean()
    # Without that doubt, the variance of a chain's mean would be an eleventh of this.
    assert means.var() == pytest.approx(data.y.var() * 39 / 37 * (1 / 40 + 1 / 400), rel=0.25)


def test_clean_data_are_left_alone_however_long():
    data = masked(linear_table(20_000), ["y"])
    imp = robust(data, m=2)
    assert len(imp.distrusted) <= 1
    with_norm = mx.mice(data, 2, "norm", maxit=1, seed=1)
    assert imp.imp["y"].stack().std() == pytest.approx(with_norm.imp["y"].stack().std(), rel=0.02)


def test_ignored_rows_are_filled_but_not_learnt_from():
    data = masked(moved(linear_table(), "a", range(0, 600, 10), 15), ["y"], 0.3)
    ignore = data.index >= 400
    start = data.fillna(0)
    first, second = (
        robust(table, ignore=ignore, data_init=start).imp["y"].loc[:399]
        for table in (data, moved(data, "b", range(400, 600), 1.5))
    )
    pd.testing.assert_frame_equal(first, second)


def test_the_report_follows_labels_through_filter_and_saving(tmp_path):
    data = masked(moved(linear_table(), "a", [3, 500], 50), ["y"]).rename(index="id{}".format)
    imp = robust(data)
    expected = pd.DataFrame({"column": "a", "value": data.a[["id3", "id500"]]})
    pd.testing.assert_frame_equal(imp.distrusted, expected)
    assert "'a' is outlying in rows id3, id500" in repr(imp)
    imp.save(tmp_path / "run.mimext")
    pd.testing.assert_frame_equal(mx.load(tmp_path / "run.mimext").distrusted, expected)
    pd.testing.assert_frame_equal(imp.filter(np.arange(600) > 9).distrusted, expected[1:])
    assert mx.mice(linear_table().pipe(masked), seed=1).distrusted.empty


def test_too_few_rows_are_refused():
    with pytest.raises(mx.MimextError, match="9 observed values, but robust needs at least 10"):
        robust(masked(linear_table(12), ["y"], 0.25))


def test_a_column_that_is_mostly_zero_falls_back_on_pmm():
    data = masked(linear_table().assign(y=lambda d: (d.y - 2).clip(0)), ["y"])
    with pytest.warns(mx.MimextWarning, match="in most rows, so robust used pmm"):
        draws = robust(data).imp["y"]
    assert (draws > 0).mean(axis=None) == pytest.approx((data.y.dropna() > 0).mean(), abs=0.1)


@pytest.mark.filterwarnings("ignore::mimext.CorrectionWarning")
def test_an_exact_relation_is_kept():
    full = linear_table().assign(y=lambda d: d.a + d.b)
    assert errors(robust(masked(full, ["y"])), full.y).abs().max(axis=None) < 1e-6


@pytest.mark.parametrize(
    ("change", "advice"),
    [
        (lambda d: d.assign(y=np.exp(d.y / 2)), "is skewed"),
        (lambda d: moved(d, "y", range(210), 40), "a second group"),
    ],
)
def test_it_says_when_its_model_does_not_fit(change, advice):
    with pytest.warns(mx.MimextWarning, match=advice):
        robust(masked(change(linear_table()), ["y"]))


@settings(derandomize=True, deadline=None, max_examples=120)
@given(
    n=st.integers(22, 90),
    seed=st.integers(0, 10_000),
    shapes=st.lists(st.sampled_from(range(6)), min_size=1, max_size=4),
    share=st.sampled_from([0, 0.1, 0.45]),
)
def test_awkward_columns_never_give_nan(n, seed, shapes, share):
    rng = np.random.default_rng(seed)
    kinds = [np.positive, np.round, np.sign, lambda z: np.exp(4 * z), lambda z: 1.0 * (z > 1.5)]
    kinds.append(lambda z: z.clip(0.5))
    base = normal_table(n, len(shapes), seed, rho=0.9)
    data = pd.DataFrame({c: kinds[shape](base[c]) for c, shape in zip(base, shapes, strict=True)})
    data = masked(data + (rng.random(data.shape) < share) * 1e8, seed=seed)
    with warnings.catch_warnings(action="ignore", category=mx.MimextWarning):
        warnings.simplefilter("error", RuntimeWarning)
        imp = robust(data, m=2, maxit=2)
    assert all(np.isfinite(imp.chains.draws[c]).all() for c in data if imp.method[c])


def test_projection_is_the_conditional_normal():
    rng = np.random.default_rng(0)
    covariance = np.cov(rng.normal(size=(5, 9)))
    x, slopes, lost = rng.normal(size=(5, 1)), rng.normal(size=5), np.arange(5) % 2 == 1
    mean, variance = cells.project(x, cells.precision_of(covariance, 1.0), lost[None], slopes)
    gain = covariance[lost][:, ~lost] @ np.linalg.inv(covariance[~lost][:, ~lost])
    rest = covariance[lost][:, lost] - gain @ covariance[~lost][:, lost]
    assert mean == pytest.approx((slopes[~lost] + slopes[lost] @ gain) @ x[~lost], rel=1e-6)
    assert variance == pytest.approx(slopes[lost] @ rest @ slopes[lost], rel=1e-6)
