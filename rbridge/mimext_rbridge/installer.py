"""The process that installs the pinned R."""

import asyncio
import os
import shutil
import signal
import sys
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock

from mimext_rbridge.pinned import COMPLETE, specs


def install_once(prefix: Path, fill: Callable[[Path], None]) -> None:
    """Fill `prefix`, unless another process has. R cannot be moved, so it is built in place."""
    prefix.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{prefix}.lock"):
        if (prefix / COMPLETE).exists():
            return
        if prefix.exists():
            shutil.rmtree(prefix)
        fill(prefix)
        (prefix / COMPLETE).touch()


async def _from_conda_forge(prefix: Path, progress: bool) -> None:
    import rattler

    channel = os.environ.get("MIMEXT_R_CHANNEL") or "conda-forge"
    machine = rattler.VirtualPackage.detect()
    records = await rattler.solve([channel], specs(), virtual_packages=machine)
    await rattler.install(records, prefix, show_progress=progress, execute_link_scripts=False)


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    progress = "--progress" in sys.argv[2:]
    try:
        install_once(Path(sys.argv[1]), lambda p: asyncio.run(_from_conda_forge(p, progress)))
    except Exception as error:  # rattler's errors have no common base
        print(error)
        sys.exit(1)


if __name__ == "__main__":
    main()
