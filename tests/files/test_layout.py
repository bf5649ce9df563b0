"""The same table, as different programs and people save it."""

import numpy as np
import pandas as pd
import pytest

import mimext as mx
import mimext_rbridge as rb

CLEAN = "age,bmi,pain\n20,22.7,None\n35,NA,mild\n41,30.125,NA\n57,26,None\n"
TABLE = pd.DataFrame(
    {
        "age": [20, 35, 41, 57],
        "bmi": [22.7, np.nan, 30.125, 26],
        "pain": pd.Categorical(["None", "mild", None, "None"], ["mild", "None"]),
    },
    index=pd.RangeIndex(1, 5),
)
LINES = CLEAN.splitlines()


def each_line(template):
    return "".join(template.format(line) + "\n" for line in LINES)


SAME = {
    "clean": CLEAN,
    "byte-order mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.strip(),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "tabs and decimal commas": CLEAN.replace(",", "\t").replace(".", ","),
    "spaces": CLEAN.replace(",", "  "),
    "sep line": "sep=|\n" + CLEAN.replace(",", "|"),
    "title": "Cohort, second wave\n\n" + CLEAN,
    "padded title": "Cohort,,\n,,\n" + CLEAN,
    "details": "# Exported: 2020-01-01, by, hand\nRows,4\n" + CLEAN,
    "names of groups": "Person,Health,\n" + CLEAN,
    "blank lines": "\n" + CLEAN.replace("mild\n", "mild\n\n  \n") + "\n,,\n,,\n",
    "blank row": CLEAN.replace("NA", "").replace("41,", ",,\n41,"),
    "empty for missing": CLEAN.replace("NA", ""),
    "a point for missing": CLEAN.replace("NA", "."),
    "SPSS's space for missing": CLEAN.replace("NA", " "),
    "Excel's #N/A": CLEAN.replace("NA", "#N/A"),
    "padded cells": CLEAN.replace(",", " , "),
    "quoted cells": each_line('"{}"').replace(",", '","'),
    "empty last column": each_line("{},"),
    "empty first column": each_line(",{}"),
    "separator after data only": each_line("{},").replace("pain,", "pain"),
    "repeated header": CLEAN.replace("41,", LINES[0] + "\n41,"),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("form", SAME)
def test_same_as_the_clean_file(read, form):
    pd.testing.assert_frame_equal(read(SAME[form]), TABLE, check_exact=True)


@pytest.mark.parametrize(
    ("content", "warning"),
    [
        (CLEAN + "\nDraft\n", "'Draft' in line 7"),
        (CLEAN + "Source: the registry,,\n", "notes below"),
    ],
)
def test_skipped_rows_are_reported(read, content, warning):
    with pytest.warns(mx.MimextWarning, match=warning):
        pd.testing.assert_frame_equal(read(content), TABLE)


@pytest.mark.parametrize(
    ("content", "message", "options"),
    [
        (CLEAN + "Total,78.825,\n", r"Line 6, with 'Total'.*--last-row 5", {"last_row": 5}),
        (CLEAN + "60,2", r"Line 6 has 2 cells.*--last-row 5", {"last_row": 5}),
        (CLEAN + "60,22,7,mild\n", r"Line 6 has 4 cells", {"last_row": 5}),
        (CLEAN + '60,22,"mild\n61,23,mild\n', "line 6 has a quotation mark", {"last_row": 5}),
        (CLEAN.replace("pain", "pain\nyears,kg/m2,"), "'years'.*--first-row 3", {"first_row": 3}),
        ("a,a,b\n" + CLEAN, r"more than one column 'a'.*header=2 \(--header 2\)", {"header": 2}),
        (CLEAN.encode("utf-16"), "Line 1 .*--encoding utf-16", {"encoding": "utf-16"}),
        (CLEAN.encode("utf-16-le"), "NUL.*--encoding utf-16-le", {"encoding": "utf-16-le"}),
        (f"\né\n{CLEAN}".encode("cp1252"), "Line 2 .*--encoding cp1252", {"encoding": "cp1252"}),
    ],
)
def test_the_option_that_a_message_names_settles_it(read, content, message, options):
    with pytest.raises(mx.InputError, match=message):
        read(content)
    pd.testing.assert_frame_equal(read(content, **options), TABLE)


@pytest.mark.parametrize("content", [CLEAN.partition("\n")[2], "a,x\nb,y\na,y\nb,x\n"])
def test_a_first_row_of_data_is_not_taken_for_names(read, content):
    with pytest.raises(mx.InputError, match="--header 0"):
        read(content)
    data = read(content, header=0)
    assert (len(data), data.columns[0]) == (4, "V1")


@pytest.mark.parametrize("header", ["case,NA,K", "land,2019,2020", "0,1,2"])
def test_unusual_names_are_names(read, header):
    assert list(read(header + "\ncase,140,4\ncontrol,138,5\n").columns) == header.split(",")


def test_rows_with_nothing_observed_are_kept(read):
    data = read("id,x,y\nA1,1,2\nNA,NA,NA\nA3,,\nA4,3,4\nA5,,\n")
    assert data.x.isna().tolist() == [False, True, True, False, True]


@pytest.mark.parametrize("suffix", [".csv", ".xlsx"])
def test_empty_cells_are_a_case_where_no_column_is_complete(tmp_path, suffix):
    data = pd.DataFrame({"x": [1, None, None, 4], "y": [None, 2, None, 5]}, index=[1, 2, 3, 4])
    write = data.to_csv if suffix == ".csv" else data.to_excel
    write(path := tmp_path / f"table{suffix}", index=False)
    with pytest.warns(mx.MimextWarning, match="Line 4 has only empty cells"):
        pd.testing.assert_frame_equal(mx.read_table(path), data)


def test_lines_are_counted_past_a_cell_with_a_line_break(read):
    with pytest.raises(mx.InputError, match="'x' in line 6"):
        read('a,b\n1,"two\nlines"\n\n2,c\nx,c\n')


def test_a_long_file_keeps_its_order_and_its_line_numbers(read):
    content = "a,b\n" + "".join(f"{row},{row % 7}\n" for row in range(1000))
    assert read(content).a.tolist() == list(range(1000))
    with pytest.raises(mx.InputError, match="'oops' in line 902"):
        read(content.replace("900,", "oops,"))


def test_a_column_without_a_name_is_kept(read):
    with pytest.warns(mx.MimextWarning, match="'V2'"):
        assert read("a,,c,d\n1,2,3,4\n5,6,7,8\n").V2.tolist() == [2, 6]


@pytest.mark.parametrize("writer", ["write.csv", "write.csv2", "write.table"])
@pytest.mark.parametrize("columns", [["bmi"], ["bmi", "chl"], ["age", "bmi", "hyp", "chl"]])
def test_as_r_writes_it_with_row_names(tmp_path, writer, columns):
    path = tmp_path / "r.csv"
    source = "function(f, j, path) "
    source += "get(f, asNamespace('utils'))(mice::nhanes2[-2, j, drop = FALSE], path)"
    rb.call(source, writer, np.array(columns), str(path))
    expected = mx.datasets.nhanes2().drop(index=2)[columns]
    pd.testing.assert_frame_equal(mx.read_table(path), expected, check_exact=True)


def test_row_names_of_text(read):
    assert read('"","x","y"\n"007",1,2\n"b",3,4\n').index.tolist() == ["007", "b"]


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("", {}, "empty"),
        (LINES[0], {}, "no rows"),
        (CLEAN, {"header": 9}, "empty from line 9"),
        (CLEAN, {"header": -1}, "header must be"),
        (CLEAN, {"sep": ",,"}, "one character"),
        (CLEAN, {"decimal": ";"}, "decimal mark"),
        (CLEAN, {"encoding": "klingon"}, "Unknown encoding"),
        (CLEAN, {"sheet": "a"}, "does not apply"),
        (CLEAN, {"exclude": "bim"}, "Did you mean 'bmi'"),
        (CLEAN, {"types": {"bmi": "numbr"}}, "Did you mean 'number'"),
        (CLEAN, {"types": "text"}, "dict by column"),
        (CLEAN, {"name": "old.xls"}, r"'\.xls' is not a known format"),
    ],
)
def test_bad_input(read, content, options, message):
    with pytest.raises(mx.InputError, match=message):
        read(content, **options)


def test_no_such_file(tmp_path):
    with pytest.raises(mx.InputError, match="no such file"):
        mx.read_table(tmp_path / "absent.csv")
