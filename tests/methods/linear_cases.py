"""Tables on which the lasso methods and midastouch are held to R."""

import warnings

import numpy as np
import pandas as pd

import mimext as mx
import mimext_rbridge as rb
from tests.tables import masked, mixed_table, normal_table


def study_table(n, contaminated=False):
    rng = np.random.default_rng(n)
    x1 = rng.normal(10, 2, n)
    x2 = 5 + 0.3 * (x1 - 10) + rng.normal(0, 1.2, n)
    data = pd.DataFrame({"y": 1 + 0.5 * x1 + 1.5 * x2 + rng.normal(0, 1.5, n), "x1": x1, "x2": x2})
    if contaminated:
        signs = (-1.0) ** np.arange(n // 10)[:, np.newaxis]
        data.iloc[: n // 10] = data.mean().to_numpy() + 3 * signs * data.std().to_numpy()
    return masked(data, ["x2"], share=0.3)


CASES = {
    "study 20": lambda: study_table(20),
    "study 20 contaminated": lambda: study_table(20, contaminated=True),
    "study 500": lambda: study_table(500),
    "study 500 contaminated": lambda: study_table(500, contaminated=True),
    "airquality": lambda: rb.call("function() datasets::airquality"),
    "nhanes": lambda: mx.datasets.nhanes(),
    "boys": lambda: mx.datasets.boys()[["age", "hgt", "wgt", "bmi", "hc"]].iloc[::3],
    "mixed predictors": lambda: masked(mixed_table(), ["a", "b"]),
    "only factors": lambda: masked(mixed_table()[["a", "flag", "group"]], ["a"]),
    "five-point items": lambda: masked((3 + 1.2 * normal_table()).round().clip(1, 5)),
}


def quietly(data, seed=1, **arguments):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", mx.MimextWarning)
        return mx.mice(data, seed=seed, **arguments)


def corrections(imp):
    """The names of the faults that were corrected."""
    return {e.message.rpartition("[")[2][:-1] for e in imp.events if e.kind == "correction"}
