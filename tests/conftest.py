import os

from llvmlite.binding import get_host_cpu_features

# OpenBLAS's AVX-512 routines round as each build was compiled, so R's and SciPy's differ. Both
# libraries read this as they load.
if get_host_cpu_features().get("avx512f"):
    os.environ.setdefault("OPENBLAS_CORETYPE", "Haswell")

import mimext_rbridge as rb


def pytest_sessionstart():
    """The tests compare with live R, so the first run installs it."""
    if not os.environ.get("MIMEXT_R_HOME"):
        rb.install(progress=True)
