"""Workbooks, and the files of R, SPSS, Stata and SAS. R writes the last four."""

import datetime as dt
import subprocess
import sys

import numpy as np
import openpyxl
import pandas as pd
import pytest

import mimext as mx
import mimext_rbridge as rb


@pytest.fixture
def from_r(tmp_path):
    def write(code, suffix):
        path = tmp_path / f"table{suffix}"
        rb.call(f"function(path) {{ {code}; NULL }}", str(path))
        return path

    return write


@pytest.fixture
def workbook(tmp_path):
    def write(**sheets):
        book = openpyxl.Workbook(write_only=True)
        for title, rows in sheets.items():
            sheet = book.create_sheet(title)
            for row in rows:
                sheet.append(row)
        book.save(tmp_path / "book.xlsx")
        return tmp_path / "book.xlsx"

    return write


@pytest.mark.parametrize(
    ("writer", "suffix"),
    [
        ("saveRDS(d, path)", ".rds"),
        ("saveRDS(d, path, compress = 'xz', version = 2)", ".RDS"),
        ("k <- 1; save(k, d, file = path)", ".RData"),
        ("haven::write_sav(d, path)", ".sav"),
        ("haven::write_dta(d, path)", ".dta"),
    ],
)
def test_same_as_the_csv_file(from_r, writer, suffix):
    data = mx.read_table(from_r(f"d <- mice::nhanes2; {writer}", suffix))
    pd.testing.assert_frame_equal(data, mx.datasets.nhanes2(), check_exact=True)


def test_sas(from_r):
    path = from_r(
        "file.copy(system.file('examples/iris.sas7bdat', package='haven'), path)", ".sas7bdat"
    )
    data, iris = mx.read_table(path), rb.call("function() iris")
    np.testing.assert_allclose(data.iloc[:, :4], iris.iloc[:, :4])
    assert data.Species.cat.codes.tolist() == iris.Species.cat.codes.tolist()


@pytest.mark.parametrize(("writer", "suffix", "tag"), [("dta", ".dta", "a"), ("xpt", ".xpt", "A")])
def test_lettered_missing_codes(from_r, writer, suffix, tag):
    code = f"haven::write_{writer}(data.frame(x = c(1.5, haven::tagged_na('{tag}'))), path)"
    np.testing.assert_array_equal(mx.read_table(from_r(code, suffix)).x, [1.5, np.nan])


def test_statas_labelled_missing_code_is_no_level(from_r):
    code = """r <- haven::tagged_na('r')
        x <- haven::labelled(c(2, r, 1), c(yes = 1, no = 2, refused = r))
        haven::write_dta(data.frame(x), path)"""
    values = mx.read_table(from_r(code, ".dta")).x
    assert (list(values.cat.categories), list(values.cat.codes)) == (["yes", "no"], [1, -1, 0])


SURVEY = """spss <- haven::labelled_spss
    d <- data.frame(
        smoker = spss(c(2, 9, 1, 2), c(yes = 1, no = 2, former = 3, refused = 9), na_values = 9),
        income = spss(c(1.5, -8, -9, 20), c(unknown = -9), na_range = c(-9, -1)),
        mood = spss(c(1, 3, 5, 4), c(low = 1, high = 5)),
        sex = spss(c('m', 'f', 'x', ''), c(male = 'm', female = 'f'), na_values = 'x'),
        day = as.Date('2024-01-31') + c(0, 1, NA, 2))"""


@pytest.mark.parametrize(("writer", "suffix"), [("haven::write_sav", ".sav"), ("saveRDS", ".rds")])
def test_labels_and_declared_missing_codes(from_r, writer, suffix):
    path = from_r(f"{SURVEY}; {writer}(d, path)", suffix)
    expected = {
        "smoker": pd.Categorical(["no", None, "yes", "no"], ["yes", "no", "former"]),
        "income": [1.5, np.nan, np.nan, 20],
        "mood": [1, 3, 5, 4] if suffix == ".sav" else [1.0, 3, 5, 4],
        "sex": pd.Categorical(["male", "female", None, None]),
        "day": pd.to_datetime(["2024-01-31", "2024-02-01", None, "2024-02-02"]),
    }
    pd.testing.assert_frame_equal(mx.read_table(path), pd.DataFrame(expected, [1, 2, 3, 4]))
    data = mx.read_table(path, types={"smoker": "number", "mood": "ordered"}, missing={"mood": 4})
    np.testing.assert_array_equal(data.smoker, [2, np.nan, 1, 2])
    assert data.mood.dtype == pd.CategoricalDtype(["low", "3", "high"], ordered=True)
    data = mx.read_table(path, levels={"smoker": ["no", "yes"]}, missing={"sex": "male"})
    assert data.smoker.cat.codes.tolist() == [0, -1, 1, 0]
    assert list(data.sex.cat.categories) == ["female"]


def test_an_undeclared_missing_code_is_not_taken_for_data(from_r):
    code = "haven::write_sav(data.frame(x = haven::labelled(c(1, 7, 99), c(refused = 99))), path)"
    path = from_r(code, ".sav")
    with pytest.raises(mx.InputError, match=r"'refused'.*--missing x=99"):
        mx.read_table(path)
    np.testing.assert_array_equal(mx.read_table(path, missing={"x": ["99"]}).x, [1, 7, np.nan])
    assert mx.read_table(path, types={"x": "number"}).x.tolist() == [1, 7, 99]


