"""Making values missing on purpose, to test a method on data whose truth is known."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from mimext.arrays import BoolArray, FloatArray, IntArray
from mimext.engine import amputation
from mimext.engine.settings import known_name
from mimext.errors import InputError
from mimext.frames.encoding import as_frame, encode
from mimext.frames.mice import stream_of
from mimext.kernels.choices import weighted_indices
from mimext.kernels.rstream import RStream
from mimext.methods.task import number_between, true_or_false
from mimext.policy import Fault, Policy

UNSCALED_SCORES = Fault(
    "unscaled-scores",
    "standardises no column, so that units decide the scores",
    "standardises the rest",
)


@dataclass(frozen=True, eq=False)
class Mads:
    """An amputed data set."""

    amp: pd.DataFrame  # the data with their new missing values
    patterns: pd.DataFrame
    cand: IntArray  # the pattern, from 1, that each row was a candidate for
    seed: int | None


def ampute(
    data: pd.DataFrame,
    prop: float = 0.5,
    patterns: Any = None,
    freq: Any = None,
    mech: str = "MAR",
    *,
    weights: Any = None,
    std: bool = True,
    cont: bool = True,
    type: str | Sequence[str] = "RIGHT",
    odds: Any = (1, 2, 3, 4),
    bycases: bool = True,
    seed: int | RStream | None = None,
    match_r: bool = False,
) -> Mads:
    """R's `ampute`, with the same cells for the same seed.

    Each row is a candidate for one of the `patterns` (0 for missing; by default one for each
    column), in proportion to `freq`. A share `prop` of rows, or of cells unless `bycases`, goes
    missing. Unless `mech` is "MCAR", a row's chance depends on the sum of its values times
    `weights`: through a logistic curve of a `type` if `cont`, and else by quantile with `odds`.
    """
    data = as_frame(data)
    table = encode(data)
    values, names = np.array(table.values), table.names
    for name in np.array(names)[~np.isfinite(values).all(axis=1)]:
        raise InputError(f"Column {str(name)!r} has missing or infinite values. ampute needs none.")
    known_name("mech", mech, ("MCAR", "MAR", "MNAR"))
    removes = _patterns(patterns, names, mech)
    shares = _by_pattern("freq", np.ones(len(removes)) if freq is None else freq, len(removes))
    prop = _share_of_rows(prop, shares, removes, true_or_false("bycases", bycases))
    weights = (removes == (mech == "MNAR")) if weights is None else weights
    weights = _matrix("weights", weights, names, len(removes))
    shapes = [
        known_name("type", shape, amputation.SHAPES) for shape in np.atleast_1d(type).tolist()
    ]
    if len(shapes) not in (1, len(removes)):
        raise InputError(f"type needs one value, or one for each of the {len(removes)} patterns.")

    stream, recorded_seed = stream_of(seed)
    policy = Policy(true_or_false("match_r", match_r))
    candidate = weighted_indices(stream.state, shares, table.n_rows)
    logistic = mech != "MCAR" and true_or_false("cont", cont)
    reference = amputation.reference_scores(stream) if logistic else np.empty(0)
    missing = np.zeros(data.shape, bool)
    for pattern in np.unique(candidate):
        rows = np.flatnonzero(candidate == pattern)
        scores = np.zeros(rows.size)
        if mech != "MCAR":
            scores = _scores(values[:, rows], weights[pattern], names, std, policy)
        if logistic:
            chances = amputation.logistic_chances(
                scores, shapes[pattern % len(shapes)], prop, reference
            )
            hit = amputation.bernoulli(chances, stream)
        elif mech == "MCAR":
            hit = amputation.bernoulli(scores + prop, stream)
        else:
            hit = amputation.by_quantile(scores, _odds(odds, pattern, len(removes)), prop, stream)
        missing[rows[hit]] = removes[pattern]
    policy.issue_warnings()
    shown = pd.DataFrame(1 - removes, pd.RangeIndex(1, len(removes) + 1), data.columns)
    return Mads(data.mask(missing), shown, candidate + 1, recorded_seed)


def _scores(
    values: FloatArray, weights: FloatArray, names: Sequence[str], std: bool, policy: Policy
) -> FloatArray:
    constant = np.flatnonzero(np.ptp(values, axis=1) == 0)
    units_matter = np.count_nonzero(np.delete(weights, constant)) > 1
    if true_or_false("std", std) and constant.size and units_matter:
        cause = "is constant among the candidates for a pattern"
        std = policy.corrects(UNSCALED_SCORES, names[constant[0]], cause)
    return amputation.standardised(weights @ (amputation.standardised(values) if std else values))


def _matrix(argument: str, given: Any, names: Sequence[str], rows: int | None = None) -> FloatArray:
    if isinstance(given, pd.DataFrame) and {*map(str, given.columns)} == {*names}:
        given = given.rename(columns=str)[list(names)]
    matrix = np.atleast_2d(given)
    numeric = matrix.dtype.kind in "fiub" and np.isfinite(matrix).all()
    if not numeric or matrix.shape != (rows or len(matrix), len(names)):
        raise InputError(
            f"{argument} must hold numbers: a row for each pattern, {len(names)} wide."
        )
    return matrix.astype(np.float64)


def _patterns(given: Any, names: Sequence[str], mech: str) -> BoolArray:
    kept = 1 - np.eye(len(names)) if given is None else _matrix("patterns", given, names)
    if not np.isin(kept, (0, 1)).all() or kept.all(axis=1).any():
        raise InputError("Each pattern must have 0 for at least one column, and 1 for the others.")
    if mech == "MAR" and not kept.any(axis=1).all():
        raise InputError("Under MAR each pattern must keep a column. Use mech='MCAR' or 'MNAR'.")
    return kept == 0


def _by_pattern(argument: str, given: Any, count: int | None = None) -> FloatArray:
    """Relative sizes, as shares."""
    sizes = np.atleast_1d(given)
    valid = sizes.dtype.kind in "fiu" and (sizes >= 0).all() and 0 < sizes.sum() < np.inf
    if not valid or sizes.shape != (count or sizes.size,):
        raise InputError(
            f"{argument} must be {count or 'some'} numbers, none negative, not {given!r}."
        )
    return sizes / sizes.sum()


def _odds(given: Any, pattern: int, count: int) -> FloatArray:
    if np.ndim(given) == 2 and len(given) != count:
        raise InputError(f"odds needs one row, or one for each of the {count} patterns.")
    row = np.asarray(given)[pattern] if np.ndim(given) == 2 else np.asarray(given)
    return _by_pattern("odds", row[~pd.isna(row)])


def _share_of_rows(prop: float, shares: FloatArray, removes: BoolArray, bycases: bool) -> float:
    number_between("prop", prop, 0, 1)
    of_rows = prop if bycases else prop * removes.shape[1] * (shares / removes.sum(axis=1)).sum()
    if of_rows > 1:
        raise InputError(f"These patterns cannot make a share {prop} of cells missing. Lower prop.")
    return float(of_rows)
