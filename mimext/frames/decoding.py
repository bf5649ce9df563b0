"""From draws back to the type of the pandas column that they belong in."""

from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd

from mimext.arrays import FloatArray
from mimext.columns import Column, Kind
from mimext.frames.encoding import content_of
from mimext.frames.times import decode_times


def decode(
    original: "pd.Series[Any]", column: Column, encoded: FloatArray, draws: FloatArray
) -> Any:
    """Draws (cells,) as a pandas array, of the original's type wherever that can hold them.

    `encoded` is the original, encoded.
    """
    dtype: Any = original.dtype
    if dtype.kind == "f":
        return pd.Series(draws).astype(dtype).array
    if not column.is_numeric:
        codes = np.where(np.isnan(draws), -1, draws).astype(np.int64)
        if isinstance(dtype, pd.CategoricalDtype):
            return pd.Categorical.from_codes(codes, dtype=dtype)
        levels: Any = [False, True] if column.kind is Kind.LOGICAL else list(column.levels)
        nullable: Any = "boolean" if dtype == np.bool_ and (codes < 0).any() else dtype
        return pd.array(levels, dtype=nullable).take(codes, allow_fill=True)
    # A donor's own value comes back exactly, even where a float could not hold it.
    order = np.argsort(encoded)
    donors = order[np.searchsorted(encoded[order], draws).clip(max=encoded.size - 1)]
    if (encoded[donors] == draws).all():
        return original.array.take(donors)
    if column.time:
        return decode_times(original, column, draws)
    if dtype.kind in "iu":
        return _whole_if_possible(draws, dtype)
    if dtype != np.object_:
        return pd.array(draws, dtype="Float64")
    objects = [*map(Decimal, draws.astype(str))] if content_of(original) == "decimal" else draws
    return pd.Series(objects, dtype=object).array


def _whole_if_possible(draws: FloatArray, dtype: Any) -> Any:
    plain = isinstance(dtype, np.dtype)
    limits = np.iinfo(dtype if plain else dtype.numpy_dtype)
    present = draws if plain else draws[~np.isnan(draws)]
    fits = ((present == present.round()) & (present >= limits.min) & (present < limits.max)).all()
    return pd.Series(draws).astype(dtype if fits else "float64" if plain else "Float64").array
