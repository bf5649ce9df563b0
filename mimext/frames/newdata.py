"""New rows for a run that has already learnt from others."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from mimext.arrays import FloatArray, IntArray
from mimext.columns import Column, Kind, Table
from mimext.engine.plan import make_plan
from mimext.engine.sampler import start_chains
from mimext.engine.settings import (
    CLUSTER,
    DEFAULT_METHODS,
    MethodChoice,
    Settings,
    is_passive,
    missing_rows,
    resolve_blocks,
    resolve_methods,
)
from mimext.errors import InputError, listed
from mimext.frames.decoding import decode
from mimext.frames.encoding import encode_like, level_labels
from mimext.frames.mids import Mids
from mimext.frames.post import as_post
from mimext.kernels.rstream import RStream
from mimext.methods.marginal import sample_values
from mimext.methods.registry import method_class
from mimext.methods.task import Method, Targets
from mimext.policy import Fault, Policy

NO_MODEL = Fault(
    "new-cells-without-model", "leaves random starting values in those cells", "imputes them"
)
NOT_IMPUTED = Fault(
    "new-cells-not-imputed", "fills them with random starting values", "leaves them missing"
)
WILD_STARTS = Fault(
    "wild-starts",
    "starts it from noise that ignores its distribution, and predicts other columns from that",
    "starts it from the training values",
)


def encode_new_rows(imp: Mids, newdata: pd.DataFrame) -> Table:
    """New rows in the codes of the run. Only columns that no model depends on may gain levels."""
    if not isinstance(newdata, pd.DataFrame) or not len(newdata):
        raise InputError("newdata must be a pandas DataFrame with at least one row.")
    given, names = [str(label) for label in newdata.columns], imp.table.names
    if sorted(given) != sorted(names):
        odd = sorted({*given} ^ {*names}) or given
        raise InputError(f"newdata must have the columns of the run, once each: see {listed(odd)}.")
    columns, values = [], []
    by_name = {str(label): series for label, series in newdata.items()}
    for j, (column, dtype) in enumerate(zip(imp.table.columns, imp.source.dtypes, strict=True)):
        series = by_name[column.name]
        if column.is_factor and not _is_modelled(imp.settings, column.name, j):
            found = level_labels(column.name, series.dropna().unique())
            column = replace(column, levels=tuple(dict.fromkeys(column.levels + found)))
        columns.append(column)
        values.append(encode_like(dtype, column, series))
        if np.isinf(values[-1]).any() and _is_modelled(imp.settings, column.name, j):
            raise InputError(
                f"Column {column.name!r} of the new rows has an infinite value. Replace it with a "
                "number or with a missing value."
            )
    return Table(tuple(columns), tuple(values), newdata.index)


def _is_modelled(settings: Settings, name: str, place: int) -> bool:
    return (
        not np.isin(settings.predictor_matrix[:, place], (0, CLUSTER)).all()
        or any(settings.method[b] and name in names for b, names in settings.blocks.items())
        or any(name in text for text in _expressions(settings, settings.blocks))
    )


def _expressions(settings: Settings, blocks: Iterable[str]) -> list[str]:
    texts = [(settings.method[block], settings.formulas.get(block, "")) for block in blocks]
    return [method if is_passive(method) else formula for method, formula in texts]


def with_new_rows(
    imp: Mids,
    newdata: pd.DataFrame,
    method: MethodChoice,
    maxit: int,
    stream: RStream,
    policy: Policy,
) -> Mids:
    """The run with the new rows below its own, ignored, and at their starting values."""
    new = encode_new_rows(imp, newdata)
    wanted, n = missing_rows(new), imp.table.n_rows
    # R's starting values are always drawn, so that the stream stays R's where they do no harm.
    starts = _starts_in_r(new, wanted, imp.m, stream)
    settings = _with_models(imp, wanted, starts, method, policy)
    _tame_starts(imp.table, new, settings, starts, stream, policy)
    _advise_on_one_pass(wanted, maxit, policy)
    data = _stacked(imp.source, in_types_of(imp, newdata, new))
    values = tuple(map(np.concatenate, zip(imp.table.values, new.values, strict=True)))
    table = Table(new.columns, values, data.index)
    ignored = np.zeros(n, bool) if settings.ignore is None else settings.ignore
    settings = replace(
        settings,
        where={name: np.append(rows, n + wanted[name]) for name, rows in settings.where.items()},
        ignore=np.append(ignored, np.ones(new.n_rows, bool)),
        post={name: as_post(step, name, data, table) for name, step in settings.post.items()},
    )
    draws = {name: np.hstack((old, starts[name])) for name, old in imp.chains.draws.items()}
    return replace(
        imp, source=data, table=table, settings=settings, chains=replace(imp.chains, draws=draws)
    )


def _starts_in_r(
    new: Table, wanted: dict[str, IntArray], m: int, stream: RStream
) -> dict[str, FloatArray]:
    """Those of a dry run on the new rows alone."""
    names = new.names
    unrelated = np.zeros((len(names), len(names)), np.int64)
    dry_run = Settings(
        resolve_blocks(names, None), dict.fromkeys(names, "sample"), unrelated, names, wanted
    )
    return start_chains(make_plan(new, dry_run), m, stream).draws


def in_types_of(imp: Mids, newdata: pd.DataFrame, new: Table) -> pd.DataFrame:
    """The new rows with the run's columns and categories. Their numbers keep their own types."""
    given, columns = newdata.rename(columns=str), {}
    for j, column in enumerate(new.columns):
        old, own = imp.source.iloc[:, j], given[column.name]
        if isinstance(old.dtype, pd.CategoricalDtype):
            if gained := column.levels[len(old.cat.categories) :]:
                found = own.dropna().unique()
                by_label = dict(zip(level_labels(column.name, found), found, strict=True))
                old = old.cat.add_categories([by_label[label] for label in gained])
            fits = False  # equal types may order their categories differently
        else:
            fits = own.dtype == old.dtype or {own.dtype.kind, old.dtype.kind} <= {*"fiu"}
        values = own.array if fits else decode(old, column, imp.table.values[j], new.values[j])
        columns[j] = pd.Series(values, dtype=own.dtype if fits else values.dtype)
    return pd.DataFrame(columns).set_axis(imp.source.columns, axis=1).set_axis(newdata.index)


