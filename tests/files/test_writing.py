import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import mimext as mx
import mimext_rbridge as rb
from mimext.frames.writing import table

SUFFIXES = [".csv", ".tsv", ".xlsx", ".parquet", ".rds", ".sav", ".dta"]


def mixed():
    columns = {
        "x": [0.1 + 0.2, np.nan, -1e-300],
        "count": [1, 2, 3],
        "group": pd.Categorical(['a, "b"', None, "é"]),
        "day": pd.to_datetime(["1899-01-31", None, "2024-02-01"]),
    }
    return pd.DataFrame(columns, pd.RangeIndex(1, 4))


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_round_trip(tmp_path, suffix):
    mx.write_table(mixed(), path := tmp_path / f"out{suffix}")
    pd.testing.assert_frame_equal(mx.read_table(path), mixed(), check_exact=True)


@pytest.mark.parametrize("suffix", SUFFIXES[:5])
@pytest.mark.parametrize("index", [["a", "b", "c"], [7, 3, 5]])
def test_row_names_logicals_and_durations(tmp_path, suffix, index):
    spans = pd.to_timedelta(["26:00:01.5", None, "-00:01:30"]).as_unit("us")
    data = mixed().assign(flag=pd.array([True, None, False]), span=spans).set_axis(index)
    mx.write_table(data, path := tmp_path / f"out{suffix}")
    pd.testing.assert_frame_equal(mx.read_table(path), data, check_exact=True)


def test_a_named_index_is_a_column(tmp_path):
    mx.write_table(mixed().set_index("count")[["x"]].head(1), path := tmp_path / "out.csv")
    assert path.read_text() == "count,x\n1,0.30000000000000004\n"


def test_r_and_python_both_read_every_digit(tmp_path):
    data = pd.DataFrame({"x": np.random.default_rng(1).normal(size=50_000), "y": 1})
    mx.write_table(data, path := tmp_path / "out.csv")
    assert np.array_equal(rb.call("function(path) read.csv(path)$x", str(path)), data.x)
    assert np.array_equal(np.loadtxt(path, delimiter=",", skiprows=1)[:, 0], data.x)


@pytest.mark.filterwarnings("ignore:Column .x. is read as numbers")
@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    st.lists(st.floats(allow_subnormal=False), min_size=1), st.text('ab ,;"\t\r\n#=é', max_size=6)
)
def test_any_numbers_and_text_come_back(tmp_path_factory, numbers, text):
    data = pd.DataFrame({"x": numbers, "text": f"a{text}b"})
    mx.write_table(data, path := tmp_path_factory.getbasetemp() / "any.csv")
    found = mx.read_table(path)
    np.testing.assert_array_equal(found.x, data.x)
    assert found.text.tolist() == data.text.tolist()


def test_r_reads_the_rds_file_as_its_own(tmp_path):
    mx.write_table(mx.datasets.boys(), path := tmp_path / "boys.rds")
    source = "function(p) identical(as.list(readRDS(p)), as.list(mice::boys))"
    assert rb.call(source, str(path))


@pytest.mark.parametrize("suffix", [".sav", ".dta"])
def test_haven_reads_the_long_format(tmp_path, suffix):
    long = mx.mice(mx.datasets.nhanes2(), m=2, method="sample", seed=1).complete("long")
    mx.write_table(long, path := tmp_path / f"long{suffix}")
    source = """function(path, reader) {
        d <- haven::as_factor(getExportedValue('haven', reader)(path))
        paste(d$hyp, d$imp_, d$id_) }"""
    expected = [f"{h} {i} {j}" for h, i, j in zip(long.hyp, long[".imp"], long[".id"], strict=True)]
    assert list(rb.call(source, str(path), f"read_{suffix[1:]}")) == expected


def test_text_in_a_workbook_stays_text(tmp_path):
    texts = ["=1+1", "+1", "@SUM(A1)", "007", "#N/A", "1/2", "TRUE"]
    mx.write_table(pd.DataFrame({"=A1": texts}), path := tmp_path / "out.xlsx")
    cells = [row[0] for row in openpyxl.load_workbook(path).active.iter_rows()]
    assert [(cell.value, cell.data_type) for cell in cells] == [(t, "s") for t in ["=A1", *texts]]


@pytest.mark.parametrize(
    ("data", "name", "message"),
    [
        (pd.DataFrame({"x": np.zeros(2**20)}), "a.xlsx", "1,048,576 rows"),
        (pd.DataFrame(np.zeros((1, 2**14 + 1))), "a.xlsx", "16,385 columns"),
        (pd.DataFrame({"x": ["a" * 2**15]}), "a.xlsx", "32,768 characters"),
        (pd.DataFrame({"x": ["\x1b"]}), "a.xlsx", "control character"),
        (pd.DataFrame({"a b": [1]}), "a.dta", "a b"),
        (pd.DataFrame({"a.b": [1]}), "a.dta", r"a\.b"),
        (pd.DataFrame({"x": [1, "a"]}), "a.parquet", "does not fit"),
        (pd.DataFrame([[1, 2]], columns=["x", "x"]), "a.csv", "More than one"),
        (mixed(), "a.json", "Cannot tell the format"),
        (mixed(), "absent/a.csv", "Cannot write"),
        ([1], "a.csv", "takes a DataFrame"),
    ],
)
def test_refusals_leave_nothing(tmp_path, data, name, message):
    with pytest.raises(mx.InputError, match=message):
        mx.write_table(data, tmp_path / name)
    assert not list(tmp_path.iterdir())


def test_an_interrupted_write_leaves_the_old_file(tmp_path, monkeypatch):
    def interrupted(data, path, sep):
        path.write_text("half")
        raise KeyboardInterrupt

    monkeypatch.setattr(table, "write_delimited", interrupted)
    (path := tmp_path / "out.csv").write_text("old")
    with pytest.raises(KeyboardInterrupt):
        mx.write_table(mixed(), path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_the_bins_of_cut_go_to_parquet_in_their_order(tmp_path):
    data = pd.DataFrame({"age": pd.cut([50, 7, 1], [0, 5, 10, 99])})
    mx.write_table(data, path := tmp_path / "out.parquet")
    ages = mx.read_table(path).age
    assert ages.tolist() == ["(10, 99]", "(5, 10]", "(0, 5]"]
    assert ages.cat.codes.tolist() == [2, 1, 0]
