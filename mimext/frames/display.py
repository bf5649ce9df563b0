"""How a `Mids` shows in a terminal and in a notebook."""

import html
from typing import TYPE_CHECKING

import pandas as pd

if TYPE_CHECKING:
    from mimext.frames.mids import Mids

_MOST_ROWS = 60


def mids_text(imp: "Mids") -> str:
    return "\n".join([_headline(imp), overview(imp).to_string(max_rows=_MOST_ROWS), *_events(imp)])


def mids_html(imp: "Mids") -> str:
    headline, *events = (f"<p>{html.escape(text)}</p>" for text in [_headline(imp), *_events(imp)])
    return "".join([headline, overview(imp).to_html(max_rows=_MOST_ROWS), *events])


def overview(imp: "Mids") -> pd.DataFrame:
    """A row for each column: its type in R, its missing cells and its model."""
    settings = imp.settings
    block_of = {name: block for block, names in settings.blocks.items() for name in names}
    counts = dict(zip(settings.blocks, (settings.predictor_matrix != 0).sum(axis=1), strict=True))
    rows = []
    for column, missing in zip(imp.table.columns, imp.nmis, strict=True):
        block = block_of.get(column.name, "")
        method = settings.method.get(block, "")
        modelled = method and not method.startswith("~")
        predictors = settings.formulas.get(block, str(counts[block])) if modelled else ""
        rows.append((column.kind.value, missing, method, predictors))
    return pd.DataFrame(rows, list(imp.table.names), ["type", "missing", "method", "predictors"])


def _headline(imp: "Mids") -> str:
    rows, columns = imp.source.shape
    seed = "" if imp.seed is None else f", seed {imp.seed}"
    size = f"{rows:,} rows x {columns:,} columns"
    return f"Mids: {imp.m} imputations of {size}, {imp.iteration} iterations{seed}"


def _events(imp: "Mids") -> list[str]:
    notes = sum(event.kind == "note" for event in imp.events)
    lines = [f"{e.kind.capitalize()}: {e.message}" for e in imp.events if e.kind != "note"]
    return lines + [f"{notes} routine events are in .logged_events."] * bool(notes)
