"""A mids object that R saved, as a `Mids`."""

import re
import sys
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mimext.arrays import FloatArray, IntArray
from mimext.columns import Column, Kind, Table
from mimext.engine.limits import MOST_DESIGN_COLUMNS, check_memory
from mimext.engine.sampler import Chains
from mimext.engine.settings import Blocks, Post, Settings, known_name, resolve_blocks
from mimext.errors import InputError, MimextError, listed, unknown
from mimext.files import PathLike
from mimext.frames.encoding import encode, encode_like
from mimext.frames.mids import Mids
from mimext.frames.origin import Unrunnable
from mimext.frames.post import Squeeze
from mimext.frames.reading.rds import RValue, column_from_r, frame_from_r, read_r_object
from mimext.frames.rmids.call import python_name, read_call
from mimext.frames.rmids.language import deparse, literal
from mimext.kernels.rstream import RStream, checked_seed
from mimext.methods.task import true_or_false, whole_number
from mimext.policy import Event

Parts = dict[str, RValue]
_NULL = RValue("NULL")
_NEEDED = ("data", "imp", "m", "where", "blocks", "method", "predictorMatrix", "visitSequence")
_NUMBER = r"([-+]?(?:Inf|(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?))L?"


def read_mids(path: PathLike, name: str | None = None, *, match_r: bool = False) -> Mids:
    """Read a mids object that R saved with `saveRDS` or `save`. No code in the file is run.

    Args:
        path: An .rds, .RData or .rda file.
        name: Which object to read, if the file has several mids objects.
        match_r: Whether continuing the run reproduces R's faults.

    `origin` holds the stored call, the version of mice, and every reason why one run from the
    seed might not give these draws.
    """
    true_or_false("match_r", match_r)
    parts = _mids_in(_deeply_read(path), str(path), name).as_dict()
    if absent := [part for part in _NEEDED if parts.get(part, _NULL).type == "NULL"]:
        raise InputError(
            f"The mids object in {str(path)!r} lacks {listed(absent)}. It is damaged, or older "
            "than mice 3.0."
        )
    try:
        return _converted(parts, match_r)
    except MimextError:
        raise
    except (AttributeError, IndexError, KeyError, RecursionError, TypeError, ValueError) as error:
        raise InputError(
            f"The parts of the mids object in {str(path)!r} do not fit together ({error})."
        ) from error


def _deeply_read(path: PathLike) -> RValue:
    """Each predictor nests a stored formula one deeper, and the parser recurses."""
    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(max(limit, 4 * MOST_DESIGN_COLUMNS))
    try:
        return read_r_object(path)
    finally:
        sys.setrecursionlimit(limit)


def _mids_in(saved: RValue, path: str, name: str | None) -> RValue:
    if "mids" in saved.classes and saved.type == "list":
        return saved
    objects = saved.as_dict() if saved.type == "pairlist" else {}
    found = {key: value for key, value in objects.items() if "mids" in value.classes}
    if not found:
        held = listed(objects) if objects else f"a {(saved.classes or [saved.type])[0]}"
        raise InputError(f"{path!r} holds {held}, and no mids object. Save what mice() returned.")
    if name is None and len(found) > 1:
        raise InputError(f"{path!r} holds the mids objects {listed(found)}. Choose one by name=.")
    if name is not None and name not in found:
        raise unknown("mids object", name, found)
    return _mids_in(found[name or next(iter(found))], path, None)


def _converted(parts: Parts, match_r: bool) -> Mids:
    data = frame_from_r(parts["data"])
    table = encode(data)
    settings = _settings(parts, table)
    version = ".".join(f"{n:.0f}" for v in parts.get("version", _NULL).value or () for n in v.value)
    options, origin = read_call(parts.get("call", _NULL), settings.method.values(), version)
    seed, state = _seed(parts.get("seed", _NULL)), _state(parts.get("lastSeedValue", _NULL))
    caveats = list(origin.caveats)
    if state is not None and state[0] != RStream(0).random_seed[0]:
        caveats.append("R was not using its default random generators.")
    if parts.get("chainMean", _NULL).type == "NULL":
        caveats.append("It has no traces, so its rows were changed after the run.")
    caveats += [
        f"The post-processing of {column!r} is {step!r}."
        for column, step in settings.post.items()
        if isinstance(step, Unrunnable)
    ]
    return Mids(
        data,
        table,
        replace(settings, options=options, match_r=match_r),
        _chains(parts, data, table, settings.where),
        _events(parts.get("loggedEvents", _NULL)),
        seed,
        state,
        replace(origin, caveats=tuple(dict.fromkeys(caveats))),
    )


def _array(part: RValue) -> FloatArray:
    return part.value.reshape(part.attribute("dim").astype(int), order="F")


def _settings(parts: Parts, table: Table) -> Settings:
    members = {block: names.value for block, names in parts["blocks"].as_dict().items()}
    blocks = resolve_blocks(table.names, members)
    where = parts["where"].value.reshape(len(table.columns), table.n_rows).T == 1
    methods = parts["method"].as_dict()
    ignore = parts.get("ignore", _NULL).value
    visited = parts["visitSequence"]
    if visited.type != "character":
        visited = RValue("character", [list(blocks)[int(place) - 1] for place in visited.value])
    return Settings(
        blocks=blocks,
        method={block: methods.get(block, "").strip() for block in blocks},
        predictor_matrix=_predictor_matrix(parts["predictorMatrix"], blocks, table),
        visit_sequence=tuple(
            known_name("block in visitSequence:", b, blocks) for b in visited.value
        ),
        where={name: where[:, j].nonzero()[0] for j, name in enumerate(table.names)},
        ignore=ignore.reshape(table.n_rows) == 1 if np.any(ignore) else None,
        formulas=_formulas(parts, blocks),
        post=_post(parts.get("post", _NULL).as_dict(), table),
        blots={
            block: {python_name(key): literal(value) for key, value in options.as_dict().items()}
            for block, options in parts.get("blots", _NULL).as_dict().items()
            if options.value and block in blocks
        },
    )


