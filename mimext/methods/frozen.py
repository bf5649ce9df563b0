"""A method's model, fitted once, that then draws for each row from that row's own random numbers.

In the sampler all rows share a stream, so that one row's draw moves those of the next.
"""

import copy
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from mimext.arrays import FloatArray
from mimext.columns import Column, Kind
from mimext.kernels.prediction import predict
from mimext.kernels.rstream import RStream
from mimext.methods import robust
from mimext.methods.augmentation import Sample, augmented_sample
from mimext.methods.category_models import best_model
from mimext.methods.logistic import calibrating_shift, drawn_line, fit_logistic
from mimext.methods.midastouch import Midastouch
from mimext.methods.mnar import MnarLogreg
from mimext.methods.pmm import Pmm, across_gaps, gaps_matter
from mimext.methods.rare_levels import calibrating_factors, inflation, rescaled
from mimext.methods.registry import describe_method
from mimext.methods.task import Method, Task

# (predictors (k, rows), two uniforms for each row (2, rows)) -> a value for each row
Frozen = Callable[[FloatArray, FloatArray], FloatArray]

_LINEAR = {
    "norm",
    "norm.nob",
    "norm.boot",
    "norm.predict",
    "lasso.norm",
    "lasso.select.norm",
    "mnar.norm",
}
_CATEGORICAL = {"logreg", "logreg.boot", "polyreg", "polr"}
_NOISE_DRAWS = 2**14


def freeze(name: str, method: Method, task: Task, stream: RStream) -> Frozen:
    """The model of a screened task, with one draw of its parameters."""
    if name in _LINEAR or name == "mean":
        return _linear(method, task, stream)
    if name in _CATEGORICAL:
        return _categorical(name, method, task, stream)
    if name == "mnar.logreg" and task.predictors.size and np.ptp(task.y_observed):
        return _categorical(name, method, task, stream)
    if type(method) is Pmm:  # a subclass of the user's may draw in its own way
        return _matching(method, task, stream)
    if name == "sample" or (name in ("cart", "rf") and not task.predictors.size):
        values = task.y_observed
        return lambda _, uniforms: pick(values, uniforms[0])
    if type(method) is Midastouch:
        return lambda x, u: method.drawn_at(u[0], _wanting(task, x), copy.deepcopy(stream))
    if name == "robust":
        return _robust(task, stream)
    if name in ("cart", "rf") and hasattr(method, "leaves"):
        return _in_leaves(method.leaves, task, stream)
    return _refitting(method, task)


def pick(values: FloatArray, uniforms: FloatArray) -> FloatArray:
    return values[(uniforms * values.size).astype(np.int64)]


def _wanting(task: Task, x: FloatArray) -> Task:
    """The task on a design of its own: the observed rows, and then these to fill."""
    k, n, members = len(x), task.observed.size, np.append(task.predictors, task.target)
    design = np.full((k + 1, n + x.shape[1]), task.y_observed[0])
    design[:, :n], design[:k, n:] = task.design[np.ix_(members, task.observed)], x
    return replace(
        task,
        design=design,
        names=[task.names[j] for j in members],
        predictors=np.arange(k),
        target=k,
        observed=np.arange(n),
        wanted=np.arange(n, design.shape[1]),
    )


def _steps(task: Task) -> tuple[FloatArray, FloatArray]:
    """The centre and then one step along each predictor, shape (k, 1 + k); and their lengths."""
    centre = task.means[:-1, np.newaxis]
    spreads = np.sqrt(task.cross.diagonal()[:-1] / task.observed.size)
    points = np.hstack((centre, centre + np.diag(spreads)))
    lengths = (points[:, 1:] - centre).diagonal()
    return points, np.where(lengths > 0, lengths, 1.0)


def _heights(x: FloatArray, means: FloatArray, line: FloatArray) -> FloatArray:
    return predict(x, np.arange(len(x)), means, line, np.arange(x.shape[1]))


def _linear(method: Method, task: Task, stream: RStream) -> Frozen:
    """A line plus noise, read off the method itself: equal streams give equal noise."""
    points, lengths = _steps(task)
    at_centre = method(_wanting(task, points[:, :1].repeat(_NOISE_DRAWS, 1)), copy.deepcopy(stream))
    stepped = method(_wanting(task, points), stream)
    line = np.append((stepped - at_centre[: stepped.size])[1:] / lengths, 0.0)
    return lambda x, uniforms: _heights(x, task.means, line) + pick(at_centre, uniforms[0])


