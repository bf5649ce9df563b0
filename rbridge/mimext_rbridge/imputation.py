"""The real mice, behind the arguments and the result of `mimext.mice`."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from mimext.arrays import FloatArray
from mimext.columns import Column, Kind, Table
from mimext.engine.limits import check_memory
from mimext.engine.sampler import Chains
from mimext.engine.settings import (
    CLUSTER,
    DEFAULT_METHODS,
    MethodChoice,
    Post,
    Settings,
    checked_counts,
)
from mimext.errors import InputError, RFaultWarning, warn
from mimext.frames.arguments import resolve_settings, starting_values
from mimext.frames.encoding import as_frame, encode
from mimext.frames.mice import thread_count
from mimext.frames.mids import Mids
from mimext.frames.post import Squeeze
from mimext.kernels.rstream import RStream
from mimext.policy import Event
from mimext_rbridge.aliases import Aliases
from mimext_rbridge.calls import invoke, script
from mimext_rbridge.options import r_options
from mimext_rbridge.seeds import Seed
from mimext_rbridge.values import characters


def mice(
    data: pd.DataFrame,
    m: int = 5,
    method: MethodChoice = None,
    predictor_matrix: Any = None,
    *,
    maxit: int = 5,
    seed: int | RStream | None = None,
    visit_sequence: str | Iterable[Any] | None = None,
    where: Any = None,
    ignore: Any = None,
    blocks: Mapping[Any, Any] | Iterable[Any] | None = None,
    formulas: str | Mapping[Any, str] | Iterable[str] | None = None,
    post: Mapping[Any, Any] | None = None,
    blots: Mapping[Any, Mapping[str, Any]] | None = None,
    default_method: Sequence[str] = DEFAULT_METHODS,
    data_init: pd.DataFrame | None = None,
    match_r: bool = True,
    threads: int | None = None,
    progress: bool | None = None,
    **options: Any,
) -> Mids:
    """Impute with R's own mice, by any of its methods. The arguments are `mimext.mice`'s.

    The numbers are R's, faults included, whatever `match_r` says. `threads` is for ranger, and is
    1 by default. `progress=True` shows what mice prints.
    """
    m, maxit = checked_counts(m, maxit)
    data = as_frame(data)
    table = encode(data)
    left_sides, texts = _left_sides(formulas)
    settings = resolve_settings(
        data,
        table,
        maxit=maxit,
        method=method,
        predictor_matrix=predictor_matrix,
        visit_sequence=visit_sequence,
        where=where,
        ignore=ignore,
        blocks=blocks,
        formulas=left_sides,
        post=post,
        blots=blots,
        default_method=default_method,
        match_r=match_r,
        options=options,
    )
    settings = replace(settings, formulas=dict(zip(settings.formulas, texts, strict=True)))
    cells = sum(rows.size for rows in settings.where.values())
    check_memory(
        m * (cells + 2 * maxit * len(table.columns)), "The imputations", "Lower m or maxit."
    )
    aliases, start = Aliases(table, settings.blocks), Seed(seed)
    shared, own = r_options(settings, aliases)
    sent = _with_numbered_clusters(table, settings)
    arguments = {
        "m": m,
        "maxit": maxit,
        "method": aliases.keyed(settings.method),
        **_models(settings, aliases, blocks is not None, predictor_matrix is not None),
        "visitSequence": _visit_sequence(visit_sequence, settings, aliases),
        "where": _where(table, settings),
        "ignore": settings.ignore,
        "blots": aliases.keyed(own),
        "printFlag": bool(progress),
    }
    if data_init is not None:
        initial = starting_values(data, table, settings, data_init)
        values = tuple(map(initial.get, table.names, table.values))
        arguments["data.init"] = aliases.data_frame(replace(sent, values=values))
    request = {
        "data": aliases.data_frame(sent),
        "levels": aliases.keyed(
            {c.name: characters(aliases.column(c).levels) for c in sent.columns}
        ),
        "aliases": aliases.for_formulas(),
        "arguments": arguments,
        "options": shared,
        "post": aliases.keyed({n: _post(f, n, table, settings) for n, f in settings.post.items()}),
        "seed": start.for_r(),
        "threads": 1 if threads is None else thread_count(threads),
    }
    result = invoke(script("formulas", "stream", "mice"), (), request, aliases.restored)
    imp = Mids(
        data,
        table,
        _edited(settings, result, aliases),
        _chains(table, settings, result, m, maxit),
        _events(result["events"], aliases),
        start.number,
        start.advance_to(result["state"]),
    )
    _warn_of_losses(imp, settings)
    return imp


def _left_sides(formulas: Any) -> tuple[Any, list[str]]:
    """Formulas cut down to "left ~ 1", and their texts. Only R can read terms like (1 | site)."""
    if formulas is None:
        return None, []
    from mimext.formulas.syntax import parse
    from mimext.formulas.tree import Chain

    def cut(text: str) -> str:
        match parse(text):
            case Chain(left, (("~", _),)):
                return f"{left.text} ~ 1"
        return text

    if isinstance(formulas, Mapping):
        return {block: cut(text) for block, text in formulas.items()}, list(formulas.values())
    texts = [formulas] if isinstance(formulas, str) else list(formulas)
    return [cut(text) for text in texts], texts


def _with_numbered_clusters(table: Table, settings: Settings) -> Table:
    """mice wants clusters as numbers, so a category that is only a cluster goes as its codes."""
    roles = settings.predictor_matrix[[bool(settings.method[b]) for b in settings.blocks]]
    only_cluster = (roles == CLUSTER).any(axis=0) & np.isin(roles, (0, CLUSTER)).all(axis=0)
    columns = [
        Column(column.name) if is_cluster and not settings.where[column.name].size else column
        for column, is_cluster in zip(table.columns, only_cluster, strict=True)
    ]
    values = [
        v if a is b else v + 1 for v, a, b in zip(table.values, columns, table.columns, strict=True)
    ]
    return Table(tuple(columns), tuple(values))


def _models(
    settings: Settings, aliases: Aliases, has_blocks: bool, has_matrix: bool
) -> dict[str, Any]:
    """Blocks, predictor matrix and formulas, in one of the combinations that mice takes."""
    blocks = {b: characters(map(aliases.name, names)) for b, names in settings.blocks.items()}
    rows = dict(zip(settings.blocks, settings.predictor_matrix.astype(float), strict=True))
    if not settings.formulas:
        return {"blocks": aliases.keyed(blocks), "predictorMatrix": aliases.keyed(rows)}
    if has_blocks and has_matrix:
        raise InputError(
            "R's mice cannot take blocks, formulas and predictor_matrix together. Leave one out."
        )
    by_column = {name: rows[b] for b, names in settings.blocks.items() for name in names}
    return {
        "formulas": aliases.keyed(settings.formulas),
        "blocks": aliases.keyed(blocks) if has_blocks else None,
        "predictorMatrix": (
            aliases.keyed({n: by_column[n] for n in aliases.table.names}) if has_matrix else None
        ),
    }


def _visit_sequence(given: Any, settings: Settings, aliases: Aliases) -> Any:
    if given is None or isinstance(given, str):
        return given
    # mice takes a lone name for a keyword, and passes over names that it does not know.
    return [*map(aliases.name, settings.visit_sequence), "", ""]


def _where(table: Table, settings: Settings) -> Any:
    mask = np.zeros((table.n_rows, len(table.columns)), bool)
    for place, name in enumerate(table.names):
        mask[settings.where[name], place] = True
    return mask


def _post(adjust: Post, name: str, table: Table, settings: Settings) -> Any:
    """Bounds for R's own squeeze, or a function that R calls back."""
    if isinstance(adjust, Squeeze):
        return [adjust.lower, adjust.upper]
    rows = settings.where[name]

    def called_back(draws: Any, columns: list[Any]) -> Any:
        current = np.array(table.values)
        current[:, rows] = columns
        return adjust(draws, rows, dict(zip(table.names, current, strict=True)))

    return called_back


