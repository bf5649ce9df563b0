"""The blocks that imputation formulas define."""

from collections.abc import Iterable, Mapping
from typing import Any

from mimext.columns import Table
from mimext.engine.settings import Blocks, known_name, resolve_blocks
from mimext.errors import InputError
from mimext.formulas import parse_formula


def blocks_of_formulas(
    table: Table,
    formulas: str | Mapping[Any, str] | Iterable[str],
    blocks: Blocks | None,
    add_other_columns: bool,
) -> tuple[Blocks, dict[str, str]]:
    """The blocks, which are the formulas' left sides unless given, and the formulas by block."""
    listed = [formulas] if isinstance(formulas, str) else formulas
    texts = list(listed.values() if isinstance(listed, Mapping) else listed)
    responses = [parse_formula(text, table.columns).imputed_columns for text in texts]
    named = dict(zip(listed, responses, strict=True)) if isinstance(listed, Mapping) else responses
    own = resolve_blocks(table.names, named)
    if len(own) < len(texts):
        raise InputError("Two formulas impute the same column. Give each column one formula.")
    by_block = dict(zip(own, texts, strict=True))
    if blocks is not None:
        return blocks, {known_name("block in formulas:", b, blocks): f for b, f in by_block.items()}
    taken = {name for names in own.values() for name in names}
    others = {name: (name,) for name in table.names if add_other_columns and name not in taken}
    return own | others, by_block
