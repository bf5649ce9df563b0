"""Cox's partial likelihood and its derivatives, from running sums back through time.

Rows are in descending order of exit, and of those who leave together the events come last. A risk
set is then a stretch of rows, less those who have yet to enter, which are a stretch of `by_entry`.
"""

import numpy as np

from mimext.arrays import BoolArray, FloatArray, IntArray
from mimext.kernels.elementary import exp, log, multiply_add
from mimext.kernels.jit import kernel, subkernel
from mimext.kernels.lanes import shifted_dot
from mimext.kernels.slots import Places

# For each event: its row; and, counted from 1 with 0 for none, the last row of its tie, the last
# before that tie's events, and the last in `by_entry` that has yet to enter.
_ROW, _LAST, _BEFORE, _ABSENT = range(4)
_LOST_IN_SUBTRACTION = 1e-11  # of the risk of those who have yet to enter


@kernel
def risk_sets(
    events: BoolArray, exits: IntArray, entries: IntArray, efron: bool
) -> tuple[Places, FloatArray, FloatArray]:
    """For descending exits and entries: the events' marks, their shares gone, and the carries.

    A row is at risk after its entry, up to its exit. A carry is 0 where the risk set is empty, so
    that the sums start afresh, without the rounding error of subtraction.
    """
    n, n_events = events.size, 0
    for i in range(n):
        n_events += events[i]
    marks, gone, carries = np.empty((4, n_events), np.uint32), np.empty(n_events), np.empty(n)
    added = absent = fresh = found = 0
    while added < n:
        time, first, deaths = exits[added], added, 0
        while entries[absent] >= time:
            absent += 1
        fresh = first if absent == first else fresh
        while added < n and exits[added] == time:
            carries[added] = added != fresh
            deaths += events[added]
            added += 1
        for death in range(deaths):
            marks[_ROW, found], marks[_LAST, found] = added - deaths + death, added
            marks[_BEFORE, found] = added - deaths if added - deaths > fresh else 0
            marks[_ABSENT, found] = absent if absent > fresh else 0
            gone[found] = efron * death / deaths
            found += 1
    return marks, gone, carries


@subkernel
def _accumulate(values: FloatArray, carries: FloatArray, sums: FloatArray) -> None:
    total = sums[0] = 0.0
    for i in range(values.size):
        total = sums[i + 1] = multiply_add(total, carries[i], values[i])


@subkernel
def _sum_over_risk_sets(
    values: FloatArray,
    marks: Places,
    gone: FloatArray,
    carries: FloatArray,
    by_entry: IntArray,
    sums: FloatArray,
    totals: FloatArray,
) -> None:
    _accumulate(values, carries, sums)
    for e in range(gone.size):
        totals[e] = (1 - gone[e]) * sums[marks[_LAST, e]] + gone[e] * sums[marks[_BEFORE, e]]
    if by_entry.size:
        for i in range(values.size):
            sums[i + 1] = values[by_entry[i]]
        _accumulate(sums[1:], carries, sums)
        for e in range(gone.size):
            totals[e] -= sums[marks[_ABSENT, e]]


@subkernel
def _cumulative_hazards(
    inverses: FloatArray,
    marks: Places,
    gone: FloatArray,
    carries: FloatArray,
    by_entry: IntArray,
    jumps: FloatArray,
    hazards: FloatArray,
) -> None:
    """For each row, the sum of 1 / total risk over the events for which it is at risk."""
    for e in range(gone.size):
        jumps[0, marks[_LAST, e]] += (1 - gone[e]) * inverses[e]
        jumps[0, marks[_BEFORE, e]] += gone[e] * inverses[e]
    total = 0.0
    for i in range(hazards.size - 1, -1, -1):
        hazards[i] = total + jumps[0, i + 1]
        total = hazards[i] * carries[i]
    for e in range(gone.size if by_entry.size else 0):
        jumps[1, marks[_ABSENT, e]] += inverses[e]
    for i in range(by_entry.size - 1, -1, -1):
        total += jumps[1, i + 1]
        hazards[by_entry[i]] -= total
        total *= carries[i]


@kernel
def partial_likelihood(
    x: FloatArray,
    scores: FloatArray,
    marks: Places,
    gone: FloatArray,
    carries: FloatArray,
    by_entry: IntArray,
) -> tuple[float, FloatArray]:
    """The log-likelihood, and the information with the score below it, as `solve` takes them.

    `x` is (k, n), and `scores` are log risks. `by_entry` is empty if nobody enters late.
    All is NaN if those who have yet to enter so outweigh a risk set that it has no digits left.
    """
    k, n = x.shape
    risks, values, sums = np.empty(n), np.empty(n), np.empty(n + 1)
    means, inverses = np.empty((k, gone.size)), np.empty(gone.size)
    for i in range(n):
        risks[i] = exp(scores[i])
    _sum_over_risk_sets(risks, marks, gone, carries, by_entry, sums, inverses)
    for e in range(gone.size if by_entry.size else 0):
        if inverses[e] < _LOST_IN_SUBTRACTION * sums[marks[_ABSENT, e]]:
            inverses[e] = np.nan
    for e in range(gone.size):
        values[e], inverses[e] = log(inverses[e]), 1 / inverses[e]
    height, derivatives = 0.0, np.zeros((k + 1, k + 1))
    for e in range(gone.size):
        height += scores[marks[_ROW, e]] - values[e]
    hazards = np.empty(n)
    _cumulative_hazards(inverses, marks, gone, carries, by_entry, np.zeros((2, n + 1)), hazards)
    for a in range(k):
        column, mean, score = x[a], means[a], 0.0
        for i in range(n):
            values[i] = risks[i] * column[i]
        _sum_over_risk_sets(values, marks, gone, carries, by_entry, sums, mean)
        for e in range(gone.size):
            mean[e] *= inverses[e]
            score += column[marks[_ROW, e]] - mean[e]
        for i in range(n):
            values[i] *= hazards[i]
        derivatives[k, a] = score
        for b in range(a + 1):
            squares = shifted_dot(values, 0.0, x[b], 0.0)
            derivatives[a, b] = squares - shifted_dot(mean, 0.0, means[b], 0.0)
    return height, derivatives
