"""The order in which R sorts text."""

import unicodedata
from collections.abc import Iterable


def sorted_as_in_r(labels: Iterable[str]) -> tuple[str, ...]:
    """The order of R's `factor` in an English locale, where "no" comes before "Yes"."""
    return tuple(sorted(labels, key=_collation_key))


_PUNCTUATION = "\t\n\r _-,;:!?.'\"()[]{}@*/\\&#%`^+<=>|~$"


def _collation_key(label: str) -> tuple[object, ...]:
    accented = unicodedata.normalize("NFKD", label)
    letters = [c for c in accented.casefold() if not unicodedata.combining(c)]
    primary = [(c.isalnum(), _PUNCTUATION.find(c) % 100, c) for c in letters]
    return primary, accented.casefold(), accented.swapcase(), label
