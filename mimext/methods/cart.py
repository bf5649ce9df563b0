"""Imputation from a classification or regression tree, as rpart grows it."""

from dataclasses import dataclass
from numbers import Real

import numpy as np

from mimext.arrays import FloatArray, IntArray
from mimext.errors import InputError
from mimext.kernels import cart
from mimext.kernels.cart_cuts import class_weights
from mimext.kernels.leaf_classes import draw_classes
from mimext.kernels.quicksort import sort_column
from mimext.kernels.rstream import RStream
from mimext.kernels.slots import Places
from mimext.methods.donors import draw_donors, empty_pools
from mimext.methods.task import Method, Predictors, Task, whole_number

_LARGEST_INTEGER = 2**31 - 1
_WORK_IN_A_CALL = 50_000_000  # little enough for a prompt Ctrl-C
_NO_CLASSES = np.empty(0)


@dataclass(frozen=True)
class Cart(Method):
    """Each cell takes the value of a donor in its leaf of one tree.

    A leaf has at least `minbucket` donors, and a split must remove the share `cp` of the error. A
    node is a leaf if it has fewer than `minsplit` rows (three times `minbucket`) or lies at
    `maxdepth`. R draws `xval` folds that it never uses, which only moves the random stream on.
    """

    minbucket: int = 5
    cp: float = 1e-4
    minsplit: int | None = None
    maxdepth: int = cart.DEEPEST
    xval: int = 10

    predictors = Predictors.ANY

    def __post_init__(self) -> None:
        whole_number("minbucket", self.minbucket, least=1, most=_LARGEST_INTEGER)
        if self.minsplit is not None:
            whole_number("minsplit", self.minsplit, least=1, most=_LARGEST_INTEGER)
        whole_number("maxdepth", self.maxdepth, least=1, most=cart.DEEPEST)
        whole_number("xval", self.xval, least=0)
        if isinstance(self.cp, bool) or not (isinstance(self.cp, Real) and 0 <= self.cp <= 1):
            raise InputError(f"cp must be a number from 0 to 1, not {self.cp!r}.")

    def __call__(self, task: Task, stream: RStream) -> FloatArray:
        if not task.column.is_factor:  # mice takes a logical for a number
            return draw_donors(task, *self.leaves(task, stream), stream)
        seen, y, counts = _classes(task)
        if seen.size == 1:
            return np.full(task.wanted.size, seen[0])
        members, pools = self.leaves(task, stream)
        return seen[draw_classes(stream.state, y, counts, members[0], pools[0])]

    def leaves(self, task: Task, stream: RStream) -> tuple[Places, Places]:
        """The tree's donors, as `empty_pools` describes them."""
        if self.xval:
            stream.sample(task.observed.size)
        links, thresholds = self._tree(task)
        members, pools = empty_pools(task, 1)
        rows = np.concatenate((task.observed, task.wanted))
        cart.find_donors(task.design, rows, links, thresholds, members[0], pools[0])
        return members, pools

    def _tree(self, task: Task) -> tuple[Places, FloatArray]:
        if not task.predictors.size:
            return np.zeros((1, 2), np.uint32), np.empty(1)
        y, weights = task.y_observed, _NO_CLASSES
        if task.column.is_factor:
            _, y, counts = _classes(task)
            weights = class_weights(counts)
        orders, ranks = np.empty((2, task.predictors.size, y.size), np.uint32)
        for place, column in enumerate(task.predictors.tolist()):
            sort_column(task.design[column], task.observed, orders[place], ranks[place])
        minsplit = int(self.minsplit or 3 * int(self.minbucket))
        rules = (int(self.minbucket), minsplit, int(self.maxdepth), float(self.cp))
        given = (task.design, task.predictors, task.observed, y, weights, orders, ranks, rules)
        links, thresholds = np.empty((2 * y.size, 2), np.uint32), np.empty(2 * y.size)
        path, n_nodes = np.zeros((cart.DEEPEST + 1, 2), cart.STEP), 0
        while not n_nodes:
            n_nodes = cart.grow_tree(*given, _WORK_IN_A_CALL, path, links, thresholds)
        return links[:n_nodes], thresholds[:n_nodes]


def _classes(task: Task) -> tuple[FloatArray, FloatArray, IntArray]:
    """The codes that are observed, each row's place among them, and their counts."""
    codes = task.y_observed.astype(np.int64)
    counts = np.bincount(codes)
    seen = counts.nonzero()[0]
    return seen.astype(np.float64), seen.searchsorted(codes).astype(np.float64), counts[seen]
