"""R against R: does R keep its own cells when only its rounding changes?"""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

import mimext_rbridge as rb
from mimext.columns import Kind
from mimext.frames.mids import Mids
from mimext_validation.cells import Answer, Comparison, compare, method_of, predictors_of

_NUDGES = (1, -1, 2, -2, 3, -3)
_MATCHING = ("pmm", "midastouch", "2lonly.pmm")
BLAS = 'under matprod = "default"'


def rounding_can_decide(imp: Mids, column: str) -> bool:
    """Whether the column is matched on scores, among which rounding error can break a tie.

    Forests also change with the last bit of their input, but mimext follows them to that bit.
    """
    return method_of(imp, column) in _MATCHING


def splits_on_contrasts(imp: Mids, column: str) -> bool:
    """Whether its trees see polynomial contrasts, whose last bits come from the BLAS."""
    predictors = (imp.table.columns[place] for place in predictors_of(imp, column))
    return method_of(imp, column) in ("cart", "rf") and any(
        predictor.kind is Kind.ORDERED and len(predictor.levels) > 2 for predictor in predictors
    )


def variants(data: pd.DataFrame, arguments: Mapping[str, Any]) -> Iterator[tuple[str, Mids]]:
    """R's runs of what is, in exact arithmetic, all but the same problem."""
    with rb.matprod("default"):
        with_blas = rb.mice(data, **arguments)
    yield BLAS, with_blas
    numbers = [name for name in data.columns if data[name].dtype.kind in "fiu"]
    for bits in _NUDGES if numbers else ():
        # Equal values stay equal, so no tie in the data is broken.
        nudged = data.copy()
        nudged[numbers] = data[numbers].astype(float) * (1 + bits * np.finfo(float).eps)
        yield f"with its numbers times 1 {bits:+} epsilon", rb.mice(nudged, **arguments)


def disagreement(
    data: pd.DataFrame, arguments: Mapping[str, Any], in_r: Mids
) -> tuple[str, Comparison] | None:
    """The first variant in which R's cells are not those of `in_r`."""
    for how, variant in variants(data, arguments):
        comparison = compare(in_r, Answer.of(variant), exact_donors=False)
        if comparison.differing:
            return how, comparison
    return None
