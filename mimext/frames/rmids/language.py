"""R's unevaluated code as text, and its constants as Python values. Nothing is run."""

import math
from typing import Any

from mimext.formulas.tree import Name, quoted
from mimext.frames.origin import Unrunnable
from mimext.frames.reading.rds import RValue

_BY_BINDING = ("~", "| ||", "& &&", "!", "== != < > <= >=", "+ -", "* /", "%% %/% %in%", ":", "^")
_BINDING = {sign: rank for rank, signs in enumerate(_BY_BINDING) for sign in signs.split()}
_BINDING |= dict.fromkeys(("$", "::"), len(_BY_BINDING))
_TIGHT = (":", "^", "$", "::")
_VECTORS = ("logical", "integer", "double", "character")
_LONGEST_SHOWN = 50


def deparse(code: RValue) -> str:
    """Code as R would print it. Large objects that `do.call` embeds are only named."""
    if code.type == "symbol":
        return Name(code.value).text if code.value else ""
    if code.type == "language":
        return _call_text(code)
    if code.type in _VECTORS and len(code.value) <= _LONGEST_SHOWN:
        texts = [_constant_text(code.type, value) for value in code.value]
        return texts[0] if len(texts) == 1 else f"c({', '.join(texts)})"
    return "NULL" if code.type == "NULL" else f"<{(code.classes or [code.type])[0]}>"


def _constant_text(kind: str, value: Any) -> str:
    if value is None or value != value:
        return "NA"
    if kind == "character":
        return quoted(value, '"')
    if kind == "logical":
        return str(bool(value)).upper()
    return repr(float(value)).removesuffix(".0").replace("inf", "Inf")


def function_name(code: RValue) -> str:
    """What a call calls, less any package; "" for anything else."""
    if code.type != "language":
        return ""
    head = code.value[0]
    if function_name(head) in ("::", ":::"):
        head = head.value[-1]
    return head.value if head.type == "symbol" else ""


def _call_text(call: RValue) -> str:
    name, arguments = function_name(call), call.value[1:]
    if name in _BINDING and len(arguments) in (1, 2):
        # A tree that was built rather than parsed may lack its brackets.
        *left, right = arguments
        texts = [_operand(operand, _BINDING[name] + (name == "^")) for operand in left]
        texts += [name, _operand(right, _BINDING[name] + (name != "^"))]
        return (" " if left and name not in _TIGHT else "").join(texts)
    texts = [
        f"{label} = {deparse(value)}" if label else deparse(value)
        for label, value in zip(call.names[1:], arguments, strict=True)
    ]
    if name == "[" and texts:
        return f"{texts[0]}[{', '.join(texts[1:])}]"
    return f"{'' if name == '(' else deparse(call.value[0])}({', '.join(texts)})"


def _operand(code: RValue, binding: int) -> str:
    looser = _BINDING.get(function_name(code), math.inf) < binding and len(code.value) == 3
    return f"({deparse(code)})" if looser else deparse(code)


def literal(code: RValue) -> Any:
    """The value of a constant such as 3, -1, TRUE or c("a", "b"); otherwise `Unrunnable`."""
    if code.type == "NULL":
        return None
    if code.type in ("integer", "double") and len(names := code.attribute("dimnames", ())) == 2:
        columns = names[1].value or ()  # a matrix, such as mnar.norm's `umx`
        return (
            dict(zip(columns, code.value.reshape(len(columns), -1).tolist(), strict=True))
            if columns
            else Unrunnable(deparse(code))
        )
    values = _constants(code)
    if values is None:
        return Unrunnable(deparse(code))
    return values[0] if len(values) == 1 else values


def _constants(code: RValue) -> list[Any] | None:
    if code.type == "symbol":
        return {"T": [True], "F": [False]}.get(code.value)
    if code.type in _VECTORS and code.attributes.keys() <= {"names"}:
        return [_python_value(code.type, value) for value in code.value]
    name = function_name(code)
    if name != "c" and not (name in ("-", "(") and len(code.value) == 2):
        return None
    values = []
    for argument in code.value[1:]:
        if (part := _constants(argument)) is None:
            return None
        values += part
    if name != "-":
        return values
    return [-v for v in values] if all(isinstance(v, int | float) for v in values) else None


def _python_value(kind: str, value: Any) -> Any:
    if kind == "character":
        return value
    if kind == "logical" and value == value:
        return bool(value)
    return int(value) if value.is_integer() and abs(value) < 2**53 else float(value)
