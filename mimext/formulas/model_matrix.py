"""From the values of a formula's variables to the columns of a design, as R's `model.matrix`."""

import math
from collections.abc import Sequence
from itertools import product

import numpy as np

from mimext.arrays import FloatArray
from mimext.columns import Column, Kind
from mimext.contrasts import contrast_matrix, contrast_names
from mimext.errors import InputError, listed
from mimext.formulas.limits import MOST_COLUMNS, check_size
from mimext.formulas.terms import Terms
from mimext.formulas.values import Value


class ModelMatrix:
    """The layout of a design without its intercept, which takes no memory for its rows."""

    def __init__(self, terms: Terms, variables: Sequence[Value]) -> None:
        self._forms = _forms(variables)
        self._terms: list[list[_Coding]] = []
        lacks_constant = not terms.intercept
        for places, margins in zip(terms.products, terms.spanned_margins, strict=True):
            self._terms.append([])
            for place, contrasts in zip(places, margins, strict=True):
                value = variables[place]
                if lacks_constant and value.kind is not Kind.NUMERIC:
                    lacks_constant = contrasts = False
                self._terms[-1].append(
                    _Coding(terms.variables[place].text, place, value, contrasts)
                )
        self._widths = [math.prod(len(part.names) for part in term) for term in self._terms]
        check_size(sum(self._widths), MOST_COLUMNS, "design columns")
        # The first variable of an interaction varies fastest.
        self.names = tuple(
            ":".join(names[::-1])
            for term in self._terms
            for names in product(*(part.names for part in term[::-1]))
        )

    def suits(self, variables: Sequence[Value]) -> bool:
        """Whether other values of the variables, such as another imputation's, have this layout."""
        return _forms(variables) == self._forms

    def fill(self, variables: Sequence[Value], out: FloatArray) -> FloatArray:
        """Write the columns into `out`, of shape (columns, n)."""
        start = 0
        for (first, *others), width in zip(self._terms, self._widths, strict=True):
            block = first.columns(variables)
            for other in others:
                with np.errstate(invalid="ignore", over="ignore"):
                    pairs = other.columns(variables)[:, np.newaxis] * block
                block = pairs.reshape(len(pairs) * len(block), out.shape[1])
            out[start : start + width] = block
            start += width
        return out


def _forms(variables: Sequence[Value]) -> list[tuple[object, ...]]:
    return [(v.kind, v.levels, v.suffixes, v.data.shape[:-1]) for v in variables]


class _Coding:
    """The columns that stand for one variable in one term."""

    def __init__(self, label: str, place: int, value: Value, contrasts: bool) -> None:
        self._place, self._contrasts = place, contrasts
        if not value.data.ndim:
            raise InputError(f"The term {label} is a constant. A term needs a column in it.")
        if value.kind is Kind.NUMERIC:
            width = len(value.data) if value.data.ndim == 2 else 1
            suffixes = (value.suffixes or range(1, width + 1)) if width > 1 else [""]
        elif len(value.levels) < 2 or value.data.ndim > 1:
            raise InputError(
                f"The term {label} must be one column with two or more levels, and has "
                f"{listed(value.levels) or 'none'}. Leave it out of the formula."
            )
        else:
            self._column = Column(label, value.kind, value.levels)
            suffixes = contrast_names(self._column) if contrasts else value.levels
        self.names = [f"{label}{suffix}" for suffix in suffixes]

    def columns(self, variables: Sequence[Value]) -> FloatArray:
        data, kind = variables[self._place].data, variables[self._place].kind
        if kind is Kind.NUMERIC:
            return data if data.ndim > 1 else data[np.newaxis]
        missing = np.isnan(data)
        if self._contrasts and kind is Kind.ORDERED:
            block = contrast_matrix(self._column).T[:, np.where(missing, 0, data).astype(np.intp)]
        else:
            block = data == np.arange(int(self._contrasts), len(self._column.levels))[:, np.newaxis]
        return np.where(missing, np.nan, block) if missing.any() else block
