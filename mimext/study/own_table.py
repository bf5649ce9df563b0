"""A user's complete table as the population of a study.

Samples are drawn without replacement: a repeated row would give away its masked copy's value to
donor methods. The rows left over are the new data.
"""

import hashlib
import math
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mimext.arrays import FloatArray, IntArray
from mimext.columns import Table
from mimext.errors import InputError, listed
from mimext.formulas import Formula, parse_formula
from mimext.frames.encoding import as_frame, encode
from mimext.inference.ols import fit_ols
from mimext.kernels.rstream import RStream
from mimext.study.analyses import ANALYSES
from mimext.study.design import FEWEST_ROWS, FOLDS, Scenario
from mimext.study.keys import as_list, known_keys, one_of, text
from mimext.study.populations import Model, Sample

_LARGEST_SHARE = 0.8  # of the table in one sample


@dataclass(frozen=True, eq=False)
class OwnTable:
    formula: str
    regression: Model
    values: FloatArray  # (columns, rows)
    variables: FloatArray  # (k + 1, rows)
    _truths: dict[str, FloatArray] = field(default_factory=dict)  # by analysis

    @property
    def rows(self) -> int:
        return self.values.shape[1]

    def factors(self) -> dict[str, Any]:
        """Those that the table settles, and the default for n."""
        return {"n": self.rows // 2, "predictors": len(self.variables) - 1, "rho": 0.0}

    def model(self, scenario: Scenario) -> Model:
        if scenario.n > _LARGEST_SHARE * self.rows:
            raise InputError(
                f"n = {scenario.n} leaves too few of the table's {self.rows} rows as new data. "
                f"It can be at most {int(_LARGEST_SHARE * self.rows)}."
            )
        return self.regression

    def draw(self, scenario: Scenario, stream: RStream) -> Sample:
        rows = stream.sample(self.rows, scenario.n)
        # Selection is a way of estimating the OLS coefficients, not another estimand.
        analysis = "ols" if scenario.analysis == "elastic_net" else scenario.analysis
        if analysis not in self._truths:
            self._truths[analysis] = self._fit(analysis, np.arange(self.rows), RStream(0))
        whole = self._truths[analysis]
        # A part of a finite table strays less than a fresh sample would, which would flatter
        # coverage. Moving the target away from the sample's own fit restores the full error.
        stretch = 1 / math.sqrt(1 - scenario.n / self.rows)
        truth = whole - (stretch - 1) * (self._fit(analysis, rows, stream) - whole)
        drawn, new = self.variables[:, rows], np.delete(self.variables, rows, axis=1)
        errors = drawn[-1] - whole[0] - np.einsum("j,jn->n", whole[1:], drawn[:-1])
        means = new.mean(axis=1)
        new -= means[:, np.newaxis]
        covariance = np.einsum("in,jn->ij", new, new) / new.shape[1]
        return Sample(self.values.take(rows, axis=1), errors, truth, means, covariance)

    def identity(self) -> dict[str, Any]:
        columns = [(c.name, c.kind.value, c.levels) for c in self.regression.columns]
        digest = hashlib.sha256(repr(columns).encode() + self.values.tobytes()).hexdigest()
        return {"kind": "table", "rows": self.rows, "formula": self.formula, "sha256": digest}

    def _fit(self, analysis: str, rows: IntArray, stream: RStream) -> FloatArray:
        variables = self.variables.take(rows, axis=1)[np.newaxis]
        try:
            fit = ANALYSES[analysis](variables, np.arange(rows.size) % FOLDS + 1, stream)
        except InputError:  # which fails this replicate alone
            return np.full(len(self.variables), np.nan)
        return fit.inference[0]


def read_own_table(written: object, folder: Path) -> OwnTable:
    """From the [data] of a design. A file's path counts from the design's `folder`."""
    data = known_keys("data", written, ("table", "formula", "columns"))
    if absent := [key for key in ("table", "formula") if key not in data]:
        raise InputError(
            f'[data] lacks {listed(absent)}. It needs table = "FILE" and formula = "y ~ a + b".'
        )
    table = _complete_table(data["table"], data.get("columns"), folder)
    by_name = dict(zip(table.names, table.values, strict=True))
    formula = parse_formula(text("formula", data["formula"]), table.columns, by_name)
    model, values = _model(formula, table), np.array(table.values)
    variables = model.variables(values[np.newaxis])[0]
    _check_terms(model, values, variables)
    return OwnTable(formula.text, model, values, variables)


def _complete_table(source: Any, columns: object, folder: Path) -> Table:
    if isinstance(source, str | Path):
        from mimext.frames.reading.table import read_table

        source = read_table(folder / source)
    frame: pd.DataFrame = as_frame(source).rename(columns=str)
    if columns is not None:
        frame = frame[[one_of("columns", c, frame.columns) for c in as_list("columns", columns)]]
    table = encode(frame)
    holed = [n for n, v in zip(table.names, table.values, strict=True) if not np.isfinite(v).all()]
    if holed:
        raise InputError(
            f"The table of a study must be complete, but {listed(holed)} has missing or infinite "
            "values. Drop those rows, or list the columns to keep in [data] columns."
        )
    if table.n_rows < 2 * FEWEST_ROWS:
        raise InputError(f"The table has {table.n_rows} rows, and a study needs {2 * FEWEST_ROWS}.")
    return table


def _model(formula: Formula, table: Table) -> Model:
    outcome = formula.left.text.strip("`")
    if outcome not in table.names or not formula.columns[outcome].is_numeric:
        raise InputError(
            f"The left side of formula must be a numeric column, not {outcome!r}. To model a "
            "transformation, add it to the table as a column."
        )
    if not formula.terms.intercept or formula.offsets or not formula.predictor_names:
        raise InputError("formula needs an intercept, at least one predictor, and no offset.")
    place = table.names.index(outcome)
    return Model(
        table.columns,
        place,
        tuple(table.names.index(name) for name in formula.variables),
        ("(Intercept)", *formula.predictor_names),
        partial(_variables, formula, place),
    )


def _variables(formula: Formula, outcome: int, tables: FloatArray) -> FloatArray:
    terms = [formula.predictors(dict(zip(formula.columns, t, strict=True))) for t in tables]
    return np.concatenate((terms, tables[:, outcome : outcome + 1]), axis=1)


def _check_terms(model: Model, values: FloatArray, variables: FloatArray) -> None:
    def refuse(terms: Any, problem: str) -> None:
        if terms.any():
            raise InputError(
                f"In formula, {listed(np.array(model.terms[1:])[terms].tolist())} {problem}"
            )

    refuse(~np.isfinite(variables[:-1]).all(axis=1), "is not finite in every row.")
    aliased = np.isnan(fit_ols(variables[np.newaxis]).estimates[0, 1:])
    refuse(aliased, "is constant or repeats other terms. Take it out.")
    in_part = model.variables(values[np.newaxis, :, ::2])[0]
    refuse(
        (in_part != variables[:, ::2])[:-1].any(axis=1),
        "depends on the other rows, so it would mean something else in each sample. Write it with "
        "fixed numbers, as in I(x^2), or add it to the table as a column.",
    )
