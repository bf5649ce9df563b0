"""R's functions that turn a column into a basis: scale, poly, and the splines bs and ns."""

from collections.abc import Callable
from typing import Any

import numpy as np

from mimext.arrays import FloatArray
from mimext.columns import Kind
from mimext.errors import InputError
from mimext.formulas.functions import Function, quantiles
from mimext.formulas.limits import MOST_BASIS_COLUMNS, check_size
from mimext.formulas.values import (
    FALSE,
    TRUE,
    Argument,
    Value,
    column_of,
    constant,
    constant_numbers,
    count,
    flag,
    number,
    single,
)

_ONE, _CUBIC = constant(1.0), constant(3.0)


def _on_finite(x: Argument, width: int, basis: Callable[[FloatArray], Any]) -> Value:
    """Rows that are missing take no part in the basis, and stay missing."""
    check_size(width, MOST_BASIS_COLUMNS, "columns in a polynomial or spline")
    data = column_of(x)
    finite = np.isfinite(data)
    result = np.full((width, data.size), np.nan)
    if finite.any():
        result[:, finite] = basis(data[finite])
    return Value(result[0] if width == 1 else result)


def _scale(x: Argument, center: Argument = TRUE, scale: Argument = TRUE) -> Value:
    def setting(argument: Argument, from_data: float, neutral: float) -> float:
        if single(argument).kind is Kind.LOGICAL:
            return from_data if flag(argument) else neutral
        return number(argument)

    def standardised(data: FloatArray) -> FloatArray:
        data = data - setting(center, float(data.mean()), 0)
        return data / setting(scale, float(data @ data / max(data.size - 1, 1)) ** 0.5, 1)

    return _on_finite(x, 1, standardised)


def _poly(x: Argument, degree: Argument = _ONE, *, raw: Argument = FALSE) -> Value:
    width = count(degree, 1, MOST_BASIS_COLUMNS)

    def orthonormal(data: FloatArray) -> FloatArray:
        if np.unique(data).size <= width:
            raise InputError("the degree must be less than the number of distinct values")
        centred = data - data.mean()
        basis = np.full((width + 1, data.size), data.size**-0.5)
        for d in range(1, width + 1):
            column = centred * basis[d - 1]
            for _ in range(2):  # twice is enough to be orthogonal up to rounding
                column -= basis[:d] @ column @ basis[:d]
            basis[d] = column / np.linalg.norm(column)
        return basis[1:]

    def powers(data: FloatArray) -> list[FloatArray]:
        return [data**d for d in range(1, width + 1)]

    return _on_finite(x, width, powers if flag(raw) else orthonormal)


class _Knots:
    """The knots of a spline that has `free` columns besides one for each inner knot."""

    def __init__(
        self, df: Argument | None, knots: Argument | None, boundary: Argument | None, free: int
    ) -> None:
        self.inner = None if knots is None else np.sort(constant_numbers(knots))
        self.boundary = None if boundary is None else np.sort(constant_numbers(boundary))
        if self.inner is not None:
            self.width = free + self.inner.size
        else:
            self.width = free if df is None else count(df, free, MOST_BASIS_COLUMNS)
        self.shares = np.linspace(0, 1, self.width - free + 2)[1:-1]

    def splines(self, data: FloatArray, degree: int) -> Any:
        from scipy.interpolate import BSpline

        ends = np.array([data.min(), data.max()]) if self.boundary is None else self.boundary
        inner = self._from_quantiles(data, ends) if self.inner is None else self.inner
        inside = ends.size == 2 and ((ends[0] < inner) & (inner < ends[1])).all()
        if not (inside and np.isfinite(ends).all() and ends[0] < ends[1]):
            raise InputError("the knots must lie between two different boundary knots")
        knots = np.sort([*np.repeat(ends, degree + 1), *inner])
        return BSpline(knots, np.eye(knots.size - degree - 1), degree)

    def _from_quantiles(self, data: FloatArray, ends: FloatArray) -> FloatArray:
        inner = quantiles(data[(ends[0] <= data) & (data <= ends[-1])], self.shares)
        for end in ends:  # R moves a knot off the boundary, an eighth of the way to the next
            gaps = inner[inner != end] - end
            if gaps.size:
                inner[inner == end] += gaps[np.abs(gaps).argmin()] / 8
        return inner


def _b_spline(
    x: Argument,
    df: Argument | None = None,
    knots: Argument | None = None,
    degree: Argument = _CUBIC,
    intercept: Argument = FALSE,
    boundary_knots: Argument | None = None,
) -> Value:
    power = count(degree, 1, MOST_BASIS_COLUMNS)
    layout = _Knots(df, knots, boundary_knots, power + flag(intercept))
    return _on_finite(
        x, layout.width, lambda data: layout.splines(data, power)(data).T[-layout.width :]
    )


def _natural_spline(
    x: Argument,
    df: Argument | None = None,
    knots: Argument | None = None,
    intercept: Argument = FALSE,
    boundary_knots: Argument | None = None,
) -> Value:
    layout = _Knots(df, knots, boundary_knots, 1 + flag(intercept))

    def basis(data: FloatArray) -> FloatArray:
        splines, kept = layout.splines(data, 3), slice(-layout.width - 2, None)
        ends = splines.t[[0, -1]]
        nearest = np.clip(data, *ends)
        values = splines(nearest).T + splines(nearest, 1).T * (data - nearest)
        straight_at_ends = np.linalg.qr(splines(ends, 2).T[kept], "complete")[0][:, 2:]
        return straight_at_ends.T @ values[kept]

    return _on_finite(x, layout.width, basis)


FUNCTIONS: dict[str, Function] = {
    "bs": _b_spline,
    "ns": _natural_spline,
    "poly": _poly,
    "scale": _scale,
}
