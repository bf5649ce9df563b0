"""What the suite found, and the report that follows from it."""

from dataclasses import dataclass, field
from statistics import fmean
from typing import Any

from mimext.errors import listed
from mimext_validation import tolerances
from mimext_validation.cases import grid_methods
from mimext_validation.figures import Overlay
from mimext_validation.report import Report, Rows, Section, closing_sections, equivalence_section
from mimext_validation.same_seed import Tally
from mimext_validation.theory import DESIGN
from mimext_validation.verdicts import Outcome, Verdict, worst

_FIDELITY = (
    "A run is equal if its cells and its final random state are R's for the same seed, under "
    "match_r=True. The default is the same unless it logs a correction of a fault of mice."
)
_CONTROLS = (
    "Faults that levels 2 and 3 must show to be different. Power is how often they do, over "
    f"{tolerances.RESAMPLES} resamples of the runs."
)
_COMPARISONS = (
    "False alarms are how often R fails the same tests against R, when both sides are resampled "
    "from R's runs."
)
_THEORY = (
    "mice has no such method, so nothing here says that it equals R. Its pooled slope is checked "
    f"over {tolerances.THEORY_DATA_SETS} data sets ({DESIGN.name})."
)


@dataclass
class Findings:
    r_side: dict[str, Any] = field(default_factory=dict)
    tallies: list[Tally] = field(default_factory=list)
    comparisons: Rows = field(default_factory=list)
    tests: Rows = field(default_factory=list)
    controls: Rows = field(default_factory=list)
    theory: Rows = field(default_factory=list)
    opinions: Rows = field(default_factory=list)
    skipped: Rows = field(default_factory=list)
    overlays: list[Overlay] = field(default_factory=list)

    def skip(self, method: str, check: str, error: Exception, optional: bool = False) -> None:
        row = {"method": method, "check": check, "why": str(error), "optional": optional}
        self.skipped.append(row | {"outcome": Outcome.NOT_CHECKED})

    def _checks(self) -> Rows:
        required = [row for row in self.skipped if not row["optional"]]
        level_1 = [tally.row() for tally in self.tallies]
        return level_1 + self.tests + self.controls + self.theory + self.opinions + required

    def verdict(self) -> Verdict:
        outcomes = {row["outcome"] for row in self._checks()}
        if any(outcome.failed for outcome in outcomes):
            return Verdict.DIFFERENT
        if any(outcome.open for outcome in outcomes) or not self.tallies:
            return Verdict.NOT_CHECKED
        return Verdict.EQUIVALENT if any(t.unsteady for t in self.tallies) else Verdict.IDENTICAL

    def fidelity(self, method: str) -> dict[str, Any]:
        tallies = [tally for tally in self.tallies if tally.case.method == method]

        def outcome(rows: Rows, key: str) -> Outcome | None:
            found = [row[key] for row in rows if row.get("method") == method]
            return worst(found) if found else None

        return {
            "method": method,
            "data sets": len(tallies),
            "runs": sum(tally.seeds for tally in tallies),
            "equal": sum(tally.equal for tally in tallies),
            "R differs from itself": sum(tally.unsteady for tally in tallies),
            "default the same": sum(tally.default_equal for tally in tallies),
            "largest cell gap": max((tally.cell_gap for tally in tallies), default=None),
            "largest pooled gap": max((tally.pooled_gap for tally in tallies), default=None),
            "level 1": outcome([tally.row() for tally in tallies] + self.skipped, "outcome"),
            "level 2": outcome(self.comparisons, "level 2"),
            "level 3": outcome(self.comparisons, "level 3") or outcome(self.theory, "outcome"),
        }

    def summary(self) -> list[str]:
        runs, equal, unsteady = (
            sum(getattr(tally, name) for tally in self.tallies)
            for name in ("seeds", "equal", "unsteady")
        )
        lines = [f"Level 1: {equal:,} of {runs:,} runs give R's cells and final random state."]
        if unsteady:
            lines[0] += f" In {unsteady} more, R differs from itself, and levels 2 and 3 decide."
        if not self.r_side["R ran live"]:
            lines.append(
                f"R did not run. Level 1 used answers recorded from R {self.r_side.get('R')} with "
                f"mice {self.r_side.get('mice')}. Levels 2 and 3 against R were not run."
            )
        if self.tests:
            passed = sum(row["outcome"] is Outcome.EQUIVALENT for row in self.tests)
            lines.append(
                f"Levels 2 and 3: {passed} of {len(self.tests)} statistics are equivalent, in "
                f"{len(self.comparisons)} comparisons. R against R raises a false alarm in "
                f"{fmean(row['false alarms'] for row in self.comparisons):.1%} of comparisons."
            )
        if self.controls:
            caught = sum(row["outcome"] is Outcome.CAUGHT for row in self.controls)
            lines.append(f"Negative controls: {caught} of {len(self.controls)} are caught.")
        if methods := dict.fromkeys(row["method"] for row in self.theory):
            lines.append(f"Not in mice, and so checked against theory alone: {listed(methods)}.")
        for label, bad in (("Failed", Outcome.DIFFERENT), ("Inconclusive", Outcome.INCONCLUSIVE)):
            rows = [row for row in self._checks() if row["outcome"] is bad]
            if names := dict.fromkeys(row.get("method") or row["check"] for row in rows):
                lines.append(f"{label}: {listed(names, 40)}.")
        reasons = {(row["method"], row["why"]): row for row in self.skipped}.values()
        return lines + [
            f"Not checked: {row['method'] or row['check']}. {row['why']}" for row in reasons
        ]

    def report(self, full: bool, command: str) -> Report:
        met = {row.get("method") for row in self._checks()}
        fidelity = [self.fidelity(method) for method in grid_methods() if method in met]
        level_1 = [tally.row() for tally in self.tallies]
        pooled = [
            {"method": tally.case.method, "data": tally.case.data_set.name} | row
            for tally in self.tallies
            for row in tally.pooled
        ]
        sections = {
            "fidelity": Section("Fidelity by method", _FIDELITY, fidelity),
            "not_checked": Section("Not checked", "", self.skipped),
            "controls": Section("Negative controls", _CONTROLS, self.controls),
            "theory": Section("Against theory", _THEORY, self.theory),
            "opinions": Section("Other implementations", "", self.opinions),
            "level_1": Section("Level 1: each case", "", level_1, folded=True),
            "pooled": Section("Level 1: pooled tables", "For the first seed.", pooled, folded=True),
            "comparisons": Section("Levels 2 and 3: each case", _COMPARISONS, self.comparisons),
            "equivalence": equivalence_section(self.tests, folded=True),
        } | closing_sections(self.r_side)
        title = f"mimext against R's mice: the {'full' if full else 'quick'} grid"
        return Report(title, self.verdict(), self.summary(), command, sections, self.overlays)
