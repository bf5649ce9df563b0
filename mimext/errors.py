"""The errors and warnings that mimext raises on purpose."""

import difflib
import importlib
import sys
import warnings
from collections.abc import Iterable
from types import FrameType, ModuleType


class MimextError(Exception):
    """Base of every error that mimext raises on purpose."""

    exit_code = 2


class InputError(MimextError, ValueError):
    """The data or the settings cannot be used as given."""


class LimitError(InputError):
    """The input is past one of the documented limits."""


class MissingExtraError(MimextError, ImportError):
    """A feature needs an optional dependency that is not installed."""


class CouldNotCheckError(MimextError):
    """A comparison with R could not be made, so it neither passed nor failed."""

    exit_code = 3


class MimextWarning(UserWarning):
    """Base of every warning that mimext issues."""


class CorrectionWarning(MimextWarning):
    """A fault of mice was corrected, so the numbers differ from R's."""


class RFaultWarning(MimextWarning):
    """A fault of mice was reproduced, because `match_r=True` asks for R's numbers."""


def unknown(kind: str, value: object, allowed: Iterable[object], meant: str = "") -> InputError:
    """The error for a name that is not allowed. It suggests the nearest to it or to `meant`."""
    names = [str(name) for name in allowed]
    sought = meant or str(value)
    nearest = [name for name in names if name.casefold() == sought.casefold()]
    nearest = nearest or difflib.get_close_matches(sought, names, n=1)
    hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
    choices = f" Choose from: {listed(names, limit=40)}." if names else ""
    return InputError(f"Unknown {kind} {value!r}.{hint}{choices}")


def listed(values: Iterable[object], limit: int = 6) -> str:
    """Values for a message, quoted and cut short."""
    shown = [repr(value) for value in values]
    rest = f" and {len(shown) - limit} more" if len(shown) > limit else ""
    return ", ".join(shown[:limit]) + rest


def require(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say which extra provides it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise MissingExtraError(
            f"This needs the package {module.partition('.')[0]!r}. Install mimext with its "
            f"{extra!r} extra: in the checkout, pip install '.[{extra}]'."
        ) from error


def warn(message: str, category: type[Warning] = MimextWarning) -> None:
    """Issue a warning that points at the user's line, however deep it arose."""
    frame: FrameType | None = sys._getframe()
    level = 1
    while frame and frame.f_globals.get("__name__", "").startswith("mimext"):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)
