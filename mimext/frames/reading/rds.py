"""R's saved objects as plain data. Nothing in a file is evaluated, and R is not needed."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mimext.errors import InputError, require
from mimext.files import PathLike

_TYPES = {
    "NIL": "NULL",
    "NILVALUE": "NULL",
    "LGL": "logical",
    "INT": "integer",
    "REAL": "double",
    "STR": "character",
    "VEC": "list",
    "EXPR": "expression",
    "LIST": "pairlist",
    "LANG": "language",
    "SYM": "symbol",
    "CLO": "closure",
    "ENV": "environment",
}
_LATIN1, _UTF8 = 4, 8  # flags of a string
_SECONDS_IN = {"secs": 1, "mins": 60, "hours": 3600, "days": 86_400, "weeks": 604_800}


@dataclass(frozen=True, eq=False)
class RValue:
    """An R object. `type` is R's `typeof`, and decides what `value` holds.

    logical, integer, double: a float array with NaN for NA. Matrices are flat, by column.
    character: a list of str, with None for NA. symbol: a str.
    list, expression, pairlist, language: a list of RValue. A call starts with its function.
    Anything else, such as a function or an environment: None.
    """

    type: str
    value: Any = None
    attributes: dict[str, "RValue"] = field(default_factory=dict)

    def attribute(self, name: str, default: Any = None) -> Any:
        """The `value` of an attribute."""
        return self.attributes[name].value if name in self.attributes else default

    @property
    def classes(self) -> list[str]:
        return self.attribute("class", [])

    @property
    def names(self) -> list[str]:
        """The names of the elements, with "" where there is none."""
        return self.attribute("names", [""] * (0 if self.value is None else len(self.value)))

    def as_dict(self) -> dict[str, Any]:
        """The elements by name."""
        return dict(zip(self.names, () if self.value is None else self.value, strict=True))


def read_r_object(path: PathLike) -> RValue:
    """What `saveRDS` wrote; or what `save` wrote, as a pairlist of its objects."""
    parser = require("rdata.parser", "files")
    try:
        content = Path(path).read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {str(path)!r}: {error.strerror}.") from error
    # The library lacks the codes of attached packages, the base namespace and unbound values,
    # which a formula's environment may hold. Each is laid out like a type that it knows.
    types = parser.RObjectType
    types._value2member_map_.update({248: types.NAMESPACE, 250: types.BASEENV, 252: types.BASEENV})
    constructors = {
        **parser.DEFAULT_ALTREP_MAP,
        b"wrap_list": parser.DEFAULT_ALTREP_MAP[b"wrap_real"],
        b"deferred_string": _numbers_as_strings,
    }
    extension = ".rda" if Path(path).suffix.lower() in (".rda", ".rdata") else ".rds"
    try:
        parsed = parser.parse_data(
            content, altrep_constructor_dict=constructors, extension=extension
        )
        return _converted(parsed.object, parsed.extra.encoding or "utf-8")
    except Exception as error:  # the parser has no error class of its own
        raise InputError(
            f"Cannot read {str(path)!r} as an R file ({str(error) or 'it is damaged'}). Save it "
            "again in R, with saveRDS."
        ) from error


def _numbers_as_strings(state: Any) -> Any:
    """R saves `as.character(x)` as x. The library would lose its NA and show 17 digits."""
    numbers = _floats(state.value[0].value)
    expand = require("rdata.parser", "files").DEFAULT_ALTREP_MAP[b"deferred_string"]
    if state.value[0].info.type.name == "INT":  # such as row names, which can be very many
        state.value[0].value = ()
        return expand(state)[0], [None if n != n else str(int(n)) for n in numbers.tolist()]
    state.value[0].value = np.array([float(f"{number:.15g}") for number in numbers])
    info, strings = expand(state)
    for place in np.isnan(numbers).nonzero()[0]:
        strings[place].value = None
    return info, strings


def _floats(vector: Any) -> Any:
    missing = np.ma.getmaskarray(vector) | np.isnan(np.ma.getdata(vector))
    return np.where(missing, np.nan, np.ma.getdata(vector))  # R's own NaN would raise FP flags


def _converted(node: Any, encoding: str) -> RValue:
    node = node.referenced_object or node
    kind = _TYPES.get(node.info.type.name, node.info.type.name.lower())
    value: Any = None
    attributes = {}
    if kind in ("logical", "integer", "double"):
        value = _floats(node.value)
        if kind == "double" and _is_integer64(node, encoding):
            whole = node.value.view(np.int64)
            value = np.where(whole == np.iinfo(np.int64).min, np.nan, whole)
    elif kind == "character":
        value = [_text(string, encoding) for string in node.value]
    elif kind == "symbol":
        value = _text(node.value, encoding)
    elif kind in ("list", "expression"):
        value = [_converted(element, encoding) for element in node.value]
    elif kind in ("pairlist", "language"):
        names, value = _pairs(node, encoding)
        attributes["names"] = RValue("character", names)
    if value is not None:
        attributes.update(zip(*_pairs(node.attributes, encoding), strict=True))
    return RValue(kind, value, attributes)


def _is_integer64(node: Any, encoding: str) -> bool:
    """The package bit64, which `fread` uses for long numbers, keeps integers in doubles' bits."""
    attributes = dict(zip(*_pairs(node.attributes, encoding), strict=True))
    return "integer64" in RValue("double", None, attributes).classes


