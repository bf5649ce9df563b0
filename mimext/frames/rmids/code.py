"""Formulas and options as R's unevaluated code. Text becomes a name or a string, never code."""

from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from mimext.errors import InputError
from mimext.formulas.syntax import parse
from mimext.formulas.tree import Call, Chain, Constant, Name, Node, Prefix
from mimext.frames.origin import Unrunnable
from mimext.frames.reading.rds import RValue
from mimext.frames.writing.rds import strings

NULL = RValue("NULL")


def numbers(kind: str, values: Any, **attributes: RValue) -> RValue:
    """A logical, integer or double vector. An array keeps its shape."""
    array = np.asarray(values, np.float64)
    shape = {"dim": numbers("integer", array.shape)} if array.ndim > 1 else {}
    return RValue(kind, array.ravel(order="F"), shape | attributes)


def named_list(elements: Mapping[str, RValue]) -> RValue:
    return RValue("list", list(elements.values()), {"names": strings(elements)} if elements else {})


def call_of(function: str, *arguments: tuple[str, RValue]) -> RValue:
    package, _, name = function.partition("::")
    head = RValue("symbol", function)
    if package and name:
        head = call_of("::", ("", RValue("symbol", package)), ("", RValue("symbol", name)))
    names = strings(["", *(keyword for keyword, _ in arguments)])
    return RValue("language", [head, *(value for _, value in arguments)], {"names": names})


def formula_of(text: str) -> RValue:
    code = _code(parse(text))
    return RValue("language", code.value, {**code.attributes, "class": strings(["formula"])})


def _code(node: Node) -> RValue:
    match node:
        case Name(name):
            return RValue("symbol", name)
        case Constant(value, _):
            return numbers("logical", np.nan) if value is None else option_value(value)
        case Prefix(operator, operand):
            return call_of(operator, ("", _code(operand)))
        case Call(spelling, arguments):
            return call_of(spelling or "(", *((key, _code(value)) for key, value in arguments))
        case Chain(first, rest):
            code = _code(first)
            for operator, operand in rest:
                code = call_of(operator, ("", code), ("", _code(operand)))
            return code


def option_value(value: Any) -> RValue:
    if value is None:
        return NULL
    if isinstance(value, Unrunnable):
        return RValue("symbol", value.text)  # R stops on it, unless it is a name that R knows
    if isinstance(value, Mapping | pd.DataFrame):
        table = pd.DataFrame(value)
        return numbers("double", table, dimnames=RValue("list", [NULL, strings(map(str, table))]))
    values = np.ravel(np.array(value, object)).tolist()
    if all(isinstance(one, bool | np.bool_) for one in values):
        return numbers("logical", values)
    if all(isinstance(one, Real) for one in values):
        return numbers("double", values)
    if all(isinstance(one, Real | str) for one in values):
        return strings(map(str, values))
    raise InputError(f"The option value {value!r} has no form in R. Save in mimext's own format.")
