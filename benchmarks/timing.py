"""Timing one job in Python, in R, or as a new process."""

import os
import shutil
import subprocess
import sys
import time
import tracemalloc
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import mimext_rbridge as rb

MIMEXT = shutil.which("mimext", path=Path(sys.executable).parent) or "mimext"
_ENOUGH = 0.4  # seconds of repeats
_TIMED_IN_R = """function(source, enough, ..., first = NULL) {
    for (name in c("mice", "glmnet", "ranger", "rpart", "nnet", "survival", "broom", "haven")) {
        loadNamespace(name)
    }
    job <- eval(str2lang(source))
    arguments <- c(lapply(first, readRDS), list(...))
    times <- NULL
    # A first call can spend most of its time in growing R's heap, so it never stands alone.
    while (length(times) < 2 || length(times) * min(times) < enough) {
        start <- Sys.time()
        do.call(job, arguments)
        times <- c(times, as.numeric(Sys.time() - start, units = "secs"))
    }
    min(times)
}"""


@dataclass(frozen=True)
class Timing:
    """One comparison. Times are the best wall-clock seconds of the repeats."""

    job: str
    table: str
    seconds: float
    rival: str
    rival_seconds: float
    peak_megabytes: float | None = None

    @property
    def ratio(self) -> float:
        return self.rival_seconds / self.seconds


def seconds(job: Callable[[], object], repeats: int = 1) -> float:
    times: list[float] = []
    # Counted by the best time, since a first call that imports or compiles could be enough alone.
    while len(times) < repeats or len(times) * min(times) < _ENOUGH:
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    return min(times)


def seconds_in_r(source: str, *arguments: object, **named: object) -> float:
    """The time inside R, with R's default BLAS products. Conversion is not counted.

    `first` may name an RDS file, whose object becomes the first argument.
    """
    with rb.matprod("default"):
        return rb.call(_TIMED_IN_R, source, _ENOUGH, *arguments, **named)


def peak_megabytes(job: Callable[[], object]) -> float:
    """The most that the job allocates at once. NumPy and Numba both report to tracemalloc."""
    tracemalloc.start()
    try:
        job()
        return tracemalloc.get_traced_memory()[1] / 1e6
    finally:
        tracemalloc.stop()


def process_seconds(
    command: Sequence[object], repeats: int = 5, environment: Mapping[str, str] | None = None
) -> float:
    words, variables = [*map(str, command)], {**os.environ, **(environment or {})}
    return seconds(
        lambda: subprocess.run(words, env=variables, check=True, capture_output=True), repeats
    )


def rscript(source: str, *arguments: object) -> list[object]:
    """The command that runs R code, which finds its arguments in `files`."""
    program = Path(rb.versions()["home"], "bin", "Rscript")
    return [program, "--vanilla", "-e", f"files <- commandArgs(TRUE); {source}", *arguments]
