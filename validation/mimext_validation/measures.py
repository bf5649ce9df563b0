"""What is measured of each run: its imputations (level 2) and its pooled estimates (level 3)."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

import mimext_rbridge as rb
from mimext.arrays import FloatArray
from mimext.columns import Column, Table
from mimext.frames.mids import Mids
from mimext.inference.rubin import pool_estimates
from mimext_validation import tolerances
from mimext_validation.cells import spread
from mimext_validation.equivalence import Statistic
from mimext_validation.pooled import Analysis

Measures = dict[Statistic, FloatArray]  # a value for each run

_QUANTILES = (0.1, 0.5, 0.9)
_MOST_LEVELS = 20  # the commonest of a category
_NO_VARIANCE = 1e-6  # between imputations, as a share of that within them
_R_RULES = """function(q, u, dfcom) {
  one <- function(i) {
    p <- mice::pool.scalar(q[, i], u[, i], n = dfcom + 1, k = 1)
    c(p$qbar, p$ubar, p$b, p$t, p$df, p$fmi)
  }
  vapply(seq_len(ncol(q)), one, numeric(6))
}"""


def imputed_places(imp: Mids) -> list[int]:
    draws = [imp.chains.draws[name] for name in imp.table.names]
    return [place for place, cells in enumerate(draws) if np.isfinite(cells).any()]


def distributions(imp: Mids, m: int) -> Measures:
    """Level 2, taking each `m` of the object's independent chains as one run."""
    measures: Measures = {}
    for place in imputed_places(imp):
        column, values = imp.table.columns[place], imp.table.values[place]
        observed, rows = values[np.isfinite(values)], imp.settings.where[column.name]
        draws = imp.chains.draws[column.name].reshape(-1, m, rows.size)
        centre, unit = observed.mean() if observed.size else 0.0, spread(values)
        scores = (draws - centre) / unit
        if column.levels:
            found = _shares(column, draws, observed)
        else:
            found = _shape(scores, (observed - centre) / unit)
        found |= _relations(scores, _predictions(imp.table, place)[rows])
        measures |= {Statistic(2, column.name, *key): runs for key, runs in found.items()}
    return measures


def _shape(scores: FloatArray, observed: FloatArray) -> dict[tuple[str, str], FloatArray]:
    cells = scores.reshape(len(scores), -1)
    found = {("mean", ""): cells.mean(axis=1), ("spread", ""): cells.std(axis=1)}
    for share, values in zip(_QUANTILES, np.quantile(cells, _QUANTILES, axis=1), strict=True):
        found["quantile", f"{share:.0%}"] = values
    if observed.size:  # Wasserstein's
        reference = np.quantile(observed, (np.arange(cells.shape[1]) + 0.5) / cells.shape[1])
        found["distance from observed", ""] = np.abs(np.sort(cells) - reference).mean(axis=1)
    return found


def _shares(
    column: Column, draws: FloatArray, observed: FloatArray
) -> dict[tuple[str, str], FloatArray]:
    counts = np.bincount(observed.astype(np.int64), minlength=len(column.levels))
    codes = np.sort(np.argsort(-counts, kind="stable")[:_MOST_LEVELS])
    shares = np.array([(draws == code).mean(axis=(1, 2)) for code in codes])
    found = {("share", f"of level {c + 1}"): s for c, s in zip(codes, shares, strict=True)}
    gaps = np.abs(shares.T - counts[codes] / max(observed.size, 1))
    return found | {("distance from observed", ""): gaps.sum(axis=1) / 2}


def _relations(scores: FloatArray, predicted: FloatArray) -> dict[tuple[str, str], FloatArray]:
    centred = (predicted - predicted.mean()) / spread(predicted)
    return {
        ("between imputations", ""): scores.mean(axis=2).std(axis=1, ddof=1),
        ("spread within a cell", ""): np.sqrt(scores.var(axis=1, ddof=1).mean(axis=1)),
        ("slope on predictors", ""): (scores * centred).mean(axis=(1, 2)),
        ("spread about predictors", ""): (scores - predicted).std(axis=(1, 2)),
    }


