"""The manual's code runs, its links lead somewhere, and it names every fault and method."""

import re
from pathlib import Path

import matplotlib as mpl
import pytest

import mimext as mx

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
RUNNABLE = ["tutorial", "imputing", "methods", "diagnostics"]


@pytest.mark.filterwarnings("error::mimext.MimextWarning")
@pytest.mark.parametrize(
    "page",
    [ROOT / "README.md", *(ROOT / f"docs/{n}.md" for n in RUNNABLE)],
    ids=lambda page: page.stem,
)
def test_the_code_runs_without_a_warning(page, tmp_path, monkeypatch):
    mpl.use("Agg")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("mimext.methods.registry._registered", {})
    blocks = re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.DOTALL)
    assert blocks
    exec("\n".join(blocks), {"__name__": "__main__"})


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_to_a_file_and_a_heading(page):
    for target, anchor in re.findall(
        r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")
    ):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]


def test_every_fault_has_a_row():
    source = "".join(path.read_text("utf-8") for path in (ROOT / "mimext").rglob("*.py"))
    faults = set(re.findall(r'= Fault\(\s*"([^"]+)"', source))
    names = ("differences", "results", "analysis")
    page = "".join((ROOT / f"docs/{name}.md").read_text("utf-8") for name in names)
    assert faults
    assert faults <= set(re.findall(r"^\| `([^`]+)`", page, re.MULTILINE))


def test_every_method_has_a_row():
    page = (ROOT / "docs/methods.md").read_text("utf-8")
    assert [name for name in mx.method_names() if f"`{name}`" not in page] == []
