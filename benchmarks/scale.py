"""mimext against itself: more threads, more rows, and the largest tables."""

from collections.abc import Iterator
from functools import partial

import mimext as mx
from benchmarks.methods import impute
from benchmarks.tables import Case, synthetic
from benchmarks.timing import Timing, peak_megabytes, seconds


def threads(seed: int) -> Iterator[Timing]:
    case = Case("50,000 x 10", synthetic(50_000, 10, seed), m=1, maxit=1)
    for method in ("rf", "midastouch"):
        one, two = (impute(case, count, method=method) for count in (1, 2))
        memory = peak_megabytes(two)
        yield Timing(
            f"{method}, two threads", case.label, seconds(two), "one thread", seconds(one), memory
        )
    data = synthetic(50_000, 10, seed)
    one, two = (partial(mx.parallel_mice, data, m=4, seed=1, workers=count) for count in (1, 2))
    label = Case(case.name, data, m=4).label
    yield Timing("parallel_mice, two workers", label, seconds(two, 3), "one", seconds(one, 3))


def rows(seed: int) -> Iterator[Timing]:
    """The ratio is what ten times the rows costs. Sizes take turns, to share any disturbance."""
    for method in ("pmm", "norm", "lasso.norm", "cart", "rf"):
        sizes = (500, 5_000, 50_000, 500_000)[: 3 if method in ("cart", "rf") else 4]
        cases = [Case(f"{n:,} x 20", synthetic(n, 20, seed), m=1, maxit=2) for n in sizes]
        rounds = [[seconds(impute(case, method=method)) for case in cases] for _ in range(3)]
        times = [min(column) for column in zip(*rounds, strict=True)]
        for case, less, more in zip(cases, times, times[1:], strict=False):
            yield Timing(method, case.label, less, "ten times the rows", more)


def largest(seed: int) -> Iterator[Timing]:
    """The ratio is to a minute."""
    case = Case("1,000,000 x 20, 160 MB", synthetic(1_000_000, 20, seed))
    job, times = impute(case, method="pmm"), []
    memory = peak_megabytes(lambda: times.append(seconds(job)))
    yield Timing("pmm", case.label, times[0], "a minute", 60.0, memory)
