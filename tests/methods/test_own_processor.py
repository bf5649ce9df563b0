"""With the BLAS routines that the processor chooses, which the other tests override."""

import subprocess
import sys
from pathlib import Path

TREES_ON_BOYS = """
import mimext as mx
from tests.oracle import assert_same_as_r

for method in ("cart", "rf"):
    assert_same_as_r(mx.datasets.boys(), method=method, m=2, maxit=2)
"""


def test_trees_on_ordered_predictors_follow_r(monkeypatch):
    monkeypatch.delenv("OPENBLAS_CORETYPE", raising=False)
    command, root = [sys.executable, "-c", TREES_ON_BOYS], Path(__file__).parents[2]
    result = subprocess.run(command, cwd=root, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stderr
