"""From a formula to the arrays of each imputation, and from their fits to `Fits`."""

from collections.abc import Callable, Iterator, Mapping
from copy import deepcopy
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from mimext.arrays import BoolArray, FloatArray
from mimext.columns import Kind
from mimext.engine.limits import check_memory
from mimext.errors import InputError, listed, unknown, warn
from mimext.formulas import parse_formula
from mimext.formulas.evaluation import Expression
from mimext.formulas.model_matrix import ModelMatrix
from mimext.formulas.syntax import parse
from mimext.formulas.tree import Name, is_call
from mimext.formulas.values import Value, used_levels
from mimext.frames.analysis.fits import INTERCEPT, Fit, Fits
from mimext.frames.analysis.provenance import imputed_without_noise, warn_of_dry_run
from mimext.frames.analysis.sample import Sample
from mimext.frames.encoding import encode_column

if TYPE_CHECKING:
    from mimext.frames.mids import Mids

Fitter = Callable[[Sample], Fit]

_ROW_OPTIONS = ("weights", "subset", "offset")


class _Input:
    """An expression, or an array that the user gave. What no imputation changes is kept."""

    def __init__(self, label: str, source: Expression | Value, imputed: set[str]) -> None:
        self.label, self._source = label, source
        self.reads = source.reads if isinstance(source, Expression) else ()
        self._varies = not imputed.isdisjoint(self.reads)
        self._kept: tuple[Value, BoolArray | None] | None = None

    def __call__(self, values: Mapping[str, FloatArray]) -> tuple[Value, BoolArray | None]:
        """The value and, if there are any, the rows in which it is not finite."""
        if self._kept:
            return self._kept
        value = self._source(values) if isinstance(self._source, Expression) else self._source
        if not value.data.ndim:
            raise InputError(f"{self.label} is a constant, where a column is needed.")
        finite = np.isfinite(value.data)
        result = value, None if finite.all() else np.asarray(~np.atleast_2d(finite).all(axis=0))
        self._kept = None if self._varies else result
        return result


