"""Convergence statistics of a run."""

import numpy as np
import pandas as pd

from mimext.engine.settings import known_name
from mimext.errors import InputError
from mimext.frames.mids import Mids, check_is_mids
from mimext.inference.convergence import autocorrelation, scale_reduction


def convergence(imp: Mids, parameter: str = "mean") -> pd.DataFrame:
    """By column and iteration: the autocorrelation `ac` and R-hat `psrf` of the chains so far.

    `parameter` is "mean" or "sd". Mixed chains have `ac` near 0 and `psrf` near 1, which needs
    four iterations to be defined and some twenty to be steady.
    """
    check_is_mids(imp)
    known_name("parameter", parameter, ("mean", "sd"))
    if imp.m < 2 or imp.iteration < 3:
        raise InputError(
            "Convergence statistics need at least 2 imputations and 3 iterations, and this run has "
            f"{imp.m} and {imp.iteration}."
        )
    traces = imp.chains.mean if parameter == "mean" else np.sqrt(imp.chains.variance)
    iterations = pd.RangeIndex(1, imp.iteration + 1)
    tables = {
        name: pd.DataFrame(
            {
                "ac": autocorrelation(trace),
                "psrf": [scale_reduction(trace[:t]) for t in iterations],
            },
            iterations,
        )
        for name, trace in zip(imp.table.names, np.moveaxis(traces, 2, 0), strict=True)
    }
    return pd.concat(tables, names=["column", "iteration"])
