"""Results that an earlier release stored must open, whole."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd

import mimext as mx

STORED = Path(__file__).parents[1] / "data" / "study-version-1"
DESIGN = {
    "replicates": 4,
    "methods": ["norm"],
    "baselines": [],
    "grid": {"n": 30, "contamination": "none"},
}


def test_version_1_opens_without_computing_anything(tmp_path):
    folder = shutil.copytree(STORED, tmp_path / "study")
    (batch,) = (folder / "replicates").iterdir()
    stored = batch.read_bytes()
    summary = mx.study.run(DESIGN, folder, workers=1).summary
    assert batch.read_bytes() == stored
    assert list(summary.term) == ["(Intercept)", "x1", "x2"]
    np.testing.assert_allclose(summary.prediction_mse, pd.read_parquet(batch).prediction_mse.mean())


def test_an_unfinished_study_of_the_first_release_goes_on_with_its_numbers(tmp_path):
    folder = shutil.copytree(STORED, tmp_path / "study")
    (batch,) = (folder / "replicates").iterdir()
    stored = pd.read_parquet(batch)
    batch.unlink()
    mx.study.run(DESIGN, folder, workers=1, report=False)
    pd.testing.assert_frame_equal(pd.read_parquet(batch), stored, rtol=1e-10)
