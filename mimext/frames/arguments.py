"""The arguments of `mice`, in their pandas forms, made into settings."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from mimext.arrays import BoolArray, FloatArray, IntArray
from mimext.columns import Table
from mimext.engine import settings as engine
from mimext.engine.settings import Blocks, MethodChoice, Settings, known_name
from mimext.errors import InputError, listed, unknown
from mimext.frames.encoding import as_frame, encode_like
from mimext.frames.post import as_post
from mimext.methods.task import true_or_false


def resolve_settings(
    data: pd.DataFrame,
    table: Table,
    *,
    maxit: int = 5,
    method: MethodChoice = None,
    predictor_matrix: Any = None,
    visit_sequence: str | Iterable[Any] | None = None,
    where: Any = None,
    ignore: Any = None,
    blocks: Mapping[Any, Any] | Iterable[Any] | None = None,
    formulas: str | Mapping[Any, str] | Iterable[str] | None = None,
    post: Mapping[Any, Any] | None = None,
    blots: Mapping[Any, Mapping[str, Any]] | None = None,
    default_method: Sequence[str] = engine.DEFAULT_METHODS,
    match_r: bool = False,
    options: Mapping[str, Any] | None = None,
) -> Settings:
    """Every default filled in and every name checked, except those of methods and options."""
    names = table.names
    resolved = engine.resolve_blocks(names, blocks)
    by_block: dict[str, str] = {}
    if formulas is not None:
        from mimext.frames.formula_blocks import blocks_of_formulas

        given = None if blocks is None else resolved
        resolved, by_block = blocks_of_formulas(
            table, formulas, given, predictor_matrix is not None
        )
    rows = _where(data, table, where, resolved)
    methods, own_options = engine.resolve_methods(table, resolved, rows, method, default_method)
    for block, chosen in _by_name("blots", blots, resolved).items():
        if not isinstance(chosen, Mapping):
            raise InputError(f"blots[{block!r}] must be a dict of options, not {chosen!r}.")
        own_options[block] = {**own_options.get(block, {}), **chosen}
    settings = Settings(
        blocks=resolved,
        method=methods,
        predictor_matrix=_predictor_matrix(names, resolved, predictor_matrix),
        visit_sequence=engine.resolve_visit_sequence(resolved, rows, methods, visit_sequence),
        where=rows,
        ignore=None if ignore is None else row_mask("ignore", ignore, data),
        formulas=by_block,
        post={n: as_post(f, n, data, table) for n, f in _by_name("post", post, names).items()},
        options=dict(options or {}),
        blots=own_options,
        match_r=true_or_false("match_r", match_r),
    )
    if maxit == 1 and isinstance(visit_sequence, str) and visit_sequence == "monotone":
        return replace(settings, predictor_matrix=engine.one_pass_predictors(settings, names))
    return settings


def _by_name(argument: str, given: Any, names: Iterable[str]) -> dict[str, Any]:
    if given is None:
        return {}
    if not hasattr(given, "items"):
        raise InputError(f"{argument} must be a dict by column, not {given!r}.")
    return {known_name(f"column in {argument}:", key, names): value for key, value in given.items()}


def _predictor_matrix(names: Sequence[str], blocks: Blocks, given: Any) -> IntArray:
    matrix = engine.default_predictor_matrix(names, blocks)
    if given is None:
        return matrix
    if isinstance(given, Mapping):
        for block, predictors in _by_name("predictor_matrix", given, blocks).items():
            named = [predictors] if isinstance(predictors, str) else predictors
            named = engine.as_list(f"predictor_matrix[{block!r}]", named)
            chosen = {known_name("predictor", name, names) for name in named}
            matrix[list(blocks).index(block)] *= [name in chosen for name in names]
        return matrix
    if isinstance(given, pd.DataFrame):
        # Rows for columns that a formula or a larger block has taken over are not needed.
        rows = _places("predictor_matrix's rows", given.index, list(blocks), spare=names)
        given = given.to_numpy()[
            np.ix_(rows, _places("predictor_matrix's columns", given.columns, names))
        ]
    values = np.asarray(given, dtype=None if isinstance(given, np.ndarray) else object)
    if values.shape != matrix.shape:
        raise InputError(
            f"predictor_matrix has shape {values.shape}, not {matrix.shape}: a row for each column "
            "to impute, and a column for each predictor. Start from make_predictor_matrix(data)."
        )
    if pd.isna(values).any() or not np.isin(values, range(-3, 5)).all():
        raise InputError(
            "predictor_matrix must hold 1 for a predictor, 0 for none, -2 for a cluster."
        )
    return values.astype(np.int64) * matrix


def _places(
    what: str, labels: Iterable[Any], names: Sequence[str], spare: Sequence[str] = ()
) -> list[int]:
    """Where each of `names` stands among `labels`, which must hold each of them once."""
    texts = [str(label) for label in labels]
    places = {text: place for place, text in enumerate(texts)}
    for text in places.keys() - {*names, *spare}:
        raise unknown(f"name in {what}:", text, names)
    if absent := [name for name in names if name not in places]:
        raise InputError(f"{listed(absent)} must be among {what}.")
    if len(places) < len(texts):
        raise InputError(f"A name is repeated among {what}.")
    return [places[name] for name in names]


def _aligned(argument: str, given: Any, data: pd.DataFrame) -> None:
    """Rows go by position, so labels that say otherwise are a mistake."""
    if len(given) != len(data):
        raise InputError(f"{argument} has {len(given)} rows, but the data have {len(data)}.")
    labelled = isinstance(given, pd.Series | pd.DataFrame)
    if (
        labelled
        and not given.index.equals(data.index)
        and not given.index.equals(pd.RangeIndex(len(data)))
    ):
        raise InputError(f"{argument} has another row index than the data. Give it the same one.")


def _booleans(argument: str, given: Any) -> BoolArray:
    values = np.asarray(given)
    if pd.isna(values).any() or not np.isin(values, (False, True)).all():
        raise InputError(f"{argument} must hold only True and False.")
    return values.astype(bool)


def row_mask(argument: str, given: Any, data: pd.DataFrame) -> BoolArray:
    """One boolean for each row of the data."""
    if np.ndim(given) != 1:
        raise InputError(f"{argument} must have one True or False for each row.")
    _aligned(argument, given, data)
    return _booleans(argument, given)


def _where(data: pd.DataFrame, table: Table, given: Any, blocks: Blocks) -> dict[str, IntArray]:
    rows = engine.missing_rows(table)
    if isinstance(given, str):
        every = np.arange(table.n_rows)
        known_name("where", given, ("missing", "observed", "all", "none"))
        if given != "missing":
            rows = {
                name: np.delete(every, r)
                if given == "observed"
                else every
                if given == "all"
                else every[:0]
                for name, r in rows.items()
            }
    elif given is not None:
        if np.shape(given) != data.shape:
            raise InputError(f"where has shape {np.shape(given)}, but the data have {data.shape}.")
        _aligned("where", given, data)
        mask = _booleans("where", given)
        if isinstance(given, pd.DataFrame):
            mask = mask[:, _places("where's columns", given.columns, table.names)]
        rows = {name: mask[:, j].nonzero()[0] for j, name in enumerate(table.names)}
    in_blocks = {name for members in blocks.values() for name in members}
    return {name: r if name in in_blocks else r[:0] for name, r in rows.items()}


def starting_values(
    data: pd.DataFrame, table: Table, settings: Settings, data_init: Any
) -> dict[str, FloatArray]:
    """The encoded columns of `data_init` that a run starts from."""
    frame = as_frame(data_init)
    _aligned("data_init", frame, data)
    places = _places("data_init's columns", frame.columns, table.names)
    imputed = {
        n for block, names in settings.blocks.items() if settings.method[block] for n in names
    }
    initial = {}
    for j, column in enumerate(table.columns):
        if column.name in imputed:
            initial[column.name] = encode_like(
                data.iloc[:, j].dtype, column, frame.iloc[:, places[j]]
            )
            if not np.isfinite(initial[column.name][settings.where[column.name]]).all():
                raise InputError(
                    f"data_init has no value for some cells of column {column.name!r}."
                )
    return initial
