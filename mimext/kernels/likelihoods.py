"""The losses, minus the log-likelihoods, of multinomial and proportional-odds models.

A point has a row of coefficients for each score and then, if ordinal, the logarithms of the gaps
between the cuts, of which the first is 0. A multinomial model scores all classes but the first.
Scores are linear in the point, so a line search moves them without reading the predictors.
"""

import math
from typing import NamedTuple

import numpy as np

from mimext.arrays import FloatArray
from mimext.kernels.combinations import combine
from mimext.kernels.elementary import exp, log, multiply_add
from mimext.kernels.jit import subkernel
from mimext.kernels.lanes import add_inner_products, shifted_dot

MULTINOMIAL, TWO_CLASSES, ORDINAL = 0, 1, 2
BLOCK = 512  # rows at a time, to stay in cache
_CACHED = 256  # the same, where all predictors are read

# nnet gives a fixed loss to a row that it deems impossible. With two classes, that starts early.
_UNDERFLOW, _UNDERFLOW_LOSS = 745.1332191019412, 1000.0
_CERTAIN, _MISTAKEN_LOSS = 15.0, -math.log(1e-80)
_FARTHEST_CUT = 100.0


class Problem(NamedTuple):
    """The data of a fit, and its working space."""

    kind: int
    x: FloatArray  # (coefficients of a score, n), where n is a multiple of `GROUP`
    y: FloatArray  # (n,) classes
    weights: FloatArray  # (n,)
    scores: FloatArray  # (s, n) at the current point
    moves: FloatArray  # (s, n) their change in a whole step
    parts: FloatArray  # (s + 1, n) what the last loss leaves for the gradient
    cuts: FloatArray  # (classes + 1,)
    spare: FloatArray  # (2, BLOCK)
    products: FloatArray  # (s, coefficients of a score), with room for whole tiles


