"""Turn a tree into a calculation. Only the functions and operators listed here can be reached."""

import inspect
import math
from collections.abc import Callable, Mapping, Sequence
from functools import cache

import numpy as np

from mimext.arrays import FloatArray
from mimext.columns import Column
from mimext.errors import InputError, LimitError, unknown
from mimext.formulas import bases, factors, functions
from mimext.formulas.limits import MOST_COLUMNS, check_size
from mimext.formulas.operators import INFIX, PREFIX
from mimext.formulas.tree import Call, Chain, Constant, Name, Node, Prefix, names_in
from mimext.formulas.values import Argument, Value, constant, numbers, single

Values = Mapping[str, FloatArray]
_Step = Callable[[Values], Argument]

_FUNCTIONS = functions.FUNCTIONS | factors.FUNCTIONS | bases.FUNCTIONS
_BUILT_IN_NAMES = {"T": True, "F": False, "pi": math.pi}  # a column of that name comes first
_signature = cache(inspect.signature)


class Expression:
    """An expression whose names and calls have been checked, to be called with columns' values."""

    def __init__(self, node: Node, columns: Mapping[str, Column]) -> None:
        self.node, self._columns = node, columns
        self.reads = tuple(name for name in names_in(node) if name in columns)
        self._step = self._compiled(node)

    def __call__(self, values: Values) -> Value:
        try:
            with np.errstate(all="ignore"):
                return single(self._step(values))
        except LimitError:
            raise
        except ValueError as error:  # ours, or NumPy's for matrices of different widths
            raise InputError(f"Cannot calculate {self.node.text}: {error}.") from None

    def _compiled(self, node: Node) -> _Step:
        match node:
            case Constant(literal, _):
                fixed = constant(literal)
                return lambda values: fixed
            case Name(name) if name in self._columns:
                column = self._columns[name]
                return lambda values: Value(values[name], column.kind, column.levels)
            case Name(name) if name in _BUILT_IN_NAMES:
                return self._compiled(Constant(_BUILT_IN_NAMES[name], name))
            case Name(name):
                raise unknown("column in the formula:", name, self._columns)
            case Prefix(symbol, operand) if symbol in PREFIX:
                inner = self._compiled(operand)
                return lambda values: PREFIX[symbol](inner(values))
            case Chain(first, rest) if all(symbol in INFIX for symbol, _ in rest):
                return self._chain(first, rest)
            case Call():
                return self._call(node)
        raise InputError(f"A formula has one '~', between its sides, but not in {node.text!r}.")

    def _chain(self, first: Node, rest: Sequence[tuple[str, Node]]) -> _Step:
        start = self._compiled(first)
        steps = [(INFIX[symbol], self._compiled(operand)) for symbol, operand in rest]

        def run(values: Values) -> Argument:
            result = start(values)
            for operator, operand in steps:
                result = operator(result, operand(values))
            return result

        return run

    def _call(self, call: Call) -> _Step:
        steps = [(key, self._compiled(node)) for key, node in call.arguments]
        if not call.function:
            return steps[0][1]
        if call.function == "cbind":
            names = [key or getattr(node, "name", "") for key, node in call.arguments]
            return lambda values: _bound_columns([step(values) for _, step in steps], names)
        if call.function not in _FUNCTIONS:
            known = sorted([*_FUNCTIONS, "cbind"])
            in_r = "factor" if call.function == "C" else call.function.removeprefix("np.")  # patsy
            raise unknown("function in the formula:", call.function, known, in_r)
        function = _FUNCTIONS[call.function]
        listed, named = _matched(call, function, [step for _, step in steps])
        return lambda values: function(
            *(step(values) for step in listed), **{key: step(values) for key, step in named.items()}
        )


def _matched(
    call: Call, function: functions.Function, steps: list[_Step]
) -> tuple[list[_Step], dict[str, _Step]]:
    """As R matches arguments: by name first, then the others in order."""
    signature = _signature(function)
    keys = [key.replace(".", "_").lower() for key, _ in call.arguments]
    named = {key: step for key, step in zip(keys, steps, strict=True) if key}
    listed = [step for key, step in zip(keys, steps, strict=True) if not key]
    leading = [p.name for p in signature.parameters.values() if p.kind is p.POSITIONAL_OR_KEYWORD]
    ordered = []
    while listed:
        name = leading.pop(0) if leading else ""
        ordered.append(named.pop(name) if name in named else listed.pop(0))
    try:
        signature.bind(*ordered, **named)
        if len(ordered) + len(named) < len(steps):
            raise TypeError("an argument is given twice")
    except TypeError as error:
        takes = ", ".join(signature.parameters).replace("_", ".")
        raise InputError(f"Cannot call {call.text}: {error}. Here it takes: {takes}.") from None
    return ordered, named


def _bound_columns(parts: list[Argument], names: list[str]) -> Value:
    check_size(len(parts), MOST_COLUMNS, "columns")
    columns = np.broadcast_arrays(*map(numbers, parts))
    if columns[0].ndim != 1:
        raise InputError("cbind takes single columns")
    return Value(np.array(columns), suffixes=tuple(names) if any(names) else ())
