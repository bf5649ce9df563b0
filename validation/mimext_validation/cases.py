"""Which methods meet which data, found from what each method says of itself."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import pandas as pd

import mimext as mx
from mimext.engine.settings import CLUSTER
from mimext.methods.registry import method_class, option_names
from mimext.methods.task import Predictors, Targets
from mimext_validation.datasets import CLUSTER_COLUMN, DataSet, Shape, data_sets

PASSIVE = "passive"
NOT_IN_MICE = ("robust",)
_FULL_SEEDS = 20
_QUICK_SEEDS = 2


def grid_methods() -> tuple[str, ...]:
    return (*mx.method_names(), PASSIVE)


@dataclass(frozen=True)
class Case:
    """One method on one data set."""

    method: str
    data_set: DataSet
    arguments: dict[str, Any]

    def runs(self, full: bool) -> list[dict[str, Any]]:
        """The arguments for each seed. The first run is long enough to pool; the rest are short."""
        runs = []
        for seed in range(1, (_FULL_SEEDS if full else _QUICK_SEEDS) + 1):
            m, maxit = (3, 2) if seed == 1 else (2, 1) if seed % 2 else (1, 2)
            runs.append(self.arguments | {"m": m, "maxit": maxit, "seed": seed})
        return runs


def cases(method: str, full: bool) -> Iterator[Case]:
    for data_set in data_sets():
        if (full or data_set.quick) and _suits(method, data_set):
            if method == PASSIVE:
                yield Case(method, data_set, _passive_arguments(data_set))
            else:
                yield Case(method, data_set, arguments_for(method, data_set.data))


def shape_for(method: str) -> Shape:
    """The kind of column that a method is meant for."""
    kind = method_class(method)
    if kind.clustered:
        fills_gaps = kind.predictors is Predictors.UNUSED
        return Shape.WITHIN_CLUSTERS if fills_gaps else Shape.WHOLE_CLUSTERS
    shapes = {Targets.BINARY: Shape.BINARY, Targets.CATEGORICAL: Shape.CATEGORICAL}
    return shapes.get(kind.targets, Shape.NUMERIC)


def _suits(method: str, data_set: DataSet) -> bool:
    if method == PASSIVE or data_set.passive:
        return method == PASSIVE and bool(data_set.passive)
    if shape_for(method).clustered or data_set.shape.clustered:
        return shape_for(method) is data_set.shape
    return bool(_targets(method, data_set.data))


def _targets(method: str, data: pd.DataFrame) -> list[str]:
    def takes(column: "pd.Series[Any]") -> bool:
        levels = len(column.cat.categories) if column.dtype == "category" else 0
        fits = {Targets.NUMERIC: not levels, Targets.BINARY: levels == 2, Targets.ANY: True}
        return fits.get(method_class(method).targets, levels > 0)

    return [name for name in data.columns if data[name].hasnans and takes(data[name])]


def arguments_for(method: str, data: pd.DataFrame) -> dict[str, Any]:
    """The method for each column that it can take. The other columns get their defaults."""
    targets = _targets(method, data)
    arguments: dict[str, Any] = {"method": dict.fromkeys(targets, method)}
    if "ums" in option_names(method):
        complete = next(name for name in data.columns if not data[name].hasnans)
        arguments["blots"] = {name: {"ums": f"-0.5+0.02*{complete}"} for name in targets}
    if method_class(method).clustered:
        matrix = mx.make_predictor_matrix(data)
        matrix.loc[targets, CLUSTER_COLUMN] = CLUSTER
        arguments["predictor_matrix"] = matrix
    return arguments


def _passive_arguments(data_set: DataSet) -> dict[str, Any]:
    matrix = mx.make_predictor_matrix(data_set.data)
    matrix[list(data_set.passive)] = 0
    return {"method": data_set.passive, "predictor_matrix": matrix}