def _stacked(old: pd.DataFrame, new: pd.DataFrame) -> pd.DataFrame:
    categories = {label: dtype for label, dtype in new.dtypes.items() if dtype == "category"}
    return pd.concat([old.astype(categories), new])


def _with_models(
    imp: Mids,
    wanted: dict[str, IntArray],
    starts: dict[str, FloatArray],
    method: MethodChoice,
    policy: Policy,
) -> Settings:
    """Settle the columns that have new cells to fill, and that the run did not impute."""
    settings, names = imp.settings, imp.table.names
    visited = imputed_columns(settings)
    removed = identifiers(imp)
    lacking = []
    for name, values in zip(names, imp.table.values, strict=True):
        if not wanted[name].size or name in visited:
            continue
        cause = f"has {wanted[name].size} missing cells in the new rows"
        if np.isnan(values).any() or name in removed:
            if policy.corrects(NOT_IMPUTED, name, f"{cause}, and is not imputed in the others"):
                starts[name][:] = np.nan
        elif policy.corrects(NO_MODEL, name, f"{cause}, and none in the others"):
            lacking.append(name)
    return with_methods_for(imp.table, settings, lacking, method)


def imputed_columns(settings: Settings) -> set[str]:
    return {n for b in settings.visit_sequence if settings.method[b] for n in settings.blocks[b]}


def identifiers(imp: Mids) -> set[str]:
    """The columns that are only carried along: unused text, and what screening took for labels."""
    return {event.column for event in imp.events if event.method == "identifier"} | {
        column.name
        for j, column in enumerate(imp.table.columns)
        if column.kind is Kind.TEXT
        and len(column.levels) > 1
        and not _is_modelled(imp.settings, column.name, j)
    }


