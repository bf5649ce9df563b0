"""Adjusting a column's draws before the chain goes on."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any

import pandas as pd

from mimext.arrays import FloatArray, IntArray
from mimext.columns import Table
from mimext.engine.settings import Post
from mimext.errors import InputError
from mimext.frames.decoding import decode
from mimext.frames.encoding import encode_like


@dataclass(frozen=True)
class Squeeze:
    """Moves draws outside the bounds onto them. Unlike a function, it can be saved."""

    lower: float
    upper: float

    def __call__(self, values: FloatArray, *_: object) -> FloatArray:
        return values.clip(self.lower, self.upper)


def squeeze(lower: float, upper: float) -> Squeeze:
    """Post-processing that keeps draws within bounds: `post={"tv": squeeze(1, 25)}`."""
    if not (isinstance(lower, Real) and isinstance(upper, Real) and lower <= upper):
        raise InputError(
            f"squeeze needs two numbers, the lower first, not {lower!r} and {upper!r}."
        )
    return Squeeze(float(lower), float(upper))


@dataclass(frozen=True)
class PostFunction:
    """A user's `function(draws, rows)` of a Series and a DataFrame, as the sampler calls it."""

    function: Callable[..., Any]
    name: str
    data: pd.DataFrame
    table: Table

    def __call__(
        self, values: FloatArray, rows: IntArray, current: Mapping[str, FloatArray]
    ) -> FloatArray:
        data, table = self.data, self.table
        place = table.names.index(self.name)
        decoded = {
            j: decode(
                data.iloc[:, j],
                column,
                table.values[j],
                values if j == place else current[column.name][rows],
            )
            for j, column in enumerate(table.columns)
        }
        frame = pd.DataFrame(decoded).set_axis(data.index[rows]).set_axis(data.columns, axis=1)
        adjusted = self.function(frame.iloc[:, place], frame)
        if not hasattr(adjusted, "__len__") or len(adjusted) != len(rows):
            raise InputError(
                f"post[{self.name!r}] must return one value for each of its {len(rows)} draws."
            )
        if isinstance(adjusted, pd.Series) and _is_reordered(adjusted.index, frame.index):
            adjusted = adjusted.reindex(frame.index)
        return encode_like(data.iloc[:, place].dtype, table.columns[place], adjusted)


def _is_reordered(labels: "pd.Index[Any]", rows: "pd.Index[Any]") -> bool:
    """As after sorting, or joining groups. Such values belong to their labels' rows."""
    return not labels.equals(rows) and labels.is_unique and bool(labels.isin(rows).all())


def as_post(given: object, name: str, data: pd.DataFrame, table: Table) -> Post:
    """The post-processing of a column of this table."""
    if isinstance(given, Squeeze):
        if not table.columns[table.names.index(name)].is_numeric:
            raise InputError(f"squeeze is for numeric columns, and {name!r} is not one.")
        return given
    if isinstance(given, PostFunction):
        given = given.function
    if not callable(given) or not _takes_two(given):
        raise InputError(
            f"post[{name!r}] must be mimext.squeeze(lower, upper) or a function of (draws, rows), "
            f"not {given!r}."
        )
    return PostFunction(given, name, data, table)


def _takes_two(function: Callable[..., Any]) -> bool:
    try:
        inspect.signature(function).bind(None, None)
    except TypeError:
        return False
    except ValueError:  # a built-in function need not say
        return True
    return True
