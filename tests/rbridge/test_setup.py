import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from click.testing import CliRunner

import mimext_rbridge as rb
from mimext.cli.main import main
from mimext_rbridge import choice, pinned
from mimext_rbridge.installer import install_once

LOCK = Path(__file__).parents[2] / "renv.lock"


def run(*arguments):
    return CliRunner().invoke(main, ["r", *map(str, arguments)])


def versions_in(path):
    lock = json.loads(path.read_text(encoding="utf-8"))
    return {"base": lock["R"]["Version"]} | {n: p["Version"] for n, p in lock["Packages"].items()}


@pytest.fixture
def no_r(tmp_path, monkeypatch):
    monkeypatch.delenv("MIMEXT_R_HOME", raising=False)
    monkeypatch.setenv("MIMEXT_R_DIR", str(tmp_path))


def test_renv_lock_is_what_renv_writes_for_the_library(tmp_path):
    assert run("lock", "-o", tmp_path / "renv.lock").exit_code == 0
    assert versions_in(tmp_path / "renv.lock") == versions_in(LOCK)


def test_no_locked_package_can_drift():
    locked = {f"r-{n.lower()}=={v.replace('-', '_')}" for n, v in versions_in(LOCK).items()}
    assert locked <= set(pinned.specs())


def test_status_and_a_second_install():
    assert run("install").output == f"The pinned R is in {pinned.folder()}\n"
    shown = dict(line.split(maxsplit=1) for line in run("status").output.splitlines())
    oracle = {"R": "4.5.3", "mice": "3.19.0", "glmnet": "5.0", "ranger": "0.18.0"}
    assert oracle.items() <= shown.items()
    assert rb.pinned_versions() == oracle
    assert "openblas" in shown["BLAS"]


def test_a_missing_r_names_the_fix(no_r):
    pinned.folder().mkdir()  # as an interrupted install leaves it
    with pytest.raises(rb.RUnavailableError, match="Run `mimext r install`"):
        rb.versions()
    assert run("status").exit_code == 3


def test_a_failed_install_names_the_cause(no_r, tmp_path, monkeypatch):
    (tmp_path / "noarch").mkdir()
    (tmp_path / "noarch" / "repodata.json").write_text('{"packages": {}}')
    monkeypatch.setenv("MIMEXT_R_CHANNEL", tmp_path.as_uri())
    with pytest.raises(rb.RUnavailableError, match=r"(?s)No candidates.*MIMEXT_R_HOME"):
        rb.install()
    assert not rb.is_installed()
    monkeypatch.setenv("MIMEXT_R_DIR", str(tmp_path / "a b"))
    with pytest.raises(rb.RUnavailableError, match="has a space"):
        rb.install()


def test_installs_at_once_fill_the_folder_once_and_clear_what_was_left(tmp_path):
    prefix, fills = tmp_path / "r", []

    def interrupted(folder):
        (folder / "half").mkdir(parents=True)
        raise KeyboardInterrupt

    def fill(folder):
        fills.append(folder)
        for number in range(200):
            (folder / "lib" / str(number)).mkdir(parents=True)

    with pytest.raises(KeyboardInterrupt):
        install_once(prefix, interrupted)
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(install_once, [prefix] * 4, [fill] * 4))
    assert fills == [prefix]
    assert {path.name for path in prefix.iterdir()} == {"lib", pinned.COMPLETE}


def test_an_own_r_with_other_versions_is_used_with_one_warning(tmp_path, monkeypatch, recwarn):
    real = choice.current()
    (tmp_path / "mice").mkdir()
    (tmp_path / "mice" / "DESCRIPTION").write_text("Package: mice\nVersion: 3.15.0\n")
    monkeypatch.setenv("R_LIBS", str(tmp_path))
    rb.stop()
    assert rb.versions()["mice"] == "3.19.0", "another library reached the pinned R"
    rb.use_r(real.home, real.python)
    try:
        assert rb.versions()["mice"] == rb.versions()["mice"] == "3.15.0"
    finally:
        rb.use_r(None)
    (warning,) = [w for w in recwarn if w.category is rb.RVersionWarning]
    assert "mice is 3.15.0, not 3.19.0" in str(warning.message)


def test_an_own_r_that_cannot_run_names_the_fix(tmp_path, monkeypatch):
    with pytest.raises(rb.RUnavailableError, match="R RHOME"):
        rb.use_r(tmp_path)
    (tmp_path / "library" / "base").mkdir(parents=True)
    monkeypatch.setenv("MIMEXT_R_HOME", str(tmp_path))
    with pytest.raises(rb.RUnavailableError, match=r"(?s)would not start.*needs an rpy2"):
        rb.versions()
    monkeypatch.setenv("MIMEXT_R_PYTHON", str(tmp_path / "absent"))
    with pytest.raises(rb.RUnavailableError, match="No such file"):
        rb.versions()
