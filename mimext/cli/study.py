"""`mimext study`: Monte Carlo studies of imputation methods."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

Command = Callable[..., None]


def _running_options(command: Command) -> Command:
    options = [
        click.option(
            "-o",
            "--output",
            required=True,
            type=click.Path(path_type=Path),
            help="Folder for the results. A rerun with the same folder resumes.",
        ),
        click.option("--workers", type=int, help="Local processes. By default one for each core."),
        click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask scheduler instead."),
        click.option("--imputer", help="'native' (the default), or 'r' for the real mice."),
        click.option("--replicates", type=int, help="In each scenario, instead of the design's."),
        click.option(
            "--progress/--no-progress", default=None, help="By default shown in a terminal."
        ),
        click.option("--report/--no-report", default=True, help="Write report.html (the default)."),
    ]
    for option in reversed(options):
        command = option(command)
    return command


@click.group()
def study() -> None:
    """Compare imputation methods by simulation."""


@study.command()
@click.argument("design")
@_running_options
def run(design: str, imputer: str | None, replicates: int | None, **running: Any) -> None:
    """Run the study that DESIGN describes: a TOML file, or the name of a shipped design."""
    from mimext import study as studies

    given = {"imputer": imputer, "replicates": replicates}
    overrides = {key: value for key, value in given.items() if value is not None}
    results = studies.run(studies.load_design(design, **overrides), **running)
    _say_written(results.folder, running["report"])


def _pick(option: str, kind: type, what: str) -> Callable[[Command], Command]:
    return click.option(option, type=kind, multiple=True, help=f"Only {what}. Can be repeated.")


@study.command()
@_pick("--table", int, "the scenarios of this table, from 10 to 28")
@_pick("--n", int, "this sample size")
@_pick("--n-sim", int, "the scenarios published with this many replicates")
@_pick("--m", int, "this number of imputations")
@_pick("--p-ext", float, "this share of extremes")
@_pick("--p-miss", float, "this share of missing values")
@_pick("--rho", float, "this nominal correlation")
@click.option("--maxit", type=int, help="Iterations. By default 1, which is enough for one column.")
@_running_options
def published(**options: Any) -> None:
    """Regenerate the tables of Brasil (2026), and compare each figure with the published one."""
    from mimext import study as studies

    given = {key: value for key, value in options.items() if value not in (None, ())}
    replication = studies.run_published(**given)
    click.echo(repr(replication))
    _say_written(replication.results.folder, options["report"])


def _say_written(folder: Path, report: bool) -> None:
    names = ["summary.csv", "report.html"] if report else ["summary.csv"]
    click.echo(f"Wrote {' and '.join(str(folder / name) for name in names)}.")