class Model:
    """A formula with its `weights`, `subset` and `offset`, on the imputations of a `Mids`.

    A survival model has no intercept, may have strata, and keeps unused levels, as in R.
    """

    def __init__(
        self, imp: "Mids", formula: str, options: Mapping[str, Any], survival: bool = False
    ) -> None:
        self.imp, self._options, self._survival = imp, deepcopy(options), survival
        self.formula = parsed = parse_formula(formula, imp.table.columns)
        if is_call(parsed.left, "Surv") != survival:
            raise InputError(
                f"coxph, and no other model, takes Surv(time, status) on the left: got {formula!r}."
            )
        self._imputed = {name for name, rows in imp.settings.where.items() if rows.size}
        strata = [node for node in parsed.terms.variables if is_call(node, "strata")]
        if strata and not survival:
            raise InputError("strata() is for coxph. In this model, use the column itself.")
        self._terms = parsed.terms.without(strata) if survival else parsed.terms
        self._inputs = {
            "response": [self._input(parsed.left)],
            "variables": [*map(self._input, self._terms.variables)],
            "strata": [*map(self._input, strata)],
            "offset": [*map(self._input, parsed.terms.offsets)],
            "weights": [],
            "subset": [],
        }
        for name, given in options.items():
            if name not in _ROW_OPTIONS:
                raise unknown("argument", name, _ROW_OPTIONS)
            if given is not None:
                self._inputs[name].append(self._option(name, given))
        parts = [part for group in self._inputs.values() for part in group]
        self._reads = tuple(dict.fromkeys(name for part in parts for name in part.reads))
        self._matrix: ModelMatrix | None = None
        self._left_out: list[int] = []
        self._incomplete: dict[str, None] = {}

    def _input(self, node: Any) -> _Input:
        return _Input(node.text, Expression(node, self.formula.columns), self._imputed)

    def _option(self, name: str, given: Any) -> _Input:
        if isinstance(given, str):
            return self._input(Name(given) if given in self.formula.columns else parse(given))
        index = self.imp.source.index
        aligned = not isinstance(given, pd.Series) or given.index.equals(index)
        if np.shape(given) != index.shape or not aligned:
            raise InputError(
                f"{name} must be a column's name, an R expression, or a value for each of the "
                f"{len(index)} rows; a Series must have the table's index."
            )
        column, data = encode_column(name, pd.Series(given))
        return _Input(name, Value(data, column.kind, column.levels), self._imputed)

    def __iter__(self) -> Iterator[Sample]:
        table, where, draws = self.imp.table, self.imp.settings.where, self.imp.chains.draws
        originals = dict(zip(table.names, table.values, strict=True))
        changing = [name for name in self._reads if name in self._imputed]
        values = originals | {name: originals[name].copy() for name in changing}
        self._left_out.clear()
        for i in range(self.imp.m):
            for name in changing:
                values[name][where[name]] = draws[name][i]
            yield self._sample(values)

    def _sample(self, values: Mapping[str, FloatArray]) -> Sample:
        found = {role: [part(values) for part in parts] for role, parts in self._inputs.items()}
        rows = self._rows(found)
        picked = {
            role: [v if rows is None else replace(v, data=v.data[..., rows]) for v, _ in parts]
            for role, parts in found.items()
        }
        variables, response = picked["variables"], picked["response"][0]
        if not self._survival:
            variables = [used_levels(v) if v.is_factor else v for v in variables]
        if not (self._matrix and self._matrix.suits(variables)):
            self._matrix = ModelMatrix(self._terms, variables)
        matrix, n = self._matrix, response.data.shape[-1]
        check_memory(len(matrix.names) * n, "The design matrix", "Use fewer terms.")
        design = np.empty((len(matrix.names) + 1, n))
        matrix.fill(variables, design)
        intercept = self._terms.intercept and not self._survival
        named = zip(self._terms.variables, variables, strict=True)
        return Sample(
            (INTERCEPT,) * intercept + matrix.names,
            intercept,
            design,
            response,
            picked["weights"][0].data if picked["weights"] else None,
            np.sum([v.data for v in picked["offset"]], axis=0) if picked["offset"] else None,
            np.array([v.data for v in picked["strata"]]) if picked["strata"] else None,
            {node.text: v.levels for node, v in named if v.is_factor},
        )

    def _rows(self, found: dict[str, list[tuple[Value, BoolArray | None]]]) -> BoolArray | None:
        """The complete rows of the subset that have weight, or None for all rows."""
        unrestricted = not any(found[role] for role in _ROW_OPTIONS)
        if unrestricted and all(gaps is None for parts in found.values() for _, gaps in parts):
            self._left_out.append(0)
            return None
        wanted = _wanted_rows(found, self.imp.table.n_rows)
        rows = wanted.copy()
        for role, parts in found.items():
            for source, (value, gaps) in zip(self._inputs[role], parts, strict=True):
                if gaps is not None and (gaps & wanted).any():
                    self._check_not_infinite(source.label, value, wanted)
                    self._incomplete[source.label] = None
                    rows &= ~gaps
        used = np.count_nonzero(rows)
        if not used:
            causes = f" ({listed(self._incomplete)} have missing values)" * bool(self._incomplete)
            raise InputError(f"No complete row is left to fit {self.formula.text!r} to{causes}.")
        self._left_out.append(int(np.count_nonzero(wanted) - used))
        return None if used == rows.size else rows

    def _check_not_infinite(self, label: str, value: Value, wanted: BoolArray) -> None:
        infinite = np.atleast_2d(np.isinf(value.data)).any(axis=0) & wanted
        if infinite.any():
            raise InputError(
                f"{label} is infinite in row {self.imp.table.row_label(int(infinite.argmax()))}. "
                "Change the term, or leave such rows out with `subset`."
            )

    def fit_each(self, name: str, fit: Fitter, refit: Fitter | None = None) -> Fits:
        """Fit every imputation. D3 needs `refit`, which it calls with the slopes fixed."""
        analyses = tuple(fit(sample) for sample in self)
        self._report(analyses)
        warn_of_dry_run(self.imp, self._reads)
        return Fits(
            analyses,
            name,
            self.formula.text,
            self.formula.left.text,
            self.imp.settings.match_r,
            imputed_without_noise(self.imp, self._reads),
            partial(_profile, self.imp, self.formula.text, self._options, refit) if refit else None,
            bool(self._inputs["offset"]),
        )

    def _report(self, analyses: tuple[Fit, ...]) -> None:
        if not all(fit.terms for fit in analyses):
            raise InputError(f"The model {self.formula.text!r} has no coefficient to estimate.")
        if min(fit.df_residual for fit in analyses) < 1:
            raise InputError(
                f"The model {self.formula.text!r} has as many coefficients as rows, so it gives no "
                "standard errors. Use fewer terms."
            )
        if self._incomplete:
            fewest, most = min(self._left_out), max(self._left_out)
            warn(
                f"{most if fewest == most else f'{fewest} to {most}'} rows are left out of each "
                f"fit, because {listed(self._incomplete)} is missing or undefined there. Impute "
                "those cells, or choose the rows with `subset`."
            )
        aliased = {
            fit.terms[j]: 0 for fit in analyses for j in np.isnan(fit.estimates).nonzero()[0]
        }
        if aliased:
            warn(
                f"The terms {listed(aliased)} are constant or follow from earlier ones, so they "
                "have no estimate (NaN). Take them out of the formula."
            )


def _profile(
    imp: "Mids",
    formula: str,
    options: Mapping[str, Any],
    fit: Fitter,
    coefficients: FloatArray,
    as_mice: bool,
) -> FloatArray:
    """Builds its model anew, so that `Fits` holds no closure and can go to another process."""
    samples = Model(imp, formula, options)
    return np.array([fit(s.held_at(coefficients, as_mice)).log_likelihood for s in samples])


def _wanted_rows(found: dict[str, list[tuple[Value, BoolArray | None]]], n: int) -> BoolArray:
    wanted = np.ones(n, bool)
    for subset, _ in found["subset"]:
        if subset.kind is not Kind.LOGICAL or subset.data.ndim > 1:
            raise InputError("subset must be true or false for each row, as in 'age > 40'.")
        wanted &= subset.data != 0
    if any(v.is_factor or v.data.ndim > 1 for v, _ in found["weights"] + found["offset"]):
        raise InputError("Weights and offsets must each be one column of numbers.")
    for weights, _ in found["weights"]:
        if (wanted & (weights.data < 0)).any():
            raise InputError(f"Weights cannot be negative, and one is {np.nanmin(weights.data):g}.")
        wanted &= weights.data != 0
    return wanted
