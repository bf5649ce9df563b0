import datetime as dt
import struct
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from pandas.testing import assert_frame_equal

import mimext as mx
import mimext_rbridge as rb

MOMENTS = pd.to_datetime(["2021-03-28 00:59:59.000000001", None, "1903-01-01 12:00:00.500000000"])
DAYS = pd.to_datetime(["2020-02-29", None, "1969-12-31"])

# A column, its class in R, and how R prints its first and last values.
COLUMNS = {
    "float": ([0.1, np.nan, -np.inf], "numeric", ["0.1", "-Inf"]),
    "float32": (np.array([0.5, np.nan, 2], "f4"), "numeric", ["0.5", "2"]),
    "Float64": (pd.array([1.5, None, 2]), "numeric", ["1.5", "2"]),
    "Int8": (pd.array([1, None, -128], "Int8"), "integer", ["1", "-128"]),
    "R's integer NA": (pd.array([-(2**31), None, 1]), "numeric", ["-2147483648", "1"]),
    "large": (pd.array([2**53 + 1, None, -3]), "integer64", [str(2**53 + 1), "-3"]),
    "huge": (pd.array([2**64 - 1, None, 0], "UInt64"), "character", [str(2**64 - 1), "0"]),
    "boolean": (pd.array([True, None, False]), "logical", ["TRUE", "FALSE"]),
    "flags": (pd.Series([True, np.nan, False], dtype=object), "logical", ["TRUE", "FALSE"]),
    "str": (["NA", None, "é\n漢😀"], "character", ["NA", "é\n漢😀"]),
    "string": (pd.array(["", None, "a"], "string"), "character", ["", "a"]),
    "texts": (pd.Series(["a", None, "b"], dtype=object), "character", ["a", "b"]),
    "unused": (pd.Categorical(["no", None, "Yes"], ["no", "?", "Yes"]), "factor", ["no", "Yes"]),
    "numbered": (pd.Categorical([10, None, 2], [10, 2], ordered=True), "ordered", ["10", "2"]),
    "bins": (pd.cut([1, np.nan, 3], [0, 2, 4]), "ordered", ["(0, 2]", "(2, 4]"]),
    "days": (DAYS, "Date", ["2020-02-29", "1969-12-31"]),
    "dates": (DAYS.date, "Date", ["2020-02-29", "1969-12-31"]),
    "nanoseconds": (MOMENTS, "POSIXct", ["2021-03-28 00:59:59", "1903-01-01 12:00:00.5"]),
    "zoned": (
        (DAYS + pd.Timedelta("3h")).tz_localize("Asia/Tokyo"),
        "POSIXct",
        ["2020-02-29 03:00:00", "1969-12-31 03:00:00"],
    ),
    "spans": (pd.to_timedelta(["90s", None, "-1D"]), "difftime", ["90", "-86400"]),
    "times": ([dt.time(0, 1), None, dt.time(2)], "difftime", ["60", "7200"]),
    "months": (pd.PeriodIndex(["1970-03", None, "1971-01"], freq="M"), "numeric", ["2", "12"]),
    "decimals": ([Decimal("1.10"), None, Decimal(3)], "numeric", ["1.1", "3"]),
    "arrow": (pd.array([1, None, 2], "int16[pyarrow]"), "integer", ["1", "2"]),
}
TABLE = pd.DataFrame({name: column for name, (column, _, _) in COLUMNS.items()})
INDEXES = [
    pd.RangeIndex(3),
    pd.RangeIndex(9, 0, -3, name="id"),
    pd.Index(["a", "a", "a.1"]),
    pd.Index([2.5, np.nan, 1]),
    pd.date_range("2020-01-01", periods=3, tz="UTC"),
    pd.MultiIndex.from_tuples([("a", 1), ("a", 2), ("b", 1)], names=["site", "visit"]),
]


def assert_same(got, expected):
    assert_frame_equal(got, expected, check_exact=True, check_index_type=True)


@pytest.mark.parametrize("name", COLUMNS)
def test_r_sees_the_type_the_values_and_the_missing_cell(name):
    _, kind, printed = COLUMNS[name]
    seen = rb.call(
        "function(x) list(class(x)[1], as.character(x[-2]), which(is.na(x)))", TABLE[name]
    )
    assert seen == [kind, printed, 2]


@pytest.mark.parametrize("index", INDEXES)
def test_a_round_trip_keeps_every_type_and_label(index):
    table = TABLE.set_axis(index).assign(plain=np.array([1, 2, 3], "u1"), sure=[True, False, True])
    assert_same(rb.call("identity", table), table)
    reordered = rb.call("function(d) d[c(3, 1), rev(seq_along(d))]", table)
    assert_frame_equal(reordered, table.iloc[[2, 0], ::-1], check_exact=True, check_freq=False)


