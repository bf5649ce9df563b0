"""The one report of both commands: a page for people, and JSON for machines."""

import json
import math
import platform
from dataclasses import dataclass, field
from importlib import import_module
from typing import Any

import mimext
from mimext.files import PathLike, replacing
from mimext.report import inline_image, write_page
from mimext_validation import tolerances
from mimext_validation.figures import Overlay, draw
from mimext_validation.verdicts import Outcome, Verdict

Rows = list[dict[str, Any]]
_FORMAT, _VERSION = "mimext-report", 1


@dataclass(frozen=True)
class Section:
    title: str
    text: str
    rows: Rows = field(default_factory=list)
    folded: bool = False


@dataclass(frozen=True, repr=False)
class Report:
    """A verdict and its evidence. `sections[key].rows` makes a DataFrame."""

    title: str
    verdict: Verdict
    summary: list[str]
    command: str  # repeats the run
    sections: dict[str, Section]
    overlays: list[Overlay] = field(default_factory=list)

    @property
    def exit_code(self) -> int:
        return self.verdict.exit_code

    def __repr__(self) -> str:
        return "\n".join([f"Verdict: {self.verdict}", *self.summary])

    def to_dict(self) -> dict[str, Any]:
        """What the JSON holds. A number that is not finite is None."""
        return {
            "format": _FORMAT,
            "version": _VERSION,
            "title": self.title,
            "verdict": self.verdict,
            "exit_code": self.exit_code,
            "summary": self.summary,
            "command": self.command,
            "sections": {
                key: [{name: _finite(value) for name, value in row.items()} for row in section.rows]
                for key, section in self.sections.items()
            },
        }

    def write_json(self, path: PathLike) -> None:
        with replacing(path) as temporary:
            temporary.write_text(json.dumps(self.to_dict(), indent=1) + "\n", encoding="utf-8")

    def write_html(self, path: PathLike) -> None:
        write_page(
            path,
            "mimext_validation",
            "report.html",
            title=self.title,
            report=self,
            figures=[(overlay.title, inline_image(draw(overlay))) for overlay in self.overlays],
            shown=_shown,
            style=_style,
        )


def _finite(value: Any) -> Any:
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _shown(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return "" if math.isnan(value) else f"{value:.{2 if abs(value) < 1e-6 else 5}g}"
    return "" if value is None else str(value)


def _style(value: Any) -> str:
    if isinstance(value, Verdict):
        return {0: "good", 1: "bad", 3: "warning"}[value.exit_code]
    if isinstance(value, Outcome):
        unsure = value.open or value is Outcome.UNSTEADY
        return "bad" if value.failed else "warning" if unsure else "good"
    return "number" if isinstance(value, int | float) else ""


def facts(title: str, text: str, values: dict[str, Any], folded: bool = False) -> Section:
    return Section(title, text, [{"name": k, "value": v} for k, v in values.items()], folded)


def closing_sections(r_side: dict[str, Any]) -> dict[str, Section]:
    """The software, and the tolerances."""
    software = {"mimext": mimext.__version__, "Python": platform.python_version()}
    libraries = ("numpy", "scipy", "numba", "pandas")
    software |= {name: import_module(name).__version__ for name in libraries}
    software["machine"] = f"{platform.system()} {platform.machine()}"
    limits = {name.lower(): value for name, value in vars(tolerances).items() if name.isupper()}
    limits |= {f"least margin: {k}": v for k, v in limits.pop("least_margins").items()}
    fixed = "They are constants of mimext_validation.tolerances, and no run changes them."
    return {
        "software": facts("Software", "", software | r_side),
        "tolerances": facts("Tolerances", fixed, limits, folded=True),
    }


def equivalence_section(rows: Rows, folded: bool) -> Section:
    text = (
        f"Each engine ran on seeds of its own, {tolerances.R_RUNS} times in R and "
        f"{tolerances.NATIVE_RUNS_FOR_EACH} times as often in mimext. A statistic is equivalent if "
        f"the {tolerances.CONFIDENCE:.0%} interval of the difference, from low to high, lies "
        f"within the margin: {tolerances.MARGIN} of the standard deviation between R's own runs, "
        "or a fixed least margin if that is larger. R against R is the difference between two "
        "halves of R's runs. Level 2 is in standard deviations of the column."
    )
    return Section("Levels 2 and 3: equivalence tests", text, rows, folded)
