"""Updating the sampler's design, and the quick test that spares most steps a screening."""

import math

import numpy as np

from mimext.arrays import FloatArray, IntArray
from mimext.kernels.jit import kernel
from mimext.kernels.least_squares import factorise

FLAT = 10.0  # times less spread
EXACT_FIT = 1e-4  # of the target's variance left unexplained


@kernel
def store(
    design: FloatArray,
    totals: FloatArray,
    column: int,
    contrasts: FloatArray,
    rows: IntArray,
    values: FloatArray,
) -> int:
    """Write a variable's values, and its contrasts (levels, c) in the c columns that follow.

    Marks their totals as out of date. Returns how many values were not finite, or not a level's
    code; those become NaN.
    """
    n_levels, n_contrasts = contrasts.shape
    invalid = 0
    for i in range(rows.size):
        value = values[i]
        valid = 0 <= value < n_levels and value == int(value) if n_levels else math.isfinite(value)
        invalid += not valid
        design[column, rows[i]] = value if valid else np.nan
        for j in range(n_contrasts):
            design[column + 1 + j, rows[i]] = contrasts[int(value), j] if valid else np.nan
    for changed in range(column, column + 1 + n_contrasts):
        for other in range(totals.shape[0]):
            totals[changed, other] = totals[other, changed] = np.nan
    return invalid


@kernel
def needs_no_screening(
    cross: FloatArray,
    n: int,
    eps: float,
    maxcor: float,
    predictors: IntArray,
    whole_spreads: FloatArray,
) -> bool:
    """True only if R would keep every predictor, and they do not all but fix the target.

    Nor may one be flat in these n rows next to its spread in all rows, by design column.
    """
    k = cross.shape[0] - 1
    spreads = np.empty(k + 1)
    for j in range(k + 1):
        if not cross[j, j] > eps * (n - 1):
            return False
        spreads[j] = math.sqrt(cross[j, j])
        if j < k and FLAT * spreads[j] < whole_spreads[predictors[j]] * math.sqrt(n):
            return False
    largest_eigenvalue = 1.0  # at most the largest sum of absolute correlations (Gershgorin)
    for a in range(k + 1):
        if a < k and abs(cross[k, a]) >= maxcor * spreads[a] * spreads[k]:
            return False
        total = 0.0
        for b in range(k + 1):
            total += abs(cross[a, b]) / (spreads[a] * spreads[b])
        largest_eigenvalue = total if total > largest_eigenvalue else largest_eigenvalue
    margin = (eps if eps > EXACT_FIT else EXACT_FIT) * largest_eigenvalue
    return factorise(cross, np.empty((k + 1, k + 1)), margin) == k + 1
