"""Nash's variable-metric minimiser (Compact Numerical Methods, algorithm 21), which R calls BFGS.

R's answers are where this search stops, which need not be the minimum, so its steps, restarts
and stopping rules are kept. The metric is held as the steps since the last restart, not as a
matrix: that is the same in exact arithmetic, and needs little memory for many coefficients.
"""

import math
from typing import NamedTuple

import numpy as np

from mimext.arrays import FloatArray
from mimext.kernels.jit import kernel, subkernel
from mimext.kernels.lanes import TILE, shifted_dot
from mimext.kernels.likelihoods import (
    BLOCK,
    Problem,
    aim,
    fill_gradient,
    loss_at,
    take_step,
)

_SHRINKAGE = 0.2
_SUFFICIENT_SHARE = 1e-4
_YARDSTICK = 10.0  # a change that is lost when added to this is no change
_WORK_PER_CALL = 300_000_000  # products; between calls, Python can be interrupted
_LOSS, _ITERATION, _REMEMBERED = range(3)


class Stopping(NamedTuple):
    iterations: int
    low_enough: float
    relative_gain: float


class Descent(NamedTuple):
    """Where a search ended. The loss is not finite if it could not start."""

    point: FloatArray
    loss: float
    gradient: FloatArray  # there, or one negligible step earlier


def minimise(
    kind: int,
    x: FloatArray,
    y: FloatArray,
    weights: FloatArray,
    n_scores: int,
    start: FloatArray,
    scales: FloatArray,
    stopping: Stopping,
) -> Descent:
    """Search from `start`, with `scales` as the diagonal of the first inverse Hessian."""
    point, gradient, progress = start.copy(), np.zeros(start.size), np.zeros(3)
    space = np.zeros((3 * n_scores + 1, y.size))
    history = np.empty((2, min(stopping.iterations, 2 * start.size) + 1, start.size))
    turns = 1 + _WORK_PER_CALL // (y.size * (start.size + 50 * n_scores))
    while not _search(
        kind, x, y, weights, space, point, gradient, scales, history, progress, turns, *stopping
    ):
        pass
    return Descent(point, progress[_LOSS], gradient)


@subkernel
def _add_multiple(total: FloatArray, factor: float, vector: FloatArray) -> None:
    for j in range(total.size):
        total[j] += factor * vector[j]


@subkernel
def _choose_direction(
    gradient: FloatArray,
    scales: FloatArray,
    history: FloatArray,
    remembered: int,
    shares: FloatArray,
    direction: FloatArray,
) -> None:
    """Nocedal's two loops. Each step and change of gradient is scaled so their product is 1."""
    for j in range(direction.size):
        direction[j] = -gradient[j]
    for i in range(remembered - 1, -1, -1):
        shares[i] = shifted_dot(history[0, i], 0.0, direction, 0.0)
        _add_multiple(direction, -shares[i], history[1, i])
    for j in range(direction.size):
        direction[j] *= scales[j]
    for i in range(remembered):
        share = shares[i] - shifted_dot(history[1, i], 0.0, direction, 0.0)
        _add_multiple(direction, share, history[0, i])


@subkernel
def _moves(point: FloatArray, direction: FloatArray, step: float, trial: FloatArray) -> bool:
    """Fill in the `trial` point, and answer whether it differs from the present one."""
    differs = False
    for j in range(point.size):
        trial[j] = point[j] + step * direction[j]
        differs |= _YARDSTICK + trial[j] != _YARDSTICK + point[j]
    return differs


@subkernel
def _learn(gradient: FloatArray, step: FloatArray, change: FloatArray) -> bool:
    """Take the new gradient from `change`, and make a pair for the history. False unless convex."""
    for j in range(gradient.size):
        gradient[j], change[j] = change[j], change[j] - gradient[j]
    curvature = shifted_dot(step, 0.0, change, 0.0)
    scale = 1 / math.sqrt(abs(curvature))
    for j in range(gradient.size):
        step[j] *= scale
        change[j] *= scale
    return curvature > 0


@kernel
def _search(
    kind: int,
    x: FloatArray,
    y: FloatArray,
    weights: FloatArray,
    space: FloatArray,
    point: FloatArray,
    gradient: FloatArray,
    scales: FloatArray,
    history: FloatArray,
    progress: FloatArray,
    turns: int,
    iterations: int,
    low_enough: float,
    relative_gain: float,
) -> bool:
    """Go on for some `turns` from the state in `progress`. Returns whether the search is over.

    The line search stays in here, since each level of calls compiles the losses once more.
    """
    s, size = space.shape[0] // 3, point.size
    cuts, spare = np.empty(size - s * x.shape[0] + 3), np.empty((2, BLOCK))
    products = np.zeros((s + TILE, len(x) + TILE))
    problem = Problem(
        kind, x, y, weights, space[:s], space[s : 2 * s], space[2 * s :], cuts, spare, products
    )
    direction, trial, shares = np.empty(size), np.empty(size), np.empty(history.shape[1])
    loss, iteration = progress[_LOSS], int(progress[_ITERATION])
    remembered = int(progress[_REMEMBERED])
    if not iteration:
        aim(x, point, problem.scores)
        loss, iteration = loss_at(problem, point, 0.0, math.inf), 1
        fill_gradient(problem, point, gradient)
    over = iterations == 0 or not math.isfinite(loss)
    while turns and not over:
        turns -= 1
        _choose_direction(gradient, scales, history, remembered, shares, direction)
        slope = shifted_dot(direction, 0.0, gradient, 0.0)
        step, before = 1.0 if -math.inf < slope < 0 else 0.0, loss
        aim(x, direction, problem.moves)
        while step and _moves(point, direction, step, trial):
            ceiling = before + slope * step * _SUFFICIENT_SHARE
            found = loss_at(problem, trial, step, ceiling)
            if found <= ceiling:
                loss = found
                take_step(problem, step)
                for j in range(size):
                    point[j], history[0, remembered, j] = trial[j], step * direction[j]
                break
            step *= _SHRINKAGE
        if loss > low_enough and before - loss > relative_gain * (before + relative_gain):
            iteration += 1
            fill_gradient(problem, point, history[1, remembered])
            convex = _learn(gradient, history[0, remembered], history[1, remembered])
            remembered = remembered + 1 if convex and remembered < 2 * size else 0
        else:  # one more try, straight downhill by the last gradient
            over, remembered = remembered == 0, 0
        over |= iteration >= iterations
    progress[_LOSS], progress[_ITERATION], progress[_REMEMBERED] = loss, iteration, remembered
    return over
