"""R's answers for level 1 of the quick grid, kept so that it also runs where there is no R."""

import json
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import mimext_rbridge as rb
from mimext.errors import CouldNotCheckError, InputError
from mimext.files import PathLike, replacing
from mimext.frames.encoding import encode
from mimext_validation.cases import NOT_IN_MICE, Case, cases, grid_methods
from mimext_validation.cells import Answer
from mimext_validation.datasets import FOLDER
from mimext_validation.digests import data_digest, digest
from mimext_validation.pooled import COMPARED, Analysis

SHIPPED = FOLDER / "answers.json"
_FORMAT, _VERSION = "mimext-recorded-answers", 1


def r_versions() -> dict[str, str]:
    return {name: version for name, version in rb.versions().items() if name != "home"}


def record(path: PathLike) -> None:
    """Run level 1 of the quick grid in R, and write its answers and versions to a file."""
    answers = {}
    methods = [method for method in grid_methods() if method not in NOT_IN_MICE]
    with warnings.catch_warnings(action="ignore"):
        for case in (case for method in methods for case in cases(method, full=False)):
            for number, arguments in enumerate(case.runs(full=False)):
                imp = rb.mice(case.data_set.data, **arguments)
                draws, stream = Answer.of(imp)
                entry: dict[str, Any] = {
                    "case": f"{case.method}; {case.data_set.name}; seed {arguments['seed']}",
                    "draws": {name: cells.tolist() for name, cells in draws.items() if cells.size},
                    "stream": stream,
                }
                if not number:
                    table = Analysis(case.data_set.formula).in_r(imp)
                    entry["pooled"] = list(table.itertuples(name=None))
                answers[_key(case, arguments)] = entry
    content = {"format": _FORMAT, "version": _VERSION, "r": r_versions(), "answers": answers}
    with replacing(path) as temporary:
        text = json.dumps(content, separators=(",", ":")).replace('},"', '},\n"')
        temporary.write_text(text + "\n", encoding="utf-8")


class Recording:
    def __init__(self, path: PathLike = SHIPPED) -> None:
        try:
            content = json.loads(Path(path).read_bytes())
            kind = content["format"], content["version"]
            self.versions: dict[str, str] = dict(content["r"])
            self._answers = dict(content["answers"])
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise InputError(f"Cannot read recorded answers in {str(path)!r}: {error}.") from error
        if kind != (_FORMAT, _VERSION):
            raise InputError(f"{str(path)!r} is not in a format that this mimext knows: {kind}.")

    def answer(self, case: Case, arguments: Mapping[str, Any]) -> Answer:
        entry = self._entry(case, arguments)
        return Answer({name: np.array(x) for name, x in entry["draws"].items()}, entry["stream"])

    def pooled(self, case: Case, arguments: Mapping[str, Any]) -> pd.DataFrame:
        rows = self._entry(case, arguments)["pooled"]
        return pd.DataFrame(rows, columns=["term", *COMPARED]).set_index("term")

    def _entry(self, case: Case, arguments: Mapping[str, Any]) -> Any:
        if (entry := self._answers.get(_key(case, arguments))) is None:
            raise CouldNotCheckError(
                "No answer of R is recorded for these data and settings. With R, "
                "`mimext validate --record FILE` records them."
            )
        return entry


def _key(case: Case, arguments: Mapping[str, Any]) -> str:
    """An answer is found by its question, so a stale one is never used."""
    data = data_digest(encode(case.data_set.data))
    return digest([data, case.data_set.formula, arguments])[:24]
