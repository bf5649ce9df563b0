import re
from pathlib import Path

import pytest

DOCS = Path(__file__).parents[2] / "docs"


@pytest.mark.filterwarnings("ignore::mimext.MimextWarning")
@pytest.mark.parametrize("page", ["results.md", "sklearn.md"])
def test_the_examples_hold(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    code = "\n".join(re.findall(r"```python\n(.*?)```", (DOCS / page).read_text("utf-8"), re.S))
    assert "assert" in code
    exec(code, {})
