"""The tables of an audit. None holds a row's values unless they are asked for."""

from collections import Counter
from collections.abc import Mapping
from itertools import islice
from typing import Any

import numpy as np

import mimext_rbridge as rb
from mimext.columns import Column, Kind, Table
from mimext.frames.mids import Mids
from mimext_rbridge.aliases import Aliases
from mimext_validation.cells import Comparison, method_of
from mimext_validation.digests import data_digest, settings_digest
from mimext_validation.figures import MOST_LEVELS_SHOWN
from mimext_validation.report import Rows, Section, facts
from mimext_validation.verdicts import Outcome

_MOST_CELLS = 50
_MOST_EVENTS = 200
_R_TYPES = """function(data) {
  unname(lapply(data, function(x) list(class(x)[1], as.list(levels(x)))))
}"""


def cells_by_column(ours: Mids, comparison: Comparison) -> Section:
    rows = [
        {
            "column": name,
            "method": method_of(ours, name),
            "cells": differs.size,
            "differing": int(differs.sum()),
            "largest gap": comparison.gaps[name],
            "outcome": Outcome.DIFFERENT if differs.any() else Outcome.EQUAL,
        }
        for name, differs in comparison.differs.items()
    ]
    return Section("Cells by column", "Gaps are in standard deviations of the column.", rows)


def differing_cells(ours: Mids, theirs: Mids, comparison: Comparison, show_values: bool) -> Section:
    found = (
        (name, chain, cell)
        for name, differs in comparison.differs.items()
        for chain, cell in np.argwhere(differs)[:_MOST_CELLS].tolist()
    )
    rows: Rows = []
    for name, chain, cell in islice(found, _MOST_CELLS):
        row = int(ours.settings.where[name][cell])
        rows.append({"column": name, "row": row + 1, "imputation": chain + 1})
        if show_values:
            column = ours.table.columns[ours.table.names.index(name)]
            rows[-1]["row label"] = ours.table.row_label(row)
            for side, imp in (("mimext", ours), ("R", theirs)):
                rows[-1][side] = _value(column, float(imp.chains.draws[name][chain, cell]))
    text = f"At most {_MOST_CELLS} are listed. Rows count from 1, in the order of the table."
    return Section("Cells that differ", text, rows)


def _value(column: Column, number: float) -> str:
    return column.levels[int(number)] if column.levels and np.isfinite(number) else repr(number)


def types_in_r(table: Table) -> list[str]:
    """What R says of the data frame that the bridge gives to mice."""
    aliases = Aliases(table)
    found = rb.call(_R_TYPES, aliases.data_frame(table))
    return [_type(kind, [*map(aliases.restored, levels)]) for kind, levels in found]


def _type(kind: str, levels: list[str]) -> str:
    if len(levels) > MOST_LEVELS_SHOWN:
        return f"{kind}: {len(levels)} levels"
    return f"{kind}: {', '.join(levels)}" if levels else kind


def _own_type(column: Column) -> str:
    listed = column.kind in (Kind.FACTOR, Kind.ORDERED)
    return _type(column.time or column.kind.value, list(column.levels) * listed)


def set_aside(imp: Mids) -> list[str]:
    return [event.message for event in imp.events if event.method in ("constant", "collinear")]


def of_runs(sides: Mapping[str, Mids], r_types: list[str] | None) -> dict[str, Section]:
    """The data, settings, models and events, as each side had them."""
    imp = next(iter(sides.values()))
    types = {side: [*map(_own_type, run.table.columns)] for side, run in sides.items()}
    types |= {"R": r_types} if r_types else {}
    columns = [
        {"column": name, "missing": int(np.isnan(imp.table.values[place]).sum())}
        | {f"type in {side}": kinds[place] for side, kinds in types.items()}
        for place, name in enumerate(imp.table.names)
    ]
    models = [
        {"block": block}
        | {f"method in {side}": run.settings.method[block] for side, run in sides.items()}
        | {f"predictors in {side}": _predictors(run, block) for side, run in sides.items()}
        for block in imp.settings.blocks
        if any(run.settings.method[block] for run in sides.values())
    ]
    run_facts: dict[str, Any] = {
        "rows": imp.table.n_rows,
        "m": imp.m,
        "iterations": imp.iteration,
        "seed": imp.seed,
        "visit sequence": ", ".join(imp.visit_sequence),
        "options": ", ".join(f"{name}={v!r}" for name, v in imp.settings.options.items()) or "none",
        "SHA-256 of the data": data_digest(imp.table),
        "SHA-256 of the settings": settings_digest(imp),
    }
    events = [row for side, run in sides.items() for row in _events(side, run)]
    run_facts |= {f"events logged by {side}": len(run.events) for side, run in sides.items()}
    return {
        "run": facts("The run", "", run_facts),
        "types": Section("Types and levels", "", columns),
        "models": Section("Methods and predictors", "After each side's screening.", models),
        "events": Section("Logged events", "Repeated events are counted.", events),
    }


def _predictors(imp: Mids, block: str) -> str:
    roles = imp.settings.predictor_matrix[list(imp.settings.blocks).index(block)]
    used = [name for name, role in zip(imp.table.names, roles, strict=True) if role]
    return imp.settings.formulas.get(block) or ", ".join(used)


def _events(side: str, imp: Mids) -> Rows:
    counts = Counter(
        (event.column, event.method, event.kind, event.message) for event in imp.events
    )
    names = ("side", "column", "method", "kind", "message", "times")
    return [
        dict(zip(names, (side, *event, times), strict=True))
        for event, times in counts.most_common(_MOST_EVENTS)
    ]
