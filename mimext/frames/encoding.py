"""From pandas columns to R's types, held as floats."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from mimext.arrays import FloatArray
from mimext.columns import Column, Kind, Table, sorted_as_in_r
from mimext.errors import InputError, listed
from mimext.frames.times import TIME_KINDS, encode_times, time_column

_NUMBERS = ("integer", "floating", "mixed-integer-float", "decimal", "empty")


def as_frame(data: object) -> pd.DataFrame:
    """The data as a frame of our own, which later edits of the caller's do not reach."""
    if isinstance(data, np.ndarray) and data.ndim == 2:
        return pd.DataFrame(data, columns=[f"V{j + 1}" for j in range(data.shape[1])])
    if not isinstance(data, pd.DataFrame):
        raise InputError(
            f"The data must be a pandas DataFrame, not {type(data).__name__}. To read a file, use "
            "mimext.read_table."
        )
    frame = data.copy(deep=False)
    for place, dtype in enumerate(data.dtypes):
        if isinstance(dtype, pd.ArrowDtype) and dtype.name.startswith("dictionary"):
            frame.isetitem(place, _arrow_categories(data.iloc[:, place]))
    return frame


def _arrow_categories(series: "pd.Series[Any]") -> Any:
    import pyarrow

    return pyarrow.array(series).to_pandas().array


def encode(data: pd.DataFrame) -> Table:
    """Every column as R would hold it. A column's name is the text of its label."""
    if not data.size:
        rows, columns = data.shape
        raise InputError(f"The table is empty: it has {rows} rows and {columns} columns.")
    names = [str(label) for label in data.columns.tolist()]
    if len(set(names)) < len(names):
        repeated = [name for name, count in Counter(names).items() if count > 1]
        raise InputError(f"More than one column is named {listed(repeated)}. Rename them.")
    pairs = [encode_column(name, s) for name, (_, s) in zip(names, data.items(), strict=True)]
    return Table(tuple(c for c, _ in pairs), tuple(v for _, v in pairs), data.index)


def encode_column(name: str, series: "pd.Series[Any]") -> tuple[Column, FloatArray]:
    dtype = series.dtype
    if isinstance(dtype, np.dtype) and dtype.kind in "fiu":
        return Column(name), np.asarray(series.array, np.float64)
    if isinstance(dtype, pd.CategoricalDtype):
        kind = Kind.ORDERED if dtype.ordered else Kind.FACTOR
        levels = level_labels(name, dtype.categories)
        return Column(name, kind, levels), _codes(series.array.codes)
    content = content_of(series)
    if content == "boolean":
        return Column(name, Kind.LOGICAL, ("FALSE", "TRUE")), _floats(series)
    if content in _NUMBERS:
        return Column(name), _floats(series)
    if content in TIME_KINDS:
        column = time_column(name, series, content)
        return column, encode_times(column, series)
    if content == "string":
        levels = sorted_as_in_r(series.dropna().unique())
        return Column(name, Kind.TEXT, levels), _codes(
            pd.Index(levels).get_indexer(pd.Index(series))
        )
    examples = {type(value).__name__: value for value in series.dropna()}
    raise InputError(
        f"Column {name!r} holds values such as {listed(examples.values())} "
        f"({', '.join(examples)}), which cannot be imputed. Make it all numbers, all text or a "
        "category, or leave it out."
    )


def content_of(series: "pd.Series[Any]") -> str:
    """What a column holds, in the words of pandas' `infer_dtype`."""
    return pd.api.types.infer_dtype(series.dropna() if series.dtype == object else series)


def level_labels(name: str, categories: Iterable[object]) -> tuple[str, ...]:
    """Categories as R prints them: 1.0 is "1"."""
    labels = tuple(
        str(value).upper()
        if isinstance(value, bool | np.bool_)
        else f"{value:.15g}"
        if isinstance(value, float | np.floating)
        else str(value)
        for value in categories
    )
    if len(set(labels)) < len(labels):
        raise InputError(f"Column {name!r} has categories that look the same: {listed(labels)}.")
    return labels


def encode_like(dtype: Any, column: Column, values: Any) -> FloatArray:
    """Other values for a column of this type, on its scale or in its codes."""
    series = values if isinstance(values, pd.Series) else pd.Series(values)
    if column.time == "period":
        series = pd.Series(values, dtype=dtype)
    if column.time:
        return encode_times(column, series)
    given, encoded = encode_column(column.name, series)
    if not column.is_factor:
        if given.is_factor and not np.isnan(encoded).all():
            raise InputError(
                f"Column {column.name!r} is not a category, but got {listed(given.levels)}."
            )
        return encoded
    codes, found = pd.factorize(series)
    labels = level_labels(column.name, found)
    if strangers := [label for label in labels if label not in column.levels]:
        raise InputError(
            f"Column {column.name!r} has no level {listed(strangers)}. Its levels are "
            f"{listed(column.levels)}."
        )
    return np.array([*map(column.levels.index, labels), np.nan])[codes]


def _floats(series: "pd.Series[Any]") -> FloatArray:
    return series.to_numpy(np.float64, na_value=np.nan)


def _codes(codes: Any) -> FloatArray:
    return np.where(codes < 0, np.nan, codes.astype(np.float64))
