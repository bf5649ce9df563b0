"""At each step: which predictors a method gets. R's rules apply, unless one would do harm."""

from dataclasses import dataclass

import numpy as np

from mimext.arrays import BoolArray, FloatArray, IntArray
from mimext.engine.options import Thresholds
from mimext.errors import InputError, listed
from mimext.kernels.design import EXACT_FIT, FLAT
from mimext.kernels.least_squares import ALIASED, solve
from mimext.methods.regression import NEAR_DUPLICATE, with_target
from mimext.methods.task import Predictors, Task
from mimext.policy import Fault

SMALL_UNITS = Fault("small-units", "takes it for a constant", "uses it like any other column")
STRONG_PREDICTOR = Fault("strong-predictor", "drops that predictor", "keeps it")
DEPENDENT_PREDICTORS = Fault(
    "dependent-predictors",
    "drops informative ones or leaves them dependent",
    "keeps a full-rank set that says as much as all of them",
)
TIED_PREDICTORS = Fault(
    "tied-predictors", "lets the processor's rounding choose which to drop", "drops the first"
)
FLAT_PREDICTOR = Fault("flat-predictor", "stretches its slope far beyond the data", "drops it")
TOO_WIDE = Fault("too-wide", "drops arbitrary ones", "gives the method all of them")

# R's choice stands unless what it drops explains this share of the rest, at this significance.
_SHARE_THAT_MATTERS = 0.01
_SIGNIFICANCE = 0.001
_FEWEST_STRETCHED = 5  # fewer far rows are outliers, and no reason to drop a predictor
_FAR_OUTSIDE = 100  # standard deviations
_SAME_LOADING = 1e-9


@dataclass(frozen=True)
class Screen:
    """The screening of one visit. Its masks have an entry for each column of the design."""

    thresholds: Thresholds
    needs: Predictors
    in_reserve: BoolArray  # columns that R has removed beforehand
    unitless: BoolArray  # contrasts
    spreads: FloatArray  # over all rows

    def __call__(self, task: Task) -> IntArray:
        """The places, among the task's predictors, of those to keep."""
        squares = task.cross.diagonal()
        keep = (squares[:-1] > 0) & (squares[-1] > 0)
        reserves = self.in_reserve[task.predictors]
        if self.thresholds.eps == 0:
            return self._without_dependent(task, keep & ~reserves, keep)
        variances = squares / max(task.observed.size - 1, 1)
        if variances[-1] < self.thresholds.eps and not (
            keep.any() and _keeps_small(task, task.column.name, variances[-1])
        ):
            return np.empty(0, np.int64)
        small = variances[:-1] <= self.thresholds.eps
        left_out = reserves | (small & self.unitless[task.predictors])
        for place in (keep & small & ~left_out).nonzero()[0]:
            name, variance = task.names[task.predictors[place]], variances[place]
            flat = _flat_only_where_observed(task, place, variance)
            keep[place] = not flat and _keeps_small(task, name, variance)
        narrow = FLAT**2 * variances[:-1] < self.spreads[task.predictors] ** 2
        for place in (keep & narrow & ~small & ~left_out).nonzero()[0]:
            if task.wanted.size >= _FEWEST_STRETCHED and _flat_only_where_observed(
                task, place, variances[place]
            ):
                name = task.names[task.predictors[place]]
                keep[place] = not task.corrects(
                    FLAT_PREDICTOR, f"is observed only where {name!r} hardly varies"
                )
        correlations = with_target(task.cross)
        for place in (keep & ~left_out & (correlations >= self.thresholds.maxcor)).nonzero()[0]:
            name = task.names[task.predictors[place]]
            cause = f"correlates {correlations[place]:.4f} with {name!r}"
            keep[place] = task.corrects(STRONG_PREDICTOR, cause)
        keep = self._without_dependent(task, keep & ~left_out, keep)
        dropped = ~reserves
        dropped[keep] = False
        if dropped.any():
            task.policy.note(
                task.column.name, ", ".join(task.names[j] for j in task.predictors[dropped])
            )
        return keep

    def _without_dependent(self, task: Task, in_r: BoolArray, usable: BoolArray) -> IntArray:
        in_rule, eps = in_r.nonzero()[0], self.thresholds.eps
        choice, arbitrary, tied = _r_eigenvalue_rule(task.cross, in_rule, eps)
        kept = self._unless_harmful(task, choice, arbitrary, usable.nonzero()[0])
        if tied and kept is choice:
            names = listed(task.names[j] for j in task.predictors[tied])
            task.overrules(TIED_PREDICTORS, f"has predictors that repeat each other, {names}")
        return kept

    def _unless_harmful(
        self, task: Task, choice: IntArray, arbitrary: bool, candidates: IntArray
    ) -> IntArray:
        """R's choice itself, or better ones among the candidates."""
        n = task.observed.size
        basis, rss = _basis(task.cross, candidates)
        if basis.size and basis.size >= n - 1:
            return self._too_wide(task, choice, arbitrary, candidates)
        if choice.size == basis.size == candidates.size:
            return choice
        independent, choice_rss = _basis(task.cross, choice)
        singular = independent.size < choice.size and self.needs is Predictors.FEWER_THAN_ROWS
        unsound = singular or arbitrary
        gained = basis.size - independent.size
        if unsound or _matters(choice_rss, rss, task.cross[-1, -1], gained, n - 1 - basis.size):
            disputed = np.setxor1d(choice, basis)
            shown = disputed if disputed.size else np.setdiff1d(candidates, basis)
            names = [task.names[j] for j in task.predictors[shown]]
            cause = f"has nearly dependent predictors, such as {listed(names)}"
            if task.corrects(DEPENDENT_PREDICTORS, cause, by_rounding=unsound):
                return basis
        return choice

    def _too_wide(
        self, task: Task, choice: IntArray, arbitrary: bool, candidates: IntArray
    ) -> IntArray:
        least_squares = self.needs is Predictors.FEWER_THAN_ROWS
        cause = f"has {task.observed.size} observed values and {candidates.size} predictors"
        if not (least_squares or choice.size < candidates.size) or not task.corrects(
            TOO_WIDE, cause, by_rounding=arbitrary
        ):
            return choice
        if least_squares:
            wide = (
                "'lasso.norm' or 'lasso.select.norm'"
                if task.column.is_numeric
                else "'cart' or 'rf'"
            )
            raise InputError(
                f"Column {task.column.name!r} {cause}, which is too many for "
                f"{task.policy.method}. Use {wide}, or choose fewer "
                "predictors with predictor_matrix=mimext.quickpred(data)."
            )
        return candidates


