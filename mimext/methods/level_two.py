"""Imputation of a column that has one value for each cluster, such as a school's size."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from mimext.arrays import FloatArray, IntArray
from mimext.columns import Column
from mimext.errors import InputError, listed
from mimext.kernels.clusters import cluster_means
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
        if task.column.is_numeric:
            target = np.array([task.target])
            means = cluster_means(task.design, target, task.observed, cluster, labels.size)
            return means[0, cluster[task.wanted]]
        observed, values = cluster[task.observed], task.y_observed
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
    name, k, own = task.column.name, task.predictors.size, cluster[task.wanted]
    used = np.zeros(cluster.size, bool)
    used[task.observed] = True
    is_observed, is_wanted = np.zeros((2, labels.size), bool)
    is_observed[cluster[task.observed]] = is_wanted[own] = True
    if (partial := own[is_observed[own] & ~used[task.wanted]]).size:
        raise InputError(
            f"Column {name!r} is missing in only some rows of clusters "
            f"{listed(labels[np.unique(partial)].tolist())}. Fill those with '2lonly.mean' first."
        )
    used[task.wanted] = True
    rows, members = used.nonzero()[0], [*task.predictors, task.target]
    design = cluster_means(task.design, np.array(members), rows, cluster, labels.size)
    observed, wanted = is_observed.nonzero()[0], is_wanted.nonzero()[0]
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
    return method(by_cluster, stream)[is_wanted.cumsum()[own] - 1]


def _clusters(task: Task) -> tuple[FloatArray, IntArray]:
    """The clusters' labels in ascending order, and each row's place among them."""
    assert task.clusters is not None
    missing = np.isnan(task.clusters)
    if missing.any() and (missing[task.observed].any() or missing[task.wanted].any()):
        raise InputError(f"The cluster column for {task.column.name!r} has missing values.")
    if not (task.clusters[1:] >= task.clusters[:-1]).all():
        return np.unique(task.clusters, return_inverse=True)
    starts = np.append(True, task.clusters[1:] > task.clusters[:-1])  # most tables are in order
    return task.clusters[starts], starts.cumsum() - 1
