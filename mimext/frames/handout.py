"""A copy of a run's methods, which refuses an edit that would be lost."""

import sys

from mimext.errors import InputError


class _Probe(dict[str, int]):
    def __setitem__(self, name: str, counts: list[int]) -> None:  # type: ignore[override]
        counts.append(sys.getrefcount(self))


_counts: list[int] = []
_Probe()[""] = _counts
_WITHOUT_A_NAME = _counts[0]  # references to a temporary, which differ between Python versions


class Methods(dict[str, str]):
    """R scripts write `ini$method["y"] <- "norm"`. Here that would edit a copy, and drop it.

    It is told from an edit of a kept copy by counting references, as pandas does for frames.
    """

    def __setitem__(self, name: str, method: str) -> None:
        count = sys.getrefcount(self)
        if count <= _WITHOUT_A_NAME and all(
            value is not self for value in sys._getframe(1).f_locals.values()
        ):
            raise InputError(
                "A Mids cannot be edited. Keep its methods under a name, edit that and pass it to "
                f"mice: method = imp.method; method[{name!r}] = {method!r}."
            )
        super().__setitem__(name, method)
