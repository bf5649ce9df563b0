"""`write_table`: from a data frame to a file, whole or not at all."""

import tempfile
from collections import Counter
from pathlib import Path

import pandas as pd

from mimext.errors import InputError, LimitError, listed, require
from mimext.files import PathLike, replacing
from mimext.frames.writing.delimited import write_delimited
from mimext.frames.writing.labelled import write_labelled
from mimext.frames.writing.rds import frame_to_r, write_r_object
from mimext.frames.writing.workbook import check_texts, write_workbook

_FORMATS = (".csv", ".tsv", ".xlsx", ".parquet", ".rds", ".sav", ".dta")
_LARGEST = {".xlsx": (1_048_575, 16_384), ".dta": (2**31 - 1, 32_767)}  # rows, columns


def write_table(data: pd.DataFrame, path: PathLike) -> None:
    """Write a .csv, .tsv, .xlsx, .parquet, .rds, .sav or .dta file, with every digit.

    The index is written as row names, unless it only counts the rows. If writing fails or is
    interrupted, a file that was there stays as it was.
    """
    if not isinstance(data, pd.DataFrame):
        raise InputError(
            f"write_table takes a DataFrame and then a path, not {type(data).__name__}. For "
            "imputations, pass imp.complete('long')."
        )
    suffix = output_format(path)
    data = _prepared(data, suffix, len(data))
    with replacing(Path(path).expanduser()) as temporary:
        _write(data, temporary, suffix)


def output_format(path: PathLike) -> str:
    suffix = Path(path).suffix.lower()
    if suffix not in _FORMATS:
        raise InputError(
            f"Cannot tell the format of {str(path)!r}. End its name in one of "
            f"{', '.join(_FORMATS)}."
        )
    return suffix


def check_writable(sample: pd.DataFrame, path: PathLike, n_rows: int) -> None:
    """Refuse now what `write_table` would refuse later, for so many rows like these."""
    suffix = output_format(path)
    sample = _prepared(sample, suffix, n_rows)
    if suffix == ".xlsx":
        check_texts(sample)
    with tempfile.TemporaryDirectory() as folder:
        _write(sample.head(100), Path(folder, "trial" + suffix), suffix)


def _prepared(data: pd.DataFrame, suffix: str, n_rows: int) -> pd.DataFrame:
    """With the index where the format keeps it, and within the format's limits."""
    if not len(data.columns):
        raise InputError("The table has no columns to write.")
    index = data.index
    named = any(name is not None for name in index.names)
    counts = any(index.equals(pd.RangeIndex(first, first + len(data))) for first in (0, 1))
    if counts and not named:
        data = data.set_axis(pd.RangeIndex(1, len(data) + 1))
    elif suffix != ".parquet" and (named or suffix != ".rds" or not index.is_unique):
        names = ["" if name is None else name for name in index.names]
        data = data.reset_index(names=names, allow_duplicates=True)
        data = data.set_axis(pd.RangeIndex(1, len(data) + 1))
    names = [str(label) for label in data.columns]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(f"More than one column is named {listed(repeated)}. Rename them.")
    sizes = {"rows": n_rows, "columns": len(names)}
    for (what, size), most in zip(sizes.items(), _LARGEST.get(suffix, ()), strict=False):
        if size > most:
            raise LimitError(
                f"The table has {size:,} {what}, and the limit of {suffix} is {most:,}. Write .csv "
                "or .parquet."
            )
    return data.set_axis(names, axis=1)


def _write(data: pd.DataFrame, path: Path, suffix: str) -> None:
    if suffix in (".csv", ".tsv"):
        write_delimited(data, path, "," if suffix == ".csv" else "\t")
    elif suffix == ".xlsx":
        write_workbook(data, path)
    elif suffix == ".rds":
        write_r_object(frame_to_r(data), path)
    elif suffix == ".parquet":
        arrow = require("pyarrow", "files")
        try:
            _with_intervals_as_labels(data).to_parquet(path, engine="pyarrow")
        except arrow.ArrowException as error:
            raise InputError(f"The table does not fit a .parquet file: {error}") from error
    else:
        write_labelled(data, path, suffix)


def _with_intervals_as_labels(data: pd.DataFrame) -> pd.DataFrame:
    """Parquet cannot hold the categories that `pd.cut` makes."""
    labelled = {
        str(name): series.cat.rename_categories(str)
        for name, series in data.items()
        if series.dtype == "category" and isinstance(series.cat.categories, pd.IntervalIndex)
    }
    return data.assign(**labelled)
