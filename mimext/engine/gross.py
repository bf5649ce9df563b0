"""Finds values that stand apart from the rest of their column, however skewed that is."""

import math

import numpy as np

from mimext.arrays import FloatArray
from mimext.spread import median_and_spread

Range = tuple[float, float]

_SAMPLE = 2048
_FEWEST = 12
# Edges, in robust standard deviations, of bands of equal width on a logarithmic scale.
_EDGES = 2.1 * 1.3 ** np.arange(64)
_FAR = float(_EDGES[2])
_SHORT_TAIL = 1.2
_LONE = 6.0
_GAP = 2.5
_LARGEST_SHARE = 0.3


def sound_range(values: FloatArray) -> Range | None:
    """The limits beyond which values are gross outliers, or None if there are none."""
    step = (values.size // _SAMPLE) | 1
    sample = values[::step].copy()
    sample.sort()
    n = int(sample.searchsorted(np.inf))  # missing values come last
    if n < _FEWEST:
        return None
    least, most = sample.item(0), sample.item(n - 1)
    if step > 1:
        least, most = np.fmin.reduce(values), np.fmax.reduce(values)
    centre, quartiles = sample.item(n // 2), sample.item(3 * n // 4) - sample.item(n // 4)
    if max(most - centre, centre - least) <= _FAR * quartiles / 1.349:
        return None
    centre, spread = (part.item() for part in median_and_spread(sample[np.newaxis, :n]))
    scores = (sample[:n] - centre) / spread
    cluster = _cluster_limit(scores)
    if step > 1:
        if max(most - centre, centre - least) > _LONE * spread:
            far = values[(values > centre + _FAR * spread) | (values < centre - _FAR * spread)]
            scores = np.sort(np.append(scores[np.abs(scores) <= _FAR], (far - centre) / spread))
        n *= step
    low, high = min(cluster, _gap_limit(-scores[::-1], n)), min(cluster, _gap_limit(scores, n))
    return None if low == high == math.inf else (centre - low * spread, centre + high * spread)


def _cluster_limit(scores: FloatArray) -> float:
    """Where a band holds clearly more values than the band inside it, which no tail does."""
    n = scores.size
    # A skewed column has one short tail, and so many values in the other that chance bunches them.
    skewed = min(-scores.item(n // 20), scores.item(-1 - n // 20)) < _SHORT_TAIL
    width, margin = (2, 2.7) if skewed else (3, 1.9)
    below = np.sort(np.abs(scores)).searchsorted(_EDGES).tolist()
    for i in range(2, len(below) - width):
        if n - below[i] <= margin**2:
            break
        inner, outer = below[i] - below[i - 2], below[i + width] - below[i]
        if outer >= 2 * inner and outer - inner > margin * math.sqrt(outer + inner):
            return float(_EDGES[i])
    return math.inf


def _gap_limit(scores: FloatArray, n: int) -> float:
    """The lowest point at which ascending scores leap by more than their skewness explains."""
    first = max(int(scores.searchsorted(_LONE)), scores.size - int(_LARGEST_SHARE * n), 1)
    if first >= scores.size:
        return math.inf
    inner, outer = np.maximum(scores[first - 1 : -1], 1.0), scores[first:]
    other_tail = max(-scores.item(min(2, first)), 0.1)
    ratio = _GAP * (1 + 30 / n)  # a short tail is ragged
    leaps = outer > ratio * inner * np.sqrt(np.maximum(inner / other_tail, 1))
    place = leaps.argmax()
    return math.sqrt(inner[place] * outer[place]) if leaps[place] else math.inf
