"""CSV, TSV and their relatives, as rows of text."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from mimext.errors import InputError
from mimext.frames.reading.choices import Layout, option
from mimext.frames.reading.grid import HEAD, Row

_SEPARATORS = "\t;,|"  # a tie goes to the first, since commas may be decimal marks
_SEP_LINE = re.compile(r'"?sep=(.)"?[,;\t]*[\r\n]')  # Excel's way of naming the separator
_QUOTED = re.compile(r'(?<![^\s;,|])("[^"]*")+')
_NAMED = {"tab": "\t", "\\t": "\t", "space": " "}


def delimited_rows(path: Path, layout: Layout) -> tuple[Iterator[Row], str]:
    """The file's rows, and the separator."""
    content = _text_of(path, layout.encoding or "utf-8").removeprefix("\ufeff")
    if (place := content.find("\0")) >= 0:
        raise InputError(
            f"Line {content.count(chr(10), 0, place) + 1} has a NUL character, which is not text. "
            f"If the file is UTF-16, give {option('encoding', 'utf-16-le')}. Otherwise remove it."
        )
    declared = _SEP_LINE.match(content)
    start = max(layout.header or 1, 2 if declared else 1)
    # StringIO would take four bytes for each character.
    lines = io.TextIOWrapper(io.BytesIO(content.encode()), "utf-8", newline="")
    if layout.sep is not None:
        sep = _NAMED.get(layout.sep, layout.sep)
    else:
        sep = declared[1] if declared else _separator(list(islice(lines, start - 1, start + HEAD)))
        lines.seek(0)
    if not isinstance(sep, str) or len(sep) != 1 or sep in '"\r\n':
        raise InputError(f"The separator must be one character, or 'tab', not {sep!r}.")
    return _rows(islice(lines, start - 1, layout.last_row), sep, start), sep


def _text_of(path: Path, encoding: str) -> str:
    try:
        return path.read_bytes().decode(encoding)
    except LookupError as error:
        raise InputError(f"Unknown encoding {encoding!r}. Try utf-8, cp1252 or utf-16.") from error
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(
            f"Line {line} has the bytes {error.object[error.start : error.end]!r}, which are not "
            f"{encoding}. Name the file's encoding: {option('encoding', 'cp1252')} for Excel's "
            f"'CSV' on Western Windows, or {option('encoding', 'utf-16')} for its 'Unicode Text'."
        ) from error


def _separator(lines: list[str]) -> str:
    """The one that cuts the most lines into the same number of cells."""
    lines = [line for line in _QUOTED.sub("q", "".join(lines)).splitlines() if line.strip()]

    def agreeing(sep: str) -> int:
        widths = Counter(len(line.split(None if sep == " " else sep)) for line in lines)
        single = widths.pop(1, 0)
        return max(widths.values(), default=0) if 4 * widths.total() > single else 0

    best = max(_SEPARATORS, key=agreeing)
    return best if agreeing(best) else " " if 2 * agreeing(" ") > len(lines) else ","


def _rows(lines: Iterator[str], sep: str, start: int) -> Iterator[Row]:
    reader = csv.reader(lines, delimiter=sep, skipinitialspace=True, strict=True)
    line = start
    try:
        for cells in reader:
            yield line, cells
            line = start + reader.line_num
    except csv.Error as error:
        raise InputError(
            f"The row that starts in line {line} has a quotation mark out of place, or a huge cell "
            f"({error}). Inside quotes, write a quotation mark twice. If the separator is not "
            f"{sep!r}, give it with sep (--sep)."
        ) from error
