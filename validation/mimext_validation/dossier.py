"""The evidence of one audit, as it gathers, and its report."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from mimext.errors import InputError, MimextError, listed
from mimext.frames.mids import Mids
from mimext_validation import descriptions, steadiness, tolerances
from mimext_validation.cells import Answer, Comparison, compare, first_parting
from mimext_validation.different_seeds import on_one_table
from mimext_validation.figures import overlays
from mimext_validation.measures import imputed_places
from mimext_validation.pooled import Analysis, largest_gap, side_by_side
from mimext_validation.report import Report, Section, closing_sections, equivalence_section
from mimext_validation.verdicts import Outcome, Verdict

_MOST_FIGURES = 24
_CELLS_IN_SUMMARY = 3


@dataclass
class Dossier:
    analysis: Analysis | None
    show_values: bool
    ours: Mids | None = None  # with match_r=True
    theirs: Mids | None = None
    from_file: bool = False
    r_side: dict[str, Any] = field(default_factory=lambda: {"R ran live": False})
    r_types: list[str] | None = None
    verdict: Verdict = Verdict.NOT_CHECKED
    lines: list[str] = field(default_factory=list)
    sections: dict[str, Section] = field(default_factory=dict)
    default: Mids | str | None = None  # or why it stops

    def conclude(self, verdict: Verdict, *reasons: str) -> None:
        self.verdict = verdict
        self.lines += reasons

    def conclude_different(self, *otherwise: str) -> None:
        """Name the cause if the runs part where `match_r` has said that it cannot follow R."""
        assert self.ours
        assert self.theirs
        step = first_parting(self.ours, self.theirs)
        causes = [
            event.message
            for event in self.ours.events
            if step
            and (event.kind, event.column) == ("correction", step.column)
            and (event.iteration, event.imputation) <= (step.iteration, step.imputation)
        ]
        self.conclude(Verdict.EXPLAINED if causes else Verdict.DIFFERENT, *causes or otherwise)
        if step and not causes and steadiness.splits_on_contrasts(self.ours, step.column):
            self.lines.append(
                "The trees there have an ordered predictor, with which R's own cells depend on its "
                "BLAS and the processor. That may be the cause. With the predictor unordered or "
                "numeric on both sides, it cannot be."
            )

    def try_default(self, run: Callable[[], Mids]) -> None:
        try:
            self.default = run()
        except InputError as error:
            self.default = str(error)

    def ask_r_for_types(self) -> None:
        assert self.theirs
        self.r_types = descriptions.types_in_r(self.theirs.table)

    def settle_if_equal(self) -> bool:
        """Level 1. It gives the verdict unless the cells or the random state differ."""
        ours, theirs = self.ours, self.theirs
        assert ours
        assert theirs
        comparison = compare(ours, Answer.of(theirs))
        cells = descriptions.differing_cells(ours, theirs, comparison, self.show_values)
        self.sections["columns"] = descriptions.cells_by_column(ours, comparison)
        self.sections["cells"] = cells
        state = "is R's" if comparison.same_stream else "is not R's"
        self.lines.append(
            f"{comparison.differing:,} of {comparison.cells:,} imputed cells differ from R's, and "
            f"the final random state {state}."
        )
        self.lines += [
            f"Differs: column {cell['column']!r}, row {cell['row']}, imputation "
            f"{cell['imputation']}."
            for cell in cells.rows[:_CELLS_IN_SUMMARY]
        ]
        if step := first_parting(ours, theirs):
            self.lines.append(
                f"The runs first part in iteration {step.iteration}, imputation "
                f"{step.imputation}, at {step.column!r}."
            )
        if comparison.equal and imputed_places(theirs):
            self.verdict = Verdict.IDENTICAL
        elif comparison.equal:
            self.conclude(Verdict.NOT_CHECKED, "No cell was imputed, so nothing was compared.")
        self._compare_pooled(ours, theirs)
        return comparison.equal

    def _compare_pooled(self, ours: Mids, theirs: Mids) -> None:
        if not (analysis := self.analysis):
            return
        table = analysis.natively(ours)
        try:
            in_r = analysis.natively(theirs) if self.from_file else analysis.in_r(theirs)
        except MimextError as error:
            self.conclude(Verdict.NOT_CHECKED, f"R's imputations could not be pooled. {error}")
            return
        rows, gap = side_by_side(table, in_r), largest_gap(table, in_r)
        fitter = "mimext, from the file's cells" if self.from_file else "R"
        text = f"{analysis.model}({analysis.formula}). R's side was fitted and pooled by {fitter}."
        self.sections["pooled"] = Section("Pooled estimates", text, rows)
        agree = gap <= analysis.tolerance
        self.lines.append(
            f"The pooled tables {'agree' if agree else 'differ'}: their largest gap is {gap:.2g}, "
            f"and the tolerance {analysis.tolerance:g}. {_conclusions(rows)}"
        )
        if self.verdict is Verdict.IDENTICAL and not agree:
            self.verdict = Verdict.DIFFERENT

    def fall_back(
        self, data: pd.DataFrame, arguments: Mapping[str, Any], how: str, own: Comparison
    ) -> None:
        """Levels 2 and 3, once R has been shown to differ from itself."""
        assert self.ours
        self.lines.append(
            f"R does not agree with itself here: {own.differing:,} of its {own.cells:,} cells "
            f"change {how}. So the engines are compared in distribution."
        )
        m = min(max(self.ours.m, 2), tolerances.RUN_SIZE)
        try:
            evidence = on_one_table(data, arguments, self.analysis, m)
        except MimextError as error:
            self.conclude(Verdict.NOT_CHECKED, f"Levels 2 and 3 could not be run. {error}")
            return
        rows = evidence.rows()
        self.sections["equivalence"] = equivalence_section(rows, folded=False)
        verdicts = {Outcome.EQUIVALENT: Verdict.EQUIVALENT, Outcome.DIFFERENT: Verdict.DIFFERENT}
        self.conclude(
            verdicts.get(evidence.outcome(), Verdict.NOT_CHECKED),
            f"{sum(row['outcome'] is Outcome.EQUIVALENT for row in rows)} of {len(rows)} "
            "statistics are shown to be equivalent. R against R fails these tests in "
            f"{evidence.false_alarms():.1%} of resamples.",
        )
        if self.verdict is Verdict.DIFFERENT:
            self.conclude_different()

    def _describe_default(self, ours: Mids) -> list[str]:
        """Stated apart from the verdict, which is about like with like."""
        default = self.default
        if not isinstance(default, Mids):
            return [f"The safe default, without match_r, stops: {default}"]
        comparison = compare(default, Answer.of(ours))
        if comparison.equal:
            return ["The safe default, without match_r, gives the same cells as match_r=True."]
        reasons = dict.fromkeys(e.message for e in default.events if e.kind == "correction")
        lines = [
            f"The safe default, without match_r, differs from match_r=True in "
            f"{comparison.differing:,} of {comparison.cells:,} cells.",
            *reasons,
        ]
        if self.analysis:
            tables = self.analysis.natively(default), self.analysis.natively(ours)
            rows = side_by_side(*tables, names=("default", "match_r"))
            title = "Pooled estimates under the safe default"
            self.sections["default"] = Section(title, _conclusions(rows), rows)
        return lines

    def report(self, command: str) -> Report:
        ours, theirs, lines, figures = self.ours, self.theirs, list(self.lines), []
        if self.from_file and not self.r_side["R ran live"]:
            lines.append("R did not run: its side is what the file holds.")
        if ours:
            lines += self._describe_default(ours)
        if self.from_file and theirs and (dropped := descriptions.set_aside(theirs)):
            lines.append(
                f"R set aside {listed(dropped)} before sampling, and the reruns do too. On the "
                "original settings the safe default may keep them."
            )
        if ours and theirs:
            names = [ours.table.names[place] for place in imputed_places(ours)]
            figures = overlays(ours, theirs, names[:_MOST_FIGURES])
        sides = {name: imp for name, imp in (("mimext", ours), ("R", theirs)) if imp}
        sections = self.sections | descriptions.of_runs(sides, self.r_types)
        sections |= closing_sections(self.r_side)
        title = "Audit of a mids object" if self.from_file else "Audit of an imputation"
        return Report(f"{title}: mimext against R", self.verdict, lines, command, sections, figures)


def _conclusions(rows: list[dict[str, Any]]) -> str:
    changed = [row["term"] for row in rows if row["conclusion changed"]]
    level = f"At the {tolerances.SIGNIFICANCE:.0%} level"
    if not changed:
        return f"{level}, no conclusion changes."
    return f"{level}, the conclusion changes for {listed(changed)}."
