"""Cox's partial likelihood and its derivatives, in one pass back through time.

statsmodels loops over the event times in Python, which is many times slower than R.
"""

import math

import numpy as np

from mimext.arrays import BoolArray, FloatArray, IntArray
from mimext.kernels.jit import kernel, subkernel


@subkernel
def _add(sums: FloatArray, row: FloatArray, risk: float) -> None:
    """Add to the lower triangle. A row ends in 1, so the last line holds the first moments."""
    for a in range(row.size):
        for b in range(a + 1):
            sums[a, b] += risk * row[a] * row[b]


@subkernel
def _clear(sums: FloatArray) -> None:
    for a in range(sums.shape[0]):
        for b in range(a + 1):
            sums[a, b] = 0.0


@subkernel
def _add_event(
    at_risk: FloatArray, tied: FloatArray, gone: float, score: FloatArray, information: FloatArray
) -> float:
    """One event, for which the share `gone` of the tied ones has left. Returns the total risk."""
    k = score.size
    total = at_risk[k, k] - gone * tied[k, k]
    for a in range(k):
        mean = (at_risk[k, a] - gone * tied[k, a]) / total
        score[a] -= mean
        for b in range(a + 1):
            second = at_risk[a, b] - gone * tied[a, b] - mean * (at_risk[k, b] - gone * tied[k, b])
            information[a, b] += second / total
            information[b, a] = information[a, b]
    return total


@kernel
def partial_likelihood(
    rows: FloatArray,
    log_risks: FloatArray,
    events: BoolArray,
    exits: IntArray,
    entries: IntArray,
    by_entry: IntArray,
    efron: bool,
) -> tuple[float, FloatArray, FloatArray]:
    """The log-likelihood, score (k,) and information (k, k).

    `rows` (n, k + 1) are the predictors and a 1, by descending exit. A row is at risk after its
    entry, up to its exit; strata have separate ranges of time. `by_entry` descends too.
    """
    n, k = rows.shape[0], rows.shape[1] - 1
    at_risk, tied = np.zeros((k + 1, k + 1)), np.zeros((k + 1, k + 1))
    height, score, information = 0.0, np.zeros(k), np.zeros((k, k))
    added = removed = 0
    while added < n:
        time, first_to_go = exits[added], removed
        while entries[by_entry[removed]] >= time:
            removed += 1
        if removed == added:  # starting afresh spares the rounding error of subtraction
            _clear(at_risk)
        else:
            for i in by_entry[first_to_go:removed]:
                _add(at_risk, rows[i], -math.exp(log_risks[i]))
        deaths = 0
        _clear(tied)
        while added < n and exits[added] == time:
            risk = math.exp(log_risks[added])
            _add(at_risk, rows[added], risk)
            if events[added]:
                deaths, height = deaths + 1, height + log_risks[added]
                _add(tied, rows[added], risk)
                for a in range(k):
                    score[a] += rows[added, a]
            added += 1
        for death in range(deaths):
            height -= math.log(
                _add_event(at_risk, tied, efron * death / deaths, score, information)
            )
    return height, score, information
