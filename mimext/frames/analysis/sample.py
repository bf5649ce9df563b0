"""What a fitting function is given for one imputation."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mimext.arrays import FloatArray
from mimext.formulas.values import Value
from mimext.frames.analysis.fits import INTERCEPT, Fit


@dataclass(frozen=True)
class Sample:
    """The rows of one imputation that a model uses. Every value is finite."""

    terms: tuple[str, ...]  # with the intercept, if there is one
    intercept: bool
    design: FloatArray  # (k + 1, n): the predictors, and a spare last row for `fit_ols`' response
    response: Value
    weights: FloatArray | None  # positive
    offset: FloatArray | None
    strata: FloatArray | None
    levels: Mapping[str, tuple[str, ...]]

    @property
    def predictors(self) -> FloatArray:
        return self.design[:-1]

    @property
    def n(self) -> int:
        return self.design.shape[1]

    def fit(self, estimates: FloatArray, covariance: FloatArray, df: float, **more: Any) -> Fit:
        return Fit(self.terms, estimates, covariance, df, self.n, self.levels, **more)

    def held_at(self, coefficients: FloatArray, as_mice: bool) -> "Sample":
        """The model with all slopes fixed. mice also drops the offset and adds an intercept."""
        offset = np.nan_to_num(coefficients[self.intercept :]) @ self.predictors
        offset += coefficients[0] if self.intercept else 0
        if self.offset is not None and not as_mice:
            offset += self.offset
        free = self.intercept or as_mice
        design = np.empty((1, self.n))
        return replace(
            self, terms=(INTERCEPT,) * free, intercept=free, design=design, offset=offset
        )
