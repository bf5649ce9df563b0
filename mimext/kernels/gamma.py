"""Chi-square draws by Ahrens and Dieter's algorithms SA (1972), GS (1974) and GD (1982).

The constants have the papers' seven digits, as R's have.
"""

import math

import numpy as np

from mimext.arrays import FloatArray
from mimext.kernels.jit import kernel, subkernel
from mimext.kernels.normal import normal
from mimext.kernels.stream import State, uniform

_LOG2_SERIES = np.cumsum([math.log(2) ** k / math.factorial(k) for k in range(1, 17)])
_Q = np.array([2.424e-4, 2.4511e-4, -7.388e-5, 0.00144121, 0.00801191, 0.02083148, 0.04166669])
_A = np.array([0.1233795, -0.1367177, 0.1423657, -0.1662921, 0.2000062, -0.250003, 0.3333333])


@subkernel
def _power_series(coefficients: FloatArray, x: float) -> float:
    total = 0.0
    for k in range(7):
        total = (total + coefficients[k]) * x
    return total


@subkernel
def _exponential(state: State) -> float:
    whole = 0.0
    u = 2 * uniform(state)
    while u <= 1:
        whole += _LOG2_SERIES[0]
        u += u
    u -= 1
    if u <= _LOG2_SERIES[0]:
        return whole + u
    smallest = uniform(state)
    for k in range(1, 16):
        another = uniform(state)
        smallest = another if another < smallest else smallest
        if u <= _LOG2_SERIES[k]:
            break
    return whole + smallest * _LOG2_SERIES[0]


@subkernel
def _gamma_below_one(state: State, shape: float) -> float:
    bound = 1 + 0.36787944117144233 * shape
    while True:
        p = bound * uniform(state)
        if p >= 1:
            x = -math.log((bound - p) / shape)
            threshold = (1 - shape) * math.log(x)
        else:
            x = threshold = math.exp(math.log(p) / shape)
        if _exponential(state) >= threshold:
            return x


@subkernel
def _log_quotient(t: float, shape: float) -> float:
    """The log of the ratio of the transformed gamma density to the normal density at t."""
    s = math.sqrt(shape - 0.5)
    v = t / (2 * s)
    at_zero = _power_series(_Q, 1 / shape)
    if abs(v) <= 0.25:
        return at_zero + 0.5 * t * t * _power_series(_A, v)
    return at_zero - s * t + 0.25 * t * t + 2 * (shape - 0.5) * math.log(1 + v)


@subkernel
def _from_laplace_hat(state: State, shape: float) -> float:
    s = math.sqrt(shape - 0.5)
    if shape <= 3.686:
        centre, scale, height = (
            0.463 + s + 0.178 * (shape - 0.5),
            1.235,
            0.195 / s - 0.079 + 0.16 * s,
        )
    elif shape <= 13.022:
        centre, scale, height = 1.654 + 0.0076 * (shape - 0.5), 1.68 / s + 0.275, 0.062 / s + 0.024
    else:
        centre, scale, height = 1.77, 0.75, 0.1515 / s
    while True:
        e = _exponential(state)
        u = 2 * uniform(state) - 1
        t = centre - scale * e if u < 0 else centre + scale * e
        if t >= -0.71874483771719:
            q = _log_quotient(t, shape)
            if q > 0 and height * abs(u) <= math.expm1(q) * math.exp(e - 0.5 * t * t):
                return t


@subkernel
def chi_square(state: State, df: float) -> float:
    shape = df / 2
    if shape < 1:
        return 2 * _gamma_below_one(state, shape)
    s = math.sqrt(shape - 0.5)
    t = normal(state)
    if t < 0:
        u = uniform(state)
        squeezed = (5.656854 - 12 * s) * u <= t * t * t
        if not squeezed and not (s + t / 2 > 0 and math.log(1 - u) <= _log_quotient(t, shape)):
            t = _from_laplace_hat(state, shape)
    return 2 * (s + t / 2) * (s + t / 2)


@kernel
def one_chi_square(state: State, df: float) -> float:
    return chi_square(state, df)
