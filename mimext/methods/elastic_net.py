"""The cross-validated Gaussian elastic net, equal to R's `cv.glmnet`."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from mimext.arrays import FloatArray, IntArray
from mimext.errors import InputError, warn
from mimext.kernels import net_folds
from mimext.kernels.net_path import MOST_POINTS
from mimext.kernels.rstream import RStream
from mimext.methods.task import number_between, whole_number

FEWEST_FOLDS = 3
_FEWEST_IN_GROUP = 3  # with smaller folds, glmnet takes the standard error over single rows
_WORK_PER_CALL = 1e9  # keeps Ctrl-C prompt
_NO_MOMENTS = np.empty((0, 0, 0))


@dataclass(frozen=True, eq=False)
class CvGlmnet:
    """A path of elastic nets for p predictors, and the cross-validated error of each."""

    lambdas: FloatArray  # (points,) descending
    cvm: FloatArray  # (points,) mean squared held-out error
    cvsd: FloatArray  # (points,) its standard error
    path: FloatArray  # (points, p) slopes
    means: FloatArray  # (p + 1,) of the predictors and then y; every line passes through them
    index_min: int  # the first point at which `cvm` is least, from 0
    constant_fits: int  # training sets, and the whole, in which no predictor varied with y

    @property
    def index_1se(self) -> int:
        """The first point whose error is within one standard error of the least."""
        return int((self.cvm <= self.cvm[self.index_min] + self.cvsd[self.index_min]).argmax())

    @property
    def lambda_min(self) -> float:
        return float(self.lambdas[self.index_min])

    @property
    def lambda_1se(self) -> float:
        return float(self.lambdas[self.index_1se])

    @property
    def slopes(self) -> FloatArray:
        """At `lambda_min`."""
        return self.path[self.index_min]

    @property
    def intercept(self) -> float:
        """At `lambda_min`."""
        return float(self.means[-1] - self.slopes.dot(self.means[:-1]))

    @property
    def intercepts(self) -> FloatArray:
        """Along the path."""
        return self.means[-1] - self.path @ self.means[:-1]

    def predict(self, x: ArrayLike, index: int | None = None) -> FloatArray:
        """Predictions for x of shape (n, p), at `lambda_min` or at another point of the path."""
        values, (points, p) = _numbers("x", x, dimensions=2), self.path.shape
        if values.shape[1] != p:
            raise InputError(f"x has {values.shape[1]} columns, but the model was fitted to {p}.")
        point = self.index_min if index is None else whole_number("index", index, 0, points - 1)
        return self.means[-1] + (values - self.means[:-1]) @ self.path[point]


def cv_glmnet(
    x: ArrayLike,
    y: ArrayLike,
    alpha: float = 1.0,
    nfolds: int = 10,
    foldid: ArrayLike | None = None,
    seed: int | RStream | None = None,
) -> CvGlmnet:
    """Fit a path of elastic nets and choose among them by cross-validation, as `cv.glmnet` does.

    Args:
        x: The predictors, of shape (n, p), without a column for the intercept.
        y: The n outcomes.
        alpha: From 0 for ridge regression to 1 for the lasso.
        nfolds: How many folds to draw, unless `foldid` is given.
        foldid: Each row's fold, labelled from 1.
        seed: For the folds: as in R's `set.seed`, or an `RStream` that several calls share.
    """
    predictors, target = _numbers("x", x, dimensions=2), _numbers("y", y, dimensions=1)
    alpha, (n, p) = number_between("alpha", alpha, 0, 1), predictors.shape
    if target.size != n:
        raise InputError(f"x has {n} rows but y has {target.size} values. They must be as many.")
    if n < FEWEST_FOLDS:
        raise InputError(f"Cross-validation needs at least {FEWEST_FOLDS} rows, not {n}.")
    columns = np.empty((p + 1, n))
    columns[:p], columns[p] = predictors.T, target
    varies = (columns != columns[:, :1]).any(axis=1)
    if not (varies[p] and varies[:p].any()):
        culprit = "No column of x varies" if varies[p] else "y is constant"
        raise InputError(f"{culprit}, so there is nothing to fit.")
    if foldid is None:
        nfolds = whole_number("nfolds", nfolds, least=FEWEST_FOLDS)
        folds = draw_folds(n, nfolds, seed if isinstance(seed, RStream) else RStream(seed))
    else:
        folds = _checked_folds(foldid, n)
    fit = cv_columns(columns, folds, int(folds.max()), alpha)
    if fit.constant_fits:
        warn(
            f"In {fit.constant_fits} of the fits no column of x varies with y, so they predict "
            "the mean. R stops with an error where y, or all of x, is constant in a training set."
        )
    return fit


def cv_columns(columns: FloatArray, folds: IntArray, n_folds: int, alpha: float) -> CvGlmnet:
    """`cv_glmnet` for inner loops. It checks nothing.

    `columns` (p + 1, n) is finite and C-ordered, with y last. `folds` (n,) holds each of the
    labels 1 to `n_folds`, and no other.
    """
    k, n = columns.shape
    return cv_design(columns, np.arange(k), np.arange(n), folds, n_folds, alpha, k - 1)


def cv_design(
    design: FloatArray,
    members: IntArray,
    rows: IntArray,
    folds: IntArray,
    n_folds: int,
    alpha: float,
    width: int,
) -> CvGlmnet:
    """`cv_columns` on part of a design, for which glmnet would be given `width` columns."""
    k, n = members.size, rows.size
    grouped = n >= _FEWEST_IN_GROUP * n_folds
    data = design, members, rows, folds
    # Each fold's moments spare a pass over the rows for each fit, unless they outgrow the rows.
    pooled = grouped and n_folds * k <= 4 * n
    moments = net_folds.fold_moments(*data, n_folds) if pooled else _NO_MOMENTS
    curve, path, means = np.empty((3, MOST_POINTS)), np.empty((MOST_POINTS, k - 1)), np.empty(k)
    errors = np.zeros((n_folds if grouped else n, MOST_POINTS))
    step = int(_WORK_PER_CALL / (k * k * (n + 1000))) + 1
    points = constant_fits = 0
    for first in range(0, n_folds + 1, step):
        stop = min(first + step, n_folds + 1)
        points, constant = net_folds.fit_folds(
            *data, moments, alpha, width, first, stop, points, curve, path, means, errors
        )
        constant_fits += constant
    best = net_folds.summarise(errors, folds, points, curve)
    lambdas, cvm, cvsd = curve[0, :points], curve[1, :points], curve[2, :points]
    return CvGlmnet(lambdas, cvm, cvsd, path[:points], means, best, constant_fits)


def draw_folds(n: int, n_folds: int, stream: RStream) -> IntArray:
    """R's `sample(rep(1:n_folds, length = n))`."""
    places, n_folds = stream.sample(n), min(n_folds, n)
    return places - places // n_folds * n_folds + 1  # NumPy vectorises this, but not `%`


