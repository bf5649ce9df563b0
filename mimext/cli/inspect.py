"""`mimext inspect`: how a table is read and would be imputed, before a long run."""

import warnings
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import click

from mimext.cli import options as shared
from mimext.errors import InputError, MimextError, listed

if TYPE_CHECKING:
    import pandas as pd

    from mimext.frames.mids import Mids
    from mimext.frames.reading.source import Source

_TRIAL_ITERATIONS = 2
_HEADINGS = ("column", "type", "missing", "method", "predictors", "values")


@click.command(epilog=shared.FILE_HELP)
@click.argument("file")
@shared.imputation_options
@shared.reading_options
def inspect(file: str, **options: Any) -> None:
    """Show a table's types, levels, missing cells, methods and corrections.

    It takes the options of `mimext impute`, and tries them on one short chain.
    """
    arguments = shared.mice_arguments(options)
    source = shared.read_source(file, options)
    click.echo(_headline(source))
    try:
        dry = _trial(source.checked(), arguments, 0)
    except MimextError:
        click.echo(_column_table(source, {}))
        raise
    click.echo(_column_table(source, _models(dry)))
    click.echo(_findings(_trial(source, arguments, _TRIAL_ITERATIONS)))


def _trial(source: "Source", arguments: Mapping[str, Any], iterations: int) -> "Mids":
    from mimext.engine.settings import checked_counts
    from mimext.frames.mice import mice

    _, maxit = checked_counts(arguments["m"], arguments["maxit"])
    seed = 1 if arguments["seed"] is None else arguments["seed"]
    short = {**arguments, "m": 1, "maxit": min(maxit, iterations), "seed": seed}
    with warnings.catch_warnings():
        # Events are shown from the log. Other warnings come once, from the longer trial.
        warnings.filterwarnings("ignore", "Column " if iterations else "")
        return mice(source.data, **short)


def _headline(source: "Source") -> str:
    absent = source.data.isna()
    rows, complete = len(absent), int((~absent.any(axis=1)).sum())
    return (
        f"{rows:,} rows, {complete:,} of them complete; {len(source.names):,} columns; "
        f"{absent.to_numpy().sum():,} missing cells\n"
    )


def _models(imp: "Mids") -> dict[str, tuple[str, str]]:
    from mimext.frames.display import overview

    table = overview(imp)
    return dict(zip(table.index, zip(table.method, table.predictors, strict=True), strict=True))


def _column_table(source: "Source", models: Mapping[str, tuple[str, str]]) -> str:
    rows: list[tuple[str, ...]] = [_HEADINGS]
    for name in source.names:
        if name in source.data:
            series = source.data[name]
            kind, values = _described(name, series)
            share = f"{series.isna().sum():,} ({series.isna().mean():.0%})" * series.hasnans
            rows.append((name, kind, share or "0", *models.get(name, ("", "")), values))
        else:
            rows.append((name, "unreadable" if name in source.problems else "excluded", *[""] * 4))
    rows = [(name if name.isprintable() else repr(name), *rest) for name, *rest in rows]
    widths = [max(map(len, cells)) for cells in zip(*rows, strict=True)]
    return "".join("  ".join(map(str.ljust, row, widths)).rstrip() + "\n" for row in rows)


def _described(name: str, series: "pd.Series[Any]") -> tuple[str, str]:
    """A column's type, in the words of --type, and its levels or range."""
    from mimext.columns import Kind
    from mimext.frames.encoding import encode_column

    try:
        column, _ = encode_column(name, series)
    except InputError:
        return "unusable", ""
    seen = series.dropna()
    if not column.is_numeric:
        count = f"{len(column.levels):,} different: " * (len(column.levels) > 12)
        shown = listed(column.levels, limit=3 if count else 12)
        return "category" if column.kind is Kind.FACTOR else column.kind.value, count + shown
    if column.time:
        ends = (str(end).removesuffix(" 00:00:00") for end in (seen.min(), seen.max()))
        return "date" if "date" in column.time else "time", " to ".join(ends) * bool(len(seen))
    if len(distinct := seen.unique()) <= 5:  # perhaps the codes of a category
        return "number", ", ".join(f"{value:.7g}" for value in sorted(distinct))
    return "number", f"{seen.min():.7g} to {seen.max():.7g}"


def _findings(trial: "Mids") -> str:
    lines = [f"{e.kind.capitalize()}: {e.message}" for e in trial.events if e.kind != "note"]
    notes = dict.fromkeys(
        f"  {e.column} ({e.method}): {e.message if e.iteration else 'left out'}"
        for e in trial.events
        if e.kind == "note"
    )
    if notes:
        lines += ["Logged as in R, such as predictors that a model drops:", *notes]
    if not any(event.kind in ("correction", "fault") for event in trial.events):
        lines.append(f"No correction fired in a trial of {trial.iteration} iterations.")
    return "\n".join(lines)
