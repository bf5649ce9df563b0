"""Sensitivity analysis for values missing not at random (Tompsett and others, 2018).

The usual model is fitted, and the imputations are then shifted by an amount that the data
cannot identify. `ums` states that amount as a constant plus multiples of columns, such as
"-3 + 2*bmi". The columns are predictors, by their names in the design, or those of `umx`.
"""

import math
import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from mimext.arrays import FloatArray
from mimext.errors import InputError, unknown
from mimext.kernels.rstream import RStream
from mimext.methods.linear import Norm
from mimext.methods.logistic import draw_binary
from mimext.methods.task import Method, Targets, Task

_TERM = re.compile(
    r"\s*(?P<sign>[-+]?)\s*(?P<size>(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?)\s*"
    r"(?:\*\s*(?:`(?P<quoted>[^`]+)`\s*|(?P<name>[^-+*`\s][^-+*`]*)))?(?=[-+]|\Z)"
)
_EXAMPLE = "blots={'y': {'ums': '-3 + 2*x'}}"


@dataclass(frozen=True)
class _Shifted(Method):
    ums: str | None = None
    umx: Any = None  # a DataFrame, or a dict of columns, with a value for every row of the data

    def __post_init__(self) -> None:
        if not isinstance(self.ums, str):
            raise InputError(
                f"The mnar methods need the shift as text, as in {_EXAMPLE}, not ums={self.ums!r}."
            )
        _terms(self.ums)
        if self.umx is not None and not hasattr(self.umx, "keys"):
            raise InputError(
                f"umx must be a DataFrame or a dict of columns, not {type(self.umx).__name__}."
            )

    def shifts(self, task: Task) -> FloatArray:
        shifts = np.zeros(task.wanted.size)
        for name, multiple in _terms(self.ums):
            shifts += multiple * self._wanted_values(task, name) if name else multiple
        return shifts

    def _wanted_values(self, task: Task, name: str) -> FloatArray:
        predictors = {task.names[place]: place for place in task.predictors}
        if name in predictors:
            return task.design[predictors[name]].take(task.wanted)
        extras = [] if self.umx is None else list(self.umx.keys())
        if name not in extras:
            error = unknown(
                f"term in the ums of {task.column.name!r}:", name, [*predictors, *extras]
            )
            raise InputError(f"{error} A column that is not a predictor in use must come in umx.")
        n = task.design.shape[1]
        try:
            values = np.asarray(self.umx[name], np.float64)
        except (TypeError, ValueError) as error:
            raise InputError(f"Column {name!r} of umx must hold numbers.") from error
        if values.shape != (n,) or not np.isfinite(values[task.wanted]).all():
            raise InputError(
                f"Column {name!r} of umx must have {n} values, one for each row of the data, and "
                f"be finite wherever {task.column.name!r} is imputed."
            )
        return values[task.wanted]


@dataclass(frozen=True)
class MnarNorm(_Shifted):
    """`norm`, with the shift added to each draw."""

    targets = Targets.NUMERIC

    def __call__(self, task: Task, stream: RStream) -> FloatArray:
        return self.shifts(task) + Norm()(task, stream)


@dataclass(frozen=True)
class MnarLogreg(_Shifted):
    """`logreg`, with the shift added to the log odds of the second category."""

    targets = Targets.BINARY

    def __call__(self, task: Task, stream: RStream) -> FloatArray:
        return draw_binary(task, stream, self.shifts(task))


@lru_cache
def _terms(ums: str) -> tuple[tuple[str, float], ...]:
    """Each term's column, or "" for the constant, and its multiple. Nothing is evaluated."""
    terms, position = [], 0
    while position < len(ums):
        term = _TERM.match(ums, position)
        if not term or not math.isfinite(float(term["size"])):
            raise InputError(
                f"Cannot read {ums[position:].strip()!r} in ums={ums!r}. Write a sum of a constant "
                "and terms like 2*x, with backticks around a name that holds +, - or *."
            )
        name = term["quoted"] or (term["name"] or "").strip()
        terms.append((name, float(term["sign"] + term["size"])))
        position = term.end()
    if [name for name, _ in terms].count("") != 1:
        raise InputError(f"ums={ums!r} must have exactly one constant term, even if that is 0.")
    return tuple(terms)
