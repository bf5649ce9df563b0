"""Whether chains have mixed. A trace has shape (iterations, chains)."""

import numpy as np
from scipy.special import ndtri
from scipy.stats import rankdata

from mimext.arrays import FloatArray


def autocorrelation(trace: FloatArray) -> FloatArray:
    """By iteration, the running mean of the correlation, over chains, with the one before."""
    centred = trace - trace.mean(axis=1, keepdims=True)
    lengths = np.sqrt((centred**2).sum(axis=1))
    with np.errstate(invalid="ignore"):
        lagged = np.nan_to_num(
            (centred[1:] * centred[:-1]).sum(axis=1) / lengths[1:] / lengths[:-1]
        )
    running = np.append(np.nan, np.cumsum(lagged) / np.arange(1, len(trace)))
    return np.where(np.isnan(lengths), np.nan, running)


def scale_reduction(trace: FloatArray) -> float:
    """The rank-normalised split R-hat of Vehtari and others (2021): the worse of bulk and tail."""
    if len(trace) < 4 or not np.ptp(trace) > 0:
        return np.nan
    return float(np.maximum(_split_r_hat(trace), _split_r_hat(np.abs(trace - np.median(trace)))))


def _split_r_hat(trace: FloatArray) -> float:
    n = len(trace) // 2
    halves = np.concatenate((trace[:n], trace[-n:]), axis=1)
    scores = ndtri((rankdata(halves).reshape(halves.shape) - 0.5) / halves.size)
    between, within = n * scores.mean(axis=0).var(ddof=1), scores.var(axis=0, ddof=1).mean()
    with np.errstate(invalid="ignore", divide="ignore"):
        return np.sqrt((between / within + n - 1) / n)
