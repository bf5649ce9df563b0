"""Choosing which rows lose which values: Schouten, Lugtig and Vink's (2018) amputation."""

from collections.abc import Callable

import numpy as np
from scipy.special import expit

from mimext.arrays import BoolArray, FloatArray
from mimext.errors import InputError, warn
from mimext.kernels.rstream import RStream

# The log odds of going missing, up to a shift, by a row's standardised score.
SHAPES: dict[str, Callable[[FloatArray], FloatArray]] = {
    "RIGHT": lambda score: score,
    "LEFT": lambda score: -score,
    "MID": lambda score: 0.75 - np.abs(score),
    "TAIL": lambda score: np.abs(score) - 0.75,
}
_REFERENCE_SIZE = 10_000


def standardised(values: FloatArray) -> FloatArray:
    """Along the last axis. What does not vary becomes zero."""
    varies = np.ptp(values, axis=-1, keepdims=True) > 0
    centred = np.where(varies, values - values.mean(axis=-1, keepdims=True), 0.0)
    variance = (centred**2).sum(axis=-1, keepdims=True) / max(values.shape[-1] - 1, 1)
    return centred / np.sqrt(np.where(varies, variance, 1.0))


def reference_scores(stream: RStream) -> FloatArray:
    """The normal sample on which mice tunes the shift."""
    return standardised(stream.normal(_REFERENCE_SIZE))


def logistic_chances(
    scores: FloatArray, shape: str, prop: float, reference: FloatArray
) -> FloatArray:
    """Each row's chance of going missing, which averages `prop` if the scores are normal."""
    prop = round(prop, 3)
    if not scores.any():
        return np.full(scores.size, prop)
    log_odds = SHAPES[shape](reference)
    low, high = -8.0, 8.0
    while high - low > 0.001:  # bisection to three decimals, as in mice
        middle = round(low + (high - low) / 2, 3)
        reached = round(float(expit(log_odds + middle).mean()), 3)
        if reached == prop or middle in (low, high):
            low = high = middle
        low, high = (middle, high) if reached < prop else (low, middle)
    return expit(SHAPES[shape](scores) + (low + high) / 2)


def bernoulli(chances: FloatArray, stream: RStream) -> BoolArray:
    """R's `rbinom(n, 1, chances)`, which draws nothing for a certain outcome."""
    uncertain = (chances > 0) & (chances < 1)
    uniforms = np.zeros(chances.size)
    uniforms[uncertain] = stream.uniform(int(uncertain.sum()))
    return np.where(chances > 0.5, uniforms < chances, uniforms >= 1 - chances)


def by_quantile(scores: FloatArray, odds: FloatArray, prop: float, stream: RStream) -> BoolArray:
    """Rows go missing with a chance in proportion to the odds of their score's quantile group."""
    cuts = np.quantile(scores, np.linspace(0, 1, odds.size + 1))
    if not np.diff(cuts).all():
        raise InputError(f"Too many scores are tied to form {odds.size} groups. Use cont=True.")
    chances = odds.size * prop * odds / odds.sum()
    if (chances > 1).any():
        warn(f"These odds cannot reach prop={prop:g}: fewer rows will be incomplete.")
    groups = np.searchsorted(cuts[1:-1], scores, "right")
    uniforms = np.empty(scores.size)
    uniforms[np.argsort(groups, kind="stable")] = stream.uniform(scores.size)
    return uniforms <= chances[groups]
