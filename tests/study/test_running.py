"""However a study is run, stopped and resumed, its results are the same."""

import contextlib
import json
import os
import signal
import socket
import subprocess
import sys
import warnings
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import pytest

import mimext as mx
from mimext import study
from tests.interrupts import ctrl_c_after

DESIGN = {
    "replicates": 70,
    "methods": ["pmm", "fatal"],
    "baselines": "full_data",
    "grid": {"n": 30, "m": 2},
}


def register_fatal(fuse=None, call=80):
    """A method that kills its process at a given call, once: it must first remove `fuse`."""
    calls = []

    @dataclass(frozen=True)
    class Fatal(mx.Method):
        def __call__(self, task, stream):
            calls.append(None)
            if fuse and len(calls) == call:
                with contextlib.suppress(FileNotFoundError):
                    fuse.unlink()
                    os.kill(os.getpid(), signal.SIGKILL)
            return stream.normal(task.wanted.size)

    mx.register_method("fatal", Fatal)


@pytest.fixture
def reference(run):
    register_fatal()
    return run(**DESIGN)


@pytest.fixture
def fuse(tmp_path):
    (tmp_path / "fuse").touch()
    return tmp_path / "fuse"


def assert_identical(results, reference):
    pd.testing.assert_frame_equal(results.replicates, reference.replicates, check_exact=True)
    ours, theirs = (r.folder / "summary.csv" for r in (results, reference))
    assert ours.read_bytes() == theirs.read_bytes()


def test_a_killed_run_is_resumed_by_two_workers(reference, fuse, tmp_path):
    folder = tmp_path / "out"
    script = f"""
from tests.study.test_running import *
register_fatal(Path({str(fuse)!r}), call=150)
study.run(DESIGN, {str(folder)!r}, workers=1)"""
    killed = subprocess.run([sys.executable, "-c", script], cwd=Path(__file__).parents[2])
    assert killed.returncode == -signal.SIGKILL
    (kept,) = (folder / "replicates").iterdir()
    written = kept.stat().st_mtime_ns
    assert_identical(study.run(DESIGN, folder, workers=2, report=False), reference)
    assert kept.stat().st_mtime_ns == written


@pytest.mark.skipif(sys.platform == "win32", reason="sends a POSIX signal")
def test_ctrl_c_in_a_kernel_is_not_stored_as_a_failed_replicate(run):
    @dataclass(frozen=True)
    class Slow(mx.Method):
        def __call__(self, task, stream):
            with ctrl_c_after(0.005):
                return stream.normal(5_000_000)[: task.wanted.size]

    mx.register_method("slow", Slow)
    with pytest.raises(KeyboardInterrupt):
        run(replicates=2, methods="slow", grid={"n": 30, "m": 2})


def test_a_lack_of_memory_is_not_stored_as_a_failed_replicate(run):
    @dataclass(frozen=True)
    class Greedy(mx.Method):
        def __call__(self, task, stream):
            raise MemoryError

    mx.register_method("greedy", Greedy)
    with pytest.raises(MemoryError):
        run(replicates=2, methods="greedy", grid={"n": 30, "m": 2})


def test_workers_do_not_outlive_a_killed_run(tmp_path):
    script = f"""
import os, signal
from mimext import study
from mimext.study.store import Store
Store.write = lambda *_: os.kill(os.getpid(), signal.SIGKILL)
study.run(dict(methods="norm", grid=dict(n=20)), {str(tmp_path)!r}, workers=2)"""
    # The workers inherit the pipes, so this returns only when they have ended too.
    killed = subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=600)
    assert killed.returncode == -signal.SIGKILL


def test_a_killed_local_worker_ends_the_run_with_advice(reference, fuse, tmp_path):
    register_fatal(fuse)
    with pytest.raises(mx.MimextError, match=r"A worker was killed.*resume"):
        study.run(DESIGN, tmp_path / "out", workers=2, report=False)
    assert not fuse.exists()
    assert_identical(study.run(DESIGN, tmp_path / "out", workers=1, report=False), reference)


def test_a_dask_cluster_gives_the_same_results_though_a_worker_is_killed(reference, fuse, tmp_path):
    from distributed import LocalCluster

    register_fatal(fuse)
    with LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        worker_dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False},
        local_directory=tmp_path / "dask",
    ) as cluster:
        address = cluster.scheduler_address
        results = study.run(DESIGN, tmp_path / "out", scheduler=address, report=False)
    assert not fuse.exists()
    assert_identical(results, reference)


