"""CPU time of one study replicate, in plain R and in mimext, at equal settings.

    python benchmarks/study.py

A replicate is both twins and all six methods, with m = 5. It needs `mimext r install`.
"""

import time
import warnings
from pathlib import Path

import click

import mimext_rbridge as rb
from mimext.study import load_design
from mimext.study.replicate import run_replicate

SCRIPT = Path(__file__).with_name("study_replicate.R").resolve()
_IN_R = "function(script, ...) { source(script, local = TRUE); seconds_per_replicate(...) }"


def seconds_in_r(n: int, maxit: int, replicates: int) -> float:
    with rb.matprod("default"), warnings.catch_warnings(action="ignore", category=rb.RWarning):
        return rb.call(_IN_R, str(SCRIPT), n, maxit, replicates)


def seconds_in_mimext(n: int, maxit: int, replicates: int) -> float:
    design = load_design({"maxit": maxit, "baselines": [], "match_r": True, "grid": {"n": n}})

    def run(number: int) -> None:
        for twin in design.scenarios:
            if errors := [r["error"] for r in run_replicate(design, twin, number) if r["error"]]:
                raise click.ClickException(errors[0])

    run(0)  # loads the kernels
    start = time.process_time()
    for number in range(1, replicates + 1):
        run(number)
    return (time.process_time() - start) / replicates


@click.command(help=__doc__)
@click.option("--n", "sizes", multiple=True, default=(20, 500), show_default=True)
@click.option("--maxit", "iterations", multiple=True, default=(1, 5), show_default=True)
@click.option("--replicates", default=3, show_default=True, help="In R; mimext runs 30 times more.")
def main(sizes: tuple[int, ...], iterations: tuple[int, ...], replicates: int) -> None:
    click.echo("| n | maxit | R (s) | mimext (ms) | Ratio |\n|---|---|---|---|---|")
    for n in sizes:
        for maxit in iterations:
            theirs = seconds_in_r(n, maxit, replicates)
            ours = seconds_in_mimext(n, maxit, 30 * replicates)
            click.echo(
                f"| {n} | {maxit} | {theirs:.2f} | {1000 * ours:.1f} | {theirs / ours:.0f} |"
            )


if __name__ == "__main__":
    main()
