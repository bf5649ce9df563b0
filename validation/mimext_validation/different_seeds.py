"""Levels 2 and 3: many runs of each engine, on seeds that they do not share.

Given the data, chains are independent. So one call with many imputations serves as many runs.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

import mimext as mx
import mimext_rbridge as rb
from mimext.arrays import FloatArray
from mimext.errors import CouldNotCheckError
from mimext.frames.mids import Mids
from mimext_validation import measures, tolerances
from mimext_validation.equivalence import Evidence
from mimext_validation.measures import Measures, Pooling
from mimext_validation.pooled import Analysis

_R_SEED, _NATIVE_SEED = 1_000_000, 2_000_000
_MOST_CHAINS_IN_R = 200  # in one call, since each of R's steps slows with their number


@dataclass(frozen=True)
class Problem:
    """Data sets of one kind, and what to do with each."""

    tables: Sequence[pd.DataFrame]
    arguments: Mapping[str, Any]  # of `mice`, apart from m, seed and match_r
    analysis: Analysis | None = None
    truth: Mapping[str, float] = field(default_factory=dict)
    m: int = tolerances.RUN_SIZE


@dataclass(frozen=True)
class Candidate:
    """What is compared with R."""

    mice: Callable[..., Mids] = mx.mice
    pooling: Pooling = measures.native_rules


NATIVE = Candidate()


class Reference:
    """R's runs of a problem, which any number of candidates can be held to."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.runs = tolerances.R_RUNS // len(problem.tables)
        self._units: dict[int, FloatArray] = {}
        self._measured, self.example = self._measure(
            Candidate(rb.mice, measures.r_rules), self.runs, _R_SEED
        )

    def test(self, candidate: Candidate = NATIVE) -> tuple[Evidence, Mids]:
        """The evidence, and some of the candidate's imputations of the last data set."""
        runs = self.runs * tolerances.NATIVE_RUNS_FOR_EACH
        ours, example = self._measure(candidate, runs, _NATIVE_SEED)
        statistics = list(self._measured[0])
        if any(list(found) != statistics for found in (*ours, *self._measured)):
            raise CouldNotCheckError("The runs do not all have the same columns and terms.")
        arrays = (
            np.array([list(found.values()) for found in side]).swapaxes(1, 2).copy()
            for side in (ours, self._measured)
        )
        return Evidence(statistics, *arrays), example

    def _measure(self, engine: Candidate, runs: int, seed: int) -> tuple[list[Measures], Mids]:
        problem, measured = self.problem, []
        at_once = max(_MOST_CHAINS_IN_R // problem.m, 1)
        for place, data in enumerate(problem.tables):
            parts = []
            for done in range(0, runs, at_once):
                seed += 1
                m = min(at_once, runs - done) * problem.m
                imp = engine.mice(data, **problem.arguments, m=m, seed=seed, match_r=True)
                parts.append(self._measures_of(imp, engine.pooling, place))
            measured.append({s: np.concatenate([part[s] for part in parts]) for s in parts[0]})
        return measured, imp

    def _measures_of(self, imp: Mids, pooling: Pooling, place: int) -> Measures:
        problem = self.problem
        terms, rules = measures.pooled_runs(imp, problem.m, problem.analysis, pooling)
        units = self._units.setdefault(place, np.sqrt(rules.t.mean(axis=0)))  # R's come first
        level_3 = measures.inferences(terms, rules, problem.m, units, problem.truth)
        return measures.distributions(imp, problem.m) | level_3


def on_one_table(
    data: pd.DataFrame, arguments: Mapping[str, Any], analysis: Analysis | None, m: int
) -> Evidence:
    """The fallback where equal cells cannot be had."""
    rest = {key: value for key, value in arguments.items() if key not in ("m", "seed", "match_r")}
    return Reference(Problem([data], rest, analysis, m=m)).test()[0]
