"""The nodes of a parsed expression. Each has the text that R would print for it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

KEYWORD_CONSTANTS = (
    "TRUE",
    "FALSE",
    "NA",
    "NA_real_",
    "NA_integer_",
    "NA_character_",
    "Inf",
    "NaN",
)
_RESERVED = {*KEYWORD_CONSTANTS, "NULL", "if", "else", "for", "in", "while", "repeat", "function"}
_RESERVED |= {"break", "next"}
NAME = r"(?:[^\W\d_]|\.(?!\d))[\w.]*"
_UNSPACED = ("/", "^", ":", "%%", "%/%")


@dataclass(frozen=True)
class Constant:
    value: float | str | bool | None  # None is NA
    text: str


@dataclass(frozen=True)
class Name:
    name: str

    @cached_property
    def text(self) -> str:
        plain = re.fullmatch(NAME, self.name) and self.name not in _RESERVED
        return self.name if plain else quoted(self.name, "`")


@dataclass(frozen=True)
class Prefix:
    """A sign, a negation, or the tilde of a formula with no left side."""

    operator: str
    operand: "Node"

    @cached_property
    def text(self) -> str:
        return self.operator + self.operand.text


@dataclass(frozen=True)
class Chain:
    """Operators of one precedence, applied from the left. Flat, so that long sums do not nest."""

    first: "Node"
    rest: tuple[tuple[str, "Node"], ...]

    @cached_property
    def text(self) -> str:
        return self.first.text + "".join(
            (operator if operator in _UNSPACED else f" {operator} ") + operand.text
            for operator, operand in self.rest
        )


@dataclass(frozen=True)
class Call:
    """A call, with a keyword or "" for each argument. Parentheses are a call of ""."""

    spelling: str  # may start with a package, as in splines::ns
    arguments: tuple[tuple[str, "Node"], ...]

    @property
    def function(self) -> str:
        return self.spelling.rpartition("::")[2]

    @cached_property
    def text(self) -> str:
        parts = (f"{key} = {node.text}" if key else node.text for key, node in self.arguments)
        return f"{self.spelling}({', '.join(parts)})"


Node = Constant | Name | Prefix | Chain | Call


def walk(node: Node) -> Iterator[Node]:
    yield node
    match node:
        case Prefix(_, operand):
            yield from walk(operand)
        case Chain(first, rest):
            for part in (first, *(operand for _, operand in rest)):
                yield from walk(part)
        case Call(_, arguments):
            for _, argument in arguments:
                yield from walk(argument)


def names_in(*nodes: Node) -> tuple[str, ...]:
    parts = (part for node in nodes for part in walk(node))
    return tuple(dict.fromkeys(part.name for part in parts if isinstance(part, Name)))


def is_call(node: Node | None, function: str) -> bool:
    return isinstance(node, Call) and node.function == function


def quoted(text: str, mark: str) -> str:
    for plain, escaped in (("\\", "\\\\"), (mark, "\\" + mark), ("\n", "\\n"), ("\t", "\\t")):
        text = text.replace(plain, escaped)
    return mark + text + mark


def number_text(number: float) -> str:
    """As R prints a number: 15 digits at most, with an exponent only if that is shorter."""
    if number == float("inf"):
        return "Inf"
    mantissa, exponent = f"{number:.14e}".split("e")
    mantissa = mantissa.rstrip("0").rstrip(".")
    decimals = len(mantissa.partition(".")[2]) - int(exponent)
    return min(f"{number:.{max(decimals, 0)}f}", f"{mantissa}e{exponent}", key=len)
