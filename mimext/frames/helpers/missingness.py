"""Describing where the missing values are."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from mimext.arrays import BoolArray
from mimext.errors import InputError
from mimext.frames.encoding import as_frame


class Pairs(NamedTuple):
    """Counts of rows by pair of columns: r is observed and m missing, the row's column first."""

    rr: pd.DataFrame
    rm: pd.DataFrame
    mr: pd.DataFrame
    mm: pd.DataFrame


def md_pattern(data: pd.DataFrame) -> pd.DataFrame:
    """Each pattern of observed (1) and missing (0) cells, indexed by its number of rows.

    As in R, columns go from least to most missing, the last column counts a pattern's missing
    cells, and the last row counts each column's.
    """
    missing, labels = _missing(data)
    totals = missing.sum(axis=0)
    order = np.argsort(totals, kind="stable")
    # Sorting whole rows as bytes is far faster than column by column.
    packed = np.ascontiguousarray(np.packbits(missing[:, order], axis=1))
    _, firsts, counts = np.unique(
        packed.view(f"V{packed.shape[1]}").ravel(), return_index=True, return_counts=True
    )
    patterns = missing[firsts][:, order]
    body = np.column_stack((~patterns, patterns.sum(axis=1)))
    table = np.vstack((body, np.append(totals[order], totals.sum())))
    return pd.DataFrame(table, [*counts.tolist(), ""], [*labels[order], ""])


def md_pairs(data: pd.DataFrame) -> Pairs:
    """For each pair of columns, the rows in which both, one or neither is observed."""
    missing, labels = _missing(data)
    ones = missing.astype(np.float64)
    mm = (ones.T @ ones).astype(np.int64)
    rm = mm.diagonal() - mm
    counts = (len(missing) - rm - rm.T - mm, rm, rm.T, mm)
    return Pairs(*(pd.DataFrame(count, labels, labels) for count in counts))


def flux(data: pd.DataFrame) -> pd.DataFrame:
    """How well each column's missing cells connect to observed ones, and the reverse."""
    rr, rm, mr, mm = md_pairs(data)
    missing, labels = _missing(data)
    observed = pd.DataFrame(~missing, columns=labels)
    others = len(labels) - 1
    return pd.DataFrame(
        {
            "pobs": observed.mean(),
            "influx": mr.sum(axis=1) / (mr + rr).sum(axis=1),
            "outflux": rm.sum(axis=1) / (rm + mm).sum(axis=1),
            "ainb": (mr / (mr + mm)).sum(axis=1) / others,
            "aout": (rm / (rm + rr)).sum(axis=1) / others,
            "fico": observed[missing.any(axis=1)].sum() / observed.sum(),
        }
    )


def _missing(data: pd.DataFrame) -> tuple[BoolArray, "pd.Index[str]"]:
    frame = as_frame(data)
    if not frame.size:
        raise InputError(f"The table is empty: its shape is {frame.shape}.")
    return frame.isna().to_numpy(), frame.columns
