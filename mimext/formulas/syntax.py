"""From text to a tree: R's tokens and R's precedence, given to formulaic's parser.

formulaic's own tokenizer would pass each call on as Python source, so it is not used.
"""

import math
import re
from collections.abc import Generator, Iterable, Iterator
from typing import Any

from formulaic.errors import FormulaSyntaxError
from formulaic.parser.algos.tokens_to_ast import tokens_to_ast
from formulaic.parser.types import ASTNode, Operator, OperatorResolver, Token

from mimext.errors import InputError
from mimext.formulas.limits import MOST_CHARACTERS, MOST_NESTING, check_size
from mimext.formulas.tree import (
    KEYWORD_CONSTANTS,
    NAME,
    Call,
    Chain,
    Constant,
    Name,
    Node,
    Prefix,
    number_text,
    quoted,
)

_INFIX = {
    **{",": 0, "=": 1, "~": 2, "|": 3, "&": 4},
    **dict.fromkeys(["==", "!=", "<", "<=", ">", ">="], 6),
    **{"+": 7, "-": 7, "*": 8, "/": 8, "%in%": 9, "%%": 9, "%/%": 9, ":": 10, "^": 12},
}
_PREFIX = {"~": 2, "!": 5, "+": 11, "-": 11}
_CALL = 13
_TOKEN = re.compile(
    rf"""(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?L?)
    | (?P<call>(?:(?:(?:base|stats|splines|survival)::)?{NAME}\s*)?\()
    | (?P<name>{NAME})
    | (?P<quoted>"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|`(?:[^`\\]|\\.)+`)
    | (?P<operator>%in%|%/?%|[=!<>]=|\*\*|<(?!-)|[-+*/^:~,=!>&|])
    | (?P<close>\))
    | (?P<other>\S)""",
    re.VERBOSE,
)
_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|.)")


def parse(text: str) -> Node:
    if not isinstance(text, str):
        raise InputError(f"A formula is text, such as 'y ~ x', not {type(text).__name__}.")
    check_size(len(text), MOST_CHARACTERS, "characters")
    try:
        return _node(tokens_to_ast(_tokens(text), _Resolver()), 0)
    except FormulaSyntaxError as error:
        raise _unreadable(text, "its parentheses do not pair up") from error


def _unreadable(text: str, cause: str) -> InputError:
    shown = text if len(text) <= 200 else text[:200] + "..."
    return InputError(
        f"Cannot read the formula {shown!r}: {cause}. Write it as in R, with backticks around a "
        "name that has spaces or symbols."
    )


def _tokens(text: str) -> Iterator[Token]:
    """A call becomes a prefix operator, and the symbol of each prefix operator ends in a space."""
    wants_operand, pending = True, [0]  # prefix operators and powers, in each open parenthesis
    for match in _TOKEN.finditer(text):
        kind, word = match.lastgroup, match[0].replace("**", "^") if match["operator"] else match[0]
        infix = kind == "operator" and word in _INFIX and not wants_operand
        prefix = word in _PREFIX and wants_operand
        operand = kind in ("number", "name", "quoted", "call") and wants_operand
        if not (infix or prefix or operand or (kind == "close" and not wants_operand)):
            raise _unreadable(text, f"{word!r} is out of place at character {match.start() + 1}")
        if kind == "call":
            pending.append(0)
            yield Token(word[:-1].strip() + "( ", kind="operator")
            yield Token("(", kind="context")
        elif kind == "close":
            pending = pending[:-1] or [0]
            yield Token(")", kind="context")
        elif kind == "operator":
            pending[-1] = pending[-1] + 1 if prefix or word == "^" else 0
            yield Token(word + " " * prefix, kind="operator")
        else:
            yield Token(word, kind="name" if kind == "name" else "value")
        check_size(len(pending) + pending[-1], MOST_NESTING, "levels of nesting")
        wants_operand = kind in ("call", "operator")
    if wants_operand:
        raise _unreadable(text, "it ends too early")


class _Resolver(OperatorResolver):  # type: ignore[misc]
    @property
    def operators(self) -> list[Operator]:
        return [
            Operator(s, arity=2, precedence=rank, associativity="right" if s == "^" else "left")
            for s, rank in _INFIX.items()
        ]

    def resolve(self, token: Token) -> Generator[tuple[Token, Iterable[Operator]], None, None]:
        if token.token in _INFIX:
            yield from super().resolve(token)
            return
        # In 2^-1 the sign must not complete the power, so it gets its rank only once stacked.
        operator = Operator(token.token[:-1], arity=1, precedence=math.inf, fixity="prefix")
        yield token, [operator]
        operator.precedence = _PREFIX.get(operator.symbol, _CALL)


def _node(ast: Any, depth: int) -> Node:
    if isinstance(ast, Token):
        return _leaf(ast)
    check_size(depth, 2 * MOST_NESTING, "levels of nesting")
    symbol = ast.operator.symbol
    if symbol.endswith("("):
        return _call(symbol[:-1], ast.args[0], depth + 1)
    if ast.operator.arity == 1:
        return Prefix(symbol, _node(ast.args[0], depth + 1))
    if symbol in ",=":
        raise InputError(f"{symbol!r} belongs among a function's arguments. To compare, use '=='.")
    first, rest = _run(ast, _INFIX[symbol])
    return Chain(_node(first, depth + 1), tuple((s, _node(a, depth + 1)) for s, a in rest))


def _run(ast: Any, rank: int) -> tuple[Any, list[tuple[str, Any]]]:
    """Unroll the infix operators of one rank, which the parser nests to the left."""
    rest = []
    while isinstance(ast, ASTNode) and ast.operator.arity == 2 and ast.operator.precedence == rank:
        symbol, (ast, right) = ast.operator.symbol, ast.args
        rest.append((symbol, right))
    return ast, rest[::-1]


def _call(spelling: str, inside: Any, depth: int) -> Call:
    if not spelling:
        return Call("", (("", _node(inside, depth)),))
    first, rest = _run(inside, _INFIX[","])
    arguments = []
    for argument in (first, *(ast for _, ast in rest)):
        keyword, values = _run(argument, _INFIX["="])
        if len(values) == 1 and isinstance(keyword, Token) and keyword.kind is Token.Kind.NAME:
            arguments.append((keyword.token, _node(values[0][1], depth)))
        else:
            arguments.append(("", _node(argument, depth)))
    return Call(spelling, tuple(arguments))


def _leaf(token: Token) -> Node:
    word = token.token
    if word in KEYWORD_CONSTANTS:
        known = {"TRUE": True, "FALSE": False, "Inf": math.inf, "NaN": math.nan}
        return Constant(known.get(word), word)
    if token.kind is Token.Kind.NAME:
        return Name(word)
    if word[0] in "`'\"":
        content = _ESCAPE.sub(_unescaped, word[1:-1])
        return Name(content) if word[0] == "`" else Constant(content, quoted(content, '"'))
    number = float(word.removesuffix("L"))
    return Constant(number, number_text(number))


def _unescaped(escape: re.Match[str]) -> str:
    code = escape[1]
    return chr(int(code[1:], 16)) if len(code) > 1 else {"n": "\n", "t": "\t"}.get(code, code)
