"""Level 1: two runs from one seed, compared cell by cell."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mimext.arrays import BoolArray, FloatArray
from mimext.columns import Column
from mimext.frames.mids import Mids
from mimext_validation import tolerances
from mimext_validation.digests import digest

_DONOR_METHODS = {"pmm", "midastouch", "rf", "cart", "sample"}


class Answer(NamedTuple):
    """What level 1 needs of a run."""

    draws: dict[str, FloatArray]  # by column, (m, cells)
    stream: str | None  # a digest of the final state

    @classmethod
    def of(cls, imp: Mids) -> "Answer":
        state = imp.last_seed_value
        return cls(imp.chains.draws, None if state is None else digest(state)[:16])


class Step(NamedTuple):
    """A step of the sampler. Iteration and imputation count from 1."""

    iteration: int
    imputation: int
    column: str


@dataclass(frozen=True)
class Comparison:
    differs: dict[str, BoolArray]  # by column, (m, cells)
    gaps: dict[str, float]  # the largest by column, in standard deviations
    same_stream: bool

    @property
    def cells(self) -> int:
        return sum(mask.size for mask in self.differs.values())

    @property
    def differing(self) -> int:
        return sum(int(mask.sum()) for mask in self.differs.values())

    @property
    def equal(self) -> bool:
        return self.same_stream and not self.differing


def compare(imp: Mids, other: Answer, exact_donors: bool = True) -> Comparison:
    differs, gaps = {}, {}
    for column, values in zip(imp.table.columns, imp.table.values, strict=True):
        if not (ours := imp.chains.draws[column.name]).size:
            continue
        theirs, unit = other.draws[column.name], spread(values)
        exact = column.is_factor or (exact_donors and _is_donated(imp, column))
        allowed = 0 if exact else tolerances.CONTINUOUS_CELL * unit
        differs[column.name] = ~np.isclose(ours, theirs, rtol=0, atol=allowed, equal_nan=True)
        gaps[column.name] = float(np.nan_to_num(np.abs(ours - theirs) / unit).max())
    return Comparison(differs, gaps, Answer.of(imp).stream == other.stream)


def spread(values: FloatArray) -> float:
    """The standard deviation of the finite values, or 1 if they have none."""
    finite = values[np.isfinite(values)]
    return float(finite.std()) if finite.size and np.ptp(finite) else 1.0


def method_of(imp: Mids, name: str) -> str:
    methods = (imp.settings.method[b] for b, names in imp.settings.blocks.items() if name in names)
    return next(methods, "")


def predictors_of(imp: Mids, name: str) -> list[int]:
    """Their places in the table."""
    block = next(b for b, names in imp.settings.blocks.items() if name in names)
    used = np.flatnonzero(imp.predictor_matrix.loc[block].to_numpy()).tolist()
    return [place for place in used if imp.table.names[place] != name]


def _is_donated(imp: Mids, column: Column) -> bool:
    return method_of(imp, column.name) in _DONOR_METHODS and column.name not in imp.settings.post


def first_parting(ours: Mids, theirs: Mids) -> Step | None:
    """The first step whose draws have another mean or variance, by the two runs' traces."""
    a, b = ours.chains, theirs.chains
    allowed = tolerances.CONTINUOUS_CELL * np.array([spread(v) for v in ours.table.values])
    apart = np.abs(a.mean - b.mean) > allowed
    apart |= np.abs(np.sqrt(a.variance) - np.sqrt(b.variance)) > 2 * allowed
    apart |= np.isnan(a.mean) != np.isnan(b.mean)  # one run left every cell missing
    visited = [name for block in ours.visit_sequence for name in ours.settings.blocks[block]]
    steps = np.argwhere(apart[:, :, [ours.table.names.index(name) for name in visited]])
    if not steps.size:
        return None
    iteration, chain, place = steps[0].tolist()
    return Step(iteration + 1, chain + 1, visited[place])


def contradicted_trace(imp: Mids) -> Step | None:
    """A last step whose recorded mean is not the mean of the cells that the object holds."""
    for place, name in enumerate(imp.table.names if imp.iteration else ()):
        draws, recorded = imp.chains.draws[name], imp.chains.mean[-1, :, place]
        if draws.size:
            unit = spread(imp.table.values[place])
            allowed = tolerances.CONTINUOUS_CELL * unit + 1e-12 * np.abs(recorded)
            if (apart := np.abs(draws.mean(axis=1) - recorded) > allowed).any():
                return Step(imp.iteration, int(apart.argmax()) + 1, name)
    return None
