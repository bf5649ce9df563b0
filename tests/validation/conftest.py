import pytest
from click.testing import CliRunner

import mimext_rbridge as rb
from mimext.cli.main import main


@pytest.fixture
def command():
    return lambda *words: CliRunner().invoke(main, [str(word) for word in words])


@pytest.fixture
def no_r(monkeypatch):
    """Call it to go on as though R had never been installed."""
    from mimext_rbridge import calls

    def unavailable():
        raise rb.RUnavailableError("This needs R. Run `mimext r install`.")

    return lambda: monkeypatch.setattr(calls, "running", unavailable)
