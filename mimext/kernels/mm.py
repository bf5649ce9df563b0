"""MM regression (Yohai 1987): an S estimate, found by a seeded search, and then an M estimate."""

from typing import NamedTuple

import numpy as np

from mimext.arrays import FloatArray
from mimext.kernels.bisquare import best_elemental_lines, refine
from mimext.kernels.rstream import RStream

_START = RStream(1).state  # the search has its own stream, so that a fit depends on its data alone
_SEARCHED_ROWS = 2000
_FIRST_STEPS = 3
_MOST_STEPS = 500
_WORK_PER_CALL = 2e9  # multiplications; Ctrl-C is heard between calls


class Effort(NamedTuple):
    tries: int  # random lines, for each coefficient
    kept: int  # the best of these get a few steps
    finalists: int  # and the best of those are iterated to the end
    tolerance: float


THOROUGH = Effort(80, 20, 3, 1e-4)
QUICK = Effort(10, 3, 1, 3e-2)  # enough to tell which rows are outlying


class MmFit(NamedTuple):
    line: FloatArray
    s_line: FloatArray
    scale: float  # 0 if the fit is exact for most rows
    converged: bool


def fit_mm(data: FloatArray, effort: Effort) -> MmFit:
    """Fit (p + 1, n) data: the design, any intercept included, and then the response.

    Columns should have a spread near 1, and n must exceed p.
    """
    p, searched = len(data) - 1, _rows_to_search(data)
    lines, tries = np.empty((effort.kept, p)), effort.tries * min(p, 25)
    scales = best_elemental_lines(_START.copy(), searched, searched.T.copy(), tries, lines)
    refine(searched, lines, scales, False, _FIRST_STEPS, 1e-2)
    best = scales.argsort(kind="stable")[: effort.finalists]
    lines, scales = lines[best], scales[best]
    for c in range(len(lines)):
        _iterate(data, lines[c : c + 1], scales[c : c + 1], False, effort.tolerance)
    c = int(scales.argmin())
    line = lines[c : c + 1].copy()
    converged = _iterate(data, line, scales[c : c + 1], True, effort.tolerance**2)
    return MmFit(line[0], lines[c], float(scales[c]), converged)


def _iterate(
    data: FloatArray, line: FloatArray, scale: FloatArray, fixed_scale: bool, tolerance: float
) -> bool:
    steps = min(int(_WORK_PER_CALL / (data.size * len(data))) + 1, _MOST_STEPS)
    for _ in range(0, _MOST_STEPS, steps):
        if refine(data, line, scale, fixed_scale, steps, tolerance) or not scale[0]:
            return True
    return False


def _rows_to_search(data: FloatArray) -> FloatArray:
    """A sample of a long table. A few rows are drawn by leverage, to reach rare categories."""
    p, n = len(data) - 1, data.shape[1]
    size = max(_SEARCHED_ROWS, 50 * p)
    if n <= size:
        return data
    stream, x = RStream(1), data[:-1].clip(-10, 10)
    leverages = ((np.linalg.pinv(x @ x.T, hermitian=True) @ x) * x).sum(axis=0).cumsum()
    rare = leverages.searchsorted(stream.uniform(12 * p) * leverages[-1])
    chosen = np.zeros(n, bool)
    chosen[rare] = chosen[stream.sample(n, size, replace=True)] = True
    return data.take(np.flatnonzero(chosen), axis=1)
