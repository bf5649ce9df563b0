"""The pinned R: what it consists of, where it lives, and how it gets there."""

import hashlib
import os
import subprocess
import sys
from pathlib import Path

import platformdirs

from mimext.errors import require
from mimext_rbridge.errors import RUnavailableError

COMPLETE = ".complete"  # written last, so that an interrupted install is never used
_DECISIVE = ("mice", "glmnet", "ranger")


def specs() -> list[str]:
    lines = Path(__file__).with_name("pins.txt").read_text(encoding="utf-8").splitlines()
    return [line for line in lines if not line.startswith("#")]


def pinned_versions() -> dict[str, str]:
    """The versions that mimext's numbers are matched to."""
    exact = dict(spec.split("==") for spec in specs() if "==" in spec)
    return {"R": exact["r-base"]} | {name: exact[f"r-{name}"] for name in _DECISIVE}


def folder() -> Path:
    """Named for its pins, so that two releases of mimext never share a wrong library."""
    # Not the data folder: on macOS its path has a space, which R's shell scripts cannot bear.
    root = os.environ.get("MIMEXT_R_DIR") or platformdirs.user_cache_dir("mimext")
    digest = hashlib.sha256("\n".join(specs()).encode()).hexdigest()[:8]
    return Path(root).expanduser().resolve() / f"r-{pinned_versions()['R']}-{digest}"


def is_installed() -> bool:
    return (folder() / COMPLETE).exists()


def install(progress: bool = False) -> Path:
    """Install the pinned R from conda-forge unless it is there, and return its folder."""
    prefix = folder()
    if is_installed():
        return prefix
    if any(character.isspace() for character in str(prefix)):
        raise RUnavailableError(
            f"R cannot run from {str(prefix)!r}, as the path has a space. Set MIMEXT_R_DIR to a "
            "folder without one."
        )
    require("rattler", "r")
    # In a process of its own, the install stops at once on Ctrl-C and works inside a notebook.
    command = [sys.executable, "-P", "-m", "mimext_rbridge.installer", str(prefix)]
    outcome = subprocess.run(
        command + ["--progress"] * progress, stdout=subprocess.PIPE, text=True, check=False
    )
    if not is_installed():
        raise RUnavailableError(
            f"R could not be installed in {str(prefix)!r}: "
            f"{outcome.stdout.strip() or 'the installer was stopped'}\nIt needs conda-forge to be "
            "in reach and 2 GB of disk. Run `mimext r install` again, or set MIMEXT_R_DIR to "
            "another folder, or MIMEXT_R_HOME to an R of your own."
        )
    return prefix