def test_rs_types(from_r):
    code = """saveRDS(data.frame(
        flag = c(TRUE, NA), count = c(NA, 3L), text = as.character(c(0.1 + 0.2, NA)),
        stage = ordered(c('\\u00e9', NA), c('z', '\\u00e9')), sorted = sort(c(2, 1)),
        time = as.POSIXct('2024-07-01 12:00', 'Europe/Paris') + c(0, NA),
        span = as.difftime(c(2, NA), units = 'days'), row.names = c('a', 'b')), path)"""
    expected = {
        "flag": pd.array([True, None]),
        "count": pd.array([None, 3]),
        "text": ["0.3", None],
        "stage": pd.Categorical(["é", None], ["z", "é"], ordered=True),
        "sorted": [1.0, 2.0],
        "time": pd.DatetimeIndex(["2024-07-01 12:00", None], tz="Europe/Paris"),
        "span": pd.to_timedelta(["2 days", None]).as_unit("us"),
    }
    data = mx.read_table(from_r(code, ".rds"))
    pd.testing.assert_frame_equal(data, pd.DataFrame(expected, ["a", "b"]))


def test_code_in_an_r_file_is_not_run(from_r, tmp_path):
    code = """e <- new.env(); delayedAssign('x', file.create(paste0(path, '.ran')), assign.env = e)
        saveRDS(structure(data.frame(x = 1:2), e = e, f = function() 1, g = y ~ x), path)"""
    assert mx.read_table(from_r(code, ".rds")).x.tolist() == [1, 2]
    assert [path.name for path in tmp_path.iterdir()] == ["table.rds"]


@pytest.mark.parametrize(
    ("value", "message"),
    [
        ("1:3", "not a data.frame"),
        ("data.frame(x = I(list(1, 2)))", "Column 'x'"),
        ("data.frame(x = I(diag(2)))", "matrix"),
        ("mice::mice(mice::nhanes, maxit = 0)", "read_mids"),
    ],
)
def test_r_objects_that_are_no_table(from_r, value, message):
    with pytest.raises(mx.InputError, match=message):
        mx.read_table(from_r(f"saveRDS({value}, path)", ".rds"))


def test_options_apply_to_typed_columns(tmp_path):
    data = pd.DataFrame({"a": [2, 1, -9], "b": ["1.5", "?", "2"], "c": [0.1, 0.2, 0.3], "d": 0})
    data.to_parquet(path := tmp_path / "table.parquet")
    found = mx.read_table(
        path, types={"a": "category", "b": "number"}, missing=[-9, "?"], exclude="d"
    )
    expected = {"a": pd.Categorical(["2", "1", None]), "b": [1.5, np.nan, 2], "c": [0.1, 0.2, 0.3]}
    pd.testing.assert_frame_equal(found, pd.DataFrame(expected, [1, 2, 3]))


ROWS = [
    ["x", "day", "flag", "pain"],
    [1.234, dt.date(2024, 2, 1), True, "None"],
    ["NA", None, False],
    [],
    [" 3 ", dt.datetime(2024, 2, 3, 12), True, "mild"],
]


def test_a_sheet_with_a_title_and_margins(workbook, read):
    path = workbook(notes=[["Read me"]], data=[[], [None, "Cohort"], *([None, *r] for r in ROWS)])
    csv = "x,day,flag,pain\n1.234,2024-02-01,T,None\n,,F,\n3,2024-02-03 12:00,T,mild\n"
    pd.testing.assert_frame_equal(mx.read_table(path), read(csv), check_exact=True)


def test_one_of_several_sheets_must_be_chosen(workbook):
    path = workbook(first=ROWS, second=[["y", "z"], [1, 2], [3, 4]])
    with pytest.raises(mx.InputError, match=r"'first', 'second'.*--sheet first"):
        mx.read_table(path)
    for sheet in ("second", 2, "2"):
        assert mx.read_table(path, sheet=sheet).y.tolist() == [1, 3]


def test_a_sheets_own_numbers_are_never_thousands(workbook):
    path = workbook(data=[["x", "y"], [1.234, "2,5"], [5.678, "3,5"]])
    assert mx.read_table(path, decimal=",").to_numpy().tolist() == [[1.234, 2.5], [5.678, 3.5]]


@pytest.mark.parametrize(("cell", "message"), [("=1+1", "B3 has a formula"), ("#REF!", "row 3")])
def test_a_cell_without_a_value_is_not_made_missing(workbook, cell, message):
    with pytest.raises(mx.InputError, match=message):
        mx.read_table(workbook(data=[["x", "y"], [1, 2], [3, cell]]))


@pytest.mark.parametrize("suffix", [".xlsx", ".parquet", ".rds", ".sav", ".dta"])
def test_a_file_that_was_cut_short(tmp_path, suffix):
    mx.write_table(mx.datasets.boys(), path := tmp_path / f"boys{suffix}")
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(mx.InputError, match="Cannot read"):
        mx.read_table(path)


def test_csv_needs_no_extra(tmp_path):
    script = """if True:
        import sys
        sys.modules.update(dict.fromkeys(["openpyxl", "pyarrow", "pyreadstat", "rdata"]))
        import mimext as mx
        mx.write_table(mx.datasets.nhanes2(), "a.csv")
        assert mx.read_table("a.csv").equals(mx.datasets.nhanes2())
        mx.write_table(mx.datasets.nhanes2(), "a.xlsx")"""
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True)
    assert b"MissingExtraError: This needs the package 'openpyxl'" in done.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["a.csv"]
