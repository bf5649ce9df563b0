"""What happens where mice has a fault, and the log of a run. All that `match_r` changes."""

from dataclasses import dataclass, field
from typing import NamedTuple

from mimext.arrays import IntArray
from mimext.errors import CorrectionWarning, MimextWarning, RFaultWarning, warn


@dataclass(frozen=True)
class Fault:
    """A way in which mice goes wrong. Each has a row, by name, in docs/differences.md."""

    name: str
    in_r: str  # completes "mice ..."
    correction: str  # completes "mimext ..."


class Event(NamedTuple):
    """One logged event. Iteration and imputation count from 1, and are 0 before sampling."""

    iteration: int
    imputation: int
    column: str
    method: str
    kind: str  # "note", "advice", "correction", "fault" or "distrust"
    message: str
    cells: tuple[tuple[str, float], ...] = ()  # if distrusted: the label of each row, and its value


_WARNINGS = {"correction": CorrectionWarning, "fault": RFaultWarning, "advice": MimextWarning}


@dataclass
class Policy:
    """Decides whether a fault is corrected or reproduced, and keeps the events of one run."""

    match_r: bool = False
    events: list[Event] = field(default_factory=list)
    # The sampler keeps these current, so that events say where they arose.
    iteration: int = 0
    imputation: int = 0
    method: str = ""
    last_iteration: bool = False
    # By design column and imputation, the rows of the cells that a method did not believe.
    doubts: dict[str, dict[int, list[IntArray]]] = field(default_factory=dict)
    _reported: set[tuple[str, str, str]] = field(default_factory=set)

    def corrects(self, fault: Fault, column: str, cause: str, by_rounding: bool = False) -> bool:
        """Report that a fault would bite here, and answer whether to correct it.

        `cause` completes "Column 'name' ...", as in "has a variance of 3e-07". `by_rounding`
        says that rounding error decides what R does, so that `match_r` can only try to follow.
        """
        if self.match_r and by_rounding:
            outcome = f"mice {fault.in_r}, as rounding decides, so even match_r=True can differ"
            self._report_once(fault.name, column, "correction", f"{cause}: {outcome}.")
        elif self.match_r:
            outcome = f"mice {fault.in_r}, and match_r=True does the same"
            self._report_once(fault.name, column, "fault", f"{cause}: {outcome}.")
        else:
            self.overrules(fault, column, cause)
        return not self.match_r

    def overrules(self, fault: Fault, column: str, cause: str) -> None:
        """Report a correction that `match_r` cannot undo, as R has no usable numbers here."""
        outcome = f"mice {fault.in_r}; mimext {fault.correction}, so R's numbers differ"
        self._report_once(fault.name, column, "correction", f"{cause}: {outcome}.")

    def advise(self, topic: str, column: str, advice: str) -> None:
        """Warn, once for each topic and column, without changing any number."""
        self._report_once(topic, column, "advice", advice)

    def note(self, column: str, message: str) -> None:
        """Log a routine event, as mice does when it drops a predictor. No warning follows."""
        self._log(column, "note", message)

    def distrust(self, column: str, rows: IntArray) -> None:
        """Record cells that a method took for outliers. The sampler logs them when it ends."""
        self.doubts.setdefault(column, {}).setdefault(self.imputation, []).append(rows)

    def issue_warnings(self) -> None:
        """One warning for each kind of event that the user should know about."""
        for kind, category in _WARNINGS.items():
            if messages := [event.message for event in self.events if event.kind == kind]:
                warn("\n".join(dict.fromkeys(messages)), category)

    def _report_once(self, topic: str, column: str, kind: str, text: str) -> None:
        if (topic, column, kind) not in self._reported:
            self._reported.add((topic, column, kind))
            self._log(column, kind, f"Column {column!r} {text} [{topic}]")

    def _log(self, column: str, kind: str, message: str) -> None:
        self.events.append(
            Event(self.iteration, self.imputation, column, self.method, kind, message)
        )
