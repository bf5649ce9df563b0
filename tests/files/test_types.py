"""Categories, logicals and dates in text."""

import pandas as pd
import pytest

import mimext as mx


def column(*cells):
    return "x;y\n" + "".join(f"{cell};1\n" for cell in cells)


def test_words_for_nothing_stay_categories(read):
    assert read(column("None", "null", "N/A", "none of")).x.notna().all()


def test_levels_are_sorted_as_in_r(read):
    assert list(read(column("Yes", "no", "é", "f")).x.cat.categories) == ["é", "f", "no", "Yes"]


def test_invisible_differences_make_no_levels(read):
    data = read(column("café x", "cafe\N{COMBINING ACUTE ACCENT} x ", "café\N{NO-BREAK SPACE}x"))
    assert list(data.x.cat.categories) == ["café x"]


def test_levels_that_differ_in_case_are_reported(read):
    with pytest.warns(mx.MimextWarning, match="'yes', 'Yes'"):
        read(column("yes", "Yes", "no"))


def test_identifiers_stay_text(read):
    assert read(column(*(f"P{number}" for number in range(12)))).x.dtype == "str"


def test_numbers_as_a_category_are_sorted_by_value(read):
    values = read(column(10, 2, "2.0", -9), types={"x": "ordered"}, missing=-9).x
    assert values.dtype == pd.CategoricalDtype(["2", "10"], ordered=True)
    assert values.cat.codes.tolist() == [1, 0, 0, -1]


def test_levels_give_the_order_and_may_be_unused(read):
    values = read(column(1, 2), levels={"x": [3, 2, 1]}).x
    assert list(values.cat.categories) == ["3", "2", "1"]
    assert values.cat.codes.tolist() == [2, 1]


def test_na_is_a_level_if_it_is_listed(read):
    assert read(column("NA", "EU", ""), levels={"x": ["EU", "NA"]}).x.cat.codes.tolist() == [
        1,
        0,
        -1,
    ]


def test_a_value_outside_the_levels_is_not_made_missing(read):
    with pytest.raises(mx.InputError, match="'mid' in line 3"):
        read(column("low", "mid"), levels={"x": ["low", "high"]})


def test_logicals(read):
    assert read(column("TRUE", "F", "true")).x.tolist() == [True, False, True]
    assert read(column(1, "NA", 0), types={"x": "logical"}).x.tolist() == [True, pd.NA, False]
    assert read(column("M", "F")).x.dtype == "category"
    with pytest.raises(mx.InputError, match="'2' in line 3"):
        read(column(1, 2), types={"x": "logical"})


@pytest.mark.parametrize(
    "cells",
    [
        ("2024-01-31", "2024-02-01"),
        ("2024/1/31", "2024/2/1"),
        ("31/01/2024", "01/02/2024"),
        ("1/31/2024", "2/1/2024"),
        ("31.01.2024", "1.2.2024"),
        ("31JAN2024", "01FEB2024"),
        ("31-Jan-2024", "1 February 2024"),
        ("Jan 31, 2024", "February 1, 2024"),
        ("1/31/2024 12:00 AM", "2/1/2024 0:00:00"),
    ],
)
def test_dates(read, cells):
    expected = [pd.Timestamp("2024-01-31"), pd.Timestamp("2024-02-01"), pd.NaT]
    assert read(column(*cells, "")).x.tolist() == expected


def test_times(read):
    assert read(column("2024-01-31T10:00+02:00")).x[1] == pd.Timestamp("2024-01-31 08:00Z")
    assert read(column("25:30:00")).x[1] == pd.Timedelta(hours=25.5)


@pytest.mark.parametrize(("cell", "form"), [("01/02/2024", "%d/%m/%Y"), ("1-Feb-24", "%d-%b-%y")])
def test_neither_order_nor_century_is_guessed(read, cell, form):
    with pytest.raises(mx.InputError, match=f"'{cell}' in line 2.*--type x={form}"):
        read(column(cell))
    assert read(column(cell), types={"x": form}).x[1] == pd.Timestamp("2024-02-01")


@pytest.mark.parametrize(
    "cells",
    [
        ("2024-01-31", "2024-01-30", "2024-02-30"),
        ("2024-01-31", "2024-01-30", "unknown"),
        ("31/01/2024", "30/01/2024", "01/31/2024"),
        ("1/31/2024", "1/30/2024", "2/30/2024"),
        ("2024-01-31 10:00Z", "2024-01-30 10:00Z", "2024-01-31 10:00"),
    ],
)
def test_a_date_unlike_the_others_is_reported(read, cells):
    with pytest.raises(mx.InputError, match=f"'{cells[-1]}' in line 4"):
        read(column(*cells))
