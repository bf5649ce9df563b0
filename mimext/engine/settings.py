"""The settings of a run, and how the user's arguments become them."""

import shlex
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from mimext.arrays import BoolArray, FloatArray, IntArray
from mimext.columns import Column, Kind, Table
from mimext.errors import InputError, unknown
from mimext.methods.registry import describe_method
from mimext.methods.task import Method, whole_number

# (a draw for the wanted rows, those rows, every column's current values) -> the adjusted draw
Post = Callable[[FloatArray, IntArray, Mapping[str, FloatArray]], FloatArray]
MethodChoice = str | Method | Sequence[str | Method] | Mapping[Any, str | Method] | None
Blocks = dict[str, tuple[str, ...]]

DEFAULT_METHODS = ("pmm", "logreg", "polyreg", "polr")
CLUSTER = -2  # in a predictor matrix
VISIT_ORDERS = ("roman", "arabic", "monotone", "revmonotone")


@dataclass(frozen=True)
class Settings:
    """What to impute and how, in full. Unless the user says otherwise, each column is a block."""

    blocks: Blocks
    method: dict[str, str]  # by block: a name, "" for none, or "~ expression" for passive
    predictor_matrix: IntArray  # (blocks, columns)
    visit_sequence: tuple[str, ...]  # of blocks
    where: dict[str, IntArray]  # for every column, the ascending rows to fill
    ignore: BoolArray | None = None  # (n,) rows that no model learns from
    formulas: dict[str, str] = field(default_factory=dict)  # by block; replaces its matrix row
    post: dict[str, Post] = field(default_factory=dict)  # by column
    options: dict[str, Any] = field(default_factory=dict)  # for every method, and for screening
    blots: dict[str, dict[str, Any]] = field(default_factory=dict)  # options by block
    match_r: bool = False
    # (blocks, columns): predictors that R removes as collinear, used only where they matter
    reserves: BoolArray | None = None


def is_passive(method: str) -> bool:
    return method.startswith("~")


def resolve_blocks(
    names: Sequence[str], blocks: Mapping[Any, Any] | Iterable[Any] | None
) -> Blocks:
    """Blocks by name. An unnamed one takes its only column's name, or else B1, B2, ..."""
    if blocks is None:
        return {name: (name,) for name in names}
    blocks = blocks if isinstance(blocks, Mapping) else as_list("blocks", blocks)
    if not blocks:
        raise InputError("blocks is empty, so nothing would be imputed.")
    named = blocks.items() if isinstance(blocks, Mapping) else [(None, b) for b in blocks]
    resolved: Blocks = {}
    numbered = 0
    for name, members in named:
        listed = (
            members if isinstance(members, Iterable) and not isinstance(members, str) else [members]
        )
        columns = tuple(known_name("column in blocks:", member, names) for member in listed)
        numbered += name is None and len(columns) != 1
        resolved[
            str(name) if name is not None else columns[0] if len(columns) == 1 else f"B{numbered}"
        ] = columns
    return resolved


def as_list(argument: str, given: object) -> list[Any]:
    if isinstance(given, str) or not isinstance(given, Iterable):
        raise InputError(f"{argument} must be a list, not {given!r}.")
    return list(given)


def method_argument(name: str, method: str) -> str:
    """For a message: how to choose a column's method, in Python and on the command line."""
    return f"method={{{name!r}: {method!r}}} (--method {shlex.quote(f'{name}={method}')})"


def known_name(kind: str, name: object, allowed: Iterable[str]) -> str:
    if str(name) not in allowed:
        raise unknown(kind, name, allowed)
    return str(name)


def missing_rows(table: Table) -> dict[str, IntArray]:
    return {
        c.name: np.isnan(v).nonzero()[0] for c, v in zip(table.columns, table.values, strict=True)
    }


def default_predictor_matrix(names: Sequence[str], blocks: Blocks) -> IntArray:
    return np.array([[name != block for name in names] for block in blocks], dtype=np.int64)


def cells_by_block(blocks: Blocks, where: Mapping[str, IntArray]) -> dict[str, int]:
    return {block: sum(where[name].size for name in names) for block, names in blocks.items()}


