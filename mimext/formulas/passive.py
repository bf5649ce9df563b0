"""Passive imputation: a column that is calculated from others."""

from collections.abc import Callable, Iterable

import numpy as np

from mimext.arrays import FloatArray
from mimext.columns import Column, Kind
from mimext.errors import InputError, listed
from mimext.formulas.evaluation import Expression, Values
from mimext.formulas.syntax import parse
from mimext.formulas.tree import Call, Chain, Constant, Node, Prefix
from mimext.formulas.values import Value, recoded, used_levels

_FORMULA_OPERATORS = ("+", "-", "*", "/", ":", "^", "%in%", "~")


def parse_passive(
    text: str, target: Column, columns: Iterable[Column]
) -> Callable[[Values], FloatArray]:
    """Read "~ I(wgt / hgt^2)". The result gives the target's values, or codes, from columns'."""
    node = parse(text)
    if not (isinstance(node, Prefix) and node.operator == "~"):
        raise InputError(f"A passive method starts with '~', as in '~ I(a / b)': got {text!r}.")
    if _is_formula_algebra(node.operand):
        raise InputError(
            f"In the passive method for {target.name!r}, R would read {node.operand.text!r} as a "
            f"list of terms, not as arithmetic. Write '~ I({node.operand.text})'."
        )
    expression = Expression(node.operand, {column.name: column for column in columns})
    return lambda values: _stored_as(expression(values), target)


def _is_formula_algebra(node: Node) -> bool:
    match node:
        case Call("", ((_, inner),)):
            return _is_formula_algebra(inner)
        case Prefix(symbol, _) | Chain(_, ((symbol, _), *_)):
            return symbol in _FORMULA_OPERATORS
    return isinstance(node, Constant)


def _stored_as(value: Value, target: Column) -> FloatArray:
    start = f"The passive method for {target.name!r} gives"
    if value.data.ndim > 1:
        raise InputError(f"{start} {len(value.data)} columns, and must give one.")
    if target.is_numeric:
        if value.is_factor:
            raise InputError(
                f"{start} categories, but the column is numeric. Use as.numeric(), or make the "
                "column a category with those levels."
            )
        return value.data
    by_number = target.kind is Kind.LOGICAL and value.kind is Kind.NUMERIC
    levels = ("0", "1") if by_number else target.levels
    if strangers := [label for label in used_levels(value).levels if label not in levels]:
        raise InputError(
            f"{start} {listed(strangers)}, but the column's levels are {listed(target.levels)}. "
            "Make it give those labels."
        )
    return np.asarray(recoded(value, levels))
