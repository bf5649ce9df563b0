"""What can go wrong on R's side."""

from mimext.errors import CouldNotCheckError, MimextError, MimextWarning


class RError(MimextError):
    """R stopped with an error."""


class RUnavailableError(CouldNotCheckError):
    """R is not installed, could not be installed, or would not start."""


class RCrashError(CouldNotCheckError):
    """The R process died during a call. The next call starts a new one."""


class RWarning(MimextWarning):
    """R gave a warning."""


class RVersionWarning(MimextWarning):
    """The R in use is not the pinned one, so its numbers may differ."""
