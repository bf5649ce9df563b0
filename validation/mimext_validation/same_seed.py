"""Level 1 of the suite: one case, over its seeds."""

from dataclasses import dataclass, field
from typing import Any

import mimext as mx
import mimext_rbridge as rb
from mimext.frames.mids import Mids
from mimext_validation import steadiness
from mimext_validation.cases import Case
from mimext_validation.cells import Answer, compare, first_parting
from mimext_validation.different_seeds import on_one_table
from mimext_validation.equivalence import Evidence
from mimext_validation.pooled import Analysis, largest_gap, side_by_side
from mimext_validation.recorded import Recording
from mimext_validation.verdicts import Outcome, worst

_SHORTEST_RUN = 2  # imputations
_SPARE_SEEDS = range(100, 2000, 100)


@dataclass
class Tally:
    """What the seeds of one case showed."""

    case: Case
    seeds: int = 0
    equal: int = 0
    unsteady: int = 0  # seeds on which R also differs from itself
    default_equal: int = 0  # to the cells of match_r=True
    cells: int = 0
    cell_gap: float = 0.0  # the largest among the equal runs
    pooled_gap: float = 0.0
    pooled: list[dict[str, Any]] = field(default_factory=list)
    fallback: Evidence | None = None
    outcomes: list[Outcome] = field(default_factory=list)
    notes: dict[str, list[int]] = field(default_factory=dict)  # the seeds of each

    @property
    def outcome(self) -> Outcome:
        return worst(self.outcomes)

    def note(self, outcome: Outcome, text: str, seed: int) -> None:
        self.outcomes.append(outcome)
        self.notes.setdefault(text, []).append(seed)

    def row(self) -> dict[str, Any]:
        notes = [f"{text} (seeds {str(seeds)[1:-1]})" for text, seeds in self.notes.items()]
        return {
            "method": self.case.method,
            "data": self.case.data_set.name,
            "seeds": self.seeds,
            "equal": self.equal,
            "R differs from itself": self.unsteady,
            "default the same": self.default_equal,
            "cells": self.cells,
            "largest cell gap": self.cell_gap,
            "pooled gap": self.pooled_gap,
            "outcome": self.outcome,
            "notes": "; ".join(notes),
        }


def check_case(case: Case, full: bool, recording: Recording | None) -> Tally:
    """Against live R, unless there is a recording."""
    tally, data, runs = Tally(case), case.data_set.data, case.runs(full)
    for number, arguments in enumerate(runs):
        if recording:
            in_r, answer = None, recording.answer(case, arguments)
        else:
            arguments, in_r = _run_in_r(tally, arguments)
            answer = Answer.of(in_r)
        ours = mx.mice(data, **arguments, match_r=True)
        comparison = compare(ours, answer)
        tally.seeds += 1
        tally.cells += comparison.cells
        if comparison.equal:
            tally.equal += 1
            tally.cell_gap = max(tally.cell_gap, *comparison.gaps.values())
            tally.outcomes.append(Outcome.EQUAL)
        else:
            _explain(tally, arguments, ours, in_r)
        _check_default(tally, arguments, ours)
        if not number:
            # Where the cells part, R pools ours, so that the pooling is still checked.
            for_r = in_r if in_r and comparison.equal else ours
            _check_pooled(tally, arguments, ours, for_r, recording)
    if tally.unsteady:
        analysis = Analysis(case.data_set.formula)
        tally.fallback = on_one_table(data, case.arguments | {"maxit": 1}, analysis, _SHORTEST_RUN)
        tally.outcomes.append(tally.fallback.outcome())
    return tally


def _run_in_r(tally: Tally, arguments: dict[str, Any]) -> tuple[dict[str, Any], Mids]:
    """No match is owed where R stops with an error, so another seed takes that one's place."""
    data, first = tally.case.data_set.data, arguments["seed"]
    for step in _SPARE_SEEDS:
        try:
            return arguments, rb.mice(data, **arguments)
        except rb.RError as error:
            tally.notes.setdefault(f"replaced, as {error}", []).append(arguments["seed"])
            arguments = arguments | {"seed": first + step}
    return arguments, rb.mice(data, **arguments)


def _explain(tally: Tally, arguments: dict[str, Any], ours: Mids, in_r: Mids | None) -> None:
    """A difference is excused only where R, on this very seed, differs from itself."""
    step = first_parting(ours, in_r) if in_r else None
    if in_r and step and steadiness.rounding_can_decide(ours, step.column):
        shown = steadiness.disagreement(tally.case.data_set.data, arguments, in_r)
        if shown:
            tally.unsteady += 1
            tally.note(Outcome.UNSTEADY, f"R's cells change {shown[0]}", arguments["seed"])
            return
    where = f", first in {step.column}" if step else ""
    tally.note(Outcome.DIFFERENT, f"cells or stream differ{where}", arguments["seed"])


def _check_default(tally: Tally, arguments: dict[str, Any], matched: Mids) -> None:
    """The default may leave R's cells only on awkward data, and only if it says so."""
    data_set, seed = tally.case.data_set, arguments["seed"]
    default = mx.mice(data_set.data, **arguments)
    if compare(default, Answer.of(matched)).equal:
        tally.default_equal += 1
        return
    faults = sorted(
        {e.message.rpartition(" ")[2] for e in default.events if e.kind == "correction"}
    )
    outcome = Outcome.EQUAL if faults and not data_set.well_behaved else Outcome.DIFFERENT
    said = f"corrects {' '.join(faults)}" if faults else "differs in silence"
    tally.note(outcome, f"the default {said}", seed)


def _check_pooled(
    tally: Tally,
    arguments: dict[str, Any],
    ours: Mids,
    for_r: Mids,
    recording: Recording | None,
) -> None:
    analysis = Analysis(tally.case.data_set.formula)
    table = analysis.natively(ours)
    theirs = recording.pooled(tally.case, arguments) if recording else analysis.in_r(for_r)
    tally.pooled, tally.pooled_gap = side_by_side(table, theirs), largest_gap(table, theirs)
    if tally.pooled_gap > analysis.tolerance:
        tally.note(Outcome.DIFFERENT, "the pooled tables differ", arguments["seed"])
