"""One R process at a time: starting it, talking to it, and getting rid of it."""

import atexit
import contextlib
import os
import pickle
import shutil
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, Any, cast

from mimext.errors import InputError
from mimext_rbridge.choice import Installation, current
from mimext_rbridge.errors import RCrashError, RUnavailableError

Answerer = Callable[[Any], Any]


class Worker:
    """A running worker.py."""

    def __init__(self, installation: Installation) -> None:
        self.installation = installation
        self.is_checked = self.is_busy = False
        self._in_step = False  # whether every reply so far has been read
        self._last_words = ""
        self._scratch = Path(tempfile.mkdtemp(prefix="mimext-r-"))
        script = Path(__file__).with_name("worker.py")
        try:
            with (self._scratch / "log").open("wb") as log:
                self._process = subprocess.Popen(
                    [installation.python, script, self._scratch],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=log,
                    cwd=self._scratch,
                    env=installation.environment() | {"TMPDIR": str(self._scratch)},
                    start_new_session=True,  # Ctrl-C is for the parent to act on
                )
        except OSError as error:
            shutil.rmtree(self._scratch)
            raise self._would_not_start(str(error)) from error
        self._to, self._from = cast(
            tuple[IO[bytes], ...], (self._process.stdin, self._process.stdout)
        )

    def await_start(self) -> None:
        try:
            self.exchange(None, lambda _: None)
        except RCrashError as error:
            raise self._would_not_start(self._last_words) from error

    def _would_not_start(self, cause: str) -> RUnavailableError:
        home, python = self.installation.home, self.installation.python
        fix = (
            f"Delete {str(python.parents[1])!r} and run `mimext r install`."
            if self.installation.is_pinned
            else f"{str(python)!r} needs an rpy2 that was built for this R: pip install rpy2, or "
            "set MIMEXT_R_PYTHON to a Python that has it."
        )
        return RUnavailableError(f"The R in {str(home)!r} would not start: {cause}\n{fix}")

    @property
    def is_usable(self) -> bool:
        return self._in_step and self._process.poll() is None

    def exchange(self, request: Any, answer: Answerer) -> Any:
        """Send a request, and see to R's output and questions until its reply comes."""
        try:
            self.is_busy, self._in_step = True, False
            while True:
                kind, content = self._send_and_receive(request)
                if kind == "done":
                    self._in_step = True
                    return content
                request = answer(content) if kind == "ask" else None
                if kind != "ask":
                    print(content, end="", file=getattr(sys, kind))
        except BaseException:  # such as Ctrl-C: R is in mid-call, and its reply must reach nobody
            self.stop()
            raise
        finally:
            self.is_busy = False

    def _send_and_receive(self, message: Any) -> tuple[str, Any]:
        try:
            if message is not None:
                pickle.dump(message, self._to, protocol=4)
                self._to.flush()
            return pickle.load(self._from)
        except (EOFError, BrokenPipeError, pickle.UnpicklingError) as error:
            with contextlib.suppress(subprocess.TimeoutExpired):
                self._process.wait(timeout=5)
            raise self._crash() from error

    def _crash(self) -> RCrashError:
        log = self._scratch / "log"
        lines = log.read_text(errors="replace").strip().splitlines() if log.exists() else []
        self._last_words = lines[-1] if lines else f"exit status {self._process.returncode}"
        return RCrashError(
            f"R ended in the middle of a call ({self._last_words}). It may have run out of "
            "memory. The next call starts a new R."
        )

    def stop(self) -> None:
        self._process.kill()
        self._process.wait()
        self._from.close()
        with contextlib.suppress(OSError):
            self._to.close()
        shutil.rmtree(self._scratch, ignore_errors=True)

    def disown(self) -> None:
        """In a forked child: let go of the pipes, whose buffers and locks are the parent's."""
        nowhere = os.open(os.devnull, os.O_RDWR)
        for pipe in (self._to, self._from):
            if not pipe.closed:
                os.dup2(nowhere, pipe.fileno(), inheritable=False)
        os.close(nowhere)
        _disowned.append(self)


_lock = threading.RLock()
_worker: Worker | None = None
_disowned: list[Worker] = []


@contextlib.contextmanager
def running() -> Iterator[Worker]:
    """The worker for the chosen R, started if need be, for this thread alone."""
    global _worker
    with _lock:
        if _worker and _worker.is_busy:
            raise InputError("A function that R calls cannot itself call R.")
        installation = current()
        if not (_worker and _worker.is_usable and _worker.installation == installation):
            stop()
            _worker = Worker(installation)
            _worker.await_start()
        yield _worker


def stop() -> None:
    """End the R process and free its memory. The next call starts a new one."""
    global _worker
    with _lock:
        if _worker:
            _worker.stop()
        _worker = None


@atexit.register
def _stop_unless_in_use() -> None:
    # A worker that a daemon thread still holds ends by itself when its pipe closes.
    if _lock.acquire(blocking=False):
        stop()
        _lock.release()


def _start_afresh() -> None:
    global _lock, _worker
    if _worker:
        _worker.disown()
    _lock, _worker = threading.RLock(), None


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_start_afresh)
