"""The one matrix of current values that all chains take turns in."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from mimext.arrays import FloatArray, IntArray
from mimext.columns import Column, Table
from mimext.contrasts import contrast_matrix, contrast_names
from mimext.engine.limits import check_design, check_memory
from mimext.kernels.design import store
from mimext.kernels.pairwise import describe

_NO_CONTRASTS = np.empty((0, 0))


@dataclass(slots=True)
class Variable:
    """Where a column of the table lives in the design."""

    column: Column
    place: int  # of its values or codes; its contrasts follow
    contrasts: FloatArray  # (levels, c)
    as_predictor: range
    missing: IntArray


class Design(Mapping[str, FloatArray]):
    """A matrix (design columns, n): ones, each variable with its contrasts, then formulas' terms.

    As a mapping, it gives each column's current values or codes.
    """

    def __init__(
        self, table: Table, used: Sequence[bool], expanded: Sequence[bool], term_names: list[str]
    ) -> None:
        """Only `used` columns get a place, and only `expanded` ones their contrasts."""
        self.table = table
        self._originals = dict(zip(table.names, table.values, strict=True))
        self.variables: dict[str, Variable] = {}
        self.names = ["(Intercept)"]
        for column, is_used, is_expanded in zip(table.columns, used, expanded, strict=True):
            if is_used:
                self._lay_out(column, is_expanded)
        self.first_term = len(self.names)
        self.names += term_names
        check_design(len(self.names))
        check_memory(len(self.names) * table.n_rows, "The design matrix", "Use fewer predictors.")
        self.matrix = np.zeros((len(self.names), table.n_rows))
        self.matrix[0] = 1
        self.totals = np.full((len(self.names),) * 2, np.nan)  # see `moments_without`
        self.unitless = np.zeros(len(self.names), bool)
        self.with_holes: set[str] = set()  # variables that have NaN at present
        for name, variable in self.variables.items():
            self._load(variable, self._originals[name])
        _, self.shift, self.spreads = describe(self.matrix)
        self.shift[0] = 0

    def _lay_out(self, column: Column, expanded: bool) -> None:
        place = len(self.names)
        self.names.append(column.name)
        contrasts, as_predictor = _NO_CONTRASTS, range(place, place + 1)
        if not column.is_numeric:
            contrasts = contrast_matrix(column) if expanded else np.empty((len(column.levels), 0))
            self.names += [column.name + suffix for suffix in contrast_names(column) if expanded]
            as_predictor = range(place + 1, len(self.names))
        missing = np.isnan(self._originals[column.name]).nonzero()[0]
        self.variables[column.name] = Variable(column, place, contrasts, as_predictor, missing)

    def _load(self, variable: Variable, values: FloatArray) -> None:
        self.matrix[variable.place] = values
        if variable.contrasts.size:
            self.unitless[variable.as_predictor] = True
            self.store(variable, np.arange(values.size), self.matrix[variable.place])
        if variable.missing.size:
            self.with_holes.add(variable.column.name)

    def store(self, variable: Variable, rows: IntArray, values: FloatArray) -> int:
        """Write values for missing cells. Returns how many were not finite, or not a level."""
        invalid = store(self.matrix, self.totals, variable.place, variable.contrasts, rows, values)
        if invalid or rows.size < variable.missing.size:
            self.with_holes.add(variable.column.name)
        elif self.with_holes:
            self.with_holes.discard(variable.column.name)
        return invalid

    def store_terms(self, places: slice, terms: FloatArray) -> None:
        self.matrix[places] = np.where(np.isfinite(terms), terms, np.nan)
        _, self.shift[places], self.spreads[places] = describe(self.matrix[places])
        self.totals[places] = self.totals[:, places] = np.nan

    def __getitem__(self, name: str) -> FloatArray:
        variable = self.variables.get(name)
        return self.matrix[variable.place] if variable else self._originals[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._originals)

    def __len__(self) -> int:
        return len(self._originals)
