from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import mimext as mx
import mimext_rbridge as rb
from mimext.columns import sorted_as_in_r
from tests.tables import masked, normal_table

N = 60
BASE = normal_table(N, 3)
WHOLE = (100 + 20 * BASE.x2).round().astype(int)
DATES = pd.Timestamp("2020-01-01") + pd.to_timedelta(WHOLE, "D")
STAMPS = pd.Timestamp("2020-01-01").as_unit("ns") + pd.to_timedelta(WHOLE * 10**13 + 1, "ns")
LABELS = pd.Series(np.where(BASE.x2 > 0, "Yes", "no"))

CONTINUOUS = {
    "float32": BASE.x2.astype("float32"),
    "Float64": BASE.x2.astype("Float64"),
    "arrow double": BASE.x2.astype("double[pyarrow]"),
    "dates": DATES,
    "dates in seconds": DATES.dt.as_unit("s"),
    "nanoseconds": STAMPS,
    "zoned": STAMPS.dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo"),
    "date objects": DATES.dt.date,
    "arrow dates": DATES.dt.date.astype("date32[pyarrow]"),
    "times of day": STAMPS.dt.time,
    "durations": pd.to_timedelta(WHOLE, "min"),
    "months": DATES.dt.to_period("M"),
    "decimals": WHOLE.map(lambda value: Decimal(value) / 10),
}
DISCRETE = {
    "Int64": WHOLE.astype("Int64"),
    "UInt8": WHOLE.astype("UInt8"),
    "arrow integers": WHOLE.astype("int32[pyarrow]"),
    "beyond 2^53": (WHOLE * 10**15 + 1).astype("Int64"),
    "boolean": (BASE.x2 > 0).astype("boolean"),
    "boolean objects": (BASE.x2 > 0).astype(object),
    "str": LABELS,
    "string": LABELS.astype("string"),
    "string objects": LABELS.astype(object),
    "numeric categories": pd.Series(pd.Categorical(WHOLE // 40, [3, 1, 2, 0, 9])),
    "intervals": pd.cut(BASE.x2, 3),
}


def with_column(values):
    return BASE.assign(x2=values.mask(np.arange(N) % 5 == 0))


@pytest.mark.parametrize("kind", CONTINUOUS | DISCRETE)
def test_donors_come_back_exactly_and_with_their_type(kind):
    data = with_column((CONTINUOUS | DISCRETE)[kind])
    before = data.copy()
    imp = mx.mice(data, m=2, method="pmm", seed=1)
    for completed in imp:
        assert completed.dtypes.equals(data.dtypes)
        assert set(completed.x2) == set(data.x2.dropna())
        pd.testing.assert_frame_equal(completed[data.x2.notna()], data.dropna())
    assert imp.complete("long").x2.dtype == data.x2.dtype
    pd.testing.assert_frame_equal(data, before)


@pytest.mark.parametrize("kind", CONTINUOUS)
def test_continuous_draws_keep_the_type_and_scale(kind):
    data = with_column(CONTINUOUS[kind])
    completed = mx.mice(data, m=1, method="mean", seed=1).complete(1)
    assert completed.x2.dtype == data.x2.dtype
    assert type(completed.x2[0]) is type(data.x2[1])
    assert data.x2.dropna().min() < completed.x2[0] < data.x2.dropna().max()


def test_integers_become_floats_only_if_they_must():
    imp = mx.mice(with_column(DISCRETE["Int64"]), method="norm", seed=1)
    assert imp.complete(2).x2.dtype == "Float64"
    np.testing.assert_array_equal(imp.imp["x2"][2], imp.chains.draws["x2"][1])


@pytest.mark.parametrize(
    "index",
    [
        pd.Index([7] * N),
        pd.Index([f"r{i}" for i in range(N, 0, -1)], name="who"),
        pd.MultiIndex.from_product([range(N // 2), ["a", "b"]]),
        pd.date_range("2020", periods=N),
    ],
)
@pytest.mark.parametrize("columns", [[2, 0, 1], pd.MultiIndex.from_product([["m"], list("abc")])])
def test_any_labels_give_the_same_cells(index, columns):
    plain = masked(BASE)
    labelled = plain.set_axis(index).set_axis(columns, axis=1)
    imp = mx.mice(labelled, seed=3, method={labelled.columns[0]: "norm"})
    expected = mx.mice(plain, seed=3, method={"x0": "norm"}).complete(2)
    pd.testing.assert_frame_equal(
        imp.complete(2), expected.set_axis(index).set_axis(columns, axis=1)
    )
    assert list(np.ravel(imp.complete("long")[".id"])[N:][:N]) == list(index)


def test_later_edits_of_either_table_change_nothing():
    data = masked(BASE)
    imp = mx.mice(data, seed=1)
    expected = imp.complete(1).copy()
    for table in (data, imp.data, imp.complete(1), imp.imp["x0"]):
        table.iloc[:, :] = 0.0
    pd.testing.assert_frame_equal(imp.complete(1), expected)


def test_text_is_sorted_as_r_sorts_it_in_english():
    labels = ["no", "Yes", "yes", "b", "B", "a b", "ab", "_x", "10", "9", "<5", "émigré", "f", "e"]
    source = """function(x) {
        x[stringi::stri_order(x, locale = "en_US")]
    }"""
    assert list(sorted_as_in_r(labels)) == list(rb.call(source, pd.Series(labels)))


@pytest.mark.parametrize("kind", ["sparse", "dictionary"])
def test_compressed_columns_give_the_cells_of_plain_ones(kind):
    plain = with_column(BASE.x2 if kind == "sparse" else LABELS.astype("category"))
    packed = (
        pd.arrays.SparseArray(plain.x2)
        if kind == "sparse"
        else pd.arrays.ArrowExtensionArray(pa.array(plain.x2))
    )
    completed = mx.mice(plain.assign(x2=packed), m=1, method="pmm", seed=1).complete(1)
    assert completed.x2.dtype == (packed if kind == "sparse" else plain.x2).dtype
    assert (
        completed.x2.tolist() == mx.mice(plain, m=1, method="pmm", seed=1).complete(1).x2.tolist()
    )


@pytest.mark.parametrize(
    ("values", "advice"),
    [
        (LABELS.mask(BASE.index < 7, "").astype("category"), "5 blank cells"),
        (BASE.x2.astype(str), "pd.to_numeric"),
        (STAMPS.astype(str), "pd.to_datetime"),
    ],
)
def test_text_that_stands_for_something_else_is_pointed_out(values, advice):
    with pytest.warns(mx.MimextWarning, match=advice):
        mx.mice(with_column(values), m=1, method="pmm", seed=1)