def _matching(method: Pmm, task: Task, stream: RStream) -> Frozen:
    task, scored, scores, _, line, pool, rss = method.scoring(task, stream)
    order = scores.argsort(kind="stable")
    scores, values = scores[order], task.y_observed[order]
    # The `pool` donors from place i on are the nearest for a score up to `turning[i]`.
    turning = (scores[:-pool] + scores[pool:]) / 2
    tie_starts = scores.searchsorted(scores)
    tie_sizes = scores.searchsorted(scores, "right") - tie_starts
    own_gaps = np.diff(scores[:: pool // 2 + 1], append=scores[-1])  # about as far as a donor lies
    sparse = method.is_near_duplicate(task, rss) and gaps_matter(task, own_gaps, rss)

    def draw(x: FloatArray, uniforms: FloatArray) -> FloatArray:
        own = _heights(x, scored.means, line)
        matched = turning.searchsorted(own) + (uniforms[0] * pool).astype(np.int64)
        drawn = values[tie_starts[matched] + (uniforms[1] * tie_sizes[matched]).astype(np.int64)]
        return across_gaps(task, drawn, own - scores[matched], rss) if sparse else drawn

    return draw


def _categorical(name: str, method: Method, task: Task, stream: RStream) -> Frozen:
    """The finished fit to mice's augmented sample, among the levels that were observed."""
    seen, classes = np.unique(task.y_observed, return_inverse=True)
    if seen.size == 1 or not task.predictors.size:
        values = task.y_observed
        return lambda _, uniforms: pick(values, uniforms[0])
    points, lengths = _steps(task)
    task = _wanting(task, points)
    task.design[task.target] = np.append(classes, np.zeros(task.wanted.size))
    task.column = Column(task.column.name, Kind.ORDERED, tuple(f"{i:04}" for i in range(seen.size)))
    sample = augmented_sample(task)
    levels = seen[sample.levels]
    if "logreg" in name:
        return _binary(method, task, sample, levels, stream)
    model = best_model(task, sample, ordinal=name == "polr" and seen.size > 2)
    centre = model.x_wanted[:, :1]  # the fit has a scale of its own, which the steps reveal
    to_scale = (model.x_wanted[:, 1:] - centre) / lengths

    def chances(x: FloatArray) -> FloatArray:
        return replace(model, x_wanted=centre + to_scale @ (x - points[:, :1])).chances()

    factors = np.ones(seen.size)
    if inflation(task, sample, drawn=False).max() > 1:
        factors = calibrating_factors(chances(task.x_observed.T), sample.counts.astype(np.float64))
    return lambda x, u: levels[(u[0] > rescaled(chances(x), factors)[:-1].cumsum(0)).sum(axis=0)]


def _binary(
    method: Method, task: Task, sample: Sample, levels: FloatArray, stream: RStream
) -> Frozen:
    fit = fit_logistic(sample, sample.y, cautious=True)
    line = drawn_line(fit, stream)
    if inflation(task, sample, drawn=True).max() > 1:
        line[-1] += calibrating_shift(task, sample, fit, line, stream)

    def draw(x: FloatArray, uniforms: FloatArray) -> FloatArray:
        logits = _heights(x, fit.means, line)
        if isinstance(method, MnarLogreg):
            logits += method.shifts(_wanting(task, x))
        return levels[1 * (np.log(uniforms[0] / (1 - uniforms[0])) < logits)]

    return draw


def _robust(task: Task, stream: RStream) -> Frozen:
    """The model is not kept, but the rows to fill are ignored, so it comes out the same again."""
    if isinstance(instead := robust.fitted(_wanting(task, task.x_wanted.T[:, :0])), Method):
        return freeze(describe_method(instead)[0], instead, task, stream)
    normals = copy.deepcopy(stream).normal(_NOISE_DRAWS)

    def draw(x: FloatArray, uniforms: FloatArray) -> FloatArray:
        own = _wanting(task, x)
        own.ignored = np.arange(own.design.shape[1]) >= own.observed.size
        model = robust.fitted(own)
        assert not isinstance(model, Method), "the observed rows alone decide that"
        return robust.draw(model, copy.deepcopy(stream), lambda _: pick(normals, uniforms[0]))

    return draw


def _in_leaves(
    leaves: Callable[..., tuple[np.ndarray, np.ndarray]], task: Task, stream: RStream
) -> Frozen:
    """Trees are not kept, but the same stream grows the same ones again."""
    values = task.y_observed

    def draw(x: FloatArray, uniforms: FloatArray) -> FloatArray:
        members, pools = leaves(_wanting(task, x), copy.deepcopy(stream))
        starts, sizes = pools.astype(np.int64).transpose(2, 0, 1)
        passed = sizes.cumsum(axis=0)
        place = (uniforms[0] * passed[-1]).astype(np.int64)
        chosen = (place >= passed).sum(axis=0), np.arange(place.size)
        return values[members[chosen[0], (starts + sizes - passed)[chosen] + place]]

    return draw


def _refitting(method: Method, task: Task) -> Frozen:
    """Any method at all, at the price of a fit for each row."""
    single = _wanting(task, np.zeros((task.predictors.size, 1)))

    def draw(x: FloatArray, uniforms: FloatArray) -> FloatArray:
        own = replace(single, design=single.design.copy())
        values = np.empty(x.shape[1])
        for row, uniform in enumerate(uniforms[0]):
            own.design[:-1, -1] = x[:, row]
            values[row] = method(own, RStream(int(uniform * (2**31 - 1))))[0]
        return values

    return draw