def _edited(settings: Settings, result: Mapping[str, Any], aliases: Aliases) -> Settings:
    """The settings as mice left them, after removing what it found constant or collinear."""
    places = [result["blocks"].index(aliases.name(block)) for block in settings.blocks]
    kept = {
        b: name if result["method"][aliases.name(b)] else "" for b, name in settings.method.items()
    }
    return replace(
        settings,
        method=kept,
        predictor_matrix=result["predictors"][places].astype(np.int64),
        visit_sequence=tuple(aliases.restored(block) for block in result["visits"] if block),
        match_r=True,
    )


def _chains(
    table: Table, settings: Settings, result: Mapping[str, Any], m: int, maxit: int
) -> Chains:
    draws = {}
    for name, values in zip(table.names, result["draws"], strict=True):
        shape = m, settings.where[name].size
        draws[name] = values.reshape(shape) if values.size else np.full(shape, np.nan)
    mean, variance = (
        result[trace].reshape(m, maxit, len(draws)).transpose(1, 0, 2).copy()
        for trace in ("mean", "variance")
    )
    return Chains(draws, mean - [column.is_factor for column in table.columns], variance)


def _events(logged: pd.DataFrame | None, aliases: Aliases) -> tuple[Event, ...]:
    if logged is None:
        return ()
    return tuple(
        Event(int(it), int(im), aliases.restored(dep), meth, "note", aliases.restored(out))
        for it, im, dep, meth, out in logged[["it", "im", "dep", "meth", "out"]].to_numpy()
    )


def _warn_of_losses(imp: Mids, asked: Settings) -> None:
    """mice only counts its logged events, and says nothing of the cells that it leaves missing."""
    removed = {e.message: e.method for e in imp.events if e.method in ("constant", "collinear")}
    losses = [
        f"mice took {column.name!r} for {removed[column.name]}{_why(column, values)}, and did not "
        "use it."
        for column, values in zip(imp.table.columns, imp.table.values, strict=True)
        if column.name in removed
    ]
    wanted = {n for block, names in asked.blocks.items() if asked.method[block] for n in names}
    for name, draws in imp.chains.draws.items():
        if name in wanted and (holes := np.isnan(draws).any(axis=0).sum()):
            losses.append(f"mice left {holes} of {draws.shape[1]} cells of {name!r} missing.")
    if losses:
        warn("\n".join(losses), RFaultWarning)


def _why(column: Column, values: FloatArray) -> str:
    if column.kind is Kind.TEXT:
        return " because it is text and not a category"
    return " because it has an infinite value" if np.isinf(values).any() else ""
