"""Equivalence tests. The run is the unit, since the cells of one run are not independent."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.special import stdtrit

from mimext.arrays import BoolArray, FloatArray
from mimext_validation import tolerances
from mimext_validation.verdicts import Outcome, worst


class Statistic(NamedTuple):
    level: int
    subject: str  # a column or a term
    kind: str  # a key of LEAST_MARGINS
    detail: str = ""

    @property
    def name(self) -> str:
        return f"{self.kind} {self.detail}".strip()


class Interval(NamedTuple):
    """For each statistic, a difference with its confidence limits and its margin."""

    difference: FloatArray
    half_width: FloatArray
    margin: FloatArray

    @property
    def inside(self) -> BoolArray:
        return np.abs(self.difference) + self.half_width < self.margin

    @property
    def outside(self) -> BoolArray:
        return np.abs(self.difference) - self.half_width > self.margin

    def outcomes(self) -> list[Outcome]:
        return [
            Outcome.EQUIVALENT if within else Outcome.DIFFERENT if beyond else Outcome.INCONCLUSIVE
            for within, beyond in zip(self.inside, self.outside, strict=True)
        ]

    def rows(self) -> list[dict[str, Any]]:
        return [
            {"difference": gap, "low": gap - half, "high": gap + half, "margin": margin}
            for gap, half, margin in np.transpose(self).tolist()
        ]


def half_width(variance: FloatArray, df: float) -> FloatArray:
    return stdtrit(df, (1 + tolerances.CONFIDENCE) / 2) * np.sqrt(variance)


def interval(ours: FloatArray, theirs: FloatArray, least_margins: FloatArray) -> Interval:
    """Both are (data sets, runs, statistics). Runs are compared within their data set."""
    sets, our_runs, their_runs = *ours.shape[:2], theirs.shape[1]
    our_variance, their_variance = (x.var(axis=1, ddof=1).mean(axis=0) for x in (ours, theirs))
    variance = (our_variance / our_runs + their_variance / their_runs) / sets
    return Interval(
        ours.mean(axis=(0, 1)) - theirs.mean(axis=(0, 1)),
        half_width(variance, sets * (min(our_runs, their_runs) - 1)),
        np.maximum(tolerances.MARGIN * np.sqrt(their_variance), least_margins),
    )


@dataclass(frozen=True)
class Evidence:
    """The same statistics of many runs in each engine: (data sets, runs, statistics)."""

    statistics: list[Statistic]
    ours: FloatArray
    theirs: FloatArray

    @property
    def _least_margins(self) -> FloatArray:
        return np.array([tolerances.LEAST_MARGINS[s.kind] for s in self.statistics])

    def outcome(self, level: int | None = None) -> Outcome:
        outcomes = interval(self.ours, self.theirs, self._least_margins).outcomes()
        pairs = zip(self.statistics, outcomes, strict=True)
        return worst([outcome for s, outcome in pairs if level in (None, s.level)])

    def rows(self) -> list[dict[str, Any]]:
        """Each test, beside the difference between two halves of R's own runs."""
        tested = interval(self.ours, self.theirs, self._least_margins)
        means = np.column_stack([x.mean(axis=(0, 1)) for x in (self.ours, self.theirs)]).tolist()
        halves = self.theirs[:, ::2].mean(axis=(0, 1)) - self.theirs[:, 1::2].mean(axis=(0, 1))
        return [
            {"level": s.level, "of": s.subject, "statistic": s.name, "mimext": a, "R": b}
            | limits
            | {"R against R": half, "outcome": outcome}
            for s, (a, b), limits, half, outcome in zip(
                self.statistics,
                means,
                tested.rows(),
                halves.tolist(),
                tested.outcomes(),
                strict=True,
            )
        ]

    def power(self) -> float:
        """How often the tests show a difference, when both engines' runs are resampled."""
        return float(np.mean([trial.outside.any() for trial in self._trials(self.ours)]))

    def false_alarms(self) -> float:
        """How often R fails to pass as equivalent to R, in two resamples of its runs."""
        return float(np.mean([not trial.inside.all() for trial in self._trials(self.theirs)]))

    def _trials(self, candidate: FloatArray) -> list[Interval]:
        random, sets = np.random.default_rng(1), np.arange(len(self.theirs))[:, np.newaxis]
        least = self._least_margins

        def resample(runs: FloatArray, like: FloatArray) -> FloatArray:
            return runs[sets, random.integers(runs.shape[1], size=like.shape[:2])]

        return [
            interval(resample(candidate, self.ours), resample(self.theirs, self.theirs), least)
            for _ in range(tolerances.RESAMPLES)
        ]
