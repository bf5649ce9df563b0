"""A `Mids` as the object that mice 3.19.0 makes."""

import datetime as dt
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mimext.arrays import FloatArray
from mimext.columns import Column, Kind
from mimext.engine.settings import Post
from mimext.errors import InputError
from mimext.files import PathLike, replacing
from mimext.formulas import parse_formula
from mimext.formulas.terms import sum_of
from mimext.formulas.tree import Name, names_in
from mimext.frames.mids import Mids
from mimext.frames.origin import Unrunnable
from mimext.frames.post import Squeeze
from mimext.frames.reading.rds import RValue
from mimext.frames.rmids.call import CAVEATS, MICE_VERSION, r_name
from mimext.frames.rmids.code import NULL, call_of, formula_of, named_list, numbers, option_value
from mimext.frames.rmids.language import deparse
from mimext.frames.writing.rds import frame_to_r, strings, write_r_object
from mimext.kernels.rstream import RStream

_MOST_TERMS = 100  # a formula nests one deeper with each
_MOST_NUMBERS_AS_TEXT = 10_000
_DAY = 86_400


def write_mids(imp: Mids, path: PathLike) -> None:
    if Path(path).suffix.lower() != ".rds":
        raise InputError(f"For R, save to a name that ends in .rds, not {str(path)!r}.")
    for column in imp.table.columns:
        if any("\0" in text for text in (column.name, *column.levels)):
            raise InputError(f"Column {column.name!r} has a NUL character, which R cannot hold.")
    mids = named_list(_cells(imp) | _settings(imp) | _history(imp))
    with replacing(path) as temporary:
        write_r_object(_classed(mids, "mids"), temporary)


def _classed(value: RValue, *classes: str) -> RValue:
    return replace(value, attributes=value.attributes | {"class": strings(classes)})


def _dimnames(*labels: Iterable[str]) -> RValue:
    return RValue("list", [strings(texts) if texts else NULL for texts in map(list, labels)])


def _named_strings(texts: Mapping[str, str]) -> RValue:
    return RValue("character", list(texts.values()), {"names": strings(texts)})


def _cells(imp: Mids) -> dict[str, RValue]:
    data, names = frame_to_r(imp.source), imp.table.names
    row_names = data.attributes["row.names"]
    automatic = row_names.type == "integer" and np.isnan(row_names.value[0])
    labels = np.arange(1, imp.table.n_rows + 1) if automatic else np.array(row_names.value, object)
    # mice turns row numbers into text, which is slow to write, and R's functions take either.
    as_text = row_names.type == "character" or labels.size <= _MOST_NUMBERS_AS_TEXT

    def names_of(rows: Any) -> RValue:
        if not as_text:
            return numbers("integer", labels[rows])
        return strings(
            label if isinstance(label, str) else f"{label:.0f}" for label in labels[rows]
        )

    frames = {}
    for column, in_r in zip(imp.table.columns, data.value, strict=True):
        vectors = [_vector(draws, column, in_r) for draws in imp.chains.draws[column.name]]
        frame = named_list({str(number): vector for number, vector in enumerate(vectors, 1)})
        frame.attributes["row.names"] = names_of(imp.settings.where[column.name])
        frames[column.name] = _classed(frame, "data.frame")
    dimnames = _dimnames(names_of(slice(None)).value if as_text and not automatic else [], names)
    return {
        "data": data,
        "imp": named_list(frames),
        "m": numbers("double", imp.m),
        "where": numbers("logical", imp.where, dimnames=dimnames),
    }


def _vector(draws: FloatArray, column: Column, in_r: RValue) -> RValue:
    """One imputation's draws, in the type of their column."""
    if np.isnan(draws).all():
        return numbers("logical", draws)
    if column.kind is Kind.TEXT:
        return strings(None if np.isnan(code) else column.levels[int(code)] for code in draws)
    if "Date" in in_r.classes and not column.in_days:  # a filter has left only midnights
        draws = draws / _DAY
    draws = draws.round() if column.in_days else draws + column.is_factor
    fits = not ((draws % 1 > 0) | (np.abs(draws) >= 2**31)).any()
    return RValue(in_r.type if fits else "double", draws, in_r.attributes)


