"""The tables that are timed. The synthetic ones have 20% missing in every column."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

import mimext as mx


@dataclass(frozen=True)
class Case:
    """A table, and a run on it that R finishes in reasonable time."""

    name: str
    data: pd.DataFrame
    m: int = 5
    maxit: int = 5

    @property
    def label(self) -> str:
        return f"{self.name} (m={self.m}, maxit={self.maxit})"


def synthetic(n: int, k: int, seed: int, kind: str = "normal") -> pd.DataFrame:
    """Correlated columns: "normal", "skewed", "tied" (five-point items), "mixed" or "binary"."""
    rng = np.random.default_rng(seed)
    common = rng.normal(size=n)
    columns = {}
    for j in range(k):
        values = pd.Series((common + rng.normal(size=n)) / np.sqrt(2)).mask(rng.random(n) < 0.2)
        if kind == "skewed":
            values = np.exp(values)
        elif kind == "tied":
            values = (1.2 * values + 3).round().clip(1, 5)
        elif kind in ("mixed", "binary") and j % 2:
            cuts = ([0], [-0.5, 0.5], [-0.7, 0, 0.7])[j // 2 % 3 if kind == "mixed" else 0]
            labels = list("abcd")[: len(cuts) + 1]
            values = pd.cut(values, [-99, *cuts, 99], labels=labels, ordered=len(cuts) == 3)
        columns[f"x{j}"] = values
    return pd.DataFrame(columns)


def numeric_cases(seed: int) -> list[Case]:
    return [
        Case("nhanes", mx.datasets.nhanes()),
        Case("500 x 5", synthetic(500, 5, seed)),
        Case("5,000 x 15", synthetic(5_000, 15, seed), m=2, maxit=2),
        Case("50,000 x 20", synthetic(50_000, 20, seed), m=1, maxit=2),
        Case("1,000 x 100", synthetic(1_000, 100, seed), m=1, maxit=2),
        Case("skewed 2,000 x 8", synthetic(2_000, 8, seed, "skewed"), m=2, maxit=3),
        Case("tied 2,000 x 8", synthetic(2_000, 8, seed, "tied"), m=2, maxit=3),
    ]


def mixed_cases(seed: int) -> list[Case]:
    return [
        Case("nhanes2", mx.datasets.nhanes2()),
        Case("boys", mx.datasets.boys()),
        Case("mixed 10,000 x 12", synthetic(10_000, 12, seed, "mixed"), m=1, maxit=2),
        Case("mixed 50,000 x 20", synthetic(50_000, 20, seed, "mixed"), m=1, maxit=1),
    ]
