"""Numeric scores for the levels of a factor, so that it can be matched like a number.

The scores are the factor's leading canonical variate with the predictors. Its sign is arbitrary,
yet decides which donors a seed picks, so the matrix that R gives to LAPACK is given to it here.
"""

from dataclasses import replace

import numpy as np
from scipy.linalg import blas, lapack

from mimext.arrays import FloatArray
from mimext.kernels.householder import Householder
from mimext.kernels.least_squares import solve, whiten
from mimext.kernels.moments import UNWEIGHTED, moments_of
from mimext.methods.task import Task


def with_canonical_scores(task: Task) -> Task:
    """The task with the target's scores in place of its level codes."""
    k, n = task.predictors.size, task.observed.size
    counts = np.bincount(task.y_observed.astype(np.int64)).astype(np.float64)
    levels = np.flatnonzero(counts)
    if k == 0 or levels.size < 2 or n <= k:
        return task
    indicators = task.design[task.target] == levels[:, np.newaxis]
    design = np.concatenate((task.design[task.predictors], indicators))
    means, cross = moments_of(design, np.arange(len(design)), task.observed, UNWEIGHTED)
    if levels.size > k >= 2:
        cosines, lengths = _cosines_from_rows(design.take(task.observed, 1), k)
    else:
        lengths = _signed_lengths(design[k:, task.observed[: levels.size]], counts[levels])
        with_predictors = cross[k:, :k].copy()
        whiten(solve(task.cross)[1], with_predictors)
        cosines = np.column_stack((counts[levels] / np.sqrt(n), with_predictors)) / lengths[:, None]
    first, second = _singular_vectors(cosines).T[:2]
    # The first variate is the constant, unless a perfect prediction ties with it.
    is_constant = abs(second @ lengths) > (1 - 1e-8) * np.sqrt(n)
    mixture = np.eye(k + 1, len(design))
    mixture[k, k:] = (first if is_constant else second) / lengths
    design[k] = mixture[k, k:] @ indicators
    return replace(
        task,
        design=design,
        predictors=np.arange(k),
        target=k,
        means=mixture @ means,
        cross=mixture @ cross @ mixture.T,
    )


def _signed_lengths(top_rows: FloatArray, counts: FloatArray) -> FloatArray:
    """The diagonal of the indicators' R, whose signs depend on the first rows alone."""
    other_rows = np.diag(np.sqrt(counts - top_rows.sum(axis=1)))
    return Householder(np.concatenate((top_rows, other_rows), axis=1)).diagonal


def _cosines_from_rows(columns: FloatArray, k: int) -> tuple[FloatArray, FloatArray]:
    """With more levels than predictors, rounding error decides the sign: so round as R does."""
    n_levels, n = len(columns) - k, columns.shape[1]
    levels = Householder(columns[k:])
    predictors = Householder(np.concatenate((np.ones((1, n)), columns[:k])))
    cosines = levels.q_transposed_times(predictors.q_times(np.eye(k + 1, n)))[:, :n_levels].T
    return cosines, levels.diagonal


def _singular_vectors(matrix: FloatArray) -> FloatArray:
    """The left ones. LAPACK's versions round the first reflection differently: use R's way."""
    if len(matrix) < matrix.shape[1]:
        return np.linalg.svd(matrix, full_matrices=False)[0]
    length, tail, tau = lapack.dlarfg(len(matrix), matrix[0, 0], matrix[1:, 0])
    mirror, reflected = np.append(1.0, tail), np.zeros_like(matrix)
    along = blas.dgemv(1.0, matrix[1:, 1:], tail, trans=1) + matrix[0, 1:]
    reflected[0] = length, *blas.daxpy(along, matrix[0, 1:].copy(), a=-tau)
    reflected[1:, 1:] = blas.dger(-tau, tail, along, a=matrix[1:, 1:])
    vectors = np.linalg.svd(reflected, full_matrices=False)[0]
    return vectors - tau * np.outer(mirror, mirror @ vectors)
