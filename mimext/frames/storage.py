"""Saving and loading a `Mids`: a ZIP archive of JSON and NumPy arrays, with no pickle."""

import json
import zipfile
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mimext import __version__
from mimext.columns import Table
from mimext.engine.limits import check_memory
from mimext.engine.settings import Settings
from mimext.errors import InputError, MimextError, warn
from mimext.files import PathLike, replacing
from mimext.frames.mids import Mids
from mimext.frames.origin import Unrunnable
from mimext.frames.packing import pack, unpack
from mimext.frames.post import PostFunction

FORMAT, VERSION = "mimext.mids", 1
_CONTENTS = "mids.json"
_R_SUFFIXES = (".rds", ".rdata", ".rda")


def save(imp: Mids, path: PathLike) -> None:
    """Write a file that `load` opens, or one for R if its name ends in .rds or .RData."""
    imp = replace(imp, settings=_without_functions(imp.settings))
    if Path(path).suffix.lower() in _R_SUFFIXES:
        from mimext.frames.rmids.write import write_mids

        write_mids(imp, path)
        return
    with (
        replacing(path) as temporary,
        zipfile.ZipFile(temporary, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
    ):

        def store(array: NDArray[Any]) -> str:
            name = f"{len(archive.filelist)}.npy"
            with archive.open(name, "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array, allow_pickle=False)
            return name

        header = {"format": FORMAT, "version": VERSION, "written_by": f"mimext {__version__}"}
        contents = header | {name: pack(part, store) for name, part in _parts(imp).items()}
        with archive.open(_CONTENTS, "w", force_zip64=True) as member:
            member.write(json.dumps(contents, allow_nan=False).encode())


def _without_functions(settings: Settings) -> Settings:
    post = dict(settings.post)
    for name, step in settings.post.items():
        if isinstance(step, PostFunction):
            label = getattr(step.function, "__qualname__", type(step.function).__name__)
            post[name] = Unrunnable(label, "Python")
            warn(
                f"The post-processing of column {name!r} is a function, so only its name is saved. "
                f"The draws are all there, but to continue the run you will have to give it again: "
                f"resume(post={{{name!r}: function}})."
            )
    return replace(settings, post=post)


def _parts(imp: Mids) -> dict[str, Any]:
    """Codes are saved too, so that draws keep their meaning however a later release encodes."""
    pairs = zip(imp.table.values, imp.source.dtypes, strict=True)
    return {
        "data": imp.source,
        "columns": imp.table.columns,
        "encoded": [None if dtype == np.float64 else values for values, dtype in pairs],
        "settings": imp.settings,
        "chains": imp.chains,
        "events": imp.events,
        "seed": imp.seed,
        "last_seed_value": imp.last_seed_value,
        "origin": imp.origin,
    }


def load(path: PathLike) -> Mids:
    """Open what `Mids.save` wrote, in this release or an earlier one. No code in it is run."""
    if Path(path).suffix.lower() in _R_SUFFIXES:
        from mimext.frames.rmids.read import read_mids

        return read_mids(path)
    try:
        file = Path(path).open("rb")  # noqa: SIM115
    except OSError as error:
        raise InputError(f"Cannot read {str(path)!r}: {error.strerror}.") from error
    with file:
        if file.read(2) != b"PK":
            raise _foreign(path)
        try:
            return _read(zipfile.ZipFile(file), path)
        except MimextError:
            raise
        except Exception as error:  # zipfile, zlib, json, NumPy and pandas each have their own
            raise InputError(
                f"{str(path)!r} is damaged or incomplete ({error!r}). Copy or save it again."
            ) from error


def _foreign(path: PathLike) -> InputError:
    return InputError(
        f"{str(path)!r} was not written by Mids.save. To read a mids object that R saved, use "
        "mimext.read_mids; for a table, mimext.read_table."
    )


def _read(archive: zipfile.ZipFile, path: PathLike) -> Mids:
    if _CONTENTS not in archive.namelist():
        raise _foreign(path)
    size = sum(member.file_size for member in archive.infolist())
    check_memory(size // 8, f"Opening {str(path)!r}", "Open it on a larger machine.")
    contents = json.loads(archive.read(_CONTENTS))
    if contents.pop("format", None) != FORMAT:
        raise _foreign(path)
    if contents["version"] > VERSION:
        raise InputError(
            f"{str(path)!r} is in format version {contents['version']}, from "
            f"{contents.get('written_by')}, and this release reads up to {VERSION}. Upgrade mimext."
        )

    def fetch(name: str) -> NDArray[Any]:
        with archive.open(name) as member:
            array = np.lib.format.read_array(member, allow_pickle=False)
            if member.read(1):  # the checksum is tested only on reaching the end
                raise ValueError(f"{name} is longer than its header says")
        return array

    return _assembled({name: unpack(part, fetch) for name, part in contents.items()})


def _assembled(parts: dict[str, Any]) -> Mids:
    data = parts["data"]
    values = tuple(
        np.asarray(series.array if encoded is None else encoded, np.float64)
        for encoded, (_, series) in zip(parts["encoded"], data.items(), strict=True)
    )
    imp = Mids(
        data,
        Table(parts["columns"], values, data.index),
        *(parts[n] for n in ("settings", "chains", "events", "seed", "last_seed_value", "origin")),
    )
    # Kernels do not check their bounds.
    for name, encoded in zip(imp.table.names, values, strict=True):
        rows = imp.settings.where[name]
        inside = ((rows >= 0) & (rows < len(data))).all() and (np.diff(rows) > 0).all()
        shapes = encoded.shape, imp.chains.draws[name].shape
        if not inside or shapes != ((len(data),), (imp.m, rows.size)):
            raise ValueError(f"the parts of column {name!r} do not fit together")
    return imp