def _settings(imp: Mids) -> dict[str, RValue]:
    settings, names = imp.settings, imp.table.names
    blocks, ignore = settings.blocks, settings.ignore
    blots = {
        block: {
            r_name(o): option_value(v)
            for o, v in settings.blots.get(block, {}).items()
            if v is not None
        }
        for block in blocks
    }
    return {
        "blocks": named_list({block: strings(members) for block, members in blocks.items()}),
        "call": _call(imp),
        "nmis": numbers("integer", imp.nmis, names=strings(names)),
        "method": _named_strings(settings.method),
        "predictorMatrix": numbers(
            "double", settings.predictor_matrix, dimnames=_dimnames(blocks, names)
        ),
        "visitSequence": strings(settings.visit_sequence),
        "formulas": named_list({block: formula_of(_formula(imp, block)) for block in blocks}),
        "calltype": _named_strings(
            {b: "formula" if b in settings.formulas else "pred" for b in blocks}
        ),
        "post": _named_strings({name: _command(settings.post.get(name)) for name in names}),
        "blots": named_list({block: named_list(options) for block, options in blots.items()}),
        "ignore": numbers("logical", np.zeros(imp.table.n_rows) if ignore is None else ignore),
    }


def _call(imp: Mids) -> RValue:
    arguments = {"m": imp.m, "maxit": imp.iteration, "seed": imp.seed} | imp.settings.options
    given = [(r_name(name), option_value(v)) for name, v in arguments.items() if v is not None]
    call = call_of("mice", ("data", RValue("symbol", "data")), *given)
    if imp.origin and imp.origin.caveats:
        call.attributes[CAVEATS] = strings(imp.origin.caveats)
    return call


def _formula(imp: Mids, block: str) -> str:
    """R runs only the formulas that the user gave. It keeps the others for show."""
    settings, names = imp.settings, imp.table.names
    row = settings.predictor_matrix[list(settings.blocks).index(block)]
    left = list(settings.blocks[block])
    if block in settings.formulas:
        return _without_dot(settings.formulas[block], imp)
    right = [name for name, role in zip(names, row, strict=True) if role and name not in left]
    sides = left[:_MOST_TERMS], right if len(right) <= _MOST_TERMS else ["."]
    return " ~ ".join(" + ".join(Name(name).text for name in side) or "1" for side in sides)


def _without_dot(text: str, imp: Mids) -> str:
    """mice writes out a formula's dot before it stores the formula."""
    formula = parse_formula(text, imp.table.columns)
    if "." not in names_in(formula.right):
        return text
    return f"{formula.left.text} ~ {sum_of(formula.terms.written_out()).text}"


def _command(step: Post | None) -> str:
    if isinstance(step, Squeeze):
        bounds = deparse(numbers("double", [step.lower, step.upper]))
        return f"imp[[j]][, i] <- squeeze(imp[[j]][, i], {bounds})"
    if isinstance(step, Unrunnable) and step.language == "R":
        return step.text
    return 'stop("This post-processing was a Python function. Write it in R.")' if step else ""


def _history(imp: Mids) -> dict[str, RValue]:
    state = RStream().random_seed if imp.last_seed_value is None else imp.last_seed_value
    mean = imp.chains.mean + [column.is_factor for column in imp.table.columns]
    log = imp.logged_events.drop(columns="kind").astype({"it": float, "im": float})
    log["dep"] = log["dep"].where(log["dep"] != log["out"], "")
    today = (dt.date.today() - dt.date(1970, 1, 1)).days
    version = RValue("list", [numbers("integer", MICE_VERSION.split("."))])
    return {
        "seed": numbers("logical", np.nan) if imp.seed is None else numbers("double", imp.seed),
        "iteration": numbers("double", imp.iteration),
        "lastSeedValue": numbers("integer", state),
        "chainMean": _trace(imp, mean),
        "chainVar": _trace(imp, imp.chains.variance),
        "loggedEvents": frame_to_r(log.set_axis(pd.RangeIndex(1, len(log) + 1)))
        if len(log)
        else NULL,
        "version": _classed(version, "package_version", "numeric_version"),
        "date": _classed(numbers("double", today), "Date"),
    }


def _trace(imp: Mids, values: FloatArray) -> RValue:
    if imp.iteration and np.isnan(imp.chains.mean).all():
        return NULL
    iterations = [str(number) for number in range(1, imp.iteration + 1)]
    chains = [f"Chain {number}" for number in range(1, imp.m + 1)]
    dimnames = _dimnames(imp.table.names, iterations, chains)
    return numbers("double", values.transpose(2, 0, 1), dimnames=dimnames)