def _numbers(name: str, values: ArrayLike, dimensions: int) -> FloatArray:
    try:
        given = np.asarray(values)
        array = given.astype(np.float64, casting="unsafe" if given.dtype == object else "same_kind")
    except (TypeError, ValueError) as error:
        raise InputError(
            f"{name} must hold only real numbers. Code categories as columns of 0 and 1, and "
            f"impute or drop missing values ({error})."
        ) from error
    if dimensions == 1 and array.shape[1:] == (1,):
        array = array[:, 0]
    if array.ndim != dimensions:
        shape = "(n, p)" if dimensions == 2 else "(n,)"
        raise InputError(f"{name} must have the shape {shape}, not {array.shape}.")
    if not np.isfinite(array).all():
        place = np.argwhere(~np.isfinite(array))[0]
        raise InputError(
            f"{name}{place.tolist()} is {array[tuple(place)]}. Impute it or drop that row."
        )
    return array


def _checked_folds(foldid: ArrayLike, n: int) -> IntArray:
    folds = _numbers("foldid", foldid, dimensions=1)
    if folds.size != n:
        raise InputError(f"foldid has {folds.size} labels for {n} rows. Give one for each row.")
    labels = np.unique(folds)
    if labels.size < FEWEST_FOLDS or (labels != np.arange(1, labels.size + 1)).any():
        raise InputError(
            f"foldid must label at least {FEWEST_FOLDS} folds 1, 2, 3, ... without gaps, but it "
            f"has {labels.size} labels from {labels[0]:g} to {labels[-1]:g}."
        )
    return folds.astype(np.int64)
