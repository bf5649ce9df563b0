"""The folder of a study: its design, and a Parquet file for each finished batch of replicates."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

import mimext
from mimext.errors import InputError, listed, require
from mimext.files import PathLike, replacing
from mimext.study.design import Design
from mimext.study.replicate import Record, number_columns

if TYPE_CHECKING:
    import pandas as pd

FORMAT = 1
_SAME_FOR_NUMERIC_TABLES = ("0.1.0",)  # releases
_BATCH = 50  # replicates; part of the format, as it names the files
_LABELS = ("replicate", "method", "seed", "error", "corrected", "reproduced")


class Batch(NamedTuple):
    scenario: int
    replicates: range


def batches(design: Design) -> list[Batch]:
    return [
        Batch(number, range(first, min(first + _BATCH, scenario.replicates + 1)))
        for number, scenario in enumerate(design.scenarios, 1)
        for first in range(1, scenario.replicates + 1, _BATCH)
    ]


class Store:
    """Opening a folder claims it for the design, or refuses it if it holds something else."""

    def __init__(self, folder: PathLike, design: Design) -> None:
        self.folder, self.design = Path(folder), design
        self._arrow = require("pyarrow", "study")
        self._parquet = require("pyarrow.parquet", "study")
        self._manifest = self.folder / "study.json"
        identity = json.loads(json.dumps(design.identity(), default=repr))
        try:
            if self._manifest.exists():
                self._check(identity)
            else:
                self._claim(identity)
            (self.folder / "replicates").mkdir(exist_ok=True)
        except OSError as error:
            raise InputError(f"Cannot use the folder {str(folder)!r}: {error.strerror}.") from error

    def pending(self) -> list[Batch]:
        return [batch for batch in batches(self.design) if not self._path(batch).exists()]

    def write(self, batch: Batch, records: list[Record]) -> None:
        model = self.design.population.model(self.design.scenarios[batch.scenario - 1])
        numbers = np.array([record["numbers"] for record in records]).T.copy()
        columns = {
            "scenario": np.full(len(records), batch.scenario),
            **{name: [record[name] for record in records] for name in _LABELS},
            **dict(zip(number_columns(len(model.terms)), numbers, strict=True)),
        }
        table = self._arrow.table(columns, metadata={"mimext_study_format": str(FORMAT)})
        with replacing(self._path(batch)) as temporary:
            self._parquet.write_table(table, temporary)

    def read(self) -> "pd.DataFrame":
        """Every record, in the order of the design."""
        tables = [self._read(self._path(batch)) for batch in batches(self.design)]
        return self._arrow.concat_tables(tables, promote_options="default").to_pandas()

    def _read(self, path: Path) -> Any:
        try:
            return self._parquet.ParquetFile(path).read(use_threads=False)
        except (OSError, self._arrow.ArrowException) as error:
            raise InputError(
                f"Cannot read {str(path)!r}: {error} Delete it, and a rerun will make it again."
            ) from error

    def _path(self, batch: Batch) -> Path:
        return self.folder / "replicates" / f"{batch.scenario:04}-{batch.replicates[0]:07}.parquet"

    def _claim(self, identity: dict[str, Any]) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        if present := sorted(p.name for p in self.folder.iterdir() if not p.name.startswith(".")):
            raise InputError(
                f"The folder {str(self.folder)!r} holds {listed(present, 3)}, but no study. Choose "
                "a new or empty folder, so that nothing is overwritten."
            )
        manifest = {"format": FORMAT, "mimext": mimext.__version__, "design": identity}
        with replacing(self._manifest) as temporary:
            temporary.write_text(json.dumps(manifest, indent=1), encoding="utf-8")

    def _has_the_numbers_of(self, version: str) -> bool:
        """Whether replicates by that release and by this one can be mixed."""
        columns = self.design.population.model(self.design.scenarios[0]).columns
        numeric = all(column.is_numeric for column in columns)
        return version == mimext.__version__ or (numeric and version in _SAME_FOR_NUMERIC_TABLES)

    def _check(self, identity: dict[str, Any]) -> None:
        folder = repr(str(self.folder))
        try:
            manifest = json.loads(self._manifest.read_bytes())
            if manifest["format"] != FORMAT:
                raise InputError(
                    f"The folder {folder} holds a study in format {manifest['format']}, and this "
                    f"version of mimext reads format {FORMAT}. Upgrade it."
                )
            changed = [key for key, value in identity.items() if manifest["design"][key] != value]
            version = manifest["mimext"]
        except (json.JSONDecodeError, UnicodeDecodeError, KeyError, TypeError) as error:
            raise InputError(
                f"The study.json in {folder} is damaged or is not mimext's. Choose another folder."
            ) from error
        if changed:
            raise InputError(
                f"The folder {folder} holds the results of another design, which differs in "
                f"{listed(changed)}. Choose another folder, or delete that one."
            )
        if self.pending() and not self._has_the_numbers_of(version):
            raise InputError(
                f"The study in {folder} was begun by mimext {version}, whose numbers may differ. "
                "Finish it with that version, or choose another folder."
            )
