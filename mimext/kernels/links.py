"""The links and distributions of generalized linear models, with R's limits on the means.

`data` (3, n) holds the response, the prior weights and the offset. `work` (6, n) holds what the
current line gives each row.
"""

import math

from mimext.arrays import FloatArray
from mimext.kernels.elementary import exp, log, multiply_add
from mimext.kernels.jit import kernel, subkernel
from mimext.kernels.lanes import shifted_dot

LOGIT, LOG, IDENTITY, INVERSE, INVERSE_SQUARE, SQRT, PROBIT, CLOGLOG, CAUCHIT = range(9)
BINOMIAL, GAUSSIAN, POISSON, GAMMA, INVERSE_GAUSSIAN = range(5)
RESPONSE, WEIGHT, OFFSET = range(3)
SCORE, MEAN, ROOT, RESIDUAL, TARGET, _LOSS = range(6)
WORK_ROWS = 6

EPSILON = 2.0**-52
_SATURATED = 30.0  # beyond this logit, R holds the odds at 1 / epsilon
_FARTHEST_PROBIT = 8.125890664701906  # the quantiles of 1 - epsilon
_FARTHEST_CAUCHIT = 1 / (math.pi * EPSILON)
_BLOCK = 1024


@subkernel
def _unusual_link(link: int, score: float) -> tuple[float, float]:
    """The mean, which is NaN where the link has none, and its derivative."""
    if link == SQRT:
        return score * score if score > 0 else math.nan, 2 * score
    if link == INVERSE_SQUARE:
        return 1 / math.sqrt(score), -0.5 / (score * math.sqrt(score))
    farthest = _FARTHEST_PROBIT if link == PROBIT else _FARTHEST_CAUCHIT
    held = math.copysign(farthest, score) if abs(score) > farthest else score
    if link == PROBIT:
        mean = math.erfc(-held / math.sqrt(2.0)) / 2
        slope = math.exp(-score * score / 2) / math.sqrt(2 * math.pi)
    elif link == CAUCHIT:
        mean, slope = math.atan2(1.0, -held) / math.pi, 1 / (math.pi * (1 + score * score))
    else:
        mean, slope = -math.expm1(-math.exp(score)), math.exp(score - math.exp(score))
        mean = EPSILON if mean < EPSILON else 1 - EPSILON if mean > 1 - EPSILON else mean
    return mean, slope if slope > EPSILON else EPSILON


@subkernel
def _fill_means(
    link: int, least: float, scores: FloatArray, means: FloatArray, slopes: FloatArray
) -> None:
    """A loop for each common link, so that it vectorises."""
    if link == LOGIT:
        for i in range(scores.size):
            odds = exp(scores[i])
            odds = EPSILON if scores[i] < -_SATURATED else odds
            odds = 1 / EPSILON if scores[i] > _SATURATED else odds
            means[i] = odds / (1 + odds)
            slopes[i] = EPSILON if abs(scores[i]) > _SATURATED else means[i] / (1 + odds)
    elif link == LOG:
        for i in range(scores.size):
            mean = exp(scores[i])
            means[i] = slopes[i] = least if mean < least else mean
    elif link <= INVERSE:
        for i in range(scores.size):
            mean = means[i] = 1 / scores[i] if link == INVERSE else scores[i]
            slopes[i] = -mean * mean if link == INVERSE else 1.0
    else:
        for i in range(scores.size):
            means[i], slopes[i] = _unusual_link(link, scores[i])


@subkernel
def _fill_losses(
    distribution: int, y: FloatArray, means: FloatArray, losses: FloatArray, variances: FloatArray
) -> None:
    """Half of each row's deviance, and its variance, which is not positive for an invalid mean."""
    if distribution == BINOMIAL:
        shares = False
        for i in range(y.size):
            variances[i] = means[i] * (1 - means[i])
            losses[i] = -log(means[i] if y[i] else 1 - means[i])
            shares |= (y[i] > 0) & (y[i] < 1)
        for i in range(y.size if shares else 0):
            if 0 < y[i] < 1:
                failures = (1 - y[i]) * math.log((1 - y[i]) / (1 - means[i]))
                losses[i] = y[i] * math.log(y[i] / means[i]) + failures
    elif distribution in (POISSON, GAMMA):
        for i in range(y.size):
            logged, gap = log(y[i] / means[i] if y[i] else 1.0), y[i] - means[i]
            losses[i] = gap / means[i] - logged if distribution == GAMMA else y[i] * logged - gap
            variances[i] = means[i] * means[i] if distribution == GAMMA else means[i]
    else:
        for i in range(y.size):
            square, gap = means[i] * means[i], y[i] - means[i]
            losses[i] = gap * gap / (2.0 if distribution == GAUSSIAN else 2 * y[i] * square)
            variances[i] = 1.0 if distribution == GAUSSIAN else square * means[i]


@subkernel
def _fill_scores(
    x: FloatArray, start: int, origin: FloatArray, line: FloatArray, scores: FloatArray
) -> None:
    for i in range(scores.size):
        scores[i] = line[-1]
    for j in range(len(x)):
        values, centre, slope = x[j][start:], origin[j], line[j]
        for i in range(scores.size):
            scores[i] = multiply_add(values[i] - centre, slope, scores[i])


@kernel
def linearise(
    x: FloatArray,
    origin: FloatArray,
    line: FloatArray,
    link: int,
    distribution: int,
    least_mean: float,
    data: FloatArray,
    work: FloatArray,
) -> tuple[float, float]:
    """Fill `work` from the line or, if that is empty, from the scores that are there.

    Returns the deviance as R has it, NaN if a mean is invalid, and what R's limit on logits hides.
    """
    deviance = hidden = 0.0
    for start in range(0, data.shape[1], _BLOCK):
        stop = start + _BLOCK
        y, weights, offset = data[RESPONSE][start:stop], data[WEIGHT][start:], data[OFFSET][start:]
        scores, means, losses = work[SCORE][start:stop], work[MEAN][start:], work[_LOSS][start:stop]
        roots, residuals = work[ROOT][start:], work[RESIDUAL][start:]
        targets = work[TARGET][start:]
        if line.size:
            _fill_scores(x, start, origin, line, scores)
            for i in range(y.size):
                scores[i] += offset[i]
        _fill_means(link, least_mean, scores, means, residuals)
        _fill_losses(distribution, y, means, losses, roots)
        invalid = saturated = False
        for i in range(y.size):  # the derivatives and variances make way
            invalid |= not roots[i] > 0
            saturated |= abs(scores[i]) > _SATURATED
            roots[i] = math.sqrt(weights[i] / roots[i]) * residuals[i]
            residuals[i] = (y[i] - means[i]) / residuals[i]
            targets[i] = (scores[i] - offset[i]) + residuals[i]
        deviance += math.nan if invalid else 2 * shifted_dot(losses, 0.0, weights, 0.0)
        for i in range(y.size if saturated and link == LOGIT else 0):
            wrongness = -scores[i] if y[i] else scores[i]
            hidden += 2 * weights[i] * (wrongness - losses[i]) if wrongness > _SATURATED else 0.0
    return deviance, hidden
