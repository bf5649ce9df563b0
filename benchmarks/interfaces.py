"""Everything around the methods: commands, start-up, the transformer, analyses and files."""

import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import mimext as mx
import mimext_rbridge as rb
from benchmarks.methods import MICE_IN_R, impute
from benchmarks.study import seconds_in_mimext
from benchmarks.study import seconds_in_r as study_seconds_in_r
from benchmarks.tables import Case, numeric_cases, synthetic
from benchmarks.timing import MIMEXT, Timing, process_seconds, rscript, seconds, seconds_in_r

_NHANES = "import mimext as mx; mx.mice(mx.datasets.nhanes(), seed=1)"
_COMMAND_IN_R = """imp <- mice::mice(read.csv(files[1]), seed = 1, printFlag = FALSE)
    write.csv(mice::complete(imp, "long"), files[2], row.names = FALSE)"""
_READERS_IN_R = {
    "csv": "utils::read.csv",
    "rds": "readRDS",
    "sav": "haven::read_sav",
    "dta": "haven::read_dta",
}


def start_up() -> Iterator[Timing]:
    in_r = process_seconds(rscript("imp <- mice::mice(mice::nhanes, seed = 1, printFlag = FALSE)"))
    python = [sys.executable, "-c", _NHANES]
    for _ in range(5):  # nobody gets the best of several first runs, so each is shown
        with tempfile.TemporaryDirectory() as cache:
            first = process_seconds(python, 1, {"MIMEXT_CACHE": cache})
        yield Timing("first ever run, compiling", "nhanes", first, "Rscript", in_r)
    yield Timing(
        "new process: import and impute", "nhanes", process_seconds(python), "Rscript", in_r
    )
    empty = process_seconds(rscript("library(mice)"))
    yield Timing(
        "mimext --help", "", process_seconds([MIMEXT, "--help"]), "Rscript, loading mice", empty
    )


def commands(seed: int, folder: Path) -> Iterator[Timing]:
    source, output = folder / "table.csv", folder / "imputed.csv"
    for case in numeric_cases(seed)[:3]:
        mx.write_table(case.data.reset_index(drop=True), source)
        ours = [MIMEXT, "impute", source, "-o", output, "--seed", 1, "--threads", 1]
        theirs = process_seconds(rscript(_COMMAND_IN_R.replace("\n", ";"), source, output), 2)
        label = Case(case.name, case.data).label
        yield Timing("mimext impute", label, process_seconds(ours, 3), "Rscript", theirs)


def verification(seed: int, folder: Path) -> Iterator[Timing]:
    """Checking a saved mids, which in R means reading it and running it again."""
    from mimext_validation import verify

    saved = str(folder / "saved.rds")
    rerun = """function(file) {
        saved <- readRDS(file)
        identical(saved$imp, mice::mice(saved$data, seed = 1, printFlag = FALSE)$imp)
    }"""
    for case in numeric_cases(seed)[1:3]:
        rb.call(
            "function(d, f) saveRDS(mice::mice(d, seed = 1, printFlag = FALSE), f)",
            case.data,
            saved,
        )
        ours = seconds(partial(verify, saved), 2)
        yield Timing(
            "verify a saved mids",
            Case(case.name, case.data).label,
            ours,
            "R",
            seconds_in_r(rerun, saved),
        )


def transformer(seed: int) -> Iterator[Timing]:
    new_rows = """function(imp, data) {
        suppressWarnings(mice::mice.mids(imp, newdata = data, maxit = 5, printFlag = FALSE))
    }"""
    cases = numeric_cases(seed)
    for case in cases[:3]:
        label, data = Case(case.name, case.data, m=1).label, case.data
        ours = seconds(partial(mx.MiceImputer(random_state=1).fit_transform, data), 2)
        yield Timing("fit_transform", label, ours, "R", seconds_in_r(MICE_IN_R, data, 1, 5))
    others = [(cases[1], method) for method in ("midastouch", "cart", "rf")]
    for case, method in [(case, "pmm") for case in cases[:3]] + others:
        label, data = Case(case.name, case.data, m=1).label, case.data
        # Under their own labels, training rows would only be looked up.
        new = data.set_axis(range(10**6, 10**6 + len(data)))
        with tempfile.TemporaryDirectory() as folder:
            mx.mice(data, 1, method, seed=1).save(saved := f"{folder}/trained.rds")
            theirs = seconds_in_r(new_rows, new, first=saved)
        ours = seconds(partial(mx.MiceImputer(method, random_state=1).fit(data).transform, new), 2)
        yield Timing(f"transform, {method}", label, ours, "R", theirs)


def analyses(seed: int, folder: Path) -> Iterator[Timing]:
    saved = str(folder / "analysed.rds")
    pooled = """function(imp, model) {
        coxph <- survival::coxph; Surv <- survival::Surv
        fits <- eval(bquote(with(imp, .(str2lang(model)))))
        summary(mice::pool(fits), conf.int = TRUE)
    }"""
    for case in numeric_cases(seed)[:3]:
        case = Case(case.name, case.data, m=100, maxit=1)
        imp = impute(case)()
        imp.save(saved)
        y, *x = case.data.columns[::-1]
        high = f"{y} > {case.data[y].median()}"
        for model, text, options in (
            ("lm", f"{y} ~ {' + '.join(x)}", {}),
            ("glm", f"I({high}) ~ {x[1]} + {x[2]}", {"family": "binomial"}),
            ("coxph", f"Surv(exp({x[1]} / 10), {high}) ~ {x[0]} + {x[2]}", {}),
        ):
            call = f"{model}({text}{', family = binomial' * bool(options)})"
            ours = seconds(partial(_pooled, imp, model, text, options), 2)
            theirs = seconds_in_r(pooled, call, first=saved)
            yield Timing(f"{model} and pool", case.label, ours, "R", theirs)


def _pooled(imp: mx.Mids, model: str, formula: str, options: dict[str, str]) -> object:
    return mx.pool(getattr(imp, model)(formula, **options)).summary(conf_int=True)


def readers(seed: int, folder: Path) -> Iterator[Timing]:
    for n in (500, 200_000):
        data = synthetic(n, 10, seed).round(6)
        for suffix, reader in _READERS_IN_R.items():
            path = folder / f"read.{suffix}"
            mx.write_table(data, path)
            ours = seconds(partial(mx.read_table, path), 2)
            yield Timing(
                f"read_table, {suffix}", f"{n:,} x 10", ours, "R", seconds_in_r(reader, str(path))
            )


def study() -> Iterator[Timing]:
    for n in (20, 500):
        for maxit in (1, 5):
            ours, theirs = seconds_in_mimext(n, maxit, 30), study_seconds_in_r(n, maxit, 2)
            yield Timing("study replicate", f"n = {n} (m=5, maxit={maxit})", ours, "R", theirs)
