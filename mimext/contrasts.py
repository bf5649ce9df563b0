"""R's default coding of categorical predictors."""

from functools import lru_cache

import numpy as np

from mimext.arrays import FloatArray
from mimext.columns import Column, Kind
from mimext.errors import LimitError

MOST_ORDERED_LEVELS = 95


def contrast_matrix(column: Column) -> FloatArray:
    """Shape (levels, levels - 1): polynomial contrasts if ordered, else treatment contrasts."""
    n_levels = len(column.levels)
    if column.kind is Kind.ORDERED and n_levels > 1:
        if n_levels > MOST_ORDERED_LEVELS:
            raise LimitError(
                f"Column {column.name!r} has {n_levels} ordered levels, and the limit is "
                f"{MOST_ORDERED_LEVELS}, as in R. Make it numeric."
            )
        return _polynomial_contrasts(n_levels).copy()
    return np.eye(n_levels, max(n_levels - 1, 0), k=-1)


def contrast_names(column: Column) -> tuple[str, ...]:
    """What R appends to the column's name for each contrast."""
    if column.kind is Kind.ORDERED:
        degrees = range(1, len(column.levels))
        return tuple((".L", ".Q", ".C")[d - 1] if d <= 3 else f"^{d}" for d in degrees)
    return column.levels[1:]


@lru_cache
def _polynomial_contrasts(n_levels: int) -> FloatArray:
    """Orthonormal polynomials on equally spaced scores, equal to R's under the same BLAS."""
    from mimext.kernels.householder import Householder

    scores = np.arange(n_levels) - (n_levels - 1) / 2
    powers = Householder(scores ** np.arange(n_levels)[:, np.newaxis])
    raw = powers.q_times(np.diag(powers.diagonal))[1:]
    # R adds in order, in extended precision.
    lengths = np.sqrt(np.cumsum(raw * raw, axis=1, dtype=np.longdouble)[:, -1].astype(np.float64))
    return raw.T / lengths
