"""Predictive mean matching."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mimext.arrays import FloatArray, IntArray
from mimext.errors import InputError
from mimext.kernels import matching
from mimext.kernels.prediction import predict_two
from mimext.kernels.rstream import RStream
from mimext.methods.quantify import with_canonical_scores
from mimext.methods.regression import (
    NEAR_DUPLICATE,
    draw_coefficients,
    least_squares,
    on_rows,
    with_target,
)
from mimext.methods.task import Method, Task, true_or_false, whole_number
from mimext.policy import Fault

TIED_SCORES = Fault(
    "tied-scores", "fills all their cells from the same few donors", "draws from the whole tie"
)
SPARSE_DONORS = Fault(
    "sparse-donors",
    "adds the gaps between them to the noise, which flattens the slope",
    "takes the observed value nearest to the prediction plus the donor's residual, or that sum "
    "itself where none is near",
)

_PILE = 3  # this many values at an extreme show a floor or ceiling
_GAPS_THAT_MATTER = 0.05  # their mean square, as a share of the residual variance


class Scoring(NamedTuple):
    task: Task  # with only the eligible donors as its observed rows
    scored: Task  # the same, with a factor's scores in place of its codes
    donor_scores: FloatArray
    scores: FloatArray  # of the recipients
    line: FloatArray  # that gives those
    pool: int
    rss: float


@dataclass(frozen=True)
class Pmm(Method):
    """Predictive mean matching: each cell takes the value of one of its nearest donors.

    `matchtype` says who is scored with drawn coefficients: 0 nobody, 1 recipients, 2 everybody.
    Values in `exclude`, and levels seen fewer than `trim` times, are never donated. `quantify`
    scores a factor's levels by their relation to the predictors, not by their order.
    """

    donors: int = 5
    matchtype: int = 1
    exclude: float | str | Sequence[float | str] | None = None
    quantify: bool = True
    trim: int = 1

    def __post_init__(self) -> None:
        whole_number("donors", self.donors, least=1)
        whole_number("matchtype", self.matchtype, least=0, most=2)
        whole_number("trim", self.trim, least=0)
        true_or_false("quantify", self.quantify)

    def scoring(self, task: Task, stream: RStream) -> Scoring:
        """All that comes before the recipients are matched."""
        if self.exclude is not None or self.trim > 1:
            task = on_rows(task, self._eligible_rows(task))
        scored = with_canonical_scores(task) if self.quantify and task.column.is_factor else task
        fit = least_squares(scored)
        drawn, _ = draw_coefficients(scored, fit, stream)
        line = drawn if self.matchtype else fit.line
        for_donors = drawn if self.matchtype == 2 else fit.line
        model = scored.design, scored.predictors, scored.means
        donor_scores, scores = predict_two(*model, for_donors, task.observed, line, task.wanted)
        pool = min(int(self.donors), task.observed.size)
        return Scoring(task, scored, donor_scores, scores, line, pool, fit.rss)

    def __call__(self, task: Task, stream: RStream) -> FloatArray:
        task, _, donor_scores, scores, _, pool, rss = self.scoring(task, stream)
        values, matches = _match(task, donor_scores, scores, pool, stream)
        if not self.is_near_duplicate(task, rss):
            return values
        gaps = scores - matches.ranked_scores[matches.ranks]
        moved = across_gaps(task, values, gaps, rss) if gaps_matter(task, gaps, rss) else values
        cause = "is predicted more closely than its donors lie together"
        return moved if (moved != values).any() and task.corrects(SPARSE_DONORS, cause) else values

    def is_near_duplicate(self, task: Task, rss: float) -> bool:
        """Beside such a predictor, even the nearest donors can be far away next to the noise."""
        close = rss < (1 - NEAR_DUPLICATE**2) * task.cross[-1, -1]
        if close and task.column.is_numeric and self.exclude is None and not self.clustered:
            return bool(np.abs(with_target(task.cross)).max(initial=0) >= NEAR_DUPLICATE)
        return False

    def _eligible_rows(self, task: Task) -> IntArray:
        values = task.y_observed
        eligible = ~np.isin(values, self._excluded_values(task))
        if task.column.is_factor:
            codes = values.astype(np.int64)
            eligible &= np.bincount(codes)[codes] >= self.trim
        if not eligible.any():
            raise InputError(f"exclude and trim leave column {task.column.name!r} with no donors.")
        return task.observed[eligible]

    def _excluded_values(self, task: Task) -> list[float]:
        """`exclude` may be shared by all columns, so each takes what applies to it."""
        listed = [] if self.exclude is None else np.ravel(np.array(self.exclude, object)).tolist()
        if task.column.is_numeric:
            return [float(value) for value in listed if not isinstance(value, str)]
        labels = {value if isinstance(value, str) else f"{value:.15g}" for value in listed}
        return [code for code, level in enumerate(task.column.levels) if level in labels]


def _match(
    task: Task, donor_scores: FloatArray, scores: FloatArray, pool: int, stream: RStream
) -> tuple[FloatArray, matching.Matches]:
    """For each recipient, its donor's value."""
    matches = matching.Matches(stream.state, donor_scores, scores, pool)
    ranks, ranked_scores, column = matches.ranks, matches.ranked_scores, task.design[task.target]
    if matches.largest_tie > pool:
        ranked_values = matches.values(np.arange(ranked_scores.size), column, task.observed)
        starts, sizes = matching.large_ties(ranked_scores, ranked_values, pool)
        size = sizes[ranks].max(initial=0)
        if size and task.corrects(TIED_SCORES, f"has {size} donors with one and the same score"):
            matching.redraw_in_ties(stream.state, ranks, starts, sizes)
    if task.policy.last_iteration and task.column.is_numeric and scores.size >= _FEWEST_STRANDED:
        _advise_if_stranded(task, scores, ranked_scores)
    return matches.values(ranks, column, task.observed), matches


