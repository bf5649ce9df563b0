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
from numba.core.registry import CPUDispatcher

from mimext.kernels.interrupts import ctrl_c_deferred, undisguised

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


class _Kernel(CPUDispatcher):
    """Numba's compiled function, made safe to interrupt."""

    def __call__(self, *arguments: Any) -> Any:
        try:
            return _call(self, *arguments)
        except SystemError as error:
            raise undisguised(error) from None

    def compile(self, sig: Any) -> Any:
        """Compile, or load from the cache. Collecting garbage meanwhile slows that by a tenth."""
        collecting = gc.isenabled()
        with ctrl_c_deferred():
            gc.disable()
            try:
                return super().compile(sig)
            finally:
                if collecting:
                    gc.enable()


_call = CPUDispatcher.__call__


def kernel(function: Function) -> Function:
    """Compile a function on first use and cache it. Pass it writable C-ordered arrays only."""
    compiled: Any = _Kernel(function, targetoptions={"nopython": True, **_OPTIONS})
    if _CACHE_FOLDER:
        config: Any = numba.config
        users_folder, config.CACHE_DIR = config.CACHE_DIR, _CACHE_FOLDER
        try:
            compiled.enable_caching()
        finally:
            config.CACHE_DIR = users_folder
    return compiled


def subkernel(function: Function) -> Function:
    """As `kernel`, for a function that only kernels call and that allocates no array.

    It counts no references to its arrays, which would cost more than a random draw does.
    """
    return numba.extending.register_jitable(_nrt=False, **_OPTIONS)(function)


class _CompileNotice(event.Listener):
    """Says, once, why the first run waits."""

    shown = False

    def on_start(self, event: Any) -> None:
        if self.shown or not isinstance(event.data["dispatcher"], _Kernel):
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


event.register("numba:compile", _CompileNotice())
