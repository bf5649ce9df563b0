"""The figures of docs/robust.md that no study design gives."""

import subprocess
import tempfile
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path

import click
import numpy as np
import pandas as pd
from statsmodels.robust.resistant_linear_model import RLMDetSMM
from threadpoolctl import threadpool_limits

import mimext as mx
import mimext_rbridge as rb
from benchmarks.timing import seconds, seconds_in_r
from mimext.inference.mm import fit_lmrob
from mimext.study import load_design
from mimext.study.analyses import pooled
from mimext.study.frames import as_data_frame
from mimext.study.replicate import Replicate, draw_replicate

SPOILT = ["vertical", "leverage_incomplete", "leverage_complete", "cellwise"]
_LMROB = """function(d) {
    fit <- suppressWarnings(robustbase::lmrob(y ~ ., d, k.max = 2000, max.it = 500))
    fit$scale
}"""
_VIM = """files <- commandArgs(TRUE); set.seed(1)
fill <- function(d) VIM::imputeRobust(x2 ~ y + x1, d, method = "MM", uncert = "normalerror")$x2
all <- read.csv(files[1])
draws <- lapply(split(all[-1], all[[1]]), function(d) replicate(5, suppressWarnings(fill(d))))
write.csv(do.call(rbind, draws), files[2], row.names = FALSE)"""


def cells(count: int, **grid: object) -> Iterator[list[Replicate]]:
    design = load_design({"grid": {"analysis": "lmrob", **grid}})
    for scenario in design.scenarios:
        yield [draw_replicate(design, scenario, number) for number in range(count)]


def lmrob() -> None:
    ratios = []
    rb.call("set.seed", 1)
    for replicates in cells(25, n=[80, 200], predictors=[2, 5], contamination=["none", *SPOILT]):
        for replicate in replicates:
            design = replicate.model.variables(replicate.full[np.newaxis])
            data = pd.DataFrame(replicate.full.T, columns=replicate.model.names)
            ratios.append(fit_lmrob(design).scales[0] / rb.call(_LMROB, data) - 1)
    better, worse = (sum(sign * ratio > 1e-5 for ratio in ratios) for sign in (-1, 1))
    print(f"Of {len(ratios)} S scales, {better} are smaller than R's and {worse} larger")
    x, y = np.column_stack((np.ones(len(data)), design[0, :-1].T)), design[0, -1]
    times = {
        "mimext": seconds(lambda: fit_lmrob(design)),
        "robustbase": seconds_in_r(_LMROB, data),
        "statsmodels": seconds(lambda: RLMDetSMM(y, x).fit()),
    }
    print(data.shape, {name: f"{value * 1e3:.1f} ms" for name, value in times.items()})


def warning() -> None:
    def rate(tables: list[pd.DataFrame]) -> float:
        logs = (mx.mice(table, m=1, maxit=1, seed=1).logged_events.out for table in tables)
        return float(np.mean([log.str.endswith("[gross-outliers]").any() for log in logs]))

    for replicates in cells(200, n=[30, 80, 200, 500], contamination=["none", *SPOILT]):
        scenario, tables = replicates[0].scenario, [as_data_frame(r.table) for r in replicates]
        print(scenario.n, scenario.contamination, rate(tables))
        if scenario.contamination == "none":
            print(scenario.n, "lognormal", rate([np.exp((t - t.mean()) / t.std()) for t in tables]))


def skewed() -> None:
    """The error in the mean of a lognormal x2, as a share of its mean before masking."""
    (replicates,) = cells(100, contamination="none")
    for method in ("robust", "pmm"):
        errors, warned = [], []
        for replicate in replicates:
            data = as_data_frame(replicate.table).assign(x2=lambda d: np.exp(d.x2 / 1.5))
            imp = mx.mice(data, method=method, maxit=1, seed=replicate.number)
            errors.append(
                imp.completed_values("x2").mean() / np.exp(replicate.full[2] / 1.5).mean()
            )
            warned.append(any("[skewed-column]" in event.message for event in imp.events))
        print(f"{method}: {np.mean(errors) - 1:+.1%}, warned in {np.mean(warned):.0%}")


def vim(rscript: str) -> None:
    """On the first samples of robust-rivals with two predictors and MAR."""
    for replicates in cells(100, mechanism="MAR", contamination=["none", *SPOILT]):
        with tempfile.TemporaryDirectory() as folder:
            source, target = Path(folder, "masked.csv"), Path(folder, "draws.csv")
            tables = {r.number: as_data_frame(r.table) for r in replicates}
            pd.concat(tables).droplevel(1).to_csv(source)
            subprocess.run([rscript, "-e", _VIM, source, target], check=True)
            draws = pd.read_csv(target).to_numpy().reshape(len(replicates), -1, 5)
        results = []
        for replicate, x2 in zip(replicates, draws, strict=True):
            completed = np.repeat(replicate.full[np.newaxis], 6, axis=0)  # the last stays full
            completed[:5, 2] = x2.T
            fits, truth = fit_lmrob(replicate.model.variables(completed)), replicate.sample.truth
            estimate, _, low, high = pooled(fits.estimates[:5], fits.variances[:5], len(x2) - 3)
            covered = (low < truth) & (truth < high)
            results.append((estimate - truth, estimate - fits.estimates[5], covered))
        bias, added, coverage = np.mean(results, axis=0)[:, 1:].round(3)
        print(f"{replicates[0].scenario.contamination}: {bias=}, {added=}, {coverage=}")


PARTS: dict[str, Callable[[], None]] = {part.__name__: part for part in (lmrob, warning, skewed)}


@click.command(help=__doc__)
@click.argument("parts", nargs=-1, type=click.Choice(list(PARTS)))
@click.option("--vim", "rscript", help="Run VIM's imputeRobust with this Rscript.")
def main(parts: tuple[str, ...], rscript: str | None) -> None:
    warnings.simplefilter("ignore", mx.MimextWarning)
    with threadpool_limits(1):
        for part in parts or ([] if rscript else PARTS):
            PARTS[part]()
        if rscript:
            vim(rscript)


if __name__ == "__main__":
    main()
