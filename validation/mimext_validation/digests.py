"""SHA-256 digests that are the same on every machine."""

import hashlib
import json
from dataclasses import fields
from typing import Any

import numpy as np

from mimext.columns import Table
from mimext.frames.mids import Mids


def digest(value: Any) -> str:
    text = json.dumps(value, sort_keys=True, default=_plain)
    return hashlib.sha256(text.encode()).hexdigest()


def data_digest(table: Table) -> str:
    """Of the names, types, levels and values."""
    columns = [(c.name, c.kind.value, c.levels, c.time) for c in table.columns]
    return digest([columns, table.values])


def settings_digest(imp: Mids) -> str:
    settings = {field.name: getattr(imp.settings, field.name) for field in fields(imp.settings)}
    return digest([settings, imp.m, imp.iteration, imp.seed])


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray) and not value.dtype.hasobject:
        numbers = np.where(np.isnan(value), np.nan, value).astype("<f8")  # one NaN for all
        return hashlib.sha256(numbers.tobytes()).hexdigest()
    if hasattr(value, "tolist"):
        return value.tolist()
    if hasattr(value, "to_dict"):
        return value.to_dict()
    function = getattr(value, "function", value)
    return getattr(function, "__qualname__", None) or str(value)
