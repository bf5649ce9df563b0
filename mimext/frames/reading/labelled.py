"""SPSS, Stata and SAS files, and columns whose codes have labels."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mimext.errors import InputError, require
from mimext.frames.encoding import content_of, level_labels
from mimext.frames.reading.choices import Choice, option
from mimext.frames.reading.rds import RValue

Labels = dict[Any, str]  # by code
_LIKE_A_MISSING_CODE = re.compile(r"-\d+|9*[6-9]|7{2,}|8{2,}")


def read_labelled(path: Path, encoding: str | None) -> tuple[pd.DataFrame, dict[str, Labels]]:
    """The codes, without those that the file declares missing, and each column's labels."""
    readstat = require("pyreadstat", "files")
    suffix = path.suffix.lower().lstrip(".")
    read = getattr(readstat, "read_" + {"zsav": "sav", "xpt": "xport"}.get(suffix, suffix))
    # Only then does the library say which of SPSS's labels belong to missing codes.
    options = {"user_missing": True} if "sav" in suffix else {}
    data, meta = read(str(path), encoding=encoding, **options)
    labels = dict(meta.variable_value_labels)
    catalogs = [path.with_suffix(".sas7bcat"), path.with_name("formats.sas7bcat")]
    if suffix == "sas7bdat" and (found := [file for file in catalogs if file.exists()]):
        formats = readstat.read_sas7bcat(str(found[0]), encoding=encoding)[1].value_labels
        labels = {n: formats[f] for n, f in meta.variable_to_label.items() if f in formats}
    for name in data.columns:
        content = content_of(data[name])
        if content in ("date", "datetime"):
            data[name] = pd.to_datetime(data[name]).dt.as_unit("us")
        elif content in ("integer", "empty"):
            data[name] = data[name].astype(np.float64)
        ranges = [(r["lo"], r["hi"]) for r in meta.missing_ranges.get(name, [])]
        data[name], labels[name] = _without_ranges(data[name], labels.get(name, {}), ranges)
    return data, labels


def labels_from_haven(data: pd.DataFrame, frame: RValue) -> dict[str, Labels]:
    """Labels that R's haven left on columns. Their missing codes are taken out of `data`."""
    labels = {}
    for name, column in frame.as_dict().items():
        if "haven_labelled" in column.classes:
            named = column.attributes.get("labels", RValue("NULL")).as_dict()
            ranges = [(code, code) for code in column.attribute("na_values", [])]
            ranges += (
                [tuple(column.attribute("na_range"))] if "na_range" in column.attributes else []
            )
            by_code = {code: label for label, code in named.items()}
            data[name], labels[name] = _without_ranges(data[name], by_code, ranges)
    return labels


def _without_ranges(
    codes: "pd.Series[Any]", labels: Mapping[Any, str], ranges: Iterable[tuple[Any, Any]]
) -> tuple["pd.Series[Any]", Labels]:
    # The codes .a to .z of Stata and SAS are missing already, but may have labels.
    textual = content_of(codes) == "string"
    kept = {c: t for c, t in labels.items() if isinstance(c, str) == textual and not pd.isna(c)}
    for low, high in ranges:
        codes = codes.mask(codes.between(low, high).fillna(False))
        kept = {code: text for code, text in kept.items() if not low <= code <= high}
    return codes, kept


def with_labels(codes: "pd.Series[Any]", labels: Labels, choice: Choice) -> "pd.Series[Any]":
    """A category, in the order of its codes, if every value has a label. Otherwise the codes."""
    spelt = {code: level_labels(choice.name, [code])[0] for code in labels}
    absent = [c for c, text in labels.items() if {text, spelt[c]} & set(choice.missing)]
    codes = codes.mask(codes.isin([*absent, ""]))
    labels = {code: text for code, text in labels.items() if code not in absent}
    if choice.type in ("number", "logical") or not labels:
        return codes
    values = codes.dropna().unique().tolist()
    bare = [value for value in values if value not in labels]
    bare = [v for v in bare if level_labels(choice.name, [v])[0] not in choice.missing]
    if bare and choice.type is None and content_of(codes) != "string":
        if not choice.excluded:
            _refuse_undeclared_codes({v: labels[v] for v in values if v in labels}, bare, choice)
        return codes
    texts = labels | dict(zip(bare, level_labels(choice.name, bare), strict=True))
    uses = Counter(texts.values())
    order = sorted(texts)
    levels = [texts[c] if uses[texts[c]] == 1 else f"{texts[c]} ({spelt.get(c, c)})" for c in order]
    places = pd.Index(order).get_indexer(pd.Index(codes))
    return pd.Series(pd.Categorical.from_codes(places, pd.Index(levels, dtype="str")), codes.index)


def _refuse_undeclared_codes(used: Labels, bare: list[float], choice: Choice) -> None:
    """A label on 99, among values from 1 to 10, more often means "refused" than 99."""
    for code, label in used.items():
        apart = code < 0 <= min(bare) or code < min(bare) - 1 < 0 or code > max(bare) + 1
        if apart and _LIKE_A_MISSING_CODE.fullmatch(f"{code:.15g}"):
            raise InputError(
                f"Column {choice.name!r} holds numbers, among them {code:.15g} with the label "
                f"{label!r}, which the file does not declare missing. If it is, give "
                f"{option('missing', [f'{code:.15g}'], choice.name)}. If not, give "
                f"{choice.as_type('number')}."
            )
