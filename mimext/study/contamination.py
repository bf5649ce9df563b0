"""Ways of spoiling a clean sample. Each changes a copy of its values in place."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import chdtri

from mimext.arrays import FloatArray
from mimext.kernels.rstream import RStream
from mimext.study.design import Scenario
from mimext.study.populations import Model, Sample

CLEAN = "none"


@dataclass(frozen=True)
class Spoiling:
    """One contamination in progress."""

    values: FloatArray  # (columns, n)
    errors: FloatArray
    columns: list[int]  # those to change
    count: int  # of rows, or of cells in each column
    size: float
    stream: RStream


def _three_sigma(job: Spoiling) -> None:
    rows = job.stream.sample(job.values.shape[1], job.count)
    signs = (-1.0) ** np.arange(job.count)
    for column in job.columns:
        values = job.values[column]
        values[rows] = values.mean() + job.size * signs * values.std(ddof=1)


def _move_either_way(job: Spoiling) -> None:
    for column in job.columns:
        values = job.values[column]
        rows = job.stream.sample(values.size, job.count)
        signs = np.where(job.stream.uniform(job.count) < 0.5, -1.0, 1.0)
        values[rows] += job.size * signs * values.std(ddof=1)


def _move_first_up(job: Spoiling) -> None:
    values = job.values[job.columns[0]]
    values[job.stream.sample(values.size, job.count)] += job.size * values.std(ddof=1)


def _heavy_tails(job: Spoiling) -> None:
    chi_squares = chdtri(job.size, job.stream.uniform(job.errors.size))
    job.values[job.columns[0]] += job.errors * (np.sqrt(job.size / chi_squares) - 1)


class Contamination(NamedTuple):
    spoil: Callable[[Spoiling], None]
    target: str  # a key of `targets`
    size: float  # by default; standard deviations of the column, or degrees of freedom
    has_share: bool = True


CONTAMINATIONS = {
    "three_sigma": Contamination(_three_sigma, "column", 3.0),
    "vertical": Contamination(_move_either_way, "outcome", 6.0),
    "leverage_incomplete": Contamination(_move_first_up, "incomplete predictor", 6.0),
    "leverage_complete": Contamination(_move_first_up, "complete predictor", 6.0),
    "cellwise": Contamination(_move_either_way, "column", 6.0),
    "heavy_tails": Contamination(_heavy_tails, "outcome", 3.0, has_share=False),
}


def targets(model: Model, incomplete: tuple[str, ...]) -> dict[str, list[int]]:
    """The numeric columns in each role."""
    numeric = [j for j, column in enumerate(model.columns) if column.is_numeric]
    predictors = [j for j in model.inputs if j in numeric]
    return {
        "column": numeric,
        "outcome": [model.outcome],
        "incomplete predictor": [j for j in predictors if model.columns[j].name in incomplete],
        "complete predictor": [j for j in predictors if model.columns[j].name not in incomplete],
    }


def contaminate(
    sample: Sample, model: Model, incomplete: tuple[str, ...], scenario: Scenario, stream: RStream
) -> FloatArray:
    """The values of the sample's contaminated twin."""
    values = sample.values.copy()
    if scenario.contamination != CLEAN:
        kind = CONTAMINATIONS[scenario.contamination]
        columns = targets(model, incomplete)[kind.target]
        count = round(scenario.n * scenario.p_ext)
        kind.spoil(Spoiling(values, sample.errors, columns, count, scenario.size, stream))
    return values
