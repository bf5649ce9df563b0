"""Normal draws by inversion, with Wichura's (1988) algorithm AS 241."""

import math

import numpy as np

from mimext.arrays import FloatArray
from mimext.kernels.jit import kernel, subkernel
from mimext.kernels.stream import State, as_uniform, fill_words, uniform

_CENTRAL = 0.425
_BATCH = 256

# Numerator and denominator of each rational approximation, highest power first.
_CENTRE = np.array([
    [2509.0809287301226727, 33430.575583588128105, 67265.770927008700853, 45921.953931549871457,
     13731.693765509461125, 1971.5909503065514427, 133.14166789178437745, 3.387132872796366608],
    [5226.495278852854561, 28729.085735721942674, 39307.89580009271061, 21213.794301586595867,
     5394.1960214247511077, 687.1870074920579083, 42.313330701600911252, 1.0],
])  # fmt: skip
_TAIL = np.array([
    [7.7454501427834140764e-4, 0.0227238449892691845833, 0.24178072517745061177,
     1.27045825245236838258, 3.64784832476320460504, 5.7694972214606914055,
     4.6303378461565452959, 1.42343711074968357734],
    [1.05075007164441684324e-9, 5.475938084995344946e-4, 0.0151986665636164571966,
     0.14810397642748007459, 0.68976733498510000455, 1.6763848301838038494,
     2.05319162663775882187, 1.0],
])  # fmt: skip
_FAR_TAIL = np.array([
    [2.01033439929228813265e-7, 2.71155556874348757815e-5, 0.0012426609473880784386,
     0.026532189526576123093, 0.29656057182850489123, 1.7848265399172913358,
     5.4637849111641143699, 6.6579046435011037772],
    [2.04426310338993978564e-15, 1.4215117583164458887e-7, 1.8463183175100546818e-5,
     7.868691311456132591e-4, 0.0148753612908506148525, 0.13692988092273580531,
     0.59983220655588793769, 1.0],
])  # fmt: skip


@subkernel
def _rational(coefficients: FloatArray, x: float, factor: float) -> float:
    numerator, denominator = coefficients[0, 0], coefficients[1, 0]
    for k in range(1, 8):
        numerator = numerator * x + coefficients[0, k]
        denominator = denominator * x + coefficients[1, k]
    return factor * numerator / denominator


@subkernel
def _chance(first: float, second: float) -> float:
    """R makes one fine uniform of two."""
    return (np.floor(2.0**27 * first) + second) / 2.0**27


@subkernel
def _central_quantile(p: float) -> float:
    return _rational(_CENTRE, 0.180625 - (p - 0.5) * (p - 0.5), p - 0.5)


@subkernel
def _tail_quantile(p: float) -> float:
    r = math.sqrt(-math.log(p if p < 0.5 else 1 - p))
    sign = -1.0 if p < 0.5 else 1.0
    return _rational(_TAIL, r - 1.6, sign) if r <= 5 else _rational(_FAR_TAIL, r - 5, sign)


@subkernel
def normal(state: State) -> float:
    p = _chance(uniform(state), uniform(state))
    return _central_quantile(p) if abs(p - 0.5) <= _CENTRAL else _tail_quantile(p)


@kernel
def add_noise(state: State, heights: FloatArray, mean: float, sigma: float) -> FloatArray:
    """Turn heights into normal draws about `mean` plus each, in place.

    A batch is first taken to be central, which vectorises, and its tails are then put right.
    """
    words, tails = np.empty(2 * _BATCH, np.uint32), np.empty(_BATCH, np.uint32)
    chances, draws = np.empty(_BATCH), np.empty(_BATCH)
    for start in range(0, heights.size, _BATCH):
        some = heights[start : start + _BATCH]
        fill_words(state, words[: 2 * some.size])
        for i in range(some.size):
            chances[i] = _chance(as_uniform(words[2 * i]), as_uniform(words[2 * i + 1]))
            draws[i] = _central_quantile(chances[i])
        found = 0
        for i in range(some.size):
            tails[np.uint64(found)] = i
            found += abs(chances[i] - 0.5) > _CENTRAL
        for i in range(found):
            draws[tails[i]] = _tail_quantile(chances[tails[i]])
        for i in range(some.size):
            some[i] = mean + (some[i] + sigma * draws[i])
    return heights
