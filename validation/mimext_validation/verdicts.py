"""What a check, and a whole report, can conclude."""

from enum import StrEnum


class Verdict(StrEnum):
    """The one conclusion of a report."""

    IDENTICAL = "identical"
    EQUIVALENT = "equivalent in distribution only"
    EXPLAINED = "different for a named reason"
    DIFFERENT = "different"
    NOT_CHECKED = "not checked"

    @property
    def exit_code(self) -> int:
        if self is Verdict.NOT_CHECKED:
            return 3
        return 0 if self in (Verdict.IDENTICAL, Verdict.EQUIVALENT) else 1


class Outcome(StrEnum):
    """The result of one check."""

    EQUAL = "equal"
    EQUIVALENT = "equivalent"
    AS_IN_THEORY = "as in theory"
    CAUGHT = "caught"
    UNSTEADY = "R differs from itself"
    INCONCLUSIVE = "inconclusive"
    NOT_CHECKED = "not checked"
    DIFFERENT = "different"
    MISSED = "missed"

    @property
    def failed(self) -> bool:
        return self in (Outcome.DIFFERENT, Outcome.MISSED)

    @property
    def open(self) -> bool:
        """Neither passed nor failed."""
        return self in (Outcome.INCONCLUSIVE, Outcome.NOT_CHECKED)


def worst(outcomes: list[Outcome]) -> Outcome:
    return max(outcomes, key=list(Outcome).index, default=Outcome.NOT_CHECKED)
