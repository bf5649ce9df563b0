"""Where a `Mids` came from, if not from one call of `mice` here."""

from dataclasses import dataclass
from typing import NoReturn

from mimext.errors import InputError


@dataclass(frozen=True)
class Origin:
    """What a verifier must know beyond the settings."""

    made_by: str  # the function, such as "mice", "mice.mids", "futuremice" or "parallel_mice"
    call: str = ""  # R's stored call, as text
    mice_version: str = ""
    # Each is a reason why one run from the seed, with these settings, may give other draws.
    caveats: tuple[str, ...] = ()


@dataclass(frozen=True)
class Unrunnable:
    """An option or a post-processing step of which only the text is known."""

    text: str
    language: str = "R"

    def __repr__(self) -> str:
        return f"the {self.language} code {self.text!r}"

    def __call__(self, *_: object) -> NoReturn:
        raise InputError(
            f"A post-processing step is {self!r}, which mimext does not run. Give "
            "resume(post={column: function}) in its place."
        )
