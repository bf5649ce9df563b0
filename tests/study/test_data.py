"""The generator, the contaminations and the masks, against their definitions."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from mimext.study import load_design
from mimext.study.analyses import ANALYSES, selected_terms
from mimext.study.contamination import CONTAMINATIONS
from mimext.study.masks import MECHANISMS
from mimext.study.replicate import draw_replicate


def drawn(number=1, incomplete="x2", **grid):
    grid = {"contamination": "none", **grid}
    design = load_design({"grid": grid, "methods": "norm", "incomplete": incomplete})
    return draw_replicate(design, design.scenarios[0], number)


def shifts(replicate):
    """In standard deviations of each clean column."""
    clean = replicate.sample.values
    return (replicate.full - clean) / clean.std(axis=1, ddof=1, keepdims=True)


def test_five_predictors_follow_the_documented_model():
    sample = drawn(n=200_000, predictors=5, rho=-0.5).sample
    y, x = sample.values[0], sample.values[1:]
    lags = np.abs(np.subtract.outer(range(5), range(5)))
    np.testing.assert_allclose(np.corrcoef(x), (-0.5) ** lags, atol=0.01)
    np.testing.assert_allclose(x.mean(axis=1), [10, 5, 0, 0, 0], atol=0.02)
    np.testing.assert_allclose(x.std(axis=1), [2, 1.5, 1, 1, 1], rtol=0.01)
    np.testing.assert_allclose(y - 1 - [0.5, 1.5, 1, -1, 1] @ x, sample.errors, atol=1e-12)
    assert sample.errors.std() == pytest.approx(1.5, rel=0.01)


def test_prediction_error_is_that_on_a_large_new_sample():
    sample = drawn(n=200_000, predictors=3).sample
    coefficients = np.array([0.3, 0.7, 1.1, 0.4])
    errors = sample.values[0] - coefficients[0] - coefficients[1:] @ sample.values[1:]
    assert sample.prediction_error(coefficients) == pytest.approx((errors**2).mean(), rel=0.01)
    assert sample.prediction_error(sample.truth) == pytest.approx(2.25)


@pytest.mark.parametrize(
    ("kind", "counts", "signs"),
    [
        ("vertical", [20, 0, 0], {-1, 1}),
        ("leverage_complete", [0, 20, 0], {1}),
        ("leverage_incomplete", [0, 0, 20], {1}),
        ("cellwise", [20, 20, 20], {-1, 1}),
    ],
)
def test_outliers_move_the_right_cells_by_their_size(kind, counts, signs):
    moved = shifts(drawn(n=200, contamination=kind, size=4.5))
    assert (moved != 0).sum(axis=1).tolist() == counts
    assert set((moved[moved != 0] / 4.5).round(9)) == signs
    if kind == "cellwise":
        assert (moved != 0).any(axis=0).sum() > 40


def test_heavy_tails_turn_the_errors_into_t():
    replicate = drawn(n=20_000, contamination="heavy_tails", size=4)
    errors = replicate.full[0] - 1 - [0.5, 1.5] @ replicate.full[1:]
    assert stats.kstest(errors / 1.5, stats.t(4).cdf).pvalue > 0.01
    assert stats.kstest(errors / 1.5, stats.norm.cdf).pvalue < 1e-6


@pytest.mark.parametrize(
    ("mechanism", "incomplete", "log_odds"),
    [
        ("MCAR", "x2", [0, 0, 0]),
        ("MAR", "x2", [1, 0, 0]),
        ("MAR", "y", [0, 1, 0]),
        ("MNAR", "x2", [0, 0, 1]),
    ],
)
def test_missingness_depends_on_the_documented_column_alone(mechanism, incomplete, log_odds):
    from statsmodels.discrete.discrete_model import Logit

    replicate = drawn(n=50_000, mechanism=mechanism, incomplete=incomplete)
    scores = np.column_stack([np.ones(50_000), stats.zscore(replicate.full.T)])
    fit = Logit(np.isnan(replicate.masked).any(axis=0), scores).fit(disp=False)
    np.testing.assert_allclose(fit.params[1:], log_odds, atol=0.09)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(
    n=st.integers(20, 90),
    p_miss=st.floats(0.05, 0.6),
    contamination=st.sampled_from(list(CONTAMINATIONS)),
    mechanism=st.sampled_from(MECHANISMS),
    number=st.integers(1, 1000),
)
def test_twins_share_sample_and_folds_and_masks_have_their_size(number, **grid):
    twin, clean = drawn(number, **grid), drawn(number, n=grid["n"])
    np.testing.assert_array_equal(twin.sample.values, clean.full)
    np.testing.assert_array_equal(twin.folds, clean.folds)
    assert np.ptp(np.bincount(twin.folds)[1:]) <= 1
    missing = np.isnan(twin.masked)
    assert missing.sum(axis=1).tolist() == [0, 0, round(grid["n"] * grid["p_miss"])]
    np.testing.assert_array_equal(twin.masked[~missing], twin.full[~missing])
    assert not np.array_equal(drawn(number + 1, n=grid["n"]).full, clean.full)


@pytest.mark.parametrize(
    ("counts", "kept"),
    [
        ([2, 1], [True, False]),
        ([4, 2], [True, True]),
        ([0, 1], [False, True]),
        ([0, 0], [True] * 2),
    ],
)
def test_selection_takes_half_then_the_union_then_all(counts, kept):
    assert selected_terms(np.arange(4)[:, np.newaxis] < counts).tolist() == kept


def test_a_term_that_the_net_drops_is_exactly_zero():
    x, useless, noise = np.linalg.qr(stats.zscore(np.random.default_rng(0).normal(size=(50, 3))))[
        0
    ].T
    variables = np.array([[useless, x, 3 * x + noise]] * 2)
    inference = ANALYSES["elastic_net"](variables, np.arange(50) % 5 + 1, None).inference
    assert not inference[:, 1].any()
    assert inference[0, 2] == pytest.approx(3)  # by OLS, so not shrunk