@subkernel
def aim(x: FloatArray, direction: FloatArray, moves: FloatArray) -> None:
    """Fill `moves` with the scores of `direction`."""
    width, n = x.shape
    for block in range((n + _CACHED - 1) // _CACHED):
        start = block * _CACHED
        for k in range(len(moves)):
            combine(x, direction[k * width :][:width], start, min(start + _CACHED, n), moves[k])


@subkernel
def _multinomial_losses(problem: Problem, step: float, start: int, losses: FloatArray) -> None:
    y, n_scores = problem.y[start:], problem.scores.shape[0]
    tops, totals = problem.spare[1], problem.parts[n_scores][start:]
    certain = _CERTAIN if problem.kind == TWO_CLASSES else math.inf
    impossible = _MISTAKEN_LOSS if problem.kind == TWO_CLASSES else _UNDERFLOW_LOSS
    for i in range(losses.size):
        tops[i] = losses[i] = 0.0
    for k in range(n_scores):
        scores, moves = problem.scores[k][start:], problem.moves[k][start:]
        trial, label = problem.parts[k][start:], k + 1.0
        for i in range(losses.size):
            score = multiply_add(step, moves[i], scores[i])
            score = score * _UNDERFLOW if abs(score) > certain else score
            trial[i] = score
            tops[i] = score if score > tops[i] else tops[i]
            losses[i] -= score if y[i] == label else 0.0
    for i in range(losses.size):
        totals[i] = exp(-tops[i])
    for k in range(n_scores):
        odds = problem.parts[k][start:]
        for i in range(losses.size):
            odds[i] = exp(odds[i] - tops[i])
            totals[i] += odds[i]
    for i in range(losses.size):
        loss = (tops[i] + losses[i]) + log(totals[i])
        losses[i] = impossible if loss > _UNDERFLOW else loss


@subkernel
def _ordinal_losses(problem: Problem, step: float, start: int, losses: FloatArray) -> None:
    y, scores, moves = problem.y[start:], problem.scores[0][start:], problem.moves[0][start:]
    uppers, lowers = problem.parts[0][start:], problem.parts[1][start:]
    for i in range(losses.size):
        level = np.uint32(y[i])
        score = multiply_add(step, moves[i], scores[i])
        lowers[i], uppers[i] = problem.cuts[level] - score, problem.cuts[level + 1] - score
    for i in range(losses.size):
        upper_odds = exp(-(uppers[i] if uppers[i] < _FARTHEST_CUT else _FARTHEST_CUT))
        lower_odds = exp(-(lowers[i] if lowers[i] > -_FARTHEST_CUT else -_FARTHEST_CUT))
        upper, lower = 1 / (1 + upper_odds), 1 / (1 + lower_odds)
        losses[i] = upper - lower
        uppers[i] = upper_odds * upper * upper / losses[i]
        lowers[i] = lower_odds * lower * lower / losses[i]
    for i in range(losses.size):
        losses[i] = -log(losses[i])


@subkernel
def loss_at(problem: Problem, point: FloatArray, step: float, ceiling: float) -> float:
    """The loss at `point`, which is `step` moves on. It stops adding once past the `ceiling`."""
    cuts, n = problem.cuts, problem.y.size
    if problem.kind == ORDINAL:
        cuts[0], cuts[1], cuts[-1] = -math.inf, 0.0, math.inf
        for k in range(2, cuts.size - 1):
            cuts[k] = cuts[k - 1] + math.exp(point[problem.x.shape[0] + k - 2])
    total = 0.0
    for start in range(0, n, BLOCK):
        losses = problem.spare[0][: n - start]
        if problem.kind == ORDINAL:
            _ordinal_losses(problem, step, start, losses)
        else:
            _multinomial_losses(problem, step, start, losses)
        total += shifted_dot(losses, 0.0, problem.weights[start:], 0.0)
        if not total <= ceiling:
            break
    return total


@subkernel
def take_step(problem: Problem, step: float) -> None:
    for k in range(problem.scores.shape[0]):
        scores, moves = problem.scores[k], problem.moves[k]
        for i in range(scores.size):
            scores[i] = multiply_add(step, moves[i], scores[i])


@subkernel
def _gap_gradient(problem: Problem, point: FloatArray, gradient: FloatArray) -> None:
    """A gap moves every cut above it. The cuts serve as space for their own derivatives."""
    by_cut, uppers, lowers = problem.cuts, problem.parts[0], problem.parts[1]
    for k in range(by_cut.size):
        by_cut[k] = 0.0
    for i in range(problem.y.size):
        level = np.uint32(problem.y[i])
        by_cut[level] += problem.weights[i] * lowers[i]
        by_cut[level + 1] -= problem.weights[i] * uppers[i]
    above = 0.0
    for k in range(by_cut.size - 2, 1, -1):
        above += by_cut[k]
        place = problem.x.shape[0] + k - 2
        gradient[place] = above * math.exp(point[place])


@subkernel
def fill_gradient(problem: Problem, point: FloatArray, gradient: FloatArray) -> None:
    """The gradient at `point`, which must be where the loss was last found in full."""
    width, n = problem.x.shape
    n_scores = problem.scores.shape[0]
    if problem.kind == ORDINAL:
        _gap_gradient(problem, point, gradient)
    for k in range(n_scores):
        for j in range(width):
            problem.products[k, j] = 0.0
    for start in range(0, n, _CACHED):
        y, weights, last = problem.y[start:], problem.weights[start:], problem.parts[-1][start:]
        size = min(_CACHED, n - start)
        for i in range(size if problem.kind != ORDINAL else 0):
            last[i] = weights[i] / last[i]
        for k in range(n_scores):  # the parts become weighted residuals
            part, label = problem.parts[k][start:], k + 1.0
            if problem.kind == ORDINAL:
                for i in range(size):
                    part[i] = weights[i] * (part[i] - last[i])
            else:
                for i in range(size):
                    part[i] = part[i] * last[i] - (weights[i] if y[i] == label else 0.0)
        residuals = problem.parts[:n_scores]
        add_inner_products(residuals, problem.x, start, start + size, False, problem.products)
    for k in range(n_scores):
        for j in range(width):
            gradient[k * width + j] = problem.products[k, j]
