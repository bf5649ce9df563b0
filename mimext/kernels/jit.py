"""The one way in which kernels are compiled and cached."""

import gc
import hashlib
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import numba
import platformdirs
from numba.core import event

Function = TypeVar("Function", bound=Callable[..., Any])


def _cache_folder() -> str | None:
    """A folder named after all kernel sources: Numba alone misses a change in a callee's file."""
    digest = hashlib.sha256()
    for source in sorted(Path(__file__).parent.rglob("*.py")):
        digest.update(source.read_bytes())
    root = os.environ.get("MIMEXT_CACHE") or platformdirs.user_cache_dir("mimext")
    folder = Path(root, "kernels", digest.hexdigest()[:16])
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError:
        return None
    return str(folder) if os.access(folder, os.W_OK) else None


_CACHE_FOLDER = _cache_folder()
# No fast-math: results must not depend on the processor. Division follows IEEE, as in R.
_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: Function) -> Function:
    """Compile a function on first use and cache it. Pass it writable C-ordered arrays only."""
    config: Any = numba.config
    users_folder, config.CACHE_DIR = config.CACHE_DIR, _CACHE_FOLDER
    try:
        return numba.njit(cache=bool(_CACHE_FOLDER), **_OPTIONS)(function)
    finally:
        config.CACHE_DIR = users_folder


def subkernel(function: Function) -> Function:
    """As `kernel`, for a function that only kernels call and that allocates no array.

    It counts no references to its arrays, which would cost more than a random draw does.
    """
    return numba.extending.register_jitable(_nrt=False, **_OPTIONS)(function)


def _is_ours(event: Any) -> bool:
    return str(event.data["dispatcher"].py_func.__module__).startswith(__package__)


class _CompileNotice(event.Listener):
    """Says, once, why the first run waits."""

    shown = False

    def on_start(self, event: Any) -> None:
        if self.shown or not _is_ours(event):
            return
        self.shown = True
        later = (
            "Later runs start at once."
            if _CACHE_FOLDER
            else "Set MIMEXT_CACHE to a writable folder to do this only once."
        )
        print(f"mimext: compiling kernels for this machine. {later}", file=sys.stderr)

    def on_end(self, event: Any) -> None:
        pass


class _PausedCollector(event.Listener):
    """Compiling makes so many objects that looking among them for garbage slows it by a tenth."""

    paused_by: object = None

    def on_start(self, event: Any) -> None:
        if _is_ours(event) and gc.isenabled():
            gc.disable()
            self.paused_by = event.data["dispatcher"]

    def on_end(self, event: Any) -> None:
        if event.data["dispatcher"] is self.paused_by:
            gc.enable()
            self.paused_by = None


event.register("numba:compile", _CompileNotice())
event.register("numba:compile", _PausedCollector())
