"""Random-forest imputation, on the trees that ranger grows."""

import math
from dataclasses import dataclass

import numpy as np

from mimext.arrays import FloatArray, IntArray
from mimext.errors import LimitError, unknown
from mimext.kernels.forest import Rules, grow_trees
from mimext.kernels.rstream import RStream
from mimext.kernels.slots import Places, rank_rows
from mimext.methods.donors import draw_donors, empty_pools
from mimext.methods.marginal import sample_values
from mimext.methods.task import Method, Predictors, Task, whole_number
from mimext.policy import Fault
from mimext.threads import map_threads

DISTANT_OUTCOME = Fault(
    "distant-outcome",
    "scores the forest's splits with sums that have lost their digits",
    "centres the column first",
)

MOST_TREE_ROWS = 500_000_000  # trees times rows, for which the leaves take up to 4 GB
_DRAW_RULES = ("linux", "macos")
_LARGEST_INTEGER = 2**31 - 1
# A score's rounding error, as a share of the variance, is about 1e-16 times this number's square.
_MOST_SPREADS_FROM_ZERO = 1e6
# In rows times predictors looked at: enough to repay a thread, and few enough for a prompt Ctrl-C.
_LEAST_FOR_A_THREAD = 40_000
_MOST_IN_A_CALL = 2_000_000


@dataclass(frozen=True)
class Rf(Method):
    """Each cell takes the value of a donor that shares a leaf with it in one of `ntree` trees.

    A node tries `mtry` predictors, by default the square root of their number. It is a leaf if it
    has at most `min_node_size` rows (5 for numbers, 1 for categories) or lies at `max_depth`. No
    split leaves fewer than `min_bucket` rows on a side. As in ranger, 0 means the default.

    R draws other trees on macOS than on Linux. `draw_rule` says which to reproduce.
    """

    ntree: int = 10
    mtry: int | None = None
    min_node_size: int | None = None
    min_bucket: int | None = None
    max_depth: int | None = None
    draw_rule: str = "linux"

    predictors = Predictors.ANY

    def __post_init__(self) -> None:
        whole_number("ntree", self.ntree, least=1, most=_LARGEST_INTEGER)
        for name in ("mtry", "min_node_size", "min_bucket", "max_depth"):
            if getattr(self, name) is not None:
                whole_number(name, getattr(self, name), least=0, most=_LARGEST_INTEGER)
        if self.draw_rule not in _DRAW_RULES:
            raise unknown("draw_rule", self.draw_rule, _DRAW_RULES)

    def __call__(self, task: Task, stream: RStream) -> FloatArray:
        if not task.predictors.size:
            return sample_values(task.y_observed, task.wanted.size, stream)
        return draw_donors(task, *self.leaves(task, stream), stream)

    def leaves(self, task: Task, stream: RStream) -> tuple[Places, Places]:
        """Each tree's donors, as `empty_pools` describes them. There must be a predictor."""
        y, ntree = task.y_observed, int(self.ntree)
        _check_size(task, ntree)
        seed = int(stream.uniform(2)[0] * _LARGEST_INTEGER)  # R spends the second on predicting
        rules = self._rules(task)
        rows = np.concatenate((task.observed, task.wanted))
        given = (task.design, task.predictors, rows, _outcome(task, y))
        ranks, n_ranks = _ranks(task)
        members, pools = empty_pools(task, ntree)

        def grow(trees: slice) -> None:
            first = trees.start
            grow_trees(*given, ranks, n_ranks, rules, seed, first, members[trees], pools[trees])

        map_threads(grow, *_batches(ntree, y.size * rules[1], task.threads))
        return members, pools

    def _rules(self, task: Task) -> Rules:
        n_classes, p = len(task.column.levels), task.predictors.size
        if self.mtry and self.mtry > p:
            advice = f"has {p} predictors, fewer than mtry={self.mtry}, so every node tries all."
            task.policy.advise("mtry-too-large", task.column.name, advice)
        return (
            n_classes,
            min(int(self.mtry or math.isqrt(p)), p),
            int(self.min_node_size or (1 if n_classes else 5)),
            int(self.min_bucket or 1),
            int(self.max_depth or _LARGEST_INTEGER),
            self.draw_rule == "macos",
        )


def _check_size(task: Task, ntree: int) -> None:
    rows = task.observed.size + task.wanted.size
    if ntree * rows > MOST_TREE_ROWS:
        raise LimitError(
            f"Column {task.column.name!r} would need {ntree:,} trees of {rows:,} rows, and the "
            f"limit for their product is {MOST_TREE_ROWS:,}. Lower ntree."
        )


def _outcome(task: Task, y: FloatArray) -> FloatArray:
    """What the trees are grown on."""
    mean, spread = task.means[-1], math.sqrt(task.cross[-1, -1] / y.size)
    if task.column.is_numeric and abs(mean) > _MOST_SPREADS_FROM_ZERO * spread > 0:
        cause = f"lies {abs(mean) / spread:.1e} standard deviations from zero"
        if task.corrects(DISTANT_OUTCOME, cause):
            return y - mean
    return y


def _ranks(task: Task) -> tuple[Places, IntArray]:
    """Each observed row's ranks among each predictor's distinct values, and how many those are."""
    p, n = task.predictors.size, task.observed.size
    ranks, n_ranks = np.empty((p, n), np.uint32), np.empty(p, np.int64)

    def rank(some: slice) -> None:
        x = task.design.take(task.predictors[some], 0).take(task.observed, 1)
        rank_rows(x, x.argsort(), ranks[some], n_ranks[some])

    map_threads(rank, *_batches(p, n, task.threads))
    return ranks.T.copy(), n_ranks


def _batches(count: int, cost_each: int, threads: int) -> tuple[list[slice], int]:
    """Even shares of `count` jobs, and the number of threads that they are worth."""
    threads = max(min(threads, count * cost_each // _LEAST_FOR_A_THREAD), 1)
    rounds = math.ceil(count * cost_each / (threads * _MOST_IN_A_CALL))
    n = min(rounds * threads, count)
    return [slice(count * i // n, count * (i + 1) // n) for i in range(n)], threads
