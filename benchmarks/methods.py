"""Each method through `mx.mice`, warm and on one thread, beside R and beside Python's peers."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

import mimext as mx
from benchmarks.tables import Case, mixed_cases, numeric_cases, synthetic
from benchmarks.timing import Timing, peak_megabytes, seconds, seconds_in_r
from mimext.methods.registry import method_class
from mimext.methods.task import Targets

SEED = 6  # with some others, R stops on nhanes
MICE_IN_R = f"""function(data, m, maxit, ...) {{
    suppressWarnings(mice::mice(data, m, maxit = maxit, seed = {SEED}, printFlag = FALSE, ...))
}}"""
_MOST_ROWS_FOR_MIDASTOUCH_IN_R = 5_000  # R holds several observed-by-missing matrices


def impute(case: Case, threads: int = 1, **arguments: Any) -> Callable[[], mx.Mids]:
    return partial(
        mx.mice, case.data, case.m, maxit=case.maxit, seed=SEED, threads=threads, **arguments
    )


def beside_r(seed: int, only: tuple[str, ...]) -> Iterator[Timing]:
    for name in only or ("defaults", *mx.method_names()):
        for case, ours, theirs in _runs(name, seed):
            job = impute(case, **ours)
            job()
            in_r = seconds_in_r(MICE_IN_R, case.data, case.m, case.maxit, **theirs)
            rival = "R pmm" if name == "robust" else "R"
            yield Timing(name, case.label, seconds(job), rival, in_r, peak_megabytes(job))


def _runs(name: str, seed: int) -> Iterator[tuple[Case, dict[str, Any], dict[str, Any]]]:
    """The tables that suit a method, with the arguments for mimext and for R."""
    if name == "defaults":
        yield from ((case, {}, {}) for case in mixed_cases(seed))
    elif method_class(name).clustered:
        case, matrix = _clustered(seed, whole_clusters=name != "2lonly.mean")
        yield (
            case,
            {"method": name, "predictor_matrix": matrix},
            {"method": name, "predictorMatrix": matrix},
        )
    else:
        for case in _cases(name, seed):
            chosen = [_method_for(name, case.data[column]) for column in case.data]
            arguments: dict[str, Any] = {"method": chosen}
            if name.startswith("mnar"):
                arguments["blots"] = {
                    column: {"ums": "0.5"}
                    for column, method in zip(case.data, chosen, strict=True)
                    if method == name
                }
            yield case, arguments, arguments | ({"method": "pmm"} if name == "robust" else {})


def _cases(name: str, seed: int) -> list[Case]:
    targets = method_class(name).targets
    if targets is Targets.BINARY:
        return [
            mixed_cases(seed)[0],
            Case("binary 10,000 x 12", synthetic(10_000, 12, seed, "binary"), 1, 2),
        ]
    if targets is Targets.CATEGORICAL:
        return mixed_cases(seed)[1:3]
    cases = numeric_cases(seed)
    if name in ("mean", "sample", "mnar.norm", "norm.nob"):
        return cases[:3]
    if name in ("pmm", "rf", "cart"):
        cases += mixed_cases(seed)[1:3]
    if name == "midastouch":
        cases = [case for case in cases if len(case.data) <= _MOST_ROWS_FOR_MIDASTOUCH_IN_R]
    if name in ("rf", "cart", "midastouch"):  # R needs seconds for each step
        cases = [_shortened(case) if case.data.size > 50_000 else case for case in cases]
    if name.startswith("lasso"):
        cases = [replace(case, maxit=1) if case.data.size > 90_000 else case for case in cases]
    return cases


def _shortened(case: Case) -> Case:
    """One pass over a quarter of the columns; the rest are filled in."""
    first = case.data.columns[: case.data.shape[1] // 4]
    data = case.data.ffill().bfill().assign(**case.data[first])
    return Case(f"{case.name}, {len(first)} incomplete", data, m=1, maxit=1)


def _method_for(name: str, column: "pd.Series[Any]") -> str:
    targets = method_class(name).targets
    levels = len(column.cat.categories) if column.dtype == "category" else 0
    suits = {Targets.BINARY: levels == 2, Targets.CATEGORICAL: levels > 2}.get(targets, True)
    return name if suits else "pmm"


def _clustered(seed: int, whole_clusters: bool) -> tuple[Case, Any]:
    clusters = synthetic(500, 5, seed)
    data = (
        clusters.loc[np.repeat(clusters.index, 10)] if whole_clusters else synthetic(5_000, 5, seed)
    )
    data = data.reset_index(drop=True).assign(cluster=np.arange(5_000) // 10)
    matrix = mx.make_predictor_matrix(data).to_numpy() * [1, 1, 1, 1, 1, -2]
    return Case("500 clusters of 10 x 5", data, m=2, maxit=2), matrix


def beside_peers(seed: int) -> Iterator[Timing]:
    """Each peer makes one imputation of five iterations, as mimext does here."""
    for case in numeric_cases(seed)[:4]:
        case = replace(case, m=1, maxit=5)
        data = case.data.reset_index(drop=True)
        for rival, job, methods in (
            ("statsmodels", _statsmodels, ["pmm"]),
            ("scikit-learn", _scikit_learn, ["pmm", "norm", "norm.boot"]),
            ("miceforest", _miceforest, ["rf"] if 100 <= len(data) < 10_000 else []),
        ):
            theirs = seconds(partial(job, data), 2) if methods else 0  # the first call imports
            for method in methods:
                ours = seconds(impute(case, method=method), 3)
                yield Timing(method, case.label, ours, rival, theirs)


def _statsmodels(data: pd.DataFrame) -> None:
    from statsmodels.imputation.mice import MICEData

    MICEData(data, k_pmm=5).update_all(5)


def _scikit_learn(data: pd.DataFrame) -> None:
    from sklearn.experimental import enable_iterative_imputer  # noqa: F401
    from sklearn.impute import IterativeImputer

    IterativeImputer(max_iter=5, sample_posterior=True, random_state=1).fit_transform(data)


def _miceforest(data: pd.DataFrame) -> None:
    import miceforest

    miceforest.ImputationKernel(data, random_state=1).mice(5, num_threads=1, num_iterations=10)
