"""midastouch: matching in which every donor has a chance that falls with its distance."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mimext.arrays import FloatArray, IntArray
from mimext.kernels.least_squares import solve
from mimext.kernels.midas import CEILING, R_FLOOR, draw_donors
from mimext.kernels.moments import moments_of
from mimext.kernels.prediction import predict
from mimext.kernels.ridge import ridge_fit, slopes_without_each
from mimext.kernels.rstream import RStream
from mimext.kernels.stream import bootstrap
from mimext.methods.task import Method, Task, number_between, true_or_false
from mimext.policy import Fault
from mimext.threads import map_threads

CLAMPED_WEIGHTS = Fault(
    "clamped-weights",
    "gives near and far donors the same weight",
    "weighs each donor relative to the nearest",
)
UNCENTRED_RIDGE = Fault(
    "uncentred-ridge", "shrinks its slope away", "penalises the centred predictors"
)
CODES_AS_LABELS = Fault(
    "codes-as-labels",
    "takes the donor's level number for a label, which gives a wrong level or none",
    "gives the donor's level",
)
SINGULAR_RESAMPLE = Fault(
    "singular-resample", "stops with an error", "leaves the aliased columns out of that draw"
)
NO_DISTANCES = Fault(
    "no-distances", "stops with an error", "draws from a bootstrap resample of the donors"
)
DOMINANT_DONOR = Fault(
    "dominant-donor",
    "finds that donor near every row and imputes its value far too often",
    "measures its distances with the fit to all donors",
)

_FEWEST_BESIDE_A_DOMINANT = 10
_SHARE_BESIDE_A_DOMINANT = 0.01  # of the target's sum of squares
_LARGEST_KAPPA = 100.0
_FALLBACK_KAPPA = 3.0
_ORDINARY_KAPPA = 4.5  # of a model that explains about half
_HARMLESS_SHARE = 0.02
_HARMLESS_SHARE_OF_TOTAL = 1e-4
_WORK_PER_CALL = 2e8  # keeps Ctrl-C prompt
_WORK_OF_A_WEIGHT = 30  # in multiplications
_PAIRS_WORTH_A_THREAD = 300_000
_PAIRS_WORTH_SORTING = 3_000


class _Fit(NamedTuple):
    """A ridge regression on a bootstrap resample, whose distinct rows are the donors."""

    donors: IntArray
    counts: FloatArray
    means: FloatArray
    total: float  # the target's sum of squares
    centred: bool
    line: FloatArray
    factor: FloatArray
    rss: float
    rank: int


@dataclass(frozen=True)
class Midastouch(Method):
    """Each cell takes a donor's value, with odds of bootstrap count times distance^-kappa.

    `midas_kappa` is by default set from the fit, so that good predictions make for near donors.
    With `outout`, each donor's distances come from the fit that leaves it out.
    """

    ridge: float = 1e-5
    midas_kappa: float | None = None
    outout: bool = True

    def __post_init__(self) -> None:
        number_between("ridge", self.ridge, 0, 1e6)
        if self.midas_kappa is not None:
            number_between("midas_kappa", self.midas_kappa, 0, 1e6)
        true_or_false("outout", self.outout)

    def __call__(self, task: Task, stream: RStream) -> FloatArray:
        fit, slopes, kappa = self._model(task, stream)
        uniforms = stream.uniform(task.wanted.size)
        rows, excess = _draw(task, fit, slopes, kappa, uniforms, clamped=True)
        if excess.any() and self._clamp_matters(task, kappa, excess):
            cause = "is in units that take the donors' weights to their limit"
            if task.corrects(CLAMPED_WEIGHTS, cause):
                rows, _ = _draw(task, fit, slopes, kappa, uniforms, clamped=False)
        values = task.design[task.target].take(rows)
        return _as_levels(task, values) if task.column.is_factor else values

    def drawn_at(self, uniforms: FloatArray, task: Task, stream: RStream) -> FloatArray:
        """With a uniform given for each wanted row, whose value then depends on no other."""
        rows, _ = _draw(task, *self._model(task, stream), uniforms, clamped=False)
        return task.design[task.target].take(rows)

    def _model(self, task: Task, stream: RStream) -> tuple[_Fit, FloatArray, float]:
        """The fit to a resample, its donors' slopes, and kappa."""
        members = np.append(task.predictors, task.target)
        fit = self._fit(task, members, *bootstrap(stream.state, task.observed))
        if self.outout and not task.predictors.size:
            task.overrules(NO_DISTANCES, "has no usable predictor")
        return fit, self._donors_slopes(task, members, fit), self._kappa(fit.rss, fit.total)

    def _fit(self, task: Task, members: IntArray, donors: IntArray, counts: FloatArray) -> _Fit:
        means, cross = moments_of(task.design, members, donors, counts)
        problem = means, cross, float(task.observed.size), float(self.ridge)
        resample = donors, counts, means, cross[-1, -1]
        fit = _Fit(*resample, False, *ridge_fit(*problem, False))
        centred = _Fit(*resample, True, *ridge_fit(*problem, True))
        if _ridge_matters(fit, centred):
            offsets = np.abs(means[:-1]) / np.sqrt(task.cross.diagonal()[:-1])
            name = task.names[task.predictors[offsets.argmax()]]
            cause = f"has a predictor, {name!r}, that lies far from zero for its spread"
            if task.corrects(UNCENTRED_RIDGE, cause):
                return centred
        if fit.rank < task.predictors.size:
            all_zero = (means[:-1] == 0) & (cross.diagonal()[:-1] == 0)  # R copes with these
            if fit.rank < np.count_nonzero(~all_zero):
                task.overrules(SINGULAR_RESAMPLE, "has dependent predictors in a resample")
        return fit

    def _donors_slopes(self, task: Task, members: IntArray, fit: _Fit) -> FloatArray:
        """Shape (k, donors)."""
        if not self.outout or fit.donors.size == 1:
            return fit.line[:-1, np.newaxis].repeat(fit.donors.size, axis=1)
        n, penalty = float(task.observed.size), (float(self.ridge), fit.centred)
        slopes, influential = slopes_without_each(
            task.design,
            members,
            fit.donors,
            fit.counts,
            n,
            fit.means,
            fit.line,
            fit.factor,
            *penalty,
        )
        for donor in influential.tolist():
            others = fit.donors != fit.donors[donor]
            moments = moments_of(task.design, members, fit.donors[others], fit.counts[others])
            slopes[:, donor] = ridge_fit(*moments, n - fit.counts[donor], *penalty)[0][:-1]
        dominant = _dominant_donor(task, fit, slopes)
        cause = "has a rare or extreme value that holds nearly all the variance of a resample"
        if dominant is not None and task.corrects(DOMINANT_DONOR, cause):
            slopes[:, dominant] = fit.line[:-1]
        return slopes

    def _kappa(self, rss: float, total: float) -> float:
        if self.midas_kappa is not None:
            return float(self.midas_kappa)
        if not total > 0 or rss > total:
            return _FALLBACK_KAPPA
        if rss <= 0:
            return _LARGEST_KAPPA
        return min((50 * (total - rss) / rss) ** 0.375, _LARGEST_KAPPA)

    def _clamp_matters(self, task: Task, kappa: float, excess: FloatArray) -> bool:
        """Whether R's limits sent recipients to far donors, and the units are to blame.

        A small resample overfits, and its large kappa reaches the floor in any ordinary units.
        So the floor must lie within one standard deviation under a kappa that the data assure.
        """
        n, total = task.observed.size, task.cross[-1, -1]
        _, _, rss, rank = solve(task.cross)
        df = max(n - rank - 1, 1)
        harmless = _harmless(rss / df, total / n)
        if excess.sum() <= excess.size * harmless:
            return False
        if kappa * math.log(harmless or 1.0) / 2 < -CEILING:
            return True  # small units: donors within a harmful distance tie at the ceiling
        assured = max(self._kappa(n * rss / _low_chi_square(df), total), _ORDINARY_KAPPA)
        return assured * math.log(total / n or 1.0) / 2 > -R_FLOOR


