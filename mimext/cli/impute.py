"""`mimext impute`: a table in, the long format and a pooled analysis out."""

import re
import warnings
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

from mimext.cli import options as shared
from mimext.cli.options import Options
from mimext.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

    from mimext.frames.mids import Mids
    from mimext.frames.reading.source import Source


@click.command(epilog=shared.FILE_HELP)
@click.argument("file")
@click.option(
    "-o",
    "--output",
    metavar="OUT",
    help="For the long format: a .csv, .tsv, .xlsx, .parquet, .rds, .sav or .dta file.",
)
@click.option("--include", is_flag=True, help="Start OUT with the incomplete table, as .imp 0.")
@click.option("--save", metavar="PATH", help="Save the Mids, for mimext.load or (.rds) for R.")
@shared.imputation_options
@shared.analysis_options
@click.option("--exponentiate", is_flag=True, help="Show odds, rate or hazard ratios.")
@shared.reading_options
def impute(file: str, output: str | None, include: bool, save: str | None, **options: Any) -> None:
    """Impute a table, and pool an analysis of it."""
    if shared.model_of(options) is None and not (output or save):
        raise click.UsageError("Give -o OUT for the imputations, or else --fit or --save.")
    shared.check_outputs(file, output, save)
    arguments = shared.mice_arguments(options)

    from mimext.frames.analysis.provenance import warn_of_dry_run
    from mimext.frames.mice import mice
    from mimext.frames.writing.table import output_format, write_table
    from mimext.kernels.rstream import fresh_seed

    if output:
        output_format(output)
    source = shared.read_source(file, options).checked()
    pooled_table = _analysis(file, options) if options["fit"] else None
    _rehearse(source, arguments, pooled_table, output, include, save)
    if arguments["seed"] is None:
        arguments["seed"] = seed = fresh_seed()
        click.echo(f"Drew the seed {seed}. To repeat this run, give --seed {seed}.", err=True)
    imp = mice(source.data, **arguments)
    # The files come first, so that a model that fails does not cost the run.
    if output:
        warn_of_dry_run(imp, imp.table.names)
        long = _long_format(imp, source, include)
        write_table(long, output)
        click.echo(f"Wrote {imp.m} imputations, {len(long):,} rows, to {output}.", err=True)
    if save:
        imp.save(save)
        click.echo(f"Saved the Mids to {save}.", err=True)
    if pooled_table:
        click.echo(pooled_table(imp))


def _rehearse(
    source: "Source",
    arguments: Options,
    pooled_table: Callable[["Mids"], str] | None,
    output: str | None,
    include: bool,
    save: str | None,
) -> None:
    """Every step after a run without iterations, so that a mistake shows before the long wait."""
    import tempfile
    from pathlib import Path

    from mimext.engine.limits import check_memory
    from mimext.engine.settings import checked_counts
    from mimext.frames.mice import mice
    from mimext.frames.writing.table import check_writable

    m, _ = checked_counts(arguments["m"], arguments["maxit"])
    with warnings.catch_warnings(action="ignore"):
        dry = mice(source.data, **{**arguments, "m": min(m, 2), "maxit": 0, "seed": 1})
        if output:
            n_rows = (m + include) * len(source.data)
            check_memory(n_rows * len(source.names), "The long format", "Lower --m, or use --save.")
            check_writable(_long_format(dry, source, include), output, n_rows)
        if save:
            with tempfile.TemporaryDirectory() as folder:
                dry.save(Path(folder, Path(save).name))
        if pooled_table:
            pooled_table(dry)


def _long_format(imp: "Mids", source: "Source", include: bool) -> "pd.DataFrame":
    """With the file's columns in its order, those that were left out among them."""
    import numpy as np

    added = [".imp", ".id"]
    for name in set(added).intersection(source.names):
        raise InputError(
            f"The long format adds a column {name!r}, and the table has one. Rename it."
        )
    long = imp.complete("long", include)
    rows = np.arange(len(long)) % len(source.data)
    for name, values in source.verbatim.items():
        if name in source.data and source.data[name].hasnans:
            source.warn_of_lost_digits(name)
        else:
            long[name] = values.take(rows)
    return long[source.names + added]


def _analysis(file: str, options: Options) -> Callable[["Mids"], str]:
    """Gives the pooled table. The formula may name columns that the imputation leaves out."""
    from mimext.frames.analysis.pooling import pool

    named = [
        name
        for name in options["exclude"]
        if re.search(rf"(?<![\w.]){re.escape(name)}(?![\w.])", options["fit"])
    ]
    further = {}
    if named:
        rest = [name for name in options["exclude"] if name not in named]
        with warnings.catch_warnings(action="ignore"):  # they were shown at the first reading
            data = shared.read_source(file, {**options, "exclude": rest}).checked().data
        further = {name: data[name] for name in named}

    def pooled_table(imp: "Mids") -> str:
        pooled = pool(shared.fit_model(imp.assign(**further), options))
        table = pooled.summary(conf_int=True, exponentiate=options["exponentiate"])
        return table.rename_axis(None).to_string(float_format="{:.7g}".format)

    return pooled_table
