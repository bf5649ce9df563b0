"""A replicate's table as pandas holds it."""

from typing import Any

import numpy as np
import pandas as pd

from mimext.arrays import FloatArray
from mimext.columns import Column, Kind, Table


def as_data_frame(table: Table) -> pd.DataFrame:
    pairs = zip(table.columns, table.values, strict=True)
    return pd.DataFrame({column.name: _typed(column, values) for column, values in pairs})


def _typed(column: Column, values: FloatArray) -> Any:
    if column.is_numeric:
        return values
    if column.kind is Kind.LOGICAL:
        return pd.Series(values).astype("boolean")
    codes = np.nan_to_num(values, nan=-1).astype(np.int64)
    return pd.Categorical.from_codes(codes, pd.Index(column.levels), column.kind is Kind.ORDERED)
