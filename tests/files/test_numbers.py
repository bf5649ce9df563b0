"""Numbers are the doubles that R reads, however they are spelt."""

import numpy as np
import pandas as pd
import pytest

import mimext as mx
import mimext_rbridge as rb

nan = np.nan
SPELLINGS = ["{:.2f}", "{:.6f}", "{:.15g}", "{!r}", "{:.18e}", "{:.25f}"]


def test_the_very_doubles_of_read_csv(tmp_path):
    generator, n = np.random.default_rng(1), 50_000
    usual = generator.normal(size=n) * 10.0 ** generator.integers(-3, 5, n)
    extreme = generator.normal(size=n) * 10.0 ** generator.integers(-300, 300, n)
    columns = [[spelling.format(value) for value in usual.tolist()] for spelling in SPELLINGS]
    columns.append([f"{value:.15g}" for value in extreme])
    path = tmp_path / "numbers.csv"
    path.write_text("a,b,c,d,e,f,g\n" + "\n".join(map(",".join, zip(*columns, strict=True))))
    in_r = rb.call("function(path) read.csv(path, colClasses = 'numeric')", str(path)).to_numpy()
    assert np.array_equal(mx.read_table(path).to_numpy(), in_r)
    not_nearest = (in_r != np.array(columns, float).T).sum(axis=0)
    print("Of", n, "cells, R does not read the nearest double in", not_nearest)
    assert not_nearest[1:4].all()  # or this test would pass with any exact parser


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("x,y\n.5,1\n-1.,1\n+2E+2,1\n1e-2,1\n", [0.5, -1, 200, 0.01]),
        ("x,y\nNaN,1\nInf,1\n-Inf,1\n1e999,1\n", [nan, np.inf, -np.inf, np.inf]),
        ('x,y\n"1,234.5",1\n"2,345",1\n17,1\n', [1234.5, 2345, 17]),
        ('x,y\n"1,234",0.5\n"-1,001",1\n', [1234, -1001]),
        ('x,y\n"1,234,567",1\n"2,345",1\n', [1234567, 2345]),
        ("x;y\n1.234,5;1\n2.345;1\n", [1234.5, 2345]),
        ("x;y\n1.234;0,5\n999;1\n", [1234, 999]),
        ("x;y\n1,234;0,5\n999;1\n", [1.234, 999]),
        ("x;y\n1\N{NARROW NO-BREAK SPACE}234,5;1\n12 345;1\n", [1234.5, 12345]),
        ("x;y\n1'234.5;1\n\N{MINUS SIGN}2;1\n", [1234.5, -2]),
        ('x,y\n"$1,200.50",1\n-$3,1\n', [1200.5, -3]),
        ("x,y\n1.234,1\n5.678,1\n", [1.234, 5.678]),
    ],
)
def test_spellings(read, content, expected):
    np.testing.assert_array_equal(read(content).x, expected)


@pytest.mark.parametrize(
    ("content", "as_point", "as_comma"),
    [("x;y\n7;1\n1.234;1\n", 1.234, 1234), ('x,y\n7,1\n"1,234",1\n', 1234, 1.234)],
)
def test_a_mark_that_could_be_either_is_not_guessed(read, content, as_point, as_comma):
    with pytest.raises(mx.InputError, match=r"'1.234' in line 3.*decimal=',' \(--decimal ,\)"):
        read(content)
    assert read(content, decimal=".").x[2] == as_point
    assert read(content, decimal=",").x[2] == as_comma


def test_two_decimal_marks_in_a_column(read):
    with pytest.raises(mx.InputError, match="'2,5' in line 4"):
        read("x;y\n1.5;1\n3.5;1\n2,5;1\n")


def test_lists_of_answers_are_not_taken_for_decimals(read):
    content = 'x,answers\n1.5,"1,2"\n2.5,3\n'
    with pytest.raises(mx.InputError, match=r"'1,2' in line 2.*--type answers=category"):
        read(content)
    assert read(content, types={"answers": "category"}).answers.tolist() == ["1,2", "3"]


@pytest.mark.parametrize("word", ["n/a", "None", "<0.5", "12a", "1e", "1.2.3", "-", "#DIV/0!"])
def test_a_stray_word_is_reported(read, word):
    content = f"x,y\n1.5,1\n2.5,1\n{word},1\n"
    with pytest.raises(mx.InputError) as error:
        read(content)
    assert f"Column 'x' holds numbers, but has {word!r} in line 4" in str(error.value)
    assert f"missing=[{word!r}] (--missing " in str(error.value)
    np.testing.assert_array_equal(read(content, missing=[word]).x, [1.5, 2.5, nan])
    assert list(read(content, exclude="x").columns) == ["y"]


def test_a_word_in_most_rows_is_still_reported(read):
    with pytest.raises(mx.InputError, match="'unknown'"):
        read("x,y\n1.5,1\n2.5,1\n" + "unknown,1\n" * 10)


def test_every_unreadable_column_is_named_at_once(read):
    with pytest.raises(mx.InputError, match=r"(?s)'x'.*'y'"):
        read("x,y\n1,2\n?,4\n5,?\n")


def test_missing_codes_go_by_value_and_by_column(read):
    data = read("x,y\n-99.0,9\n9,-99\n1,2\n", missing={"*": -99, "y": [9]})
    expected = pd.DataFrame({"x": [nan, 9, 1], "y": [nan, nan, 2]}, index=[1, 2, 3])
    pd.testing.assert_frame_equal(data, expected)


def test_percentages_need_a_type(read):
    content = "x,y\n12%,1\n7.5%,1\n"
    with pytest.raises(mx.InputError, match="--type x=number"):
        read(content)
    assert read(content, types={"x": "number"}).x.tolist() == [12, 7.5]


@pytest.mark.parametrize("code", ["007", "12345678901234567891"])
def test_digits_that_a_number_loses_are_reported(read, code):
    content = f"x,y\n{code},1\n8,1\n"
    with pytest.warns(mx.MimextWarning, match="--type x=text"):
        assert read(content).x[1] == float(code)
    assert read(content, types={"x": "text"}).x[1] == code
