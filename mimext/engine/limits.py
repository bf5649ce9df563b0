"""The largest inputs that are accepted. Past them a run is refused before it starts."""

import os
from collections.abc import Mapping

from mimext.arrays import IntArray
from mimext.errors import LimitError

MOST_LEVELS = 1_000
MOST_DESIGN_COLUMNS = 5_000


def check_design(n_columns: int) -> None:
    if n_columns > MOST_DESIGN_COLUMNS:
        raise LimitError(
            f"The predictors expand to {n_columns:,} design columns, and the limit is "
            f"{MOST_DESIGN_COLUMNS:,}. Use fewer, with predictor_matrix or quickpred."
        )


def check_imputations(m: int, where: Mapping[str, IntArray]) -> None:
    check_memory(m * sum(rows.size for rows in where.values()), "The imputations", "Lower m.")


def check_memory(n_values: int, purpose: str, fix: str) -> None:
    """Refuse to hold more 8-byte values than the machine has memory for."""
    if hasattr(os, "sysconf"):
        available = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    else:
        available = 2**40
    if 8 * n_values > available:
        raise LimitError(
            f"{purpose} would need {8 * n_values / 1e9:,.1f} GB of memory, and the limit here is "
            f"{available / 1e9:,.1f} GB. {fix}"
        )