def _predictions(table: Table, place: int) -> FloatArray:
    """A yardstick that no imputation enters: least squares on the others' observed values."""
    scores = np.zeros((table.n_rows, len(table.values)))
    for j, values in enumerate(table.values):
        if (seen := np.isfinite(values)).any():
            scores[seen, j] = (values[seen] - values[seen].mean()) / spread(values)
    y, seen = scores[:, place].copy(), np.isfinite(table.values[place])
    scores[:, place] = 1
    return scores @ np.linalg.lstsq(scores[seen], y[seen])[0]


class Rules(NamedTuple):
    """Pooled results, each (runs, terms)."""

    estimate: FloatArray
    ubar: FloatArray
    b: FloatArray
    t: FloatArray
    df: FloatArray
    fmi: FloatArray

    @property
    def half_width(self) -> FloatArray:
        return stdtrit(self.df, 1 - tolerances.SIGNIFICANCE / 2) * np.sqrt(self.t)


# Estimates and variances (m, runs, terms), and the complete-data degrees of freedom.
Pooling = Callable[[FloatArray, FloatArray, float], Rules]


def native_rules(estimates: FloatArray, variances: FloatArray, dfcom: float) -> Rules:
    p = pool_estimates(estimates, variances, dfcom)
    return Rules(p.estimate, p.ubar, p.b, p.t, p.df, p.fmi)


def r_rules(estimates: FloatArray, variances: FloatArray, dfcom: float) -> Rules:
    m, *shape = estimates.shape
    pooled = rb.call(_R_RULES, estimates.reshape(m, -1), variances.reshape(m, -1), dfcom)
    return Rules(*pooled.reshape(len(Rules._fields), *shape))


def pooled_runs(
    imp: Mids, m: int, analysis: Analysis | None, pooling: Pooling
) -> tuple[list[str], Rules]:
    """The terms, and each run's pooled results. With no analysis, those of the columns' means."""
    if analysis:
        fits = analysis.fits(imp)
        estimates, covariances = fits.stacked()
        terms, variances = list(fits.terms), covariances.diagonal(0, 1, 2)
        dfcom = float(fits.analyses[0].df_residual)
    else:
        names, n = [imp.table.names[place] for place in imputed_places(imp)], imp.table.n_rows
        moments = [(v.mean(1), v.var(1, ddof=1) / n) for v in map(imp.completed_values, names)]
        estimates, variances = np.transpose(moments, (1, 2, 0))
        terms, dfcom = [f"mean of {name}" for name in names], n - 1.0
    by_run = (x.reshape(-1, m, len(terms)).swapaxes(0, 1).copy() for x in (estimates, variances))
    return terms, pooling(next(by_run), next(by_run), dfcom)


def inferences(
    terms: list[str], rules: Rules, m: int, units: FloatArray, truth: Mapping[str, float]
) -> Measures:
    """Level 3, for the terms in `truth`, or else for all. `units` are typical standard errors."""
    varies = rules.b > _NO_VARIANCE * rules.ubar
    weight = np.where(varies, (rules.t - rules.ubar) / np.where(varies, rules.b, 1), 1 + 1 / m)
    misses = np.abs(rules.estimate - [truth.get(term, 0) for term in terms]) > rules.half_width
    found = {
        "estimate": rules.estimate / units,
        "log standard error": np.log(rules.t) / 2,
        "log df": np.log(rules.df),
        "fmi": rules.fmi,
        "weight of between variance": weight,
        **({"coverage": 1.0 - misses} if truth else {"significant": 1.0 * misses}),
    }
    return {
        Statistic(3, term, kind): values[:, place]
        for place, term in enumerate(terms)
        if np.isfinite(units[place]) and (term in truth or not truth)
        for kind, values in found.items()
    }
