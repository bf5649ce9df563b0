"""Advice on cells to fill in a level for which the column has no observed value."""

from collections.abc import Container

import numpy as np

from mimext.engine.design import Design
from mimext.errors import listed
from mimext.methods.task import Task

_FEWEST_CELLS = 10  # a smaller level can lack values by chance


def advise_of_unobserved_levels(task: Task, design: Design, predictors: Container[str]) -> None:
    for column in design.table.columns:
        name, levels = column.name, column.levels
        if column.is_numeric or name not in predictors:
            continue
        observed, wanted = (
            # A formula can use a factor that has gaps, as in is.na(site).
            np.bincount(codes[~np.isnan(codes)].astype(np.int64), minlength=len(levels))
            for codes in (design[name][task.observed], design[name][task.wanted])
        )
        if (lacking := ((observed == 0) & (wanted >= _FEWEST_CELLS)).nonzero()[0]).size:
            task.policy.advise(
                "unobserved-level",
                task.column.name,
                f"has {wanted[lacking].sum()} cells to fill where {name!r} is "
                f"{listed(levels[code] for code in lacking)}, and no value there to learn from. "
                "As in R, the order of the levels decides which other rows they are made to "
                f"resemble. Merge levels as you see fit, or stop using {name!r} as a predictor.",
            )
