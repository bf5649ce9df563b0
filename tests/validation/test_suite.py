import json
from dataclasses import dataclass

import numpy as np
import pytest

import mimext as mx
import mimext_validation as mv
from mimext.methods import linear, pmm, registry
from mimext.methods.midastouch import Midastouch
from mimext_validation import cases, same_seed, theory, tolerances
from mimext_validation.equivalence import Evidence, Statistic
from mimext_validation.problems import designs_for
from mimext_validation.recorded import SHIPPED
from mimext_validation.verdicts import Outcome

IN_MICE = [method for method in cases.grid_methods() if method not in cases.NOT_IN_MICE]


def test_the_quick_grid_passes_against_live_r(command, tmp_path):
    result = command("validate", "-o", tmp_path / "new")
    assert result.exit_code == 0, result.output
    report = json.loads((tmp_path / "new" / "report.json").read_text())
    sections = report["sections"]
    assert report["verdict"] == "identical"
    assert [row["method"] for row in sections["fidelity"]] == [*mx.method_names(), "passive"]
    for row in sections["fidelity"]:
        if row["method"] in IN_MICE:
            assert row["equal"] == row["runs"] > 0
        else:
            assert (row["level 1"], row["level 3"]) == (None, "as in theory")
    assert [row["outcome"] for row in sections["controls"]] == ["caught"] * 4
    assert all(row["false alarms"] <= 0.05 for row in sections["comparisons"])
    assert len(sections["opinions"]) + len(sections["not_checked"]) == 3
    assert "<img" in (tmp_path / "new" / "report.html").read_text(encoding="utf-8")


def test_the_full_grid_is_as_wide_as_promised():
    for method in IN_MICE:
        assert method == "passive" or designs_for(method, full=True)
        assert all(len(case.runs(full=True)) >= 20 for case in cases.cases(method, full=True))
    for method in ("pmm", "rf", "midastouch", "norm.boot", "lasso.select.norm", "mean"):
        names = [case.data_set.name for case in cases.cases(method, full=True)]
        assert len(names) >= 8
        assert {"airquality", "nhanes", "boys, numeric columns"} <= set(names)


def test_level_1_runs_without_r_and_says_so(no_r):
    no_r()
    report = mv.validate(recorded=True, methods=IN_MICE)
    assert report.verdict is mv.Verdict.IDENTICAL, report
    assert "R did not run" in str(report)
    fallen_back = mv.validate(methods="pmm")
    assert fallen_back.exit_code == 3
    assert fallen_back.sections["fidelity"].rows[0]["level 1"] is Outcome.EQUAL


@pytest.mark.parametrize("part", ["draws", "stream", "pooled"])
def test_each_part_of_a_recorded_answer_is_compared(command, tmp_path, part):
    content = json.loads(SHIPPED.read_text())
    entry = next(e for e in content["answers"].values() if e["case"].startswith("norm; study"))
    if part == "draws":
        entry["draws"]["x1"][0][0] += 1e-6
    elif part == "pooled":
        entry["pooled"][1][2] *= 1 + 1e-6
    else:
        entry["stream"] = "0"
    (tmp_path / "answers.json").write_text(json.dumps(content))
    result = command("validate", "--answers", tmp_path / "answers.json", "--method", "norm")
    assert result.exit_code == 1
    assert "Failed: 'norm'" in result.output


def test_recorded_answers_come_back(command, tmp_path, monkeypatch):
    monkeypatch.setattr("mimext_validation.recorded.grid_methods", lambda: ("sample",))
    assert command("validate", "--record", tmp_path / "r.json").exit_code == 0
    assert mv.validate(answers=tmp_path / "r.json", methods="sample").exit_code == 0
    assert mv.validate(answers=tmp_path / "r.json", methods="norm").exit_code == 3


def test_a_new_method_joins_the_grid_and_cannot_pass_unchecked(monkeypatch):
    @dataclass(frozen=True)
    class Novel(linear.Norm):
        pass

    monkeypatch.setitem(registry._registered, "novel", Novel)
    assert "novel" in cases.grid_methods()
    assert mv.validate(methods="novel").verdict is mv.Verdict.NOT_CHECKED


def test_a_fault_is_not_excused_where_r_is_steady(monkeypatch):
    honest = pmm.Pmm.__call__
    monkeypatch.setattr(pmm.Pmm, "__call__", lambda _, *rest: honest(pmm.Pmm(donors=4), *rest))
    tally = same_seed.check_case(next(cases.cases("pmm", full=False)), False, None)
    assert (tally.outcome, tally.unsteady) == (Outcome.DIFFERENT, 0)


def test_a_difference_is_excused_by_r_against_r_and_then_held_to_levels_2_and_3(monkeypatch):
    honest = Midastouch.__call__

    def on_other_numbers(self, task, stream):
        stream.uniform(1)
        return honest(self, task, stream)

    monkeypatch.setattr(Midastouch, "__call__", on_other_numbers)
    run = {"m": 2, "maxit": 1, "seed": 1}
    monkeypatch.setattr(cases.Case, "runs", lambda self, _: [self.arguments | run])
    case = next(c for c in cases.cases("midastouch", full=True) if "five" in c.data_set.name)
    tally = same_seed.check_case(case, False, None)
    assert (tally.outcome, tally.equal, tally.unsteady) == (Outcome.UNSTEADY, 0, 1)
    assert tally.fallback.outcome() is Outcome.EQUIVALENT


def test_theory_tells_a_proper_method_from_an_improper_one():
    assert {row["outcome"] for row in theory.check_theory("norm")} == {Outcome.AS_IN_THEORY}
    assert {row["outcome"] for row in theory.check_theory("norm.predict")} == {Outcome.DIFFERENT}


@pytest.mark.parametrize(
    ("shift", "runs", "expected"),
    [(0, 400, Outcome.EQUIVALENT), (1, 400, Outcome.DIFFERENT), (0, 5, Outcome.INCONCLUSIVE)],
)
def test_a_difference_that_is_merely_not_significant_proves_nothing(shift, runs, expected):
    ours, theirs = np.random.default_rng(1).normal(size=(2, 1, runs, 1))
    assert Evidence([Statistic(2, "x", "mean")], ours + shift, theirs).outcome() is expected


def test_a_difference_on_the_margin_passes_one_time_in_twenty():
    trials = np.random.default_rng(2).normal(size=(1000, 2, 20, 8, 1))
    statistics = [Statistic(2, "x", "mean")]
    outcomes = [Evidence(statistics, a + tolerances.MARGIN, b).outcome() for a, b in trials]
    assert 30 <= outcomes.count(Outcome.EQUIVALENT) <= 80


@pytest.mark.parametrize(
    "words", [("--method", "pnm"), ("--full", "--recorded"), ("--answers", __file__)]
)
def test_bad_input_is_refused(command, words):
    assert command("validate", *words).exit_code == 2
