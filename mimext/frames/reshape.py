"""A `Mids` from other ones, or from completed tables."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from mimext.arrays import BoolArray, FloatArray, IntArray
from mimext.columns import Column, Table
from mimext.engine.sampler import Chains
from mimext.engine.settings import Settings
from mimext.errors import InputError, listed, unknown
from mimext.frames.arguments import resolve_settings, row_mask
from mimext.frames.encoding import as_frame, encode, encode_column, encode_like
from mimext.frames.mids import Mids
from mimext.frames.post import PostFunction


def filter_rows(imp: Mids, rows: Any) -> Mids:
    """The rows where a mask, or a function of the incomplete table, is true. Traces are lost."""
    mask = rows(imp.data) if callable(rows) else rows
    if isinstance(mask, pd.Series) and mask.dtype == "boolean":
        mask = mask.fillna(False)  # as in R and pandas, an unknown condition drops the row
    keep = row_mask("The filter", mask, imp.source)
    if not keep.any():
        raise InputError("The filter keeps no row.")
    data, settings, places = imp.source[keep], imp.settings, keep.cumsum() - 1
    table = Table(imp.table.columns, tuple(v[keep] for v in imp.table.values), data.index)
    draws = {n: imp.chains.draws[n].compress(keep[r], axis=1) for n, r in settings.where.items()}
    settings = replace(
        settings,
        where={name: places[r[keep[r]]] for name, r in settings.where.items()},
        ignore=None if settings.ignore is None else settings.ignore[keep],
    )
    no_trace = np.full(imp.chains.mean.shape, np.nan)
    return _rebuilt(imp, data, table, settings, Chains(draws, no_trace, no_trace))


def _rebuilt(
    imp: Mids, data: pd.DataFrame, table: Table, settings: Settings, chains: Chains
) -> Mids:
    post = {
        name: replace(step, data=data, table=table) if isinstance(step, PostFunction) else step
        for name, step in settings.post.items()
    }
    settings = replace(settings, post=post)
    return replace(imp, source=data, table=table, settings=settings, chains=chains, seed=None)


def assign(imp: Mids, columns: Mapping[str, Any]) -> Mids:
    """With further columns, each a function of a completed table or fixed values.

    A derived cell counts as imputed unless all imputations and the incomplete table agree on it.
    """
    for name, values in columns.items():
        if name in imp.table.names:
            raise InputError(f"There is a column {name!r} already. Give the new one another name.")
        imp = _with_column(imp, name, values)
    return imp


def _with_column(imp: Mids, name: str, values: Any) -> Mids:
    n = imp.table.n_rows
    versions = [_derived(t, name, values) for t in (imp if callable(values) else [imp.data])]
    if len({version.dtype for version in versions}) > 1 and versions[0].dtype == "category":
        raise InputError(
            f"Column {name!r} has other categories in each imputation. Fix them beforehand, as "
            "with the bins of pd.cut."
        )
    stacked = pd.concat(versions, ignore_index=True)
    column, encoded = encode_column(name, stacked)
    encoded = encoded.reshape(-1, n)
    imputed = np.asarray(~_same(encoded, encoded[0]).all(axis=0))
    if callable(values):
        imputed |= _needs_imputations(imp, values, versions[0], column, encoded[0])
    rows = imputed.nonzero()[0]
    incomplete = _blanked(stacked.iloc[:n], imputed).set_axis(imp.source.index)
    data = imp.source.assign(**{name: incomplete})
    observed = np.where(imputed, np.nan, encoded[0])
    table = Table((*imp.table.columns, column), (*imp.table.values, observed), data.index)
    settings, last = imp.settings, ((0, 0), (0, 1))
    settings = replace(
        settings,
        where=settings.where | {name: rows},
        predictor_matrix=np.pad(settings.predictor_matrix, last),
        reserves=None if settings.reserves is None else np.pad(settings.reserves, last),
    )
    chains = Chains(
        imp.chains.draws | {name: np.broadcast_to(encoded, (imp.m, n)).take(rows, axis=1)},
        *(
            np.pad(t, ((0, 0), *last), constant_values=np.nan)
            for t in (imp.chains.mean, imp.chains.variance)
        ),
    )
    return _rebuilt(imp, data, table, settings, chains)


def _derived(completed: pd.DataFrame, name: str, values: Any) -> "pd.Series[Any]":
    values = values(completed) if callable(values) else values
    if np.ndim(values) > 1 or (np.ndim(values) and len(values) != len(completed)):
        raise InputError(f"Column {name!r} must have one value for each of {len(completed)} rows.")
    labels = values.index if isinstance(values, pd.Series) else completed.index
    if not labels.equals(completed.index):
        raise InputError(f"Column {name!r} has another row index than the data. Give it the same.")
    return completed.iloc[:, :0].assign(**{name: values})[name]


def _needs_imputations(
    imp: Mids, function: Any, first: "pd.Series[Any]", column: Column, encoded: FloatArray
) -> BoolArray:
    """The rows in which the incomplete table gives another value than the first imputation."""
    try:
        return ~_same(
            encode_like(first.dtype, column, _derived(imp.data, column.name, function)), encoded
        )
    except (TypeError, ValueError):  # it was written for complete tables, as `astype(int)` is
        return imp.where.any(axis=1).to_numpy()


def _blanked(series: "pd.Series[Any]", rows: BoolArray) -> "pd.Series[Any]":
    if not rows.any():
        return series
    needs_mask = isinstance(series.dtype, np.dtype) and series.dtype.kind in "biu"
    return (series.convert_dtypes() if needs_mask else series).mask(rows)


def _same(a: FloatArray, b: FloatArray) -> BoolArray:
    return (a == b) | (np.isnan(a) & np.isnan(b))


def as_mids(long: pd.DataFrame, where: Any = None, imp: str = ".imp", id: str = ".id") -> Mids:
    """R's `as.mids`: the inverse of `complete("long", include=True)`.

    Args:
        long: The incomplete table as imputation 0, and the completed ones, in one table.
        where: True for each imputed cell. By default those that are missing in imputation 0,
            and any other that an imputation has changed.
        imp: The column that numbers the imputations.
        id: The column that names the rows. Without it, rows go by their order.
    """
    long = as_frame(long)
    places = _places_in_long(long, imp, id)
    stacked = long.drop(columns=[imp, id], errors="ignore")
    encoded = encode(stacked)
    data = stacked.iloc[places[0]].reset_index(drop=True)
    if id in long.columns:
        data = data.set_axis(pd.Index(long[id].iloc[places[0]]).rename(None))
    table = Table(encoded.columns, tuple(v[places[0]] for v in encoded.values), data.index)
    versions = [values[places] for values in encoded.values]
    changed = np.column_stack([~_same(v, v[0]).all(axis=0) for v in versions])
    if where is None:
        where = changed | np.isnan(table.values).T
    settings = resolve_settings(data, table, where=where)
    draws = {}
    for j, (name, rows) in enumerate(settings.where.items()):
        if np.delete(changed[:, j], rows).any():
            raise InputError(f"Column {name!r} differs between imputations in cells outside where.")
        draws[name] = versions[j][1:].take(rows, axis=1)
    no_trace = np.empty((0, len(places) - 1, len(draws)))
    return Mids(data, table, settings, Chains(draws, no_trace, no_trace))


def _places_in_long(long: pd.DataFrame, imp: str, id: str) -> IntArray:
    """Shape (m + 1, n): where each row of each imputation is."""
    for label in {imp, id} - {".id"} - set(long.columns):
        raise unknown("column", label, long.columns)
    numbers = pd.to_numeric(long[imp].astype(object), errors="coerce").to_numpy(float)
    found, counts = np.unique(numbers, return_counts=True)
    if np.isnan(found).any():
        raise InputError(f"Column {imp!r} must number the imputations, in every row.")
    if found.size < 2 or found[0] != 0:
        raise InputError(
            f"The long table needs the incomplete data as {imp} 0, and at least one imputation. "
            "Make it with complete('long', include=True)."
        )
    if (counts != counts[0]).any():
        raise InputError(
            f"The imputations have different numbers of rows: {listed(counts.tolist())}."
        )
    rows = pd.factorize(long[id], use_na_sentinel=False)[0] if id in long.columns else 0 * numbers
    by_row = np.lexsort((rows, numbers)).reshape(found.size, -1)
    places = by_row[:, by_row[0].argsort()]
    if (rows[places] != rows[places[0]]).any():
        raise InputError(f"The imputations do not all have the same rows, by column {id!r}.")
    return places


def ibind(*runs: Mids) -> Mids:
    """The imputations of several runs on the same data and settings, as one. See R's `ibind`."""
    if len(runs) < 2 or not all(isinstance(run, Mids) for run in runs):
        raise InputError("ibind takes two or more results of mice, as in ibind(first, second).")
    first = runs[0]
    for other in runs[1:]:
        if differing := _differences(first, other):
            raise InputError(
                f"The runs differ in their {', '.join(differing)}, so cannot be joined."
            )
    if any(_are_copies(*pair) for pair in combinations(runs, 2)):
        raise InputError(
            "Two runs have the same seed, so their imputations are copies, which would make pooled "
            "standard errors too small. Give each run its own seed."
        )
    offsets = np.cumsum([0, *(run.m for run in runs)]).tolist()
    events = [
        event._replace(imputation=event.imputation + offset) if event.imputation else event
        for run, offset in zip(runs, offsets, strict=False)
        for event in run.events
        if event.imputation or run is first
    ]
    chains = joined_chains([run.chains for run in runs])
    return replace(first, chains=chains, events=tuple(events), seed=None)