def test_a_scheduler_that_does_not_answer_is_reported(tmp_path):
    import dask

    with socket.socket() as ours, dask.config.set({"distributed.comm.timeouts.connect": "0.2s"}):
        ours.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{ours.getsockname()[1]}"
        with pytest.raises(mx.InputError, match="Cannot reach a Dask scheduler"):
            study.run({}, tmp_path, scheduler=address)


def test_adding_methods_scenarios_or_replicates_changes_no_other_number(run):
    small = run(replicates=3, methods="pmm", baselines=[], grid={"n": 30, "contamination": "none"})
    large = run(replicates=5, methods=["norm", "pmm"], grid={"n": [20, 30]})
    shared = large.replicates.query("scenario == 3 and method == 'pmm' and replicate <= 3")
    pd.testing.assert_frame_equal(
        shared.assign(scenario=1).reset_index(drop=True), small.replicates, check_exact=True
    )
    other = run(replicates=3, methods="pmm", baselines=[], grid={"n": 30}, seed=1)
    assert not other.replicates["estimate_b2"].isin(small.replicates["estimate_b2"]).any()


def test_a_failed_replicate_is_counted_and_reported_with_its_seed(run):
    @dataclass(frozen=True)
    class Flaky(mx.Method):
        def __call__(self, task, stream):
            if stream.uniform(1) < 0.2:
                raise ZeroDivisionError("bad luck")
            return stream.normal(task.wanted.size)

    mx.register_method("flaky", Flaky)
    with pytest.warns(mx.MimextWarning, match=r"of 80 analyses failed.*bad luck"):
        results = run(replicates=20, methods=["flaky", "pmm"], grid={"contamination": "none"})
    failures = pd.read_csv(results.folder / "failures.csv")
    rows = results.summary.query("term == 'x2'").set_index("method")
    assert 0 < len(failures) < 20
    assert rows["failed"].tolist() == [0, 0, len(failures), 0]
    assert rows["bias"].notna().all()
    first = failures.iloc[0]
    with pytest.raises(ZeroDivisionError):
        mx.mice(results.data(1, first["replicate"]), method="flaky", maxit=1, seed=first["seed"])


@pytest.mark.parametrize(("match_r", "outcome"), [(False, "corrected"), (True, "reproduced")])
def test_faults_of_mice_are_counted(run, match_r, outcome):
    grid = {"n": 30, "contamination": "none", "rho": 0.99999}
    with warnings.catch_warnings(action="ignore"):
        results = run(replicates=4, methods="norm", match_r=match_r, grid=grid)
    assert [1, "norm", "collinear", outcome, 4] in results.faults.to_numpy().tolist()
    # R leaves the column missing, which a study must count as a failure.
    assert len(results.failures) == (4 if match_r else 0)


def test_a_folder_of_other_results_or_files_is_refused_and_left_alone(run, tmp_path):
    design = {"replicates": 2, "methods": "norm"}
    folder = run(**design).folder
    before = {path: path.read_bytes() for path in folder.rglob("*.*")}
    with pytest.raises(mx.InputError, match=r"another design.*'seed'"):
        study.run({**design, "seed": 1}, folder)
    with pytest.raises(mx.InputError, match="but no study"):
        study.run(design, tmp_path)
    with pytest.raises(mx.InputError, match="Cannot use the folder"):
        study.run(design, folder / "summary.csv")
    assert {path: path.read_bytes() for path in folder.rglob("*.*")} == before


def test_damaged_newer_or_half_done_older_results_are_refused(run):
    design = {"replicates": 2, "methods": "norm"}
    folder = run(**design).folder
    manifest, part = folder / "study.json", next((folder / "replicates").iterdir())
    stored = json.loads(manifest.read_text())

    def assert_refused(message):
        with pytest.raises(mx.InputError, match=message):
            study.run(design, folder, workers=1, report=False)

    part.write_bytes(b"PAR1")
    assert_refused("Delete it, and a rerun")
    part.unlink()
    for text, message in (
        (json.dumps({**stored, "format": 2}), "format 2"),
        (json.dumps({**stored, "mimext": "0.0.1"}), "begun by mimext 0.0.1"),
        ("[", "damaged"),
    ):
        manifest.write_text(text)
        assert_refused(message)
