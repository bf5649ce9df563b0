"""The manual's pages on analysis and formulas are true."""

import re
from pathlib import Path

from mimext.formulas import bases, factors, functions

DOCS = Path(__file__).parents[2] / "docs"


def run_examples(page):
    names = {}
    for code in re.findall(r"```python\n(.*?)```", (DOCS / page).read_text(), re.DOTALL):
        exec(code, names)
    return names


def test_examples_run():
    assert "hypyes" in run_examples("analysis.md")["table"].index
    assert run_examples("formulas.md")["imp"].complete().notna().all(axis=None)


def test_every_function_is_listed():
    page = (DOCS / "formulas.md").read_text()
    known = functions.FUNCTIONS | factors.FUNCTIONS | bases.FUNCTIONS
    assert [name for name in known if not re.search(f"`{re.escape(name)}[`(]", page)] == []
