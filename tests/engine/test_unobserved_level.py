"""A column that one site never measured, so that the other sites' dummies are dependent."""

import warnings

import numpy as np
import pytest

import mimext as mx
import mimext_rbridge as rb
from tests.oracle import assert_same_as_r
from tests.tables import sites


def run(data, **arguments):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        imp = mx.mice(data, **{"m": 2, "maxit": 2, "seed": 1, "method": "norm", **arguments})
    return imp, " ".join(str(warning.message) for warning in caught)


@pytest.mark.filterwarnings("ignore::mimext_rbridge.RWarning")
def test_the_last_bit_of_a_predictor_decides_which_dummy_r_drops():
    def dropped(data):
        nudged = (data.assign(x0=data.x0 * (1 + k * 2**-52)) for k in range(10))
        return {rb.mice(table, 1, maxit=1, seed=1).logged_events.out[0] for table in nudged}

    assert any(dropped(sites([40, 30, 50], seed)) == {"siteb", "sitec"} for seed in range(20))


@pytest.mark.parametrize("match_r", [False, True])
@pytest.mark.parametrize("sizes", [[40, 30, 50], [30, 30, 30, 30]])
def test_of_tied_predictors_the_first_is_always_dropped_with_a_warning(sizes, match_r):
    for seed in range(10):
        data = sites(sizes, seed)
        imp, said = run(data, match_r=match_r)
        assert "'siteb', 'sitec'" in said
        assert "R's numbers differ. [tied-predictors]" in said
        merged = data.assign(site=data.site.cat.remove_categories("b").fillna("a"))
        expected = rb.mice(merged, m=2, maxit=2, seed=1, method="norm")
        np.testing.assert_allclose(imp.imp["y"], expected.imp["y"], atol=1e-8)


@pytest.mark.parametrize(("sizes", "numbers"), [([40, 30, 50], 0), ([30, 20, 30, 40], 3)])
def test_where_r_chooses_steadily_its_cells_are_kept(sizes, numbers):
    """Two predictors alone tie exactly, and sites of different sizes do not tie."""
    for seed in range(5):
        imp, _ = assert_same_as_r(sites(sizes, seed, numbers), method="norm", match_r=False)
        assert "correction" not in set(imp.logged_events.kind)


@pytest.mark.parametrize("method", ["pmm", "norm", "cart", "lasso.norm"])
@pytest.mark.parametrize("ordered", [False, True])
@pytest.mark.parametrize("level", "ac")
def test_a_level_with_no_observed_value_is_pointed_out(level, ordered, method):
    data = sites([25, 20, 25, 40], unmeasured=level)
    data["site"] = data.site.cat.as_ordered() if ordered else data.site
    _, said = run(data, method=method)
    assert f"'y' has 25 cells to fill where 'site' is '{level}'" in said
    assert "[unobserved-level]" in said


def test_so_is_one_in_a_formula_or_among_ignored_rows():
    assert "[unobserved-level]" in run(sites([25, 20, 30]), formulas="y ~ x0 + site")[1]
    data = sites([25, 20, 30], unmeasured="c")
    data.loc[data.index[-5:], "y"] = np.arange(5.0)
    assert "[unobserved-level]" not in run(data)[1]
    assert "has 25 cells" in run(data, ignore=data.site == "c")[1]


def test_a_formula_may_use_a_factor_with_gaps():
    data = sites([30, 20, 40], unmeasured="")
    data.loc[:11, "y"] = data.loc[8:20, "site"] = np.nan
    imp, said = run(data, formulas="y ~ x0 + I(0 * x1) + is.na(site)")
    assert imp.complete(1).y.notna().all()
    assert "[unobserved-level]" not in said


def test_nothing_is_said_of_a_few_cells_or_of_a_factor_that_does_not_predict():
    assert run(sites([30, 20, 9], unmeasured="c"))[1] == ""
    assert run(sites([30, 20, 40]), predictor_matrix={"y": ["x0"]})[1] == ""
