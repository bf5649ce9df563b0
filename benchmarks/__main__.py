"""Time mimext beside live R and its Python peers, on tables drawn from a fresh seed.

Prints a Markdown table as it goes. Run it on an idle machine; all of it takes about 15 minutes.
"""

import itertools
import json
import secrets
import tempfile
import warnings
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path

import click
from threadpoolctl import threadpool_limits

from benchmarks import interfaces, methods, scale
from benchmarks.chart import draw_chart
from benchmarks.timing import Timing
from mimext.files import replacing

PARTS = (
    "methods",
    "peers",
    "start-up",
    "commands",
    "transformer",
    "analyses",
    "readers",
    "study",
    "verify",
    "threads",
    "rows",
    "largest",
)


def timings(
    parts: tuple[str, ...], only: tuple[str, ...], seed: int, folder: Path
) -> Iterator[Timing]:
    generators = (
        methods.beside_r(seed, only),
        methods.beside_peers(seed),
        interfaces.start_up(),
        interfaces.commands(seed, folder),
        interfaces.transformer(seed),
        interfaces.analyses(seed, folder),
        interfaces.readers(seed, folder),
        interfaces.study(),
        interfaces.verification(seed, folder),
        scale.threads(seed),
        scale.rows(seed),
        scale.largest(seed),
    )
    by_name = dict(zip(PARTS, generators, strict=True))
    return itertools.chain.from_iterable(by_name[part] for part in parts or PARTS)


@click.command(help=__doc__)
@click.argument("parts", nargs=-1, type=click.Choice(PARTS))
@click.option("--method", "only", multiple=True, help="Of the methods, time only this one.")
@click.option("--seed", default=lambda: secrets.randbelow(10**6), type=int, help="Of the tables.")
@click.option("--json", "record", type=Path, help="Write the timings here too.")
@click.option("--chart", type=Path, help="Draw the methods' ratios to R in this image file.")
def main(
    parts: tuple[str, ...],
    only: tuple[str, ...],
    seed: int,
    record: Path | None,
    chart: Path | None,
) -> None:
    click.echo(f"Seed {seed}\n\n| Job | Table | Seconds | Beside | Its seconds | Ratio | Peak MB |")
    click.echo("|---|---|---|---|---|---|---|")
    results = []
    with (
        tempfile.TemporaryDirectory() as folder,
        threadpool_limits(1),
        warnings.catch_warnings(action="ignore"),
    ):
        for t in timings(parts, only, seed, Path(folder)):
            memory = "" if t.peak_megabytes is None else f"{t.peak_megabytes:.1f}"
            cells = (
                t.job,
                t.table,
                f"{t.seconds:.3g}",
                t.rival,
                f"{t.rival_seconds:.3g}",
                f"{t.ratio:.1f}",
                memory,
            )
            click.echo(f"| {' | '.join(cells)} |")
            results.append(t)
    if record:
        with replacing(record) as temporary:
            temporary.write_text(json.dumps([asdict(timing) for timing in results], indent=1))
    if chart:
        draw_chart(results, chart)


if __name__ == "__main__":
    main()
