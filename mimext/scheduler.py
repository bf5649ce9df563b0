"""Connecting to a Dask scheduler."""

from contextlib import nullcontext
from typing import Any

from mimext.errors import InputError, require


def dask_client(scheduler: Any) -> Any:
    """A context that gives a client. One that the user passed in is left open afterwards."""
    distributed = require("distributed", "dask")
    if isinstance(scheduler, distributed.Client):
        return nullcontext(scheduler)
    is_address = isinstance(scheduler, str) and scheduler
    if not (is_address or hasattr(scheduler, "scheduler_address")):
        raise InputError(f"scheduler must be a Dask Client, cluster or address, not {scheduler!r}.")
    try:
        return distributed.Client(scheduler, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"Cannot reach a Dask scheduler at {scheduler!r}: {error}. Start one with "
            "`dask scheduler`, and its workers with `dask worker ADDRESS`."
        ) from error
