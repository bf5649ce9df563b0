"""Files whose columns have types already, and the user's choices applied to such columns."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mimext.errors import InputError, listed, require, unknown
from mimext.frames.encoding import content_of, level_labels
from mimext.frames.reading.cells import Cells, number_texts
from mimext.frames.reading.choices import Choice, option
from mimext.frames.reading.grid import index_of
from mimext.frames.reading.inference import TextColumn
from mimext.frames.reading.labelled import Labels, labels_from_haven
from mimext.frames.reading.numbers import scan, without_codes
from mimext.frames.reading.rds import RValue, frame_from_r, read_r_object


def read_parquet(path: Path) -> pd.DataFrame:
    require("pyarrow", "files")
    with path.open("rb") as file:  # pandas would take a name such as "s3:x" for an address
        return pd.read_parquet(file, engine="pyarrow")


def read_r_table(path: Path, name: str | int | None) -> tuple[pd.DataFrame, dict[str, Labels]]:
    frame = read_r_object(path)
    if frame.type == "pairlist":
        frame = _chosen_object(frame.as_dict(), name)
    if "mids" in frame.classes:
        raise InputError(
            f"{path.name!r} holds imputations, not a table. Open it with mimext.read_mids, or "
            "check it with `mimext verify`."
        )
    data = frame_from_r(frame)
    if data.index.dtype == "str":
        data.index = index_of(data.index.tolist())
    return data, labels_from_haven(data, frame)


def _chosen_object(objects: dict[str, RValue], name: str | int | None) -> RValue:
    if name is not None:
        if name not in objects:
            raise unknown("object", name, objects)
        return objects[str(name)]
    tables = [key for key, value in objects.items() if "data.frame" in value.classes]
    if len(tables) > 1:
        raise InputError(
            f"The file has the tables {listed(tables)}. Choose one, as in "
            f"{option('sheet', tables[0])}."
        )
    return objects[(tables or list(objects))[0]]


def as_chosen(series: "pd.Series[Any]", choice: Choice, infer_text: bool) -> Any:
    """An array. With `infer_text`, text is read as it would be from a CSV file."""
    content = content_of(series)
    if choice.excluded:
        return series.array
    if isinstance(series.dtype, pd.CategoricalDtype):
        labels = level_labels(choice.name, series.cat.categories)
        absent = series.cat.categories[[label in choice.missing for label in labels]]
        series = series.cat.set_categories(series.cat.categories.drop(absent))
        if choice.is_category and choice.levels is None:
            return series.cat.set_categories(
                series.cat.categories, ordered=choice.type == "ordered"
            ).array
    elif content in ("integer", "floating") and choice.missing:
        values = series.to_numpy(np.float64, na_value=np.nan)
        series = series.mask(np.isnan(without_codes(values, choice.missing)))
    elif content == "string" and choice.missing:
        series = series.mask(series.isin(choice.missing))
    if choice.type is None and not (infer_text and content == "string"):
        return series.array
    cells = _as_cells(series, content)
    column = TextColumn(scan(cells, choice.missing), choice, lambda row: f"row {row + 1}", ".")
    return column.typed(numbers=False)


def _as_cells(series: "pd.Series[Any]", content: str) -> Cells:
    codes, values = pd.factorize(series)
    if content == "floating":
        texts = number_texts(np.asarray(values, np.float64))
    else:
        texts = [label.replace("\0", "") for label in level_labels(str(series.name), values)]
    return Cells.of(np.array([*texts, ""], object)[codes].tolist())
