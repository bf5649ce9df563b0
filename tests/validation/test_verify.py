import json
import os
import shlex
import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import mimext as mx
import mimext_rbridge as rb
import mimext_validation as mv
from mimext import contrasts
from mimext.methods import pmm
from mimext.methods.midastouch import Midastouch
from mimext_validation import Verdict
from mimext_validation.datasets import Design, data_sets
from tests.tables import sites

pytestmark = pytest.mark.filterwarnings("ignore::mimext.MimextWarning")
FIT = "chl ~ age + bmi + hyp"
EDIT = "imp$imp$bmi[2, 3] <- 31.4159"  # the second missing bmi is in row 3


def saved_by_r(path, arguments="seed = 123", edit="", data=None):
    source = f"""function(data, path) {{
      imp <- mice::mice(data, printFlag = FALSE, {arguments})
      {edit}
      saveRDS(imp, path)
    }}"""
    rb.call(source, mx.datasets.nhanes2() if data is None else data, str(path))
    return path


def table(name):
    return next(data_set.data for data_set in data_sets() if data_set.name.startswith(name))


def test_an_honest_mids_passes_without_r(command, tmp_path, no_r):
    path = saved_by_r(tmp_path / "imp.rds")
    no_r()
    result = command("verify", path, "--fit", FIT, "-o", tmp_path / "audit.html")
    assert result.exit_code == 0, result.output
    report = json.loads((tmp_path / "audit.json").read_text())
    assert report["verdict"] == "identical"
    assert {"name": "R ran live", "value": False} in report["sections"]["software"]


def test_an_edited_cell_is_named_and_its_value_kept_private(command, tmp_path):
    path = saved_by_r(tmp_path / "imp.rds", edit=EDIT)
    result = command("verify", path, "-o", tmp_path / "audit.html")
    assert result.exit_code == 1
    assert "column 'bmi', row 3, imputation 3" in result.output
    assert "changed after the run" in result.output
    for name in ("audit.html", "audit.json"):
        assert "31.4159" not in (tmp_path / name).read_text(encoding="utf-8")
    assert mv.verify(path, show_values=True).sections["cells"].rows[0]["R"] == "31.4159"


@pytest.mark.parametrize(("method", "exit_codes"), [("norm", {1}), ("pmm", {1, 3})])
def test_an_edit_that_also_mends_the_trace_is_no_pass(tmp_path, method, exit_codes):
    """With pmm's tied donors, another BLAS cannot always be ruled out."""
    mend = f"{EDIT}; imp$chainMean['bmi', 2, 3] <- mean(imp$imp$bmi[, 3])"
    arguments = f"seed = 1, maxit = 2, method = '{method}'"
    path = saved_by_r(tmp_path / "imp.rds", arguments, mend, mx.datasets.nhanes())
    assert mv.verify(path).exit_code in exit_codes


@pytest.mark.parametrize(
    ("arguments", "edit", "why"),
    [
        ("maxit = 1", "", "no seed"),
        ("maxit = 1, seed = 1, method = c('', 'pmm', 'lda', 'pmm')", "", "no native version"),
        ("maxit = 1, seed = 1, method = ''", "", "nothing was compared"),
        (
            "maxit = 1, seed = 1, data.init = mice::complete(mice::mice(data, 1, maxit = 0))",
            "",
            "init",
        ),
        ("maxit = 1, seed = 1", "imp$post['bmi'] <- 'stop(1)'", "does not run"),
    ],
)
def test_what_cannot_be_rerun_is_never_a_pass(command, tmp_path, arguments, edit, why):
    path = saved_by_r(tmp_path / "imp.rds", arguments, edit)
    result = command("verify", path, "-o", tmp_path / "audit.html")
    assert result.exit_code == 3, result.output
    assert why in result.output


def test_another_version_of_mice_is_a_named_reason(tmp_path):
    edit = "imp$seed <- 2; imp$version <- package_version('3.15.0')"
    report = mv.verify(saved_by_r(tmp_path / "imp.rds", "maxit = 1, seed = 1", edit))
    assert (report.verdict, report.exit_code) == (Verdict.EXPLAINED, 1)
    assert "3.15.0" in str(report)


def test_a_step_in_which_r_cannot_be_followed_is_a_named_reason(tmp_path):
    """Whether R drops the same dummy depends on the processor, so several tables are tried."""
    named = 0
    for seed in range(20):
        data = sites([40, 30, 50], seed)
        path = saved_by_r(tmp_path / "imp.rds", "seed = 1, m = 1, method = 'norm'", data=data)
        for report in (mv.verify(path), mv.verify(data, seed=1, m=1, method="norm")):
            if report.verdict is not Verdict.IDENTICAL:
                assert (report.verdict, report.exit_code) == (Verdict.EXPLAINED, 1), report
                assert "[tied-predictors]" in str(report)
                named += 1
        if named:
            break
    assert named == 2


