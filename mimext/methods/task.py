"""What a method is, and what it is given."""

from dataclasses import dataclass
from enum import Enum
from numbers import Integral, Real
from typing import ClassVar

import numpy as np

from mimext.arrays import BoolArray, FloatArray, IntArray
from mimext.columns import Column
from mimext.errors import InputError
from mimext.kernels.rstream import RStream
from mimext.policy import Fault, Policy


@dataclass(slots=True)
class Task:
    """One column to fill, in one chain at one iteration. A method must not write to its arrays.

    Kernels read the shared `design` in place. The properties make the usual copies.
    """

    column: Column
    design: FloatArray  # (design columns, n): the current values of the whole table
    names: list[str]  # of the design's columns
    predictors: IntArray  # (k,) design columns that passed screening; no intercept
    target: int  # the design column of the values, or level codes, being imputed
    observed: IntArray  # ascending rows to learn from
    wanted: IntArray  # ascending rows to fill
    means: FloatArray  # (k + 1,) of the predictors and then the target, over the observed rows
    cross: FloatArray  # (k + 1, k + 1) their centred cross-products
    policy: Policy
    threads: int = 1
    clusters: FloatArray | None = None  # (n,) the column marked -2 in the predictor matrix
    ignored: BoolArray | None = None  # (n,) rows that nothing may be learnt from

    @property
    def y_observed(self) -> FloatArray:
        return self.design[self.target].take(self.observed)

    @property
    def x_observed(self) -> FloatArray:
        """Shape (observed, k). Its transpose is C-ordered."""
        return self.x(self.observed)

    @property
    def x_wanted(self) -> FloatArray:
        """Shape (wanted, k). Its transpose is C-ordered."""
        return self.x(self.wanted)

    def x(self, rows: IntArray) -> FloatArray:
        return self.design.take(self.predictors[:, np.newaxis] * self.design.shape[1] + rows).T

    def corrects(self, fault: Fault, cause: str, by_rounding: bool = False) -> bool:
        """Report that a fault of mice would bite in this column; True means correct it."""
        return self.policy.corrects(fault, self.column.name, cause, by_rounding)

    def overrules(self, fault: Fault, cause: str) -> None:
        """Report a correction in this column where R has no usable numbers."""
        self.policy.overrules(fault, self.column.name, cause)


class Targets(Enum):
    """The columns that a method can impute."""

    NUMERIC = "numeric columns"
    BINARY = "columns with two categories"  # numeric ones too, if they hold only 0 and 1
    CATEGORICAL = "categorical columns"
    ANY = "any column"


class Predictors(Enum):
    """What a method needs of its predictors."""

    UNUSED = "unused"
    ANY = "any"  # even more of them than there are rows
    FEWER_THAN_ROWS = "fewer than rows"


class Method:
    """Base of the methods. Each is a frozen dataclass of its options, checked on creation."""

    targets: ClassVar[Targets] = Targets.ANY
    predictors: ClassVar[Predictors] = Predictors.FEWER_THAN_ROWS
    clustered: ClassVar[bool] = False  # needs `Task.clusters`

    def __call__(self, task: Task, stream: RStream) -> FloatArray:
        """A value, or a level's code, for each wanted row."""
        raise NotImplementedError


def whole_number(name: str, value: object, least: int, most: int | None = None) -> int:
    """An option that must be a whole number in a range."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if type(value) is int or (isinstance(value, Integral) and not isinstance(value, bool)):
        number = int(value)
        if least <= number and (most is None or number <= most):
            return number
    allowed = f"of at least {least}" if most is None else f"from {least} to {most}"
    raise InputError(f"{name} must be a whole number {allowed}, not {value!r}.")


def number_between(name: str, value: object, least: float, most: float) -> float:
    """An option that must be a number in a range."""
    if isinstance(value, Real) and not isinstance(value, bool) and least <= float(value) <= most:
        return float(value)
    raise InputError(f"{name} must be a number from {least:g} to {most:g}, not {value!r}.")


def true_or_false(name: str, value: object) -> bool:
    """An option that must be a boolean: the text "False" would count as true."""
    if isinstance(value, bool | np.bool_):
        return bool(value)
    raise InputError(f"{name} must be True or False, not {value!r}.")
