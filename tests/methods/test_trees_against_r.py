"""rf and cart give the cells and the final random stream of the real mice."""

import numpy as np
import pandas as pd
import pytest

import mimext as mx
import mimext_rbridge as rb
from tests.oracle import assert_same_as_r
from tests.tables import masked, mixed_table, normal_table

METHODS = pytest.mark.parametrize("method", ["rf", "cart"])


def with_logical():
    data = mixed_table()
    return masked(data.assign(flag=(data.flag == "yes").astype("boolean")))


def many_levels():
    data = normal_table(600, 2)
    return masked(data.assign(y=pd.qcut(data.x0, 220, labels=False).astype("category")), ["y"])


def unused_levels():
    data = masked(mixed_table(), ["grade"])
    return data.assign(grade=data.grade.cat.set_categories(["0", "I", "II", "IIa", "III", "IV"]))


def neighbouring_numbers():
    """Sums of rounded values differ in their last bit, where a midpoint is one of the two."""
    data = normal_table(400, 3).round(1)
    data["x1"] += data.pop("x2")
    data["x0"] += 3 * (data.x1 > data.x1.round(1))
    return masked(data, ["x0"])


TABLES = {
    "nhanes": mx.datasets.nhanes,
    "nhanes2": mx.datasets.nhanes2,
    "boys": mx.datasets.boys,
    "airquality": lambda: rb.call("function() datasets::airquality"),
    "20 rows": lambda: masked(normal_table(20, 3), ["x0"], share=0.3),
    "500 rows": lambda: masked(normal_table(500, 3), ["x0"], share=0.3),
    "6,000 rows": lambda: masked(normal_table(6000, 3), ["x0"], share=0.05),
    "one cell": lambda: masked(normal_table(50, 3), ["x0"], share=0.01),
    "rounded": lambda: masked(normal_table(300, 4).round(1)),
    "whole numbers": lambda: masked(normal_table(300, 4).round()),
    "factors": lambda: masked(mixed_table()),
    "logical": with_logical,
    "many levels": many_levels,
    "unused levels": unused_levels,
    "neighbouring numbers": neighbouring_numbers,
}


@METHODS
@pytest.mark.parametrize("table", TABLES)
def test_defaults_give_the_cells_of_r(method, table):
    assert_same_as_r(TABLES[table](), method=method, m=2, maxit=2, seed=len(table))


@METHODS
@pytest.mark.parametrize("table", ["nhanes2", "airquality", "500 rows", "factors"])
def test_nothing_is_corrected_on_ordinary_data(method, table):
    assert_same_as_r(TABLES[table](), method=method, m=2, maxit=2, match_r=False)


@pytest.mark.parametrize(
    ("method", "options"),
    [
        ("rf", {"ntree": 3, "mtry": 4}),
        ("rf", {"ntree": 1, "min_node_size": 2}),
        ("rf", {"min_bucket": 4}),
        ("rf", {"max_depth": 2, "min_node_size": 30}),
        ("rf", {"mtry": 0, "min_node_size": 0, "min_bucket": 0, "max_depth": 0}),
        ("cart", {"minbucket": 1}),
        ("cart", {"minbucket": 2, "cp": 0}),
        ("cart", {"minbucket": 3, "cp": 0.01}),
        ("cart", {"cp": 1}),
        ("cart", {"minbucket": 1, "minsplit": 2, "maxdepth": 5, "xval": 0}),
    ],
    ids=str,
)
def test_options_mean_what_they_do_in_r(method, options):
    assert_same_as_r(masked(mixed_table()), method=method, m=2, maxit=2, **options)


def test_forest_draws_few_candidates_among_many_as_r_does():
    data = masked(normal_table(200, 31), ["x0"])
    assert_same_as_r(data, method="rf", mtry=2, m=2, maxit=1)


@pytest.mark.parametrize("constant", [2.5, "a"])
def test_cart_on_a_constant_column(constant):
    data = normal_table(40, 2).assign(y=constant)
    if isinstance(constant, str):
        data["y"] = pd.Categorical(data.y, ["b", "a"])
    assert_same_as_r(masked(data, ["y"]), method="cart", m=2, maxit=1, remove_constant=False)


def test_cart_without_predictors():
    data = masked(mixed_table())
    assert_same_as_r(data, method="cart", predictor_matrix=np.zeros((5, 5)), m=2, maxit=1)