def test_so_is_one_in_which_r_leaves_every_cell_missing():
    data = sites([20, 20, 1], unmeasured="")  # a third of resamples lack site "c"
    data["y"] = pd.Categorical.from_codes(np.arange(41) % 2, ["no", "yes"])
    data.loc[:4, "y"] = data.loc[5:9, "x0"] = np.nan
    report = mv.verify(data, seed=1, m=10, maxit=1, method={"y": "logreg.boot"})
    assert report.verdict is Verdict.EXPLAINED, report
    assert "[aliased-resample]" in str(report)


def test_a_correction_in_another_column_excuses_nothing(monkeypatch):
    data = sites([40, 30, 50])
    data.loc[45:55, "x0"] = np.nan
    monkeypatch.setattr(pmm.Pmm, "__call__", lambda self, task, stream: task.wanted * 0.0)
    report = mv.verify(data, seed=1, m=1, maxit=1, method={"x0": "pmm", "y": "norm"})
    assert report.verdict is Verdict.DIFFERENT, report


@pytest.mark.parametrize("method", ["cart", "rf"])
def test_trees_from_another_blas_differ_with_a_hint(method, tmp_path, monkeypatch):
    boys, arguments = mx.datasets.boys(), f"seed = 1, m = 1, maxit = 1, method = '{method}'"
    path = saved_by_r(tmp_path / "imp.rds", arguments, data=boys)
    assert mv.verify(path).verdict is Verdict.IDENTICAL
    exact = contrasts._polynomial_contrasts
    monkeypatch.setattr(contrasts, "_polynomial_contrasts", lambda n: exact(n).round(14))
    report = mv.verify(path)
    assert report.verdict is Verdict.DIFFERENT
    assert "ordered predictor" in str(report)
    unordered = boys.assign(gen=boys.gen.cat.as_unordered(), phb=boys.phb.cat.as_unordered())
    report = mv.verify(saved_by_r(path, arguments, "imp$seed <- 2", unordered))
    assert report.verdict is Verdict.DIFFERENT
    assert "ordered predictor" not in str(report)


def test_passive_columns_bounds_options_and_a_glm_are_rerun(tmp_path):
    arguments = """seed = 4, m = 2, maxit = 2, donors = 3,
      method = c('', 'norm', 'logreg', 'pmm', '~ I(chl / bmi)'),
      post = c(age = '', bmi = 'imp[[j]][, i] <- squeeze(imp[[j]][, i], c(22, 30))', hyp = '',
               chl = '', ratio = '')"""
    data = mx.datasets.nhanes2().assign(ratio=lambda data: data["chl"] / data["bmi"])
    path = saved_by_r(tmp_path / "imp.rds", arguments, data=data)
    assert mv.verify(path).verdict is Verdict.IDENTICAL
    live = mv.verify(
        mx.datasets.nhanes2(), m=2, maxit=1, seed=1, fit="hyp ~ bmi", family="binomial"
    )
    assert live.verdict is Verdict.IDENTICAL, live


def test_forests_from_macos_are_recognised(tmp_path):
    data = table("study, n = 20")
    saved = mx.read_mids(saved_by_r(tmp_path / "imp.rds", "seed = 1, method = 'rf'", data=data))
    grown = mx.mice(data, seed=1, method="rf", draw_rule="macos")
    report = mv.verify(replace(saved, chains=grown.chains, last_seed_value=grown.last_seed_value))
    assert report.verdict is Verdict.IDENTICAL
    assert "macOS" in str(report)


def test_bad_input_is_refused(command, tmp_path):
    rb.call("function(path) saveRDS(lm(dist ~ speed, cars), path)", str(tmp_path / "fit.rds"))
    (tmp_path / "junk.rds").write_text("not R")
    path = saved_by_r(tmp_path / "imp.rds", "maxit = 1, seed = 1")
    for words in (
        [tmp_path / "fit.rds"],
        [tmp_path / "junk.rds"],
        [tmp_path / "absent.rds"],
        [path, "--seed", 2],
        [path, "-o", path],
        ["example:nhanes", "--method", "lda"],
    ):
        assert command("verify", *words).exit_code == 2, words
    with pytest.raises(mx.InputError, match="not read from R"):
        mv.verify(mx.mice(mx.datasets.nhanes(), seed=1))