def _are_copies(a: Mids, b: Mids) -> bool:
    """With few cells to fill, draws may agree by chance, so the streams must agree too."""
    ends = [
        None if run.last_seed_value is None else run.last_seed_value.tobytes() for run in (a, b)
    ]
    return (
        ends[0] is not None
        and ends[0] == ends[1]
        and all(
            _same(draws[0], b.chains.draws[name][0]).all() for name, draws in a.chains.draws.items()
        )
    )


def _differences(a: Mids, b: Mids) -> list[str]:
    if a.table.columns != b.table.columns or not np.array_equal(
        a.table.values, b.table.values, equal_nan=True
    ):
        return ["data"]
    first, second = _comparable(a.settings), _comparable(b.settings)
    return [name for name in first if first[name] != second[name]]


def _comparable(settings: Settings) -> dict[str, Any]:
    return {
        "blocks": settings.blocks,
        "method": settings.method,
        "predictor_matrix": settings.predictor_matrix.tolist(),
        "visit_sequence": settings.visit_sequence,
        "where": [rows.tobytes() for rows in settings.where.values()],
        "ignore": [] if settings.ignore is None else settings.ignore.nonzero()[0].tolist(),
        "formulas": settings.formulas,
        # Two lambdas cannot be told to be the same.
        "post": {n: isinstance(s, PostFunction) or s for n, s in settings.post.items()},
        "options": repr(sorted(settings.options.items())),
        "blots": {block: repr(sorted(own.items())) for block, own in settings.blots.items() if own},
    }


def joined_chains(parts: Sequence[Chains]) -> Chains:
    """Chains side by side. Shorter traces end in NaN."""
    longest = max(part.iteration for part in parts)

    def joined(traces: list[FloatArray]) -> FloatArray:
        ends = [((0, longest - len(trace)), (0, 0), (0, 0)) for trace in traces]
        return np.hstack(
            [np.pad(t, end, constant_values=np.nan) for t, end in zip(traces, ends, strict=True)]
        )

    return Chains(
        {name: np.vstack([part.draws[name] for part in parts]) for name in parts[0].draws},
        joined([part.mean for part in parts]),
        joined([part.variance for part in parts]),
    )
