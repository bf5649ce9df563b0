"""The masked data sets that both engines get.

`airquality` is R's, from Chambers and others (1983), Graphical Methods for Data Analysis.
"""

from dataclasses import dataclass, field
from enum import Enum
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mimext import datasets
from mimext.kernels.rstream import RStream
from mimext.study.contamination import CLEAN, contaminate
from mimext.study.design import Scenario
from mimext.study.masks import mask
from mimext.study.populations import Generator

FOLDER = Path(__file__).parent / "data"
CLUSTER_COLUMN = "cluster"
_CLUSTER_SIZE = 3
_DECIMALS = 6  # so that every machine makes the same data
_X1_SLOPE = 0.5  # the generator's


class Shape(Enum):
    """What the column x1 of a simulated table is."""

    NUMERIC = "numeric"
    BINARY = "binary"
    CATEGORICAL = "categorical"
    WHOLE_CLUSTERS = "missing for whole clusters"
    WITHIN_CLUSTERS = "missing within clusters"

    @property
    def clustered(self) -> bool:
        return self in (Shape.WHOLE_CLUSTERS, Shape.WITHIN_CLUSTERS)


_CUTS = {Shape.BINARY: [10.0], Shape.CATEGORICAL: [9.0, 11.0]}


@dataclass(frozen=True)
class Design:
    """The study's generator: y = 1 + 0.5 x1 + 1.5 x2 + ..., spoiled and masked."""

    name: str
    n: int
    mechanism: str = "MCAR"
    p_miss: float = 0.3
    contamination: str = CLEAN
    predictors: int = 2
    incomplete: tuple[str, ...] = ("x1",)

    def draw(self, seed: int, shape: Shape = Shape.NUMERIC) -> pd.DataFrame:
        factors = self.n, self.predictors, 0.5, self.contamination, 0.1, 3.0
        scenario = Scenario(*factors, self.mechanism, self.p_miss, 1, "lm", 1)
        stream, model = RStream(seed), Generator().model(scenario)
        sample = Generator().draw(scenario, stream)
        values = contaminate(sample, model, self.incomplete, scenario, stream)
        first = np.arange(self.n) // _CLUSTER_SIZE * _CLUSTER_SIZE
        x1 = values[1, first] if shape.clustered else values[1].copy()
        if shape in _CUTS:
            x1 = 4.0 * np.digitize(x1, _CUTS[shape])
        values[0] += _X1_SLOPE * (x1 - values[1])
        values[1] = x1
        values = mask(values, model, self.incomplete, scenario, stream)
        if shape is Shape.WHOLE_CLUSTERS:
            values[1] = values[1, first]
        elif shape is Shape.WITHIN_CLUSTERS:
            values[1] += stream.normal(self.n)
            values[1, first] = x1[first]
        data = pd.DataFrame(values.T.round(_DECIMALS), columns=list(model.names))
        if shape in _CUTS:
            data["x1"] = _cut(data["x1"], [2, 6][: len(_CUTS[shape])])
        return data.assign(**{CLUSTER_COLUMN: first + 1}) if shape.clustered else data


def true_coefficient(shape: Shape) -> tuple[str, float]:
    """The first term of x1 in y ~ x1 + x2, and its value."""
    return ("x12", 4 * _X1_SLOPE) if shape in _CUTS else ("x1", _X1_SLOPE)


def _cut(values: "pd.Series[float]", cuts: list[int], ordered: bool = False) -> Any:
    """Levels are named by their numbers, the only names that R's midastouch can impute."""
    codes = np.where(values.isna(), -1, np.digitize(values, cuts))
    levels = pd.Index([str(number + 1) for number in range(len(cuts) + 1)])
    return pd.Categorical.from_codes(codes.tolist(), levels, ordered)


@dataclass(frozen=True, eq=False)
class DataSet:
    name: str
    data: pd.DataFrame
    formula: str
    quick: bool = False
    well_behaved: bool = False  # the default must give R's cells too
    shape: Shape = Shape.NUMERIC
    passive: dict[str, str] = field(default_factory=dict)