def test_a_table_runs_in_both_engines_and_its_command_repeats_it(command, tmp_path):
    words = ["example:nhanes2", "--maxit", 2, "--fit", FIT, "-o", tmp_path / "audit.html"]
    assert command("verify", *words).exit_code == 0
    report = json.loads((tmp_path / "audit.json").read_text())
    assert command(*shlex.split(report["command"])[1:]).exit_code == 0
    assert json.loads((tmp_path / "audit.json").read_text()) == report
    assert report["sections"]["types"][0]["type in R"] == "factor: 20-39, 40-59, 60-99"
    assert len(report["sections"]["pooled"]) == 5


def test_a_table_without_r_is_not_checked(no_r):
    no_r()
    assert mv.verify(mx.datasets.nhanes(), seed=1).verdict is Verdict.NOT_CHECKED


def test_a_fault_in_the_native_engine_is_located(monkeypatch):
    honest = pmm.Pmm.__call__

    def faulty(self, task, stream):
        late = (task.policy.iteration, task.policy.imputation) == (2, 2)
        return honest(self, task, stream) + late

    monkeypatch.setattr(pmm.Pmm, "__call__", faulty)
    report = mv.verify(table("study, n = 20"), m=2, maxit=2, seed=1)
    assert report.verdict is Verdict.DIFFERENT
    assert "iteration 2, imputation 2, at 'x1'" in str(report)


def test_the_safe_default_is_stated_apart_from_the_verdict():
    tiny = Design("", 40).draw(1).eval("x1 = x1 / 1000")
    report = mv.verify(tiny, m=2, maxit=1, seed=1, method="norm", fit="y ~ x1 + x2")
    assert report.verdict is Verdict.IDENTICAL
    assert "differs from match_r=True" in str(report)
    assert "R's numbers differ" in str(report)
    assert report.sections["default"].rows


@pytest.mark.parametrize(("bias", "verdict"), [(0, Verdict.EQUIVALENT), (1, Verdict.DIFFERENT)])
def test_where_r_differs_from_itself_the_distributions_decide(monkeypatch, bias, verdict):
    honest = Midastouch.__call__

    def on_other_numbers(self, task, stream):
        stream.uniform(1)
        return honest(self, task, stream) + bias

    monkeypatch.setattr(Midastouch, "__call__", on_other_numbers)
    data = table("five-point")
    report = mv.verify(data, m=2, maxit=1, seed=1, method="midastouch")
    assert report.verdict is verdict, report
    assert "R does not agree with itself" in str(report)
    assert {row["level"] for row in report.sections["equivalence"].rows} == {2, 3}


def test_a_mids_made_with_blas_is_equivalent_only_if_r_can_show_why(tmp_path, no_r):
    data = table("five-point")
    with rb.matprod("default"):
        path = saved_by_r(
            tmp_path / "a.rds", "seed = 1, m = 2, maxit = 1, method = 'midastouch'", "", data
        )
    report = mv.verify(path)
    if report.verdict is Verdict.IDENTICAL:
        pytest.skip("This BLAS rounds equal rows alike")
    assert report.verdict is Verdict.EQUIVALENT, report
    no_r()
    assert mv.verify(path).verdict is Verdict.NOT_CHECKED


def test_a_browser_shows_the_verdict_first_and_names_as_text(tmp_path):
    browser = next(filter(None, map(shutil.which, ("chromium", "google-chrome"))), None)
    if not browser:
        assert os.environ.get("CI") != "true", "Chromium is not on PATH"
        pytest.skip("Chromium is not on PATH")
    name, level = "<script>document.title='$x^$'</script>", "<b id=bold>$\\oops$"
    data = Design("", 40).draw(1).rename(columns={"x1": name})
    data["group"] = pd.Categorical(np.resize([level, "b", None, level, "b", "b", level], 40))
    report = mv.verify(data, m=2, maxit=1, seed=1)
    report.write_html(tmp_path / "audit.html")
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking"
    flags += " disable-component-update disable-sync dump-dom"
    flags += " no-sandbox" * (hasattr(os, "geteuid") and os.geteuid() == 0)
    words = [f"--{flag}" for flag in (*flags.split(), f"user-data-dir={tmp_path / 'profile'}")]
    page = subprocess.run(
        [browser, *words, (tmp_path / "audit.html").as_uri()],
        capture_output=True,
        encoding="utf-8",
        timeout=120,
        check=True,
    ).stdout
    assert page.index("<strong>identical</strong>") < page.index("<table")
    assert page.count('src="data:image/png') == 2
    assert "<td class=\"\">&lt;script&gt;document.title='$x^$'&lt;/script&gt;</td>" in page
    assert 'id="bold"' not in page
