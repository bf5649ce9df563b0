"""Starting points for the `method` and `predictor_matrix` arguments of `mice`."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from mimext.arrays import FloatArray
from mimext.engine.settings import (
    DEFAULT_METHODS,
    default_predictor_matrix,
    known_name,
    resolve_blocks,
)
from mimext.errors import InputError
from mimext.frames.arguments import resolve_settings
from mimext.frames.encoding import as_frame, encode
from mimext.frames.helpers.missingness import md_pairs
from mimext.kernels.pairwise import describe, pairwise_correlations

BlockChoice = Mapping[Any, Any] | Iterable[Any] | None


def make_method(
    data: pd.DataFrame,
    where: Any = None,
    blocks: BlockChoice = None,
    default_method: Sequence[str] = DEFAULT_METHODS,
) -> dict[str, str]:
    """The default method of each column, and "" for one with nothing to impute."""
    data = as_frame(data)
    arguments = {"where": where, "blocks": blocks, "default_method": default_method}
    return resolve_settings(data, encode(data), **arguments).method


def make_predictor_matrix(data: pd.DataFrame, blocks: BlockChoice = None) -> pd.DataFrame:
    """The default predictors: each row's column is imputed from all the others."""
    names = encode(as_frame(data)).names
    resolved = resolve_blocks(names, blocks)
    return pd.DataFrame(default_predictor_matrix(names, resolved), list(resolved), list(names))


def quickpred(
    data: pd.DataFrame,
    mincor: Any = 0.1,
    minpuc: Any = 0.0,
    include: str | Iterable[Any] = (),
    exclude: str | Iterable[Any] = (),
    method: str = "pearson",
) -> pd.DataFrame:
    """A predictor matrix of the columns that correlate with a target or with its missingness.

    `mincor` is the correlation to exceed, and `minpuc` the least share of the target's missing
    rows in which the predictor is observed. Each is a number, one for each target, or a matrix.
    """
    data = as_frame(data)
    table = encode(data)
    names, k = list(table.names), len(table.names)
    values = np.array(table.values)
    with_response = _correlations(np.concatenate((values, ~np.isnan(values))), method)[:, :k]
    strength = np.nan_to_num(np.abs(with_response)).reshape(2, k, k).max(axis=0)
    pairs = md_pairs(data)
    usable = (pairs.mr / (pairs.mr + pairs.mm)).to_numpy()
    chosen = (strength > _by_pair("mincor", mincor, k)) & ~(usable < _by_pair("minpuc", minpuc, k))
    for argument, given in (("exclude", exclude), ("include", include)):
        for name in [given] if isinstance(given, str) else given:
            place = names.index(known_name(f"column in {argument}:", name, names))
            chosen[:, place] = argument == "include"
    chosen &= np.isnan(values).any(axis=1, keepdims=True) & ~np.eye(k, dtype=bool)
    return pd.DataFrame(chosen.astype(np.int64), names, names)


def _correlations(values: FloatArray, method: Any) -> FloatArray:
    if known_name("correlation method", method, ("pearson", "spearman", "kendall")) != "pearson":
        return pd.DataFrame(values.T).corr(method).to_numpy()
    lower = pairwise_correlations(values, describe(values)[1], np.arange(len(values)))
    return np.fmax(lower, lower.T)


def _by_pair(argument: str, given: Any, k: int) -> FloatArray:
    limits = np.asarray(given)
    if limits.dtype.kind not in "fiu" or limits.shape not in ((), (k,), (k, k)):
        raise InputError(f"{argument} must be a number, {k} numbers or a {k} x {k} matrix.")
    return limits[:, np.newaxis] if limits.ndim == 1 else limits
