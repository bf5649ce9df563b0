"""A progress bar that appears, and is even imported, only once a run has proved long."""

import sys
import time
from types import TracebackType
from typing import Any, Self

_PATIENCE = 2.0  # seconds


class Progress:
    """Call it with the total number of steps after each step."""

    def __init__(self, show: bool | None) -> None:
        """None shows a bar only where a person is watching."""
        self._show, self._due = show, time.monotonic() + _PATIENCE
        self._done = 0
        self._bar: Any = None

    def __call__(self, total: int) -> None:
        self._done += 1
        if self._bar is not None:
            self._bar.update()
        elif self._show is not False and time.monotonic() > self._due:
            self._show = bool(self._show or sys.stderr.isatty() or "ipykernel" in sys.modules)
            if self._show:
                from tqdm import tqdm

                self._bar = tqdm(desc="Imputing", total=total, initial=self._done, unit="step")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: type[BaseException] | BaseException | TracebackType | None) -> None:
        if self._bar is not None:
            self._bar.close()
