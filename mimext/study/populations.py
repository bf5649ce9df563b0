"""Where samples come from: the interface, and the paper's generator."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any, Protocol

import numpy as np

from mimext.arrays import FloatArray
from mimext.columns import Column
from mimext.kernels.rstream import RStream
from mimext.study.design import Scenario

NOISE = 1.5  # the standard deviation of the generator's errors


@dataclass(frozen=True)
class Model:
    """The columns of a sample, and the regression that is fitted to them."""

    columns: tuple[Column, ...]
    outcome: int
    inputs: tuple[int, ...]  # the columns that the terms are made from
    terms: tuple[str, ...]  # the intercept first
    # (m, columns, n) -> (m, k + 1, n): the k terms after the intercept, and then the outcome
    variables: Callable[[FloatArray], FloatArray]

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(column.name for column in self.columns)


@dataclass(frozen=True)
class Sample:
    """Complete data, and what an analysis of them is judged against."""

    values: FloatArray  # (columns, n)
    errors: FloatArray  # (n,) of the outcome about the true regression
    truth: FloatArray  # (k + 1,) coefficients
    new_means: FloatArray  # (k + 1,) of the model's variables in new clean data
    new_covariance: FloatArray

    def prediction_error(self, coefficients: FloatArray) -> float:
        """The mean squared error of a linear predictor on new data."""
        weights = np.append(-coefficients[1:], 1.0)
        offset = weights @ self.new_means - coefficients[0]
        return float(weights @ self.new_covariance @ weights + offset**2)


class Population(Protocol):
    def model(self, scenario: Scenario) -> Model: ...

    def draw(self, scenario: Scenario, stream: RStream) -> Sample: ...

    def identity(self) -> dict[str, Any]:
        """Plain data that tell this population from any other."""


@dataclass(frozen=True)
class Generator:
    """Normal predictors, each correlated `rho` with the one before, and a linear outcome."""

    def model(self, scenario: Scenario) -> Model:
        return generated_model(scenario.predictors)

    def draw(self, scenario: Scenario, stream: RStream) -> Sample:
        return generate(scenario.n, loadings(scenario.predictors, scenario.rho), stream)

    def identity(self) -> dict[str, Any]:
        return {"kind": "generator"}


@cache
def generated_model(predictors: int) -> Model:
    names = [f"x{j}" for j in range(1, predictors + 1)]
    columns = tuple(Column(name) for name in ("y", *names))
    inputs = tuple(range(1, predictors + 1))
    return Model(columns, 0, inputs, ("(Intercept)", *names), _outcome_last)


def _outcome_last(values: FloatArray) -> FloatArray:
    return np.concatenate((values[:, 1:], values[:, :1]), axis=1)


def loadings(predictors: int, rho: float) -> FloatArray:
    """The lower triangle that turns independent standard normals into centred predictors."""
    factor = np.eye(predictors)
    for j in range(1, predictors):
        factor[j] = rho * factor[j - 1] + math.sqrt(1 - rho**2) * factor[j]
    factor[0] *= 2.0
    factor[1] *= 1.5
    return factor


def generate(n: int, factor: FloatArray, stream: RStream) -> Sample:
    """Draws n normals for each predictor in turn, and then n for the errors."""
    k = len(factor)
    means = np.array([10.0, 5.0] + [0.0] * (k - 2))
    truth = np.array([1.0, 0.5, 1.5] + [(-1.0) ** j for j in range(k - 2)])
    normals = stream.normal((k + 1) * n).reshape(k + 1, n)
    joint = np.zeros((k + 1, k + 1))  # the loadings of the predictors and then the outcome
    joint[:k, :k], joint[k, :k], joint[k, k] = factor, truth[1:] @ factor, NOISE
    centre = np.append(means, truth[0] + truth[1:] @ means)
    # einsum, unlike BLAS, sums in the same order however many threads there are.
    variables = centre[:, np.newaxis] + np.einsum("ij,jn->in", joint, normals)
    values = np.concatenate((variables[k:], variables[:k]))
    return Sample(values, NOISE * normals[k], truth, centre, joint @ joint.T)
