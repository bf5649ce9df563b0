"""Example data from the mice package, by Stef van Buuren and Karin Groothuis-Oudshoorn.

They are distributed under its licence, GPL-2.0-or-later. Rows are numbered from 1.
"""

from pathlib import Path
from typing import Any

import pandas as pd

FOLDER = Path(__file__).parent / "data"


def nhanes() -> pd.DataFrame:
    """25 adults' age group, BMI, hypertension and cholesterol, all numeric.

    From Schafer (1997), Analysis of Incomplete Multivariate Data, Table 6.14.
    """
    return _read("nhanes", {"age": float})


def nhanes2() -> pd.DataFrame:
    """`nhanes` with age and hypertension as categories."""
    age, hyp = pd.CategoricalDtype(["20-39", "40-59", "60-99"]), pd.CategoricalDtype(["no", "yes"])
    return _read("nhanes2", {"age": age, "hyp": hyp})


def boys() -> pd.DataFrame:
    """The growth and puberty of 748 Dutch boys, from Fredriks and others (2000)."""
    return _read(
        "boys",
        {
            "gen": pd.CategoricalDtype([f"G{stage}" for stage in range(1, 6)], ordered=True),
            "phb": pd.CategoricalDtype([f"P{stage}" for stage in range(1, 7)], ordered=True),
            "tv": "Int64",
            "reg": pd.CategoricalDtype(["north", "east", "west", "south", "city"]),
        },
    )


def _read(name: str, types: dict[str, Any]) -> pd.DataFrame:
    data = pd.read_csv(FOLDER / f"{name}.csv", dtype=types)
    return data.set_axis(pd.RangeIndex(1, len(data) + 1))