def resolve_methods(
    table: Table,
    blocks: Blocks,
    where: Mapping[str, IntArray],
    method: MethodChoice = None,
    default_method: Sequence[str] = DEFAULT_METHODS,
) -> tuple[dict[str, str], dict[str, dict[str, Any]]]:
    """Each block's method, "" if it has nothing to fill, and the options of method objects."""
    if len(as_list("default_method", default_method)) != len(DEFAULT_METHODS):
        raise InputError(
            "default_method must list four methods: for numeric, binary, unordered and ordered "
            f"columns, as in {list(DEFAULT_METHODS)}."
        )
    columns = {column.name: column for column in table.columns}
    chosen = _methods_by_block(blocks, method)
    methods, blots = {}, {}
    for block, cells in cells_by_block(blocks, where).items():
        choice = chosen.get(block)
        if choice is None:
            kinds = {_default_place(columns[name]) for name in blocks[block]}
            choice = default_method[kinds.pop() if len(kinds) == 1 else 0]
        if isinstance(choice, Method):
            choice, blots[block] = describe_method(choice)
        if not isinstance(choice, str):
            raise InputError(
                f"The method for {block!r} must be a name such as 'pmm', not {choice!r}."
            )
        methods[block] = choice.strip() if cells else ""
    return methods, blots


def _methods_by_block(blocks: Blocks, method: MethodChoice) -> Mapping[str, str | Method]:
    if method is None:
        return {}
    if isinstance(method, str) and is_passive(method):
        raise InputError("A passive method belongs to one column: use method={'name': '~ ...'}.")
    if isinstance(method, str | Method):
        return dict.fromkeys(blocks, method)
    if hasattr(method, "items"):
        return {
            known_name("column in method:", key, blocks): value for key, value in method.items()
        }
    if not isinstance(method, Iterable):
        raise InputError(f"method must be a name, a list or a dict, not {method!r}.")
    listed = list(method) * len(blocks) if len(method) == 1 else list(method)
    if len(listed) != len(blocks):
        raise InputError(
            f"method lists {len(listed)} methods for {len(blocks)} columns. Give one for each, "
            "with '' for none, or a dict by column."
        )
    return dict(zip(blocks, listed, strict=True))


def _default_place(column: Column) -> int:
    if len(column.levels) < 2:
        return 0
    if len(column.levels) == 2:
        return 1
    return 3 if column.kind is Kind.ORDERED else 2


def resolve_visit_sequence(
    blocks: Blocks,
    where: Mapping[str, IntArray],
    methods: Mapping[str, str],
    sequence: str | Iterable[Any] | None,
) -> tuple[str, ...]:
    """By default: left to right, with the passive columns last."""
    if sequence is None:
        return tuple(sorted(blocks, key=lambda block: is_passive(methods[block])))
    if not isinstance(sequence, str):
        return tuple(_visited_block(entry, blocks) for entry in as_list("visit_sequence", sequence))
    known_name("visit_sequence", sequence, VISIT_ORDERS)
    cells = cells_by_block(blocks, where)
    if "monotone" in sequence:
        order = sorted(blocks, key=cells.__getitem__)
    else:
        order = [block for block in blocks if cells[block]]
    return tuple(order[::-1] if sequence in ("arabic", "revmonotone") else order)


def _visited_block(entry: object, blocks: Blocks) -> str:
    if not isinstance(entry, str) and str(entry) not in blocks:
        raise InputError(
            f"visit_sequence takes column names, not positions such as {entry!r}, which R counts "
            "from 1 and Python from 0."
        )
    return known_name("column in visit_sequence:", entry, blocks)


def one_pass_predictors(settings: Settings, names: Sequence[str]) -> IntArray:
    """For a monotone pattern imputed in one pass: only earlier columns predict."""
    matrix = settings.predictor_matrix.copy()
    rows = list(settings.blocks)
    for place, block in enumerate(settings.visit_sequence):
        later = {n for b in settings.visit_sequence[place:] for n in settings.blocks[b]}
        matrix[rows.index(block), [name in later for name in names]] = 0
    return matrix


def checked_counts(m: object, maxit: object) -> tuple[int, int]:
    return whole_number("m", m, least=1), whole_number("maxit", maxit, least=0)
