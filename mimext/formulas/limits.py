"""The largest formulas that are accepted."""

from mimext.errors import LimitError

MOST_CHARACTERS = 100_000
MOST_NESTING = 50
MOST_COLUMNS = 5_000  # of a design; also the most terms, and the longest list of constants
MOST_PAIRS = 1_000_000  # of terms that are crossed, in all, before repeats are dropped
MOST_BASIS_COLUMNS = 100  # of one polynomial or spline


def check_size(size: float, limit: int, what: str) -> None:
    if size > limit:
        raise LimitError(f"The formula has more than {limit:,} {what}, the limit. Simplify it.")