@cache
def data_sets() -> tuple[DataSet, ...]:
    return (*_simulated(), *_real())


def _simulated() -> list[DataSet]:
    def of(design: Design, shape: Shape = Shape.NUMERIC, quick: bool = False) -> DataSet:
        well_behaved = shape is Shape.NUMERIC
        return DataSet(design.name, design.draw(1, shape), formula, quick, well_behaved, shape)

    formula, three = "y ~ x1 + x2", ("x1", "x2", "x3")
    factors = Design("", 90, "MAR", predictors=4).draw(2)
    factors = factors.assign(x3=_cut(factors["x3"], [0, 1]), x4=_cut(factors["x4"], [-1, 0], True))
    mixed = Design("", 120, "MAR", 0.1, predictors=4, incomplete=(*three, "x4")).draw(3)
    mixed = mixed.assign(
        x2=_cut(mixed["x2"], [5]), x3=_cut(mixed["x3"], [0, 1]), x4=_cut(mixed["x4"], [-1, 0], True)
    )
    product = Design("", 50).draw(4).assign(product=lambda data: data["x1"] * data["x2"])
    items = ((Design("", 60).draw(5) - [13.5, 10, 5]) / [2.5, 1.7, 1.3]).round().clip(-2, 2) + 3
    four = Design("", 80).draw(6)  # rounding in LAPACK decides which way pmm orders its levels
    four["x1"] = _cut(four["x1"], [9, 10, 11])
    passive = {"product": "~ I(x1 * x2)"}
    return [
        of(Design("study, n = 20, MCAR", 20), quick=True),
        of(Design("study, n = 500, MCAR", 500)),
        of(Design("study, n = 60, contaminated, MAR", 60, "MAR", 0.2, "three_sigma"), quick=True),
        of(Design("three incomplete columns, MAR", 100, "MAR", 0.2, CLEAN, 4, three)),
        DataSet("factor predictors, MAR", factors, "y ~ x1 + x3 + x4"),
        DataSet("mixed types, MAR", mixed, "y ~ x1 + x2 + x3 + x4", quick=True),
        DataSet("five-point items, MCAR", items, formula),
        DataSet("four levels, two predictors, MCAR", four, formula),
        of(Design("binary, n = 40, MCAR", 40), Shape.BINARY),
        of(Design("binary, n = 500, contaminated", 500, "MAR", 0.3, "three_sigma"), Shape.BINARY),
        of(Design("whole clusters, n = 60, MCAR", 60), Shape.WHOLE_CLUSTERS, quick=True),
        of(Design("whole clusters, n = 501", 501, "MAR", 0.3, "three_sigma"), Shape.WHOLE_CLUSTERS),
        of(Design("within clusters, n = 60, MCAR", 60), Shape.WITHIN_CLUSTERS, quick=True),
        of(Design("within clusters, n = 501", 501, "MAR", 0.3, "vertical"), Shape.WITHIN_CLUSTERS),
        DataSet("a derived product", product, "y ~ x1 + x2 + product", True, passive=passive),
    ]


def _real() -> list[DataSet]:
    air = pd.read_csv(FOLDER / "airquality.csv", dtype=float)
    boys = datasets.boys().astype({"tv": float})
    sizes = boys[["age", "hgt", "wgt", "bmi", "hc"]]
    bmi = {"bmi": "~ I(wgt / (hgt / 100)^2)"}
    return [
        DataSet("airquality", air, "Ozone ~ Solar.R + Wind + Temp", quick=True),
        DataSet("nhanes", datasets.nhanes(), "chl ~ age + bmi"),
        DataSet("boys, numeric columns", sizes, "hc ~ age + hgt + wgt"),
        DataSet("boys, categories", boys[["age", "gen", "reg"]], "age ~ gen + reg"),
        DataSet("boys, derived BMI", sizes, "hc ~ age + bmi", passive=bmi),
    ]
