"""Dates and times in a column of text. The order of day and month is never guessed."""

import datetime as dt
import re
from collections.abc import Callable, Sequence
from typing import Any

import pandas as pd

from mimext.errors import InputError
from mimext.frames.reading.choices import Choice

_CLOCK = r"(?:[ T](?P<clock>\d\d?:\d\d(?::\d\d(?:\.\d+)?)?)(?P<half> ?[AaPp][Mm])?)?"
_ISO = re.compile(r"\d{4}([-/])\d\d?\1\d\d?" + _CLOCK + r"(?P<zone> ?(Z|[-+]\d\d(:?\d\d)?))?")
_YEAR = r"(?P<year>\d{4}|\d\d)" + _CLOCK
# Each pattern, and the formats that it may stand for, with {} for its separator
_SPELLINGS = (
    (re.compile(r"\d\d?([-/.])\d\d?\1" + _YEAR), ("%d{0}%m{0}", "%m{0}%d{0}")),
    (re.compile(r"\d\d?([- ]?)[A-Za-z]{3}\1" + _YEAR), ("%d{0}%b{0}",)),
    (re.compile(r"\d\d?( )[A-Za-z]{4,9} " + _YEAR), ("%d %B ",)),
    (re.compile(r"[A-Za-z]{3}( )\d\d?, " + _YEAR), ("%b %d, ",)),
    (re.compile(r"[A-Za-z]{4,9}( )\d\d?, " + _YEAR), ("%B %d, ",)),
)
_DURATION = re.compile(r"-?\d+:[0-5]\d:[0-5]\d(\.\d+)?")
Cite = Callable[[int], str]  # from a text's place to words such as "has 'x' in line 12"


def duration_text(span: dt.timedelta) -> str:
    """As in "26:00:01.5"."""
    size = abs(span)
    minutes, seconds = divmod(86_400 * size.days + size.seconds, 60)
    fraction = f".{size.microseconds:06}".rstrip("0").rstrip(".")
    return "-" * (span.days < 0) + f"{minutes // 60:02}:{minutes % 60:02}:{seconds:02}{fraction}"


def looks_like_time(text: str) -> bool:
    return bool(_ISO.fullmatch(text) or _DURATION.fullmatch(text) or _formats(text))


def times_of(texts: Sequence[str], choice: Choice, cite: Cite) -> Any:
    """An array with a time for each of a column's different texts."""
    times = _times_where_possible(texts, choice, cite)
    if times.isna().any():
        raise InputError(
            f"Column {choice.name!r} {cite(int(times.isna().argmax()))}, which is not a date like "
            "the others. Correct it, declare it with missing (--missing), give the format, as in "
            f"{choice.as_type('%d/%m/%Y')}, or give {choice.as_type('text')}."
        )
    return times


def _times_where_possible(texts: Sequence[str], choice: Choice, cite: Cite) -> Any:
    if choice.date_format:
        return _parsed(texts, [choice.date_format] * len(texts), choice)
    if all(_DURATION.fullmatch(text) for text in texts):
        return pd.to_timedelta(list(texts)).as_unit("us").array
    iso = [_ISO.fullmatch(text) for text in texts]
    if all(iso):
        zoned = [bool(match and match["zone"]) for match in iso]
        if any(zoned) and not all(zoned):
            raise InputError(
                f"Column {choice.name!r} {cite(zoned.index(False))}, without the time zone that "
                f"other rows have. Add it, or give {choice.as_type('text')}."
            )
        return _parsed(texts, ["ISO8601"] * len(texts), choice, any(zoned))
    return _in_the_one_possible_order(texts, choice, cite)


def _formats(text: str) -> list[str]:
    for pattern, starts in _SPELLINGS:
        if match := pattern.fullmatch(text):
            end = ("%Y" if len(match["year"]) == 4 else "%y") + _clock_format(match)
            return [start.format(match[1]) + end for start in starts]
    return []


def _clock_format(match: re.Match[str]) -> str:
    if not (clock := match["clock"]):
        return ""
    seconds = ":%S" * (clock.count(":") - 1) + ".%f" * ("." in clock)
    half = match["half"]
    return f" %I:%M{seconds}{half[:-2]}%p" if half else f" %H:%M{seconds}"


def _in_the_one_possible_order(texts: Sequence[str], choice: Choice, cite: Cite) -> Any:
    formats = [_formats(text) or ["ISO8601"] for text in texts]
    for place, options in enumerate(formats):
        if "%y" in options[0]:
            raise InputError(
                f"Column {choice.name!r} {cite(place)}, a date without a century. If its years run "
                f"from 1969 to 2068, give {' or '.join(map(choice.as_type, options))}."
            )
    both = [_parsed(texts, [options[order] for options in formats], choice) for order in (0, -1)]
    best, other = sorted(both, key=lambda times: times.isna().sum())
    if not other.isna().any() and (differ := best != other).any():
        place = int(differ.argmax())
        raise InputError(
            f"Column {choice.name!r} {cite(place)}, and no row shows whether the day or the month "
            f"comes first. Give {' or '.join(map(choice.as_type, formats[place]))}."
        )
    return best


def _parsed(
    texts: Sequence[str], formats: Sequence[str], choice: Choice, zoned: bool = False
) -> Any:
    groups = pd.Series(texts, dtype=object).groupby(pd.Series(formats, dtype=object))
    try:
        parts = [
            pd.to_datetime(part, format=str(form), errors="coerce", utc=zoned or "%z" in str(form))
            for form, part in groups
        ]
    except (ValueError, re.error) as error:
        raise InputError(f"Column {choice.name!r} cannot be read as dates: {error}") from error
    times: Any = pd.concat(parts).sort_index() if parts else pd.Series([], dtype="datetime64[us]")
    return times.dt.as_unit("us").array
