"""Keeps Ctrl-C a KeyboardInterrupt, which Numba on its own disguises or loses."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager


def undisguised(error: SystemError) -> BaseException:
    """What a signal's handler raised while Numba was handing a kernel's arrays to Python."""
    cause: BaseException = error
    while isinstance(cause, SystemError) and cause.__cause__:  # one layer for each array
        cause = cause.__cause__
    return cause


@contextmanager
def ctrl_c_deferred() -> Iterator[None]:
    """Delivers Ctrl-C at the end. LLVM calls back into Python, and drops what is raised there."""
    handler = signal.getsignal(signal.SIGINT)
    if not callable(handler) or threading.current_thread() is not threading.main_thread():
        yield
        return
    pressed: list[int] = []
    signal.signal(signal.SIGINT, lambda number, _: pressed.append(number))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
        if pressed:
            signal.raise_signal(signal.SIGINT)
