"""CSV and TSV, as R's `read.csv` and Excel expect them."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mimext.frames.encoding import content_of
from mimext.frames.reading.cells import number_texts
from mimext.frames.reading.dates import duration_text

_CELLS_PER_CHUNK = 500_000
_NEEDS_QUOTES = re.compile(r"""[,;\t"\r\n]|^\s|\s$""")


def write_delimited(data: pd.DataFrame, path: Path, sep: str) -> None:
    # Each different value is formatted once: a long table repeats most of them m times.
    columns = [_formatted(series) for _, series in data.items()]
    step = _CELLS_PER_CHUNK // len(columns) + 1
    with path.open("w", encoding="utf-8", newline="") as file:
        file.write(sep.join(_quoted(map(str, data.columns))) + "\n")
        for first in range(0, len(data), step):
            cells = [texts[codes[first : first + step]].tolist() for codes, texts in columns]
            file.write("\n".join(map(sep.join, zip(*cells, strict=True))) + "\n")


def _formatted(series: "pd.Series[Any]") -> tuple[NDArray[np.intp], NDArray[np.object_]]:
    codes, found = pd.factorize(series)
    values = pd.Series(np.asarray(found) if series.dtype == "category" else found)
    content = content_of(values)
    if content in ("floating", "mixed-integer-float"):
        texts = number_texts(values.to_numpy(np.float64))
    elif content == "boolean":
        texts = ["TRUE" if value else "FALSE" for value in values]
    elif content == "timedelta64":
        texts = [duration_text(value) for value in values]
    else:
        texts = _quoted(values.astype(str).tolist())
    return codes, np.array([*texts, "NA"], object)


def _quoted(texts: Iterable[str]) -> list[str]:
    return [
        '"' + t.replace('"', '""') + '"' if not t or _NEEDS_QUOTES.search(t) else t for t in texts
    ]