def gaps_matter(task: Task, gaps: FloatArray, rss: float) -> bool:
    return bool(np.mean(gaps**2) > _GAPS_THAT_MATTER * rss / task.observed.size)


def across_gaps(task: Task, values: FloatArray, gaps: FloatArray, rss: float) -> FloatArray:
    """Donors' values, moved by how far each recipient's score is above its donor's."""
    variance = rss / task.observed.size
    observed, counts = np.unique(task.y_observed, return_counts=True)
    goals = (values + gaps).round() if (observed == observed.round()).all() else values + gaps
    nearest = observed[np.searchsorted((observed[1:] + observed[:-1]) / 2, goals)]
    # A new value respects a floor or ceiling, and a sign that all values share.
    lowest = observed[0] if counts[0] >= _PILE else 0.0 if observed[0] >= 0 else -np.inf
    highest = observed[-1] if counts[-1] >= _PILE else 0.0 if observed[-1] <= 0 else np.inf
    far = np.abs(goals - nearest) > max(2 * np.sqrt(variance), 1e-8 * np.ptp(observed))
    return np.where(far & (goals > lowest) & (goals < highest), goals, nearest)


_FEWEST_STRANDED = 10


def _advise_if_stranded(task: Task, scores: FloatArray, ranked_scores: FloatArray) -> None:
    """Warn if enough recipients lie beyond every donor to move the mean of the imputations."""
    by_chance = scores.size / (ranked_scores.size + 1)
    for sign, outermost in ((-1, ranked_scores[0]), (1, ranked_scores[-1])):
        overshoot = sign * (scores - outermost)
        stranded = overshoot[overshoot > 0]
        if stranded.size < max(_FEWEST_STRANDED, 5 * by_chance):
            continue
        values = sign * task.y_observed
        bounded = np.count_nonzero(values == values.max()) >= _PILE
        beyond_noise = stranded.mean() > 4 * values.std() / np.sqrt(values.size)
        if beyond_noise and not bounded and stranded.sum() / scores.size > values.std() / 10:
            task.policy.advise(
                "no-donors-nearby",
                task.column.name,
                f"has {stranded.size} of {scores.size} cells predicted beyond every donor. pmm "
                "cannot extrapolate, so it pulls them towards the observed values, as it does in "
                "R. Consider a parametric method such as 'norm'.",
            )
