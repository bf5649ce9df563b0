import importlib
import io
import re
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import mimext as mx
import mimext_rbridge as rb

NHANES2 = mx.datasets.FOLDER / "nhanes2.csv"
AWKWARD = Path(__file__).parents[1] / "data" / "awkward"
MAIN = [sys.executable, "-c", "from mimext.cli.main import main; main()"]


def printed_table(result):
    return pd.read_csv(io.StringIO(result.stdout), sep=r"\s+")


def r_table(arguments, model, summary=""):
    return rb.call(
        f"""function(path) {{
            d <- read.csv(path, stringsAsFactors = TRUE)
            imp <- mice::mice(d, printFlag = FALSE, {arguments})
            table <- summary(mice::pool(with(imp, {model})), conf.int = TRUE, {summary})
            as.data.frame(table)[c('estimate', 'std.error', 'df', 'conf.low')] }}""",
        str(NHANES2),
    )


@pytest.mark.parametrize(
    ("options", "in_r"),
    [
        ("--fit 'chl ~ age + bmi + hyp'", ["lm(chl ~ age + bmi + hyp)"]),
        (
            "--fit 'hyp ~ bmi' --family binomial --exponentiate",
            ["glm(hyp ~ bmi, binomial)", "exponentiate = TRUE"],
        ),
        (
            "--fit 'Surv(chl, hyp == \"no\") ~ bmi'",
            ["survival::coxph(survival::Surv(chl, hyp == 'no') ~ bmi)"],
        ),
    ],
)
def test_the_pooled_table_is_rs(run, options, in_r):
    table = printed_table(run(f"impute '{NHANES2}' --seed 123 {options}"))
    shown = table[["estimate", "std_error", "df", "conf_low"]]
    np.testing.assert_allclose(shown, r_table("seed = 123", *in_r), rtol=1e-6)  # 7 digits printed


@pytest.mark.parametrize(
    ("options", "arguments"),
    [
        ("", {}),
        (
            "--m 2 --maxit 3 --method pmm --donors 2",
            {"m": 2, "maxit": 3, "method": "pmm", "donors": 2},
        ),
        (
            "--method sample --method bmi=pmm --option bmi:donors=3 --threads 1",
            {"method": ["", "pmm", "sample", "sample"], "blots": {"bmi": {"donors": 3}}},
        ),
        (
            "--predictors chl=age,bmi --option visit_sequence=arabic --match-r",
            {"predictor_matrix": {"chl": ["age", "bmi"]}, "visit_sequence": "arabic"},
        ),
    ],
)
def test_the_long_format_has_rs_cells(run, options, arguments):
    run(f"impute example:nhanes2 -o out.csv --seed 7 {options}")
    expected = rb.mice(mx.datasets.nhanes2(), seed=7, **arguments).complete("long")
    found = mx.read_table("out.csv").reset_index(drop=True)
    pd.testing.assert_frame_equal(found, expected, check_dtype=False, check_exact=True)


def test_a_drawn_seed_repeats_the_run(run):
    seed = re.search(r"--seed (\d+)", run("impute example:nhanes -o first.csv").stderr)[1]
    assert "seed" not in run(f"impute example:nhanes -o second.csv --seed {seed}").stderr
    assert Path("first.csv").read_text() == Path("second.csv").read_text()


def test_save_and_include(run):
    run("impute example:nhanes -o out.rds --include --save imp.mids --seed 1")
    saved = mx.load("imp.mids").complete("long", include=True)
    pd.testing.assert_frame_equal(mx.read_table("out.rds").reset_index(drop=True), saved)
    assert saved[".imp"].unique().tolist() == [0, 1, 2, 3, 4, 5]


def test_row_names_codes_and_excluded_columns_come_out_as_they_went_in(run):
    rows = [f"p{i};{i:03};{i * 7 % 5},50;n/a {i};{i % 4},5;{i % 3 or '-9'}" for i in range(1, 21)]
    Path("in.csv").write_text("\n".join([";id;dose;note;x;y", *rows]))
    options = "--exclude dose --exclude note --missing y=-9 --seed 1 --m 2"
    result = run(f"impute in.csv -o out.csv {options} --fit 'y ~ dose'")
    long = pd.read_csv("out.csv", dtype=str)
    assert list(long.columns) == ["id", "dose", "note", "x", "y", ".imp", ".id"]
    expected = [row.split(";")[:4] for row in rows] * 2
    assert long[[".id", "id", "dose", "note"]].to_numpy().tolist() == expected
    assert set(long.y) == {"1", "2"}
    assert printed_table(result).index.tolist() == ["(Intercept)", "dose"]
    table = printed_table(run(f"impute in.csv {options} --fit 'y ~ .'"))
    assert table.index.tolist() == ["(Intercept)", "id", "x"]


