"""Pooled tables from the two engines, side by side."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

import mimext as mx
import mimext_rbridge as rb
from mimext.errors import unknown
from mimext.frames.analysis.fits import Fits
from mimext.frames.mids import Mids
from mimext_validation import tolerances

COMPARED = ["estimate", "std_error", "df", "p_value", "fmi"]
_MODELS = ("lm", "glm", "coxph", "lmrob")


@dataclass(frozen=True)
class Analysis:
    formula: str
    model: str = "lm"
    family: str | None = None

    def __post_init__(self) -> None:
        if self.model not in _MODELS:
            raise unknown("model", self.model, _MODELS)

    @property
    def tolerance(self) -> float:
        return tolerances.POOLED_LINEAR if self.model == "lm" else tolerances.POOLED_ITERATIVE

    def fits(self, imp: Mids) -> Fits:
        family = {"family": self.family} if self.family else {}
        return getattr(imp, self.model)(self.formula, **family)

    def natively(self, imp: Mids) -> pd.DataFrame:
        return mx.pool(self.fits(imp)).summary(type="all")[COMPARED]

    def in_r(self, imp: Mids) -> pd.DataFrame:
        return rb.pool(imp, self.formula, self.model, family=self.family)[COMPARED]


def largest_gap(ours: pd.DataFrame, theirs: pd.DataFrame) -> float:
    """Relative, but absolute for p-values and fmi. Infinite if a term or a number is lacking."""
    if list(ours.index) != list(theirs.index):
        return np.inf
    a, b = ours[COMPARED].to_numpy(), theirs[COMPARED].to_numpy()
    estimate, std_error, df, *_ = np.abs(b.T)
    ones = np.ones(len(b))
    units = np.column_stack((np.maximum(estimate, std_error), std_error, df, ones, ones))
    same = (a == b) | (np.isnan(a) & np.isnan(b))
    with np.errstate(divide="ignore", invalid="ignore"):
        gaps = np.where(same, 0, np.abs(a - b) / units)
    return float(np.where(np.isnan(gaps), np.inf, gaps).max(initial=0))


def side_by_side(
    ours: pd.DataFrame, theirs: pd.DataFrame, names: tuple[str, str] = ("mimext", "R")
) -> list[dict[str, Any]]:
    rows = []
    terms = list(dict.fromkeys([*theirs.index, *ours.index]))
    sides = [table.reindex(terms).to_dict("index") for table in (ours, theirs)]
    for term in terms:
        a, b = (side[term] for side in sides)
        row: dict[str, Any] = {"term": term}
        for column in COMPARED:
            row |= {f"{column} {names[0]}": a[column], f"{column} {names[1]}": b[column]}
        rows.append(row | {"conclusion changed": _conclusion(a) != _conclusion(b)})
    return rows


def _conclusion(row: dict[Any, float]) -> int:
    """The sign of a significant estimate, and otherwise 0."""
    return int(np.sign(row["estimate"])) if row["p_value"] < tolerances.SIGNIFICANCE else 0