@pytest.mark.parametrize(
    "table",
    [
        TABLE.iloc[:0],
        TABLE.iloc[[1]],
        TABLE.iloc[:, :0],
        pd.DataFrame([[1, "a", 2.0]], columns=[0, 0, ("x", 1)]),
        pd.DataFrame([[1, 2]], columns=["", "NA"]),
    ],
)
def test_a_round_trip_of_odd_shapes(table):
    assert_same(rb.call("identity", table), table)


def test_types_survive_when_r_moves_cells():
    table = TABLE.drop(columns="nanoseconds")
    moved = rb.call("function(d) { d[] <- lapply(d, rev); d }", table)
    assert_same(moved, table.iloc[::-1].reset_index(drop=True))


def test_a_type_gives_way_to_values_that_it_cannot_hold():
    changed = rb.call(
        """function(d) {
          d$float32 <- d$float32 / 3; d$Int8 <- d$Int8 * 1000L; d$days <- d$days + 0.5
          d$unused <- droplevels(d$unused); d
        }""",
        TABLE,
    )
    assert changed["float32"][0] == 0.5 / 3
    assert changed["Int8"][2] == -128_000
    assert changed["days"][0] == pd.Timestamp("2020-02-29 12:00")
    assert list(changed["unused"].cat.categories) == ["no", "Yes"]


def test_a_table_made_in_r():
    table = rb.call(
        """function() data.frame(
          whole = 1:2, holed = c(NA, 1L), flag = c(NA, TRUE), text = c("NA", NA),
          level = ordered(c("b", NA), c("c", "b")), day = as.Date(c("2001-02-03", NA)),
          moment = as.POSIXct(c("2020-06-01 12:00:00.25", NA), tz = "Europe/Oslo"),
          span = as.difftime(c(1.5, NA), units = "hours"), row.names = c("p", "q")
        )"""
    )
    expected = {
        "whole": [1, 2],
        "holed": pd.array([None, 1]),
        "flag": pd.array([None, True]),
        "text": ["NA", None],
        "level": pd.Categorical(["b", None], ["c", "b"], ordered=True),
        "day": pd.to_datetime(["2001-02-03", None]),
        "moment": pd.to_datetime(["2020-06-01 12:00:00.25", None]).tz_localize("Europe/Oslo"),
        "span": pd.to_timedelta(["90min", None]),
    }
    assert_same(table, pd.DataFrame(expected, index=["p", "q"]))


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.lists(st.floats(allow_nan=False), min_size=1))
def test_r_holds_the_very_bits(numbers):
    bits = struct.pack(f"{len(numbers)}d", *numbers)
    assert rb.call("function(x) writeBin(x, raw())", numbers) == bits
    assert rb.call("function(b) I(readBin(b, 'double', 1e4))", bits).tobytes() == bits


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.text(st.characters(codec="utf-8", min_codepoint=1)))
def test_r_holds_the_very_characters(text):
    points, again = rb.call("function(x) list(I(utf8ToInt(x)), x)", text)
    assert (points.tolist(), again) == ([*map(ord, text)], text)


def test_a_missing_number_is_na_and_not_nan():
    assert rb.call("function(x) identical(x, c(1, NA))", np.array([1, np.nan]))


def test_arrays_keep_their_layout():
    cube = np.arange(24.0).reshape(2, 3, 4)
    assert rb.call("function(x) x[2, 1, 3]", cube) == cube[1, 0, 2]
    assert_array_equal(rb.call("t", cube[0]), cube[0].T)
    assert_array_equal(rb.call("function(x) !x", cube > 5), cube <= 5)


def test_lists_dicts_and_scalars():
    value = {"a": None, "b": [1, "x", {"c": True}], "d": ["p", None], "e": 2.5, "f": [], "g": {}}
    assert rb.call("function(..., value) value", 1, value=value) == value
    assert rb.call("function(x) identical(x, c(1L, NA))", [1, None])
    assert rb.call("identity", Path("a/b")) == "a/b"
    assert rb.call("function() c(u = 1, v = 2)").to_dict() == {"u": 1, "v": 2}
    assert rb.call("function() list(a = 1, a = 2)") == [("a", 1), ("a", 2)]
    assert rb.call("function() I(1)").shape == (1,)
    assert rb.call("function() list(y ~ x, sum)") == ["y ~ x", "<function>"]


@pytest.mark.parametrize(
    ("value", "message"),
    [
        ({1, 2}, "A set cannot go to R"),
        ("a\0b", "R cannot hold"),
        ("\ud800", "R cannot hold"),
        (pd.DataFrame({"z": [1, "a"]}), "Column 'z' holds"),
    ],
)
def test_what_r_cannot_hold_is_refused(value, message):
    with pytest.raises(mx.InputError, match=message):
        rb.call("identity", value)


@pytest.mark.parametrize("column", ["list(1, 2)", "diag(2)"])
def test_nested_columns_are_refused(column):
    with pytest.raises(mx.InputError, match="column 'b' is a"):
        rb.call(f"function() data.frame(a = 1:2, b = I({column}))")
