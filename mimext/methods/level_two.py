"""Imputation of a column that has one value for each cluster, such as a school's size."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from mimext.arrays import FloatArray, IntArray
from mimext.columns import Column
from mimext.errors import InputError, listed
from mimext.kernels.rstream import RStream
from mimext.methods.linear import Norm
from mimext.methods.pmm import Pmm
from mimext.methods.regression import least_squares, on_rows
from mimext.methods.task import Method, Predictors, Task
from mimext.policy import Fault

MEDIAN_LEVEL = Fault(
    "median-level",
    "imputes a level between them that nobody in the cluster has",
    "takes the lower of the two middle ones",
)


@dataclass(frozen=True)
class LevelTwoMean(Method):
    """The mean of the cluster's observed values; for a category, their median."""

    predictors = Predictors.UNUSED
    clustered = True

    def __call__(self, task: Task, stream: RStream) -> FloatArray:
        labels, cluster = _clusters(task)
        observed, values = cluster[task.observed], task.y_observed
        if task.column.is_numeric:
            return _means(values, observed, labels.size)[cluster[task.wanted]]
        counts = np.bincount(observed, minlength=labels.size)
        ranked = np.append(values[np.lexsort((values, observed))], np.nan)
        starts = np.cumsum(counts) - counts
        lower, upper = (
            ranked[np.where(counts, starts + middle // 2, -1)[cluster[task.wanted]]]
            for middle in (counts - 1, counts)
        )
        cause = "has clusters that are split evenly between two levels"
        if (upper - lower > 1).any() and task.corrects(MEDIAN_LEVEL, cause):
            return lower
        return (lower + upper) // 2


@dataclass(frozen=True)
class LevelTwoNorm(Norm):
    """`norm` on the clusters' means."""

    clustered = True

    def __call__(self, task: Task, stream: RStream) -> FloatArray:
        return _on_cluster_means(super().__call__, task, stream)


@dataclass(frozen=True)
class LevelTwoPmm(Pmm):
    """`pmm` on the clusters' means."""

    clustered = True

    def __call__(self, task: Task, stream: RStream) -> FloatArray:
        values = _on_cluster_means(super().__call__, task, stream)
        return values if task.column.is_numeric else np.floor(values)


def _on_cluster_means(
    method: Callable[[Task, RStream], FloatArray], task: Task, stream: RStream
) -> FloatArray:
    labels, cluster = _clusters(task)
    name, observed = task.column.name, np.unique(cluster[task.observed])
    unobserved = np.setdiff1d(task.wanted, task.observed, assume_unique=True)
    if (partial := np.intersect1d(observed, cluster[unobserved])).size:
        raise InputError(
            f"Column {name!r} is missing in only some rows of clusters "
            f"{listed(labels[partial].tolist())}. Fill those with '2lonly.mean' first."
        )
    rows, k = np.union1d(task.observed, task.wanted), task.predictors.size
    members = [*task.predictors, task.target]
    design = np.array([_means(task.design[j, rows], cluster[rows], labels.size) for j in members])
    wanted, places = np.unique(cluster[task.wanted], return_inverse=True)
    by_cluster = replace(
        task,
        column=Column(name),
        design=design,
        names=[task.names[j] for j in members],
        predictors=np.arange(k),
        target=k,
        wanted=wanted,
    )
    by_cluster = on_rows(by_cluster, observed)
    if observed.size <= least_squares(by_cluster).rank:
        raise InputError(
            f"Column {name!r} is observed in {observed.size} clusters, too few for {k} predictors. "
            "Give it fewer with predictor_matrix."
        )
    return method(by_cluster, stream)[places]


def _clusters(task: Task) -> tuple[FloatArray, IntArray]:
    """The clusters' labels in ascending order, and each row's place among them."""
    assert task.clusters is not None
    if np.isnan(task.clusters[task.observed]).any() or np.isnan(task.clusters[task.wanted]).any():
        raise InputError(f"The cluster column for {task.column.name!r} has missing values.")
    return np.unique(task.clusters, return_inverse=True)


def _means(values: FloatArray, cluster: IntArray, n_clusters: int) -> FloatArray:
    """By cluster: exact where all values agree, and NaN where there are none."""
    one_value = np.full(n_clusters, np.nan)
    one_value[cluster] = values
    deviations = np.bincount(cluster, values - one_value[cluster], n_clusters)
    return one_value + deviations / np.bincount(cluster, minlength=n_clusters).clip(min=1)
