"""Pressing Ctrl-C on the test's own process."""

import signal
from contextlib import contextmanager


@contextmanager
def ctrl_c_enabled(number=signal.SIGINT):
    """A process that was started in the background ignores SIGINT."""
    previous = signal.signal(number, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(number, previous)


@contextmanager
def ctrl_c_after(seconds):
    """Counts processor time, so that a busy machine does not move the moment."""
    with ctrl_c_enabled(signal.SIGVTALRM):
        signal.setitimer(signal.ITIMER_VIRTUAL, seconds)
        try:
            yield
        finally:
            signal.setitimer(signal.ITIMER_VIRTUAL, 0)
