import numpy as np
import pandas as pd
import pytest

import mimext as mx
import mimext_rbridge as rb
from tests.tables import masked, normal_table

BOYS = mx.datasets.boys()


@pytest.mark.parametrize("name", ["nhanes", "nhanes2", "boys"])
def test_example_data_are_those_of_mice(name):
    ours, in_r = (
        getattr(mx.datasets, name)(),
        rb.call("function(n) getExportedValue('mice', n)", name),
    )
    pd.testing.assert_frame_equal(
        ours, in_r.set_axis(ours.index), check_dtype=False, check_exact=True
    )


@pytest.mark.parametrize("data", [BOYS, masked(normal_table(50, 11))])
def test_md_pattern(data):
    source = """function(x) {
        p <- mice::md.pattern(x, FALSE)
        list(m = unname(p), r = rownames(p), c = colnames(p))
    }"""
    in_r, ours = rb.call(source, data), mx.md_pattern(data)
    np.testing.assert_array_equal(ours, in_r["m"])
    assert [*map(str, ours.index), *ours.columns] == [*in_r["r"], *in_r["c"]]


def test_md_pairs_and_flux():
    pairs = rb.call("function(x) lapply(mice::md.pairs(x), unname)", BOYS)
    for name, counts in mx.md_pairs(BOYS)._asdict().items():
        np.testing.assert_array_equal(counts, pairs[name])
    in_r = rb.call("function(x) mice::flux(x)", BOYS)
    pd.testing.assert_frame_equal(mx.flux(BOYS), in_r.set_axis(BOYS.columns))


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"mincor": 0.6, "include": "reg", "exclude": "hc"},
        {"minpuc": 0.4},
        {"mincor": np.linspace(0, 0.9, 9)},
        {"method": "spearman", "mincor": 0.7},
    ],
)
def test_quickpred(options):
    in_r = rb.call("function(x, ...) unname(mice::quickpred(x, ...))", BOYS, **options)
    np.testing.assert_array_equal(mx.quickpred(BOYS, **options), in_r)


def test_default_methods_and_predictors():
    data = BOYS.assign(tall=(BOYS.hgt > 150).astype("boolean").mask(BOYS.hgt.isna()))
    methods = rb.call("function(x) unname(mice::make.method(x))", data)
    assert list(mx.make_method(data).values()) == list(methods)
    in_r = rb.call("function(x) unname(mice::make.predictorMatrix(x))", data)
    np.testing.assert_array_equal(mx.make_predictor_matrix(data), in_r)


@pytest.mark.parametrize("coding", [lambda s: s, lambda s: s - 1, lambda s: s == 2])
def test_nelsonaalen_with_tied_times(coding):
    lung = rb.call("function() survival::lung")
    in_r = rb.call("function(x) mice::nelsonaalen(x, time, status)", lung)
    ours = mx.nelsonaalen(lung.assign(status=coding(lung.status)), "time", "status")
    np.testing.assert_allclose(ours, in_r, rtol=1e-12)


def test_convergence_equals_r():
    # mice 3.19.0 with rstan: convergence(mice(nhanes, maxit = 9, seed = 1)), column bmi.
    table = mx.convergence(mx.mice(mx.datasets.nhanes(), maxit=9, seed=1))
    in_r = [[0.13535032128282, 1.07718435455], [0.09629120750375, 1.085384632112]]
    np.testing.assert_allclose(table.loc["bmi"].loc[[4, 9]], in_r, rtol=1e-9)
    assert table.loc["age"].isna().all(axis=None)