def test_reading_options(run):
    Path("in.txt").write_bytes("é|x\nunit|m\nb|1\na|2\n?|3\nb|4\nTotal|10\n".encode("cp1252"))
    layout = "--encoding cp1252 --sep '|' --decimal , --header 1 --first-row 3 --last-row 6"
    columns = "--missing ? --type é=ordered --levels é=b,a"
    run(f"impute in.txt -o out.parquet {layout} {columns} --method sample --m 1")
    long = pd.read_parquet("out.parquet")
    assert long["é"].dtype == pd.CategoricalDtype(["b", "a"], ordered=True)
    assert long.x.tolist() == [1, 2, 3, 4]


@pytest.mark.parametrize("link", [None, Path.symlink_to, Path.hardlink_to])
@pytest.mark.parametrize("option", ["-o", "--save"])
def test_the_input_is_never_overwritten(run, link, option):
    Path("in.csv").write_bytes(NHANES2.read_bytes())
    if link:
        link(Path("link.csv"), "in.csv")
    result = run(f"impute in.csv {option} {'link.csv' if link else './in.csv'}", code=2)
    assert "same file as the input" in result.stderr
    assert Path("in.csv").read_bytes() == NHANES2.read_bytes()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("", "Give -o OUT"),
        ("-o out.json", "Cannot tell the format"),
        ("-o absent/out.csv", "Cannot write"),
        ("-o .", "not a file"),
        ("-o a.rds --save a.rds", "another output"),
        ("-o a.xlsx --m 50000", "limit of .xlsx"),
        ("-o a.csv --fit 'chl ~ bim'", "bmi"),
        ("-o a.csv --fit 'chl ~ ('", "chl ~ ("),
        ("-o a.csv --fit 'chl ~ bmi' --family binomal", "binomial"),
        ("-o a.csv --fit 'chl ~ bmi' --model lm --family poisson", "belongs to --model glm"),
        ("-o a.csv --model glm", "--fit"),
        ("-o a.csv --m 0", "m must be"),
        ("-o a.csv --method pnm", "Did you mean 'pmm'"),
        ("-o a.csv --method pmm,norm", "COLUMN=NAME"),
        ("-o a.csv --method bmi=pmm --method bmi=norm", "twice"),
        ("-o a.csv --option donor=3", "Did you mean 'donors'"),
        ("-o a.csv --option m=3", "cannot set 'm'"),
        ("-o a.csv --donors 0", "donors"),
        ("-o a.csv --type bmi", "COLUMN=TYPE"),
        ("-o a.csv --sep ,", "does not apply"),
    ],
)
def test_mistakes_show_before_the_run(run, monkeypatch, options, message):
    module = importlib.import_module("mimext.frames.mice")
    real = module.mice

    def dry_runs_only(data, **arguments):
        assert arguments["maxit"] == 0
        return real(data, **arguments)

    monkeypatch.setattr(module, "mice", dry_runs_only)
    assert message in run(f"impute example:nhanes {options}", code=2).stderr
    assert not list(Path().iterdir())


def test_a_long_file_is_not_taken_for_data(run):
    run("impute example:nhanes -o long.csv")
    assert "adds a column" in run("impute long.csv -o again.csv --exclude .imp", code=2).stderr


def test_a_correction_is_shown_once(run):
    result = run(f"impute '{AWKWARD / 'small_target.csv'}' -o out.csv --seed 1")
    assert result.stderr.count("Warning: Column 'y'") == 1


def test_a_fault_of_our_own_is_not_taken_for_a_mismatch(run, monkeypatch):
    monkeypatch.setattr("mimext.cli.options.read_source", lambda *_: 1 / 0)
    assert "ZeroDivisionError" in run("impute example:nhanes -o out.csv", code=3).stderr


@pytest.mark.skipif(sys.platform == "win32", reason="sends a POSIX signal")
def test_ctrl_c_leaves_the_old_output(tmp_path):
    (tmp_path / "out.csv").write_text("old")
    with subprocess.Popen(
        [*MAIN, "impute", "example:nhanes", "-o", "out.csv", "--maxit", "1000000"],
        cwd=tmp_path,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        assert any("Drew the seed" in line for line in process.stderr)
        process.send_signal(signal.SIGINT)
        assert "Interrupted" in process.stderr.read()
    assert process.returncode == 130
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize("command", ["impute", "inspect"])
def test_help_imports_nothing_heavy(command):
    line = [sys.executable, "-X", "importtime", *MAIN[1:], command, "--help"]
    done = subprocess.run(line, capture_output=True, text=True, check=True)
    assert "example:nhanes2" in done.stdout
    assert not re.search(r"\b(numpy|pandas|numba)\b", done.stderr)


def test_a_dry_run_is_not_written_in_silence(run):
    assert "random starting values" in run("impute example:nhanes -o out.csv --maxit 0").stderr
