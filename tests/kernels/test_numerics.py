import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import mimext as mx
import mimext_rbridge as rb
from mimext.columns import Column, Kind
from mimext.contrasts import contrast_matrix
from mimext.kernels import matching
from mimext.kernels.least_squares import draw_line, solve
from mimext.kernels.moments import moments_of, moments_without
from mimext.kernels.pairwise import describe, pairwise_correlations
from tests.tables import masked, normal_table

quick = settings(derandomize=True, deadline=None, max_examples=25)


@quick
@given(st.integers(0, 999), st.integers(5, 3000), st.sampled_from([0, 1e9]), st.booleans())
def test_moments_by_subtraction_equal_the_covariance(seed, n, offset, wild):
    rng = np.random.default_rng(seed)
    design = np.vstack([np.ones(n), offset + rng.normal(size=(3, n))])
    others = np.flatnonzero(np.arange(n) % 5 == 0)
    rows = np.setdiff1d(np.arange(n), others)
    design[2, 0] += 1e12 * wild  # subtracting this row would cancel every digit
    shift, totals = np.append(0, design[1:].mean(axis=1)), np.full((4, 4), np.nan)
    means, cross = moments_without(design, shift, totals, np.arange(1, 4), rows, others)
    centred = design[1:, rows] - offset
    np.testing.assert_allclose(means, centred.mean(axis=1) + offset, rtol=1e-14, atol=1e-14)
    np.testing.assert_allclose(cross / (rows.size - 1), np.cov(centred), atol=1e-11)


def test_a_column_of_rounding_noise_is_constant():
    design = np.array([[0.1 + 0.2, 0.3, 0.3, 0.1 * 3], [1.0, 2.0, 4.0, 8.0]])
    _, cross = moments_of(design, np.arange(2), np.arange(4), np.empty(0))
    assert cross[0].tolist() == [0, 0]
    assert describe(design)[2][0] == 0


@quick
@given(st.integers(0, 999), st.integers(0, 6))
def test_the_draw_uses_the_cholesky_factor_of_the_uncentred_design(seed, k):
    n = 40
    design = np.random.default_rng(seed).normal(3, 2, size=(k + 1, n))
    means, cross = moments_of(design, np.arange(k + 1), np.arange(n), np.empty(0))
    line, factor, rss, _ = solve(cross)
    drawn, sigma = draw_line(mx.RStream(seed).state, line, factor, means, n, rss, n - k - 1)
    x, stream = np.column_stack([np.ones(n), *design[:k]]), mx.RStream(seed)
    coefficients, squares, *_ = np.linalg.lstsq(x, design[k])
    assert sigma == pytest.approx(np.sqrt(squares[0] / stream.chi_square(n - k - 1)))
    beta = coefficients + sigma * np.linalg.cholesky(np.linalg.inv(x.T @ x)) @ stream.normal(k + 1)
    np.testing.assert_allclose([means[k] + drawn[k] - drawn[:k] @ means[:k], *drawn[:k]], beta)


@quick
@given(st.integers(0, 999), st.integers(1, 400), st.sampled_from([1.0, 1e-13]), st.integers(1, 6))
def test_matching_equals_r_even_where_scores_differ_in_their_last_bits(seed, n, scale, pool):
    rng = np.random.default_rng(seed)
    donors, wanted = (1 + scale * rng.normal(size=size).round(1) for size in (n, 30))
    matches = matching.Matches(mx.RStream(seed).state, donors, wanted, min(pool, n))
    source = "function(d, t, k, s) { set.seed(s); mice::matchindex(d, t, k) }"
    np.testing.assert_array_equal(
        matches.values(matches.ranks, np.arange(1.0, n + 1), np.arange(n)),
        rb.call(source, donors, wanted, pool, seed),
    )


def test_pairwise_correlations_equal_pandas():
    data = masked(normal_table(700, 5), share=0.4)
    values = np.ascontiguousarray(data.to_numpy().T)
    lower = np.tril_indices(5, -1)
    found = pairwise_correlations(values, describe(values)[1], np.arange(5))
    np.testing.assert_allclose(found[lower], data.corr().to_numpy()[lower])


@pytest.mark.parametrize("n_levels", range(2, 16))
def test_polynomial_contrasts_equal_r_to_the_last_bit(n_levels):
    column = Column("x", Kind.ORDERED, tuple(map(str, range(n_levels))))
    in_r = rb.call("function(n) unname(contr.poly(n))", n_levels)
    np.testing.assert_array_equal(contrast_matrix(column), in_r)