def determining_places(task: Task) -> IntArray:
    """The predictors that all but fix the target, each alone or all together."""
    determines = np.abs(with_target(task.cross)) >= NEAR_DUPLICATE
    line, _, rss, rank = solve(task.cross)
    squares = task.cross.diagonal()
    if rss < EXACT_FIT * squares[-1] and rank < task.observed.size - 2:
        determines |= line[:-1] ** 2 * squares[:-1] > EXACT_FIT * squares[-1]
    return determines.nonzero()[0]


def _keeps_small(task: Task, name: str, variance: float) -> bool:
    cause = f"has a standard deviation of only {np.sqrt(variance):.2g}"
    return task.policy.corrects(SMALL_UNITS, name, cause)


def _flat_only_where_observed(task: Task, place: int, variance: float) -> bool:
    """Then its units are not to blame, and its slope would be stretched far beyond the data."""
    wanted = task.design[task.predictors[place]].take(task.wanted)
    return bool(np.median(np.abs(wanted - task.means[place])) > _FAR_OUTSIDE * np.sqrt(variance))


def _basis(cross: FloatArray, places: IntArray) -> tuple[IntArray, float]:
    """The earliest independent predictors among `places`, and the target's residual squares."""
    members = np.append(places[::-1], len(cross) - 1)  # the factorisation favours later columns
    _, factor, rss, _ = solve(cross.take(members, 0).take(members, 1))
    return places[factor.diagonal()[::-1] > 0], rss


def _matters(fewer_rss: float, rss: float, total: float, gained: int, df: int) -> bool:
    """The F test of the predictors that R drops."""
    if not gained or fewer_rss - rss < max(_SHARE_THAT_MATTERS * fewer_rss, 1e-10 * total):
        return False
    from scipy.special import betainc

    return bool(betainc(df / 2, gained / 2, max(rss, 0.0) / fewer_rss) < _SIGNIFICANCE)


def _r_eigenvalue_rule(
    cross: FloatArray, places: IntArray, eps: float
) -> tuple[IntArray, bool, list[int]]:
    """For each small eigenvalue, R drops the predictor that loads most on it.

    It goes on using the first decomposition's positions after the list has shrunk, so that from
    the second eigenvalue on it drops a neighbour, or nothing. Also returns the two ways in which
    rounding can decide: whether two exact dependences make the eigenvectors arbitrary, and the
    places whose loadings tie for the most.
    """
    if places.size < 2 or eps == 0:
        return places, False, []
    from scipy.linalg import lapack

    spreads = np.sqrt(cross.diagonal()[places])
    correlations = cross.take(places, 0).take(places, 1) / (spreads * spreads[:, np.newaxis])
    np.fill_diagonal(correlations, 1.0)
    values, vectors, *_ = lapack.dsyevr(correlations, lower=1)
    kept = places.tolist()
    tied: list[int] = []
    for smallest in range(np.count_nonzero(values < eps * values[-1])):
        loadings = np.abs(vectors[:, smallest])
        heaviest = (loadings > loadings.max() - _SAME_LOADING).nonzero()[0]
        if heaviest[0] < places.size - smallest:
            del kept[heaviest[0]]
            if heaviest.size > 1 and places.size > 2:  # for two, LAPACK's tie is exact
                tied = tied or places[heaviest].tolist()
    return np.array(kept, dtype=np.int64), bool(values[1] < ALIASED * values[-1]), tied
