"""Finds the predictor cells that do not fit the rest of their row. It never sees the target."""

from dataclasses import dataclass

import numpy as np

from mimext.arrays import BoolArray, FloatArray, IntArray
from mimext.kernels import cells
from mimext.kernels.moments import UNWEIGHTED, moments_of

_FIRST_LIMIT = 3.0  # robust standard deviations from the median
_WILD_SPREAD = 10.0  # how many times more widely wild cells are taken to scatter than sound ones
_FEW_VALUES = 10
_SMALLEST_GROUP = 3
_MOST_PASSES = 6


def squared_limit(wild: IntArray | int, n: int) -> FloatArray:
    """The squared standard score past which a cell is more likely wild than sound.

    The prior odds are those found so far, so that a clean column is left alone however long it
    is. The limit is 3 with a tenth of the cells wild, and 4 with none among 200.
    """
    return 2 * np.log(_WILD_SPREAD * np.maximum((n - wild) / (wild + 0.5), 4))


@dataclass(frozen=True)
class Bulk:
    """The normal distribution of the predictors in rows with no wild cell."""

    means: FloatArray
    precision: FloatArray

    @classmethod
    def of(cls, x: FloatArray, rows: IntArray, weights: FloatArray = UNWEIGHTED) -> "Bulk":
        means, cross = moments_of(x, np.arange(len(x)), rows, weights)
        count = float(weights.sum() if weights.size else rows.size)
        return cls(means, cells.precision_of(cross, count))

    def project(
        self, x: FloatArray, wild: BoolArray, slopes: FloatArray
    ) -> tuple[FloatArray, FloatArray]:
        """The mean and variance of slopes @ x in each row, given only its sound cells."""
        centred = x - self.means[:, np.newaxis]
        means, variances = cells.project(centred, self.precision, wild, slopes)
        return means + (slopes * self.means).sum(), variances


def coarse_columns(ordered: FloatArray) -> BoolArray:
    """Among sorted standardised columns, those like categories: no cell of theirs is doubted."""
    steps = (ordered[:, 1:] != ordered[:, :-1]).sum(axis=1)
    tied = 2 * (ordered == 0).sum(axis=1) > ordered.shape[1]
    in_range = np.maximum(-ordered[:, 0], ordered[:, -1]) < _WILD_SPREAD
    return ((steps < _FEW_VALUES) | tied) & in_range


def find_wild_cells(x: FloatArray, coarse: BoolArray, known: int) -> BoolArray:
    """An (n, k) mask for standardised (k, n) predictors, learnt from the first `known` rows."""
    k = len(x)
    wild = np.ascontiguousarray((np.abs(x) > _FIRST_LIMIT).T) & ~coarse
    if coarse.all():
        return wild
    _pardon_groups(wild, x[coarse], known)
    for _ in range(_MOST_PASSES):
        sound = sound_rows(wild[:known])
        if sound.size < 2 * (k + 1):
            break
        bulk = Bulk.of(x, sound)
        counts = np.bincount(np.flatnonzero(wild[:known]) % k, minlength=k)
        # A fit flatters its own rows, and so makes any other row look further out than it is.
        costs = squared_limit(counts, known) / (1 - k / sound.size) ** 2
        costs[coarse] = np.inf
        before = wild[:known].copy()
        cells.revise(x - bulk.means[:, np.newaxis], bulk.precision, costs, wild)
        if np.count_nonzero(before != wild[:known]) <= known // 1000:
            break
    return wild


def sound_rows(wild: BoolArray) -> IntArray:
    return np.flatnonzero(~_has_wild(wild))


def doubtful_rows(wild: BoolArray) -> IntArray:
    return np.flatnonzero(_has_wild(wild))


def _has_wild(wild: BoolArray) -> BoolArray:
    """As `wild.any(axis=1)`, which is slow for short rows."""
    found = np.zeros(len(wild), bool)
    found[np.flatnonzero(wild) // max(wild.shape[1], 1)] = True
    return found


def _pardon_groups(wild: BoolArray, categories: FloatArray, known: int) -> None:
    """Where most of a category is far out in a column, the category explains it."""
    rows, columns = np.divmod(np.flatnonzero(wild[:known]), wild.shape[1])
    for category in categories:
        values, codes = np.unique(category[rows], return_inverse=True)
        counts = np.zeros((values.size, wild.shape[1]))
        np.add.at(counts, (codes, columns), 1)
        for code in (counts.max(axis=1) >= _SMALLEST_GROUP).nonzero()[0]:
            members = category == values[code]
            wild[np.ix_(members, 2 * counts[code] > np.count_nonzero(members[:known]))] = False
