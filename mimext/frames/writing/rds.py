"""Plain data as an RDS file, which R's `readRDS` opens."""

import gzip
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mimext.columns import Kind
from mimext.errors import require
from mimext.frames.encoding import content_of, encode_column
from mimext.frames.reading.rds import RValue

_LARGEST_INTEGER = 2**31 - 1


def strings(values: Iterable[str | None]) -> RValue:
    return RValue("character", list(values))


def frame_to_r(data: pd.DataFrame) -> RValue:
    """A data.frame. The index gives its row names, unless it repeats a label."""
    names = [str(label) for label in data.columns]
    columns = [column_to_r(str(label), series) for label, series in data.items()]
    labels = data.index.to_flat_index()
    if labels.equals(pd.RangeIndex(1, len(data) + 1)) or not labels.is_unique or labels.hasnans:
        rows = RValue("integer", np.array([np.nan, -len(data)]))
    else:
        rows = column_to_r("", pd.Series(labels if labels.dtype.kind == "i" else labels.map(str)))
        rows = strings(map(str, labels)) if rows.type == "double" else rows
    attributes = {"names": strings(names), "class": strings(["data.frame"]), "row.names": rows}
    return RValue("list", columns, attributes)


def column_to_r(name: str, series: "pd.Series[Any]") -> RValue:
    content = content_of(series)
    if content == "string":
        return strings(np.where(series.isna(), np.array(None), series.to_numpy(object)))
    column, values = encode_column(name, series)
    if column.is_factor:
        classes = ["ordered", "factor"] if column.kind is Kind.ORDERED else ["factor"]
        attributes = {"levels": strings(column.levels), "class": strings(classes)}
        return RValue("integer", values + 1, attributes)
    if column.kind is Kind.LOGICAL:
        return RValue("logical", values)
    if content in ("datetime64", "datetime", "date"):
        if column.in_days:
            return RValue("double", values, {"class": strings(["Date"])})
        zone = getattr(getattr(series.dtype, "tz", None), "key", "UTC")
        attributes = {"class": strings(["POSIXct", "POSIXt"]), "tzone": strings([zone])}
        return RValue("double", values, attributes)
    if content in ("timedelta64", "timedelta", "time"):
        attributes = {"class": strings(["difftime"]), "units": strings(["secs"])}
        return RValue("double", values, attributes)
    whole = content == "integer" and not (np.abs(values) > _LARGEST_INTEGER).any()
    return RValue("integer" if whole else "double", values)


def write_r_object(value: RValue, path: Path) -> None:
    """Write straight to `path`, which should come from `replacing`."""
    converter = require("rdata.conversion", "files").ConverterFromPythonToR()
    content = converter.convert_to_r_data(None)
    content.object = _node(value, converter)
    with gzip.open(path, "wb", compresslevel=1) as file:
        require("rdata.unparser", "files").unparse_fileobj(file, content)


def _node(value: RValue, converter: Any) -> Any:
    from rdata.conversion.to_r import build_r_char, build_r_list, build_r_object
    from rdata.missing import R_FLOAT_NA
    from rdata.parser import RObjectType

    def symbol(name: str) -> Any:
        # Written in full each time, since the library's references depend on the order of writing.
        return build_r_object(RObjectType.SYM, value=build_r_char(name, encoding="utf-8"))

    attributes = dict(value.attributes)
    if value.type == "symbol":
        return symbol(value.value)
    if value.type in ("pairlist", "language"):
        attributes.pop("names", None)
        parts = [_node(part, converter) for part in value.value]
        named = zip(value.names, parts, strict=True)
        node = build_r_list([(symbol(name), part) if name else part for name, part in named])
        node.info.type = RObjectType.LANG if value.type == "language" else RObjectType.LIST
    elif value.type == "list":
        node = build_r_object(RObjectType.VEC, value=[_node(v, converter) for v in value.value])
    elif value.type == "character":
        texts = {text: build_r_char(text, encoding="utf-8") for text in set(value.value)}
        node = build_r_object(RObjectType.STR, value=[texts[text] for text in value.value])
    elif value.type == "NULL":
        return converter.convert_to_r_object(None)
    else:
        numbers = np.asarray(value.value, np.float64)
        missing = np.isnan(numbers)
        if value.type == "double":
            kind, vector = RObjectType.REAL, np.where(missing, R_FLOAT_NA, numbers)
        else:
            kind = RObjectType.LGL if value.type == "logical" else RObjectType.INT
            whole = np.where(missing, 0, numbers).astype(np.int32)
            vector = np.ma.array(whole != 0 if value.type == "logical" else whole, mask=missing)
        node = build_r_object(kind, value=vector)
    if attributes:
        pairs = [(symbol(name), _node(part, converter)) for name, part in attributes.items()]
        node.attributes, node.info.attributes = build_r_list(pairs), True
        node.info.object = "class" in attributes
    return node