def _dominant_donor(task: Task, fit: _Fit, slopes: FloatArray) -> int | None:
    """A donor without which the target is all but constant, and so the fit all but flat."""
    if fit.donors.size <= _FEWEST_BESIDE_A_DOMINANT or not fit.total > 0:
        return None
    squares = (task.design[task.target].take(fit.donors) - fit.means[-1]) ** 2
    donor, n = int(squares.argmax()), task.observed.size
    own = squares[donor] * fit.counts[donor] * n / (n - fit.counts[donor])
    if fit.total - own > _SHARE_BESIDE_A_DOMINANT * fit.total:
        return None
    cross, without, full = task.cross[:-1, :-1], slopes[:, donor], fit.line[:-1]
    return donor if 4 * (without @ cross @ without) < full @ cross @ full else None


def _ridge_matters(fit: _Fit, centred: _Fit) -> bool:
    return fit.rss - centred.rss > _harmless(centred.rss, fit.total)


def _low_chi_square(df: int) -> float:
    """About its 0.001 quantile, by Wilson and Hilferty's cube."""
    variance = 2 / (9 * df)
    return df * max(1 - variance - 3.09 * math.sqrt(variance), 0.01) ** 3


def _harmless(residual: float, total: float) -> float:
    """The most that a fault may add to squared errors before it is corrected."""
    return _HARMLESS_SHARE * residual + _HARMLESS_SHARE_OF_TOTAL * total


def _draw(
    task: Task, fit: _Fit, slopes: FloatArray, kappa: float, uniforms: FloatArray, clamped: bool
) -> tuple[IntArray, FloatArray]:
    """The results of `draw_donors`, in pieces if there is much to do."""
    donors = task.design, task.predictors, fit.means, task.observed, fit.donors, fit.counts, slopes
    pairs = fit.donors.size * task.wanted.size
    if pairs < _PAIRS_WORTH_SORTING:
        return draw_donors(*donors, kappa, task.wanted, uniforms, clamped)
    # Recipients with equal predictors share their weights if they come one after another.
    order = predict(task.design, task.predictors, fit.means, fit.line, task.wanted).argsort()
    threads = max(min(task.threads, pairs // _PAIRS_WORTH_A_THREAD), 1)
    work = pairs * (task.predictors.size + _WORK_OF_A_WEIGHT)
    pieces = np.array_split(order, threads * math.ceil(work / threads / _WORK_PER_CALL))
    rows, excess = np.empty(order.size, np.int64), np.empty(order.size)

    def draw_piece(piece: IntArray) -> None:
        rows[piece], excess[piece] = draw_donors(
            *donors, kappa, task.wanted[piece], uniforms[piece], clamped
        )

    map_threads(draw_piece, pieces, threads)
    return rows, excess


def _as_levels(task: Task, codes: FloatArray) -> FloatArray:
    """mice stores the donor's level number, from 1, as though it were a label."""
    places = {label: place for place, label in enumerate(task.column.levels)}
    in_r = np.array([places.get(str(code + 1), np.nan) for code in range(len(places))], float)
    misread = in_r[codes.astype(np.int64)]
    if (misread == codes).all() or task.corrects(CODES_AS_LABELS, "is a factor"):
        return codes
    return misread
