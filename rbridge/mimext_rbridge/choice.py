"""Which R runs: the pinned one, or the user's own."""

import os
import sys
from dataclasses import dataclass
from pathlib import Path

from mimext.files import PathLike
from mimext_rbridge import pinned
from mimext_rbridge.errors import RUnavailableError

_ONE_THREAD = (
    "MKL_NUM_THREADS",
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "R_RANGER_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
)


@dataclass(frozen=True)
class Installation:
    """An R, and a Python whose rpy2 can load it."""

    home: Path
    python: Path
    is_pinned: bool = False

    def environment(self) -> dict[str, str]:
        variables = dict(os.environ)
        if self.is_pinned:  # nothing of another R or Python may reach it
            foreign = ("R_", "RPY2_", "PYTHON", "LD_LIBRARY_PATH")
            variables = {k: v for k, v in variables.items() if not k.startswith(foreign)}
            variables |= {"R_LIBS_USER": "NULL", "R_LIBS_SITE": "NULL", "PYTHONNOUSERSITE": "1"}
            variables["R_ENVIRON_USER"] = os.devnull
        path = [str(self.python.parent), str(self.home / "bin"), os.environ.get("PATH", os.defpath)]
        return (
            variables
            | dict.fromkeys(_ONE_THREAD, "1")
            | {
                "R_HOME": str(self.home),
                "PATH": os.pathsep.join(path),
                "LC_ALL": "en_US.UTF-8" if sys.platform == "darwin" else "C.UTF-8",
                "LANGUAGE": "en",
                "TZ": "UTC",
            }
        )


_chosen: Installation | None = None


def use_r(home: PathLike | None, python: PathLike | None = None) -> None:
    """Use your own R from the next call on, or with None go back to the default.

    Args:
        home: The folder that `R RHOME` prints.
        python: A Python that has rpy2 for that R. By default this one.
    """
    global _chosen
    _chosen = None if home is None else _own(home, python)


def current() -> Installation:
    """The R given to `use_r`, else the one in MIMEXT_R_HOME, else the pinned one."""
    if _chosen:
        return _chosen
    if home := os.environ.get("MIMEXT_R_HOME"):
        return _own(home, os.environ.get("MIMEXT_R_PYTHON"))
    prefix = pinned.folder()
    if not (prefix / pinned.COMPLETE).exists():
        raise RUnavailableError(
            "This needs R, and the pinned R is not installed. Run `mimext r install` once (it "
            "downloads about 430 MB and needs no root), or set MIMEXT_R_HOME to an R of your own."
        )
    return Installation(prefix / "lib" / "R", prefix / "bin" / "python", is_pinned=True)


def _own(home: PathLike, python: PathLike | None) -> Installation:
    folder = Path(home).expanduser().absolute()
    if not (folder / "library" / "base").is_dir():
        raise RUnavailableError(
            f"There is no R in {str(home)!r}. Give the folder that `R RHOME` prints, or unset "
            "MIMEXT_R_HOME and run `mimext r install`."
        )
    return Installation(folder, Path(python or sys.executable).expanduser().absolute())