def _predictor_matrix(part: RValue, blocks: Blocks, table: Table) -> IntArray:
    """R finds a row by its name, but a column by its place."""
    rows = dict(zip(part.attribute("dimnames")[0].value, _array(part), strict=True))
    matrix = np.zeros((len(blocks), len(table.columns)), np.int64)
    for place, block in enumerate(blocks):
        matrix[place] = np.nan_to_num(rows.get(block, 0))
    return matrix


def _formulas(parts: Parts, blocks: Blocks) -> dict[str, str]:
    """Those that R uses. Where it records that has changed between versions of mice."""
    kinds = parts.get("calltype") or parts.get("modeltype")
    kinds = kinds or parts["blocks"].attributes.get("calltype", _NULL)
    formulas = parts.get("formulas", _NULL).as_dict()
    return {b: deparse(formulas[b]) for b in blocks if kinds.as_dict().get(b) == "formula"}


def _post(commands: dict[str, str], table: Table) -> dict[str, Post]:
    return {
        column.name: _squeeze(commands[column.name], column) or Unrunnable(commands[column.name])
        for column in table.columns
        if commands.get(column.name)
    }


def _squeeze(command: str, column: Column) -> Squeeze | None:
    """Recognise `imp[[j]][, i] <- squeeze(imp[[j]][, i], c(1, 25))`."""
    name = re.escape(column.name)
    cells = rf"""imp(?:\[\[(?:j|"{name}"|'{name}')\]\]|\${name})\[,i\]"""
    bounds = rf"(?:bounds=)?c\({_NUMBER},{_NUMBER}\)"
    pattern = rf"{cells}(?:<-|=)(?:mice::)?squeeze\((?:x=)?{cells},{bounds}\);?"
    match = re.fullmatch(pattern, "".join(command.split()))
    if match and column.is_numeric and float(match[1]) <= float(match[2]):
        return Squeeze(float(match[1]), float(match[2]))
    return None


def _chains(parts: Parts, data: pd.DataFrame, table: Table, where: dict[str, IntArray]) -> Chains:
    m = whole_number("m", float(parts["m"].value[0]), least=1)
    iteration = whole_number("iteration", float(parts["iteration"].value[0]), least=0)
    cells = sum(rows.size + 2 * iteration for rows in where.values())
    check_memory(m * cells, "The mids object", "Check its m and its iteration.")
    draws = {}
    for j, column in enumerate(table.columns):
        # R's complete() goes by place, whatever the names say.
        imputed, count = parts["imp"].value[j].value, where[column.name].size
        draws[column.name] = np.full((m, count), np.nan)
        if not count or imputed is None:
            continue
        if [len(one.value) for one in imputed] != [count] * m:
            raise InputError(
                f"The mids object should hold {m} imputations of {count} cells for column "
                f"{column.name!r}, and does not."
            )
        for place, one in enumerate(imputed):
            draws[column.name][place] = _encoded(
                one, parts["data"].value[j], data.iloc[:, j], column
            )
    mean, variance = (
        _trace(parts.get(p, _NULL), table, iteration, m) for p in ("chainMean", "chainVar")
    )
    return Chains(draws, mean - [column.is_factor for column in table.columns], variance)


def _encoded(drawn: RValue, in_r: RValue, original: "pd.Series[Any]", column: Column) -> FloatArray:
    if column.is_factor or drawn.type == "character":
        return encode_like(original.dtype, column, column_from_r(column.name, drawn))
    if column.time:  # draws of times may have lost their class
        times = column_from_r(column.name, replace(drawn, attributes=in_r.attributes))
        return encode_like(original.dtype, column, times)
    if column.kind is Kind.LOGICAL and not np.isin(np.nan_to_num(drawn.value), (0, 1)).all():
        raise InputError(
            f"Column {column.name!r} is logical, but R filled it with other numbers than 0 and 1. "
            "Make it numeric in R."
        )
    return drawn.value


def _trace(part: RValue, table: Table, iteration: int, m: int) -> FloatArray:
    """Shape (iteration, m, columns), and NaN where R has kept none."""
    trace = np.full((iteration, m, len(table.columns)), np.nan)
    if iteration and list(part.attribute("dim", ()))[1:] == [iteration, m]:
        for name, values in zip(part.attribute("dimnames")[0].value, _array(part), strict=True):
            if name in table.names:
                trace[:, :, table.names.index(name)] = values
    return trace


def _seed(part: RValue) -> int | None:
    number = float("nan") if part.value is None or not len(part.value) else float(part.value[0])
    return None if np.isnan(number) else checked_seed(np.trunc(number))


def _state(part: RValue) -> NDArray[np.int32] | None:
    if part.type != "integer" or not part.value.size:
        return None
    # To R, one of the 2^32 words looks like NA.
    return np.nan_to_num(part.value, nan=np.iinfo(np.int32).min).astype(np.int32)


def _events(part: RValue) -> tuple[Event, ...]:
    if not part.value:
        return ()
    log = frame_from_r(part)
    return tuple(
        # Before sampling R names the column under `out` alone.
        Event(int(it), int(im), str(dep if it else dep or out), str(meth), "note", str(out))
        for it, im, dep, meth, out in zip(
            log["it"], log["im"], log["dep"], log["meth"], log["out"], strict=True
        )
    )