def with_methods_for(
    table: Table,
    settings: Settings,
    names: list[str],
    method: MethodChoice,
    default_method: Sequence[str] = DEFAULT_METHODS,
) -> Settings:
    """The settings with a model for each of these columns, which had no cell to fill."""
    blocks, matrix = dict(settings.blocks), settings.predictor_matrix
    block_of = {name: block for block, members in blocks.items() for name in members}
    for name in names:
        if name not in block_of:
            blocks[block_of.setdefault(name, name)] = (name,)
            others = settings.predictor_matrix.any(axis=0) & (np.array(table.names) != name)
            matrix = np.vstack((matrix, others))
    reserves = settings.reserves
    if reserves is not None:
        reserves = np.pad(reserves, ((0, len(matrix) - len(reserves)), (0, 0)))
    one_cell = {name: np.zeros(int(name in names), np.int64) for name in table.names}
    chosen, blots = resolve_methods(table, blocks, one_cell, method, default_method)
    if isinstance(method, str | Method):  # meant for the columns that it suits
        defaults, _ = resolve_methods(table, blocks, one_cell, None, default_method)
        for block, name in chosen.items():
            columns = [table.columns[table.names.index(member)] for member in blocks[block]]
            if name and not all(_suits(name, column) for column in columns):
                chosen[block], blots[block] = defaults[block], {}
    added = {block: name for block, name in chosen.items() if name}
    order = [b for b in settings.visit_sequence if not is_passive(added.get(b, ""))]
    order = [b for b in added if b not in order and not is_passive(added[b])] + order
    order += [block for block in added if is_passive(added[block])]
    return replace(
        settings,
        blocks=blocks,
        method=dict.fromkeys(blocks, "") | settings.method | added,
        predictor_matrix=matrix,
        reserves=reserves,
        visit_sequence=tuple(order),
        blots={block: own for block, own in blots.items() if block in added} | settings.blots,
    )


def _suits(method: str, column: Column) -> bool:
    return {
        Targets.ANY: True,
        Targets.NUMERIC: column.is_numeric,
        Targets.BINARY: len(column.levels) == 2,
        Targets.CATEGORICAL: not column.is_numeric,
    }[method_class(method).targets]


def _tame_starts(
    old: Table,
    new: Table,
    settings: Settings,
    starts: dict[str, FloatArray],
    stream: RStream,
    policy: Policy,
) -> None:
    """Replace R's starts for a column with no new value, if a draw would depend on them."""
    earlier: list[str] = []
    learnt = np.ones(old.n_rows, bool) if settings.ignore is None else ~settings.ignore
    for block in dict.fromkeys(b for b in settings.visit_sequence if settings.method[b]):
        for name in settings.blocks[block]:
            j, shape = old.names.index(name), starts[name].shape
            rows = [list(settings.blocks).index(b) for b in earlier]
            predicts = settings.predictor_matrix[rows, j].any() or any(
                name in text for text in _expressions(settings, earlier)
            )
            pool = old.values[j][learnt & ~np.isnan(old.values[j])]
            wild = predicts and pool.size and shape[1] == new.n_rows
            if wild and policy.corrects(WILD_STARTS, name, "has no value in any of the new rows"):
                starts[name] = sample_values(pool, starts[name].size, stream).reshape(shape)
            if shape[1]:
                earlier.append(block)


def _advise_on_one_pass(wanted: dict[str, IntArray], maxit: int, policy: Policy) -> None:
    several = np.bincount(np.concatenate(list(wanted.values()))) > 1
    if maxit == 1 and several.any():
        name = next(name for name, rows in wanted.items() if several[rows].any())
        policy.advise(
            "one-pass",
            name,
            "is missing along with other columns in some new rows. After one iteration such cells "
            "still depend on their random starts, as in R. Give maxit=5 or more.",
        )