def _pairs(node: Any, encoding: str) -> tuple[list[str], list[RValue]]:
    names, values = [], []
    while node is not None and node.info.type.name in ("LIST", "LANG"):
        names.append(_converted(node.tag, encoding).value if node.tag else "")
        head, node = node.value
        values.append(_converted(head, encoding))
    return names, values


def _text(string: Any, native: str) -> str | None:
    if string is None or isinstance(string, str):  # see `_numbers_as_strings`
        return string
    if string.value is None:
        return None
    flags = string.info.gp
    return string.value.decode(
        "cp1252" if flags & _LATIN1 else "utf-8" if flags & _UTF8 else native
    )


def frame_from_r(frame: RValue) -> pd.DataFrame:
    """A data.frame with its types, levels and row names. Numbered rows count from 1."""
    if "data.frame" not in frame.classes:
        raise InputError(
            f"The R object is a {(frame.classes or [frame.type])[0]}, not a data.frame."
        )
    index = _row_names(frame.attributes["row.names"])
    pairs = zip(frame.names, frame.value, strict=True)
    columns = [column_from_r(name, column) for name, column in pairs]
    for name, column in zip(frame.names, columns, strict=True):
        if len(column) != len(index):
            raise InputError(f"Column {name!r} is a matrix. Split it into columns in R.")
    return pd.DataFrame(dict(enumerate(columns)), index).set_axis(frame.names, axis=1)


def _row_names(names: RValue) -> "pd.Index[Any]":
    if names.type == "character":
        return pd.Index(names.value, dtype="str")
    if len(names.value) == 2 and np.isnan(names.value[0]):  # R's short form of 1:n
        return pd.RangeIndex(1, int(abs(names.value[1])) + 1)
    return pd.Index(names.value.astype(np.int64))


def column_from_r(name: str, vector: RValue) -> Any:
    """An atomic vector as an array of the matching pandas type."""
    values, classes = vector.value, vector.classes
    if vector.type == "character":
        return pd.array(values, dtype="str")
    if vector.type not in ("logical", "integer", "double"):
        raise InputError(
            f"Column {name!r} is a {(classes or [vector.type])[0]}, which cannot be imputed. "
            "Convert it or remove it in R."
        )
    if "factor" in classes:
        levels = ["<NA>" if level is None else level for level in vector.attribute("levels")]
        codes = np.nan_to_num(values).astype(np.int64) - 1
        return pd.Categorical.from_codes(codes, pd.Index(levels, dtype="str"), "ordered" in classes)
    if "Date" in classes:
        return pd.array(_microseconds(values * _SECONDS_IN["days"], "datetime64[us]"))
    if "POSIXct" in classes:
        instants = pd.DatetimeIndex(_microseconds(values, "datetime64[us]"), tz="UTC")
        return instants.tz_convert(vector.attribute("tzone", [""])[0] or "UTC").array
    if "difftime" in classes:
        seconds = values * _SECONDS_IN[vector.attribute("units")[0]]
        return pd.array(_microseconds(seconds, "timedelta64[us]"))
    if vector.type == "double":
        return values
    plain, nullable = ("bool", "boolean") if vector.type == "logical" else ("int64", "Int64")
    return pd.array(values, dtype=nullable) if np.isnan(values).any() else values.astype(plain)


def _microseconds(seconds: Any, dtype: str) -> Any:
    return np.where(np.isfinite(seconds), (seconds * 1e6).round(), np.nan).astype(dtype)
