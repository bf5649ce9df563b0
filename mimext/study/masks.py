"""Which cells go missing."""

import numpy as np
from scipy.special import logit, ndtri

from mimext.arrays import FloatArray, IntArray
from mimext.kernels.rstream import RStream
from mimext.study.design import Scenario
from mimext.study.populations import Model

MECHANISMS = ("MCAR", "MAR", "MNAR")


def causes(model: Model, incomplete: tuple[str, ...]) -> list[int]:
    """The complete columns that could drive MAR. The first does: the outcome if possible."""
    return [j for j in (model.outcome, *model.inputs) if model.columns[j].name not in incomplete]


def mask(
    values: FloatArray,
    model: Model,
    incomplete: tuple[str, ...],
    scenario: Scenario,
    stream: RStream,
) -> FloatArray:
    """A copy of the values in which each incomplete column lacks round(n p_miss) cells."""
    masked = values.copy()
    count = round(scenario.n * scenario.p_miss)
    for column in map(model.names.index, incomplete):
        if scenario.mechanism == "MCAR":
            rows = stream.sample(scenario.n, count)
        else:
            cause = column if scenario.mechanism == "MNAR" else causes(model, incomplete)[0]
            rows = _mostly_high(values[cause], count, stream)
        masked[column, rows] = np.nan
    return masked


def _mostly_high(cause: FloatArray, count: int, stream: RStream) -> IntArray:
    """Rows whose log odds of being chosen rise by 1 with the normal score of the cause.

    Scores from ranks keep the mechanism equally strong with and without outliers.
    """
    ordered = np.sort(cause)
    ranks = (ordered.searchsorted(cause, "left") + ordered.searchsorted(cause, "right")) / 2
    liability = ndtri(ranks / cause.size) + logit(stream.uniform(cause.size))
    return np.argsort(-liability, kind="stable")[:count]
