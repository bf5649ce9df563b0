"""The two commands, and the pages that they write."""

import re
from html.parser import HTMLParser
from importlib import resources

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import mimext as mx
from mimext import study
from mimext.cli.main import main
from mimext.study.palette import looks
from mimext.study.published.comparison import FIGURES, agrees, compare
from mimext.study.published.procedure import KEYS, published_rows
from mimext.study.published.tables import complete_data_fits, ranges


def command(*arguments):
    return CliRunner().invoke(main, ["study", *map(str, arguments)])


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.addresses, self.text = [], [], ""
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.addresses += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


def test_run_writes_one_self_contained_page_in_which_text_stays_text(tmp_path):
    hostile = r"<script>alert(1)</script> $\nope{$"
    (tmp_path / "design.toml").write_text(
        f"""title = '{hostile}'
        methods = [{{name = "norm", label = '_{hostile}'}}]
        [grid]
        n = 20
        contamination = "vertical"
        """
    )
    done = command("run", tmp_path / "design.toml", "-o", tmp_path / "out", "--replicates", 5)
    assert done.exit_code == 0, done.output
    page = Page(tmp_path / "out" / "report.html")
    assert "script" not in page.tags
    assert f"_{hostile}" in page.text
    assert len(page.addresses) == 3
    assert all(address.startswith("data:image/png") for address in page.addresses)
    summary = pd.read_csv(tmp_path / "out" / "summary.csv")
    measures = list(summary.columns[summary.columns.get_loc("failed") + 1 :])
    assert measures[1::2] == [f"{name}_mcse" for name in measures[::2]]
    assert summary.notna().all(axis=None)


def test_the_page_reports_a_method_that_always_fails(run):
    grid = {"n": 20, "contamination": "none", "rho": 0.99999}
    with pytest.warns(mx.MimextWarning, match="3 of 3 analyses failed"):
        results = run(True, replicates=3, methods="norm", baselines=[], match_r=True, grid=grid)
    text = Page(results.folder / "report.html").text
    assert "3 of 3 analyses failed" in text
    assert str(results.failures["seed"][2]) in text


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run", "absent.toml"], "Cannot read the design"),
        (["run", "paper", "--workers", 0], "workers must be"),
        (["published", "--n", 30], "n = 30. Choose from: 20, 40, 80, 200, 500"),
        (["published", "--n", 20, "--n-sim", 3000], "Pick by fewer factors"),
    ],
)
def test_bad_input_exits_with_2_and_makes_no_folder(arguments, message, tmp_path):
    done = command(*arguments, "-o", tmp_path / "out")
    assert (done.exit_code, message in done.output) == (2, True)
    assert not (tmp_path / "out").exists()


def test_a_method_keeps_its_colour():
    few, many = looks(["rf", "mine"]), looks(["pmm", "mine", "yours", "norm.boot", "rf"])
    assert few["rf"] == many["rf"]
    assert len({look.colour for look in many.values()}) == 5


@pytest.fixture(scope="module")
def table_13(tmp_path_factory):
    folder = tmp_path_factory.mktemp("published")
    picks = "--table", 13, "--p-miss", 0.05, "--p-miss", 0.3
    done = command("published", *picks, "-o", folder, "--workers", 1)
    assert done.exit_code == 0, done.output
    assert re.match(r"\d+ of 144 biases", done.stdout)
    return study.run_published(folder, table=13, p_miss=[0.05, 0.3], report=False)


def test_published_rows_are_regenerated_within_monte_carlo_error(table_13):
    published = published_rows({"table": 13, "p_miss": [0.05, 0.3]})
    summary = pd.read_csv(table_13.results.folder / "summary.csv")
    shipped = resources.files("mimext.study.published") / "tables.csv"
    assert ",".join(summary.columns) == shipped.read_text().splitlines()[0]
    pd.testing.assert_frame_equal(summary[KEYS], published[KEYS])
    assert not (summary["mse_mean"] == published["mse_mean"]).any()
    assert len(table_13.misses) <= 0.03 * len(table_13.judged)
    text = Page(table_13.results.folder / "report.html").text
    last, theirs = summary.iloc[-1], published.iloc[-1]
    assert re.search(rf"{last['mse_mean']:.3f} ±0\.\d+\n{theirs['mse_mean']:.3f}", text)


def test_the_comparison_notices_wrong_figures(table_13):
    published = published_rows({"table": 13, "p_miss": [0.05, 0.3]})
    published["bias_b2"] += 0.15
    comparison = compare(published, table_13.results, None)
    assert not agrees(comparison[comparison["figure"] == "bias_b2"]).any()


def test_all_published_rows_are_shipped():
    rows = published_rows({})
    scenarios = rows.drop_duplicates(KEYS[1:-2])
    assert (len(rows), len(scenarios), scenarios["n_sim"].sum()) == (912, 76, 18_450)


def test_table_3_agrees_to_the_three_digits_printed():
    table = complete_data_fits()
    assert [float(f"{value:.3g}") for value in table["computed"]] == table["published"].tolist()


def test_ranges_of_the_published_rows_are_the_papers_own():
    rows = published_rows({}).melt(KEYS, list(FIGURES), "figure", "published")
    found = ranges(rows.assign(computed=rows["published"]))
    found = found.set_index(["table", "n", "data", "missingness", "methods", "figure"])
    printed = {
        (4, 20, "contaminated", "low", "T4-T6", "bias_b0"): [0.081, 1.382],
        (4, 40, "clean", "high", "T1-T3", "coverage_b1"): [0.320, 1.000],
        (5, 20, "clean", "low", "rf", "mse_var"): [0.173, 0.736],
        (7, 200, "contaminated", "high", "norm.predict", "mse_q50"): [1.531, 1.763],
        (8, 500, "clean", "high", "norm.predict", "mse_mean"): [1.784, 1.797],
        (9, 500, "contaminated", "high", "T1-T6", "rmse_b2"): [0.050, 0.285],
    }
    for cell, limits in printed.items():
        np.testing.assert_array_equal(found.loc[cell], limits * 2)
