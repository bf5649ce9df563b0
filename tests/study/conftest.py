import pytest

from mimext import study
from mimext.methods import registry


@pytest.fixture(autouse=True)
def _forget_registered_methods(monkeypatch):
    monkeypatch.setattr(registry, "_registered", {})


@pytest.fixture
def run(tmp_path):
    """Run a design, given by its keys, in this process and in a new folder."""

    def run(report=False, **design):
        folder = tmp_path / f"study{len(list(tmp_path.iterdir()))}"
        return study.run(design, folder, workers=1, report=report)

    return run
