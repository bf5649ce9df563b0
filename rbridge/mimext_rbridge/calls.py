"""Calling a function in R."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from typing import Any

from mimext.errors import InputError, unknown, warn
from mimext_rbridge.conversion import Converter
from mimext_rbridge.errors import RError, RVersionWarning, RWarning
from mimext_rbridge.pinned import pinned_versions
from mimext_rbridge.process import Worker, running
from mimext_rbridge.values import RValue, r_list

_MATPRODS = ("internal", "default", "blas", "default.simd")
_matprod = ContextVar("matprod", default="internal")


def call(source: str, /, *args: Any, **kwargs: Any) -> Any:
    """Call an R function with Python's values, as in `call("function(x, k) x^k", values, 3)`.

    `source` is run as R code, so write it yourself, and pass data and names as arguments. It may
    hold several expressions, of which the last is the function.
    """
    if not isinstance(source, str):
        raise InputError(f"Give the source of an R function first, not a {type(source).__name__}.")
    return invoke(source, args, kwargs)


def invoke(
    source: str, args: Sequence[Any], kwargs: Mapping[str, Any], reword: Callable[[str], str] = str
) -> Any:
    """`call`, with a function that R's errors and warnings pass through."""
    with running() as worker:
        if not (worker.is_checked or worker.installation.is_pinned):
            worker.is_checked = True
            _warn_of_other_versions(_run(worker, script("versions"), (), {}))
        return _run(worker, source, args, kwargs, reword)


def _run(
    worker: Worker,
    source: str,
    args: Sequence[Any],
    kwargs: Mapping[str, Any],
    reword: Callable[[str], str] = str,
) -> Any:
    converter = Converter()
    arguments = r_list(map(converter.to_r, [*args, *kwargs.values()]), [""] * len(args) + [*kwargs])
    request = converter.to_r(
        {"source": source, "arguments": arguments, "matprod": _matprod.get(), "folder": Path.cwd()}
    )
    reply = worker.exchange(request.as_message(), converter.answer)
    result, error, warnings = RValue.from_message(reply).data
    for message in warnings.data:
        warn(f"R warns: {reword(message)}", RWarning)
    if error.data:
        raise RError(f"R stopped: {reword(error.data[0])}")
    return converter.from_r(result)


@cache
def script(*names: str) -> str:
    """The source in some of this package's R files, of which the last ends in a function."""
    folder = Path(__file__).with_name("r")
    return "\n".join((folder / f"{name}.R").read_text(encoding="utf-8") for name in names)


@contextmanager
def matprod(setting: str) -> Iterator[None]:
    """Within the block, and in this thread, R multiplies matrices under another `matprod`.

    The bridge uses "internal", whose sums do not depend on the BLAS. R's own is "default".
    """
    if setting not in _MATPRODS:
        raise unknown("matprod", setting, _MATPRODS)
    token = _matprod.set(setting)
    try:
        yield
    finally:
        _matprod.reset(token)


def versions() -> dict[str, str]:
    """The versions of R, its packages, BLAS and LAPACK, with the platform, home and `matprod`."""
    return call(script("versions"))


def _warn_of_other_versions(found: Mapping[str, str]) -> None:
    others = [f"{n} is {found[n]}, not {v}" for n, v in pinned_versions().items() if found[n] != v]
    if others:
        warn(
            f"Your R differs from the pinned one: {'; '.join(others)}. The same seed may give "
            "other imputations. `mimext r install` sets up the pinned R beside yours.",
            RVersionWarning,
        )
