import os

import mimext_rbridge as rb


def pytest_sessionstart():
    """The tests compare with live R, so the first run installs it."""
    if not os.environ.get("MIMEXT_R_HOME"):
        rb.install(progress=True)
