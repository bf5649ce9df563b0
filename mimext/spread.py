"""A centre and a spread that outliers cannot move."""

import numpy as np

from mimext.arrays import FloatArray

_NORMAL_MAD = 0.6744897501960817


def median_and_spread(ordered: FloatArray) -> tuple[FloatArray, FloatArray]:
    """For each sorted row of (k, n) values, the median and a robust standard deviation.

    That is the MAD of the values that differ from the median, so ties cannot make it zero. It is
    1 for a constant.
    """
    k, n = ordered.shape
    medians = ordered[:, (n - 1) // 2] / 2 + ordered[:, n // 2] / 2
    distances = np.abs(ordered - medians[:, np.newaxis])
    distances.sort()
    ties = np.array([row.searchsorted(0.0, "right") for row in distances], np.int64)
    spreads = distances[np.arange(k), (n - 1 + ties) // 2] / _NORMAL_MAD
    spreads[ties == n] = 1.0
    return medians, spreads
