import multiprocessing
import os
import select
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

import mimext as mx
import mimext_rbridge as rb
from tests.interrupts import ctrl_c_enabled


def r_process():
    return rb.call("Sys.getpid")


def test_an_error_and_the_warnings_before_it_arrive_and_r_lives_on():
    before = r_process()
    with pytest.warns(rb.RWarning, match="careful"), pytest.raises(rb.RError, match="no good"):
        rb.call("function() { warning('careful'); stop('no good') }")
    with pytest.raises(rb.RError, match="unexpected"):
        rb.call("function( {")
    with pytest.raises(rb.RError, match="must end in a function"):
        rb.call("1 + 1")
    assert r_process() == before


def test_what_r_prints_is_printed(capsys):
    rb.call("function() { cat('out'); message('err'); system('echo stray') }")
    assert tuple(capsys.readouterr()) == ("out", "err\n")


def test_r_works_in_the_callers_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rb.call("function(path) cat('here', file = path)", "note.txt")
    assert (tmp_path / "note.txt").read_text() == "here"


def test_the_settings_that_decide_the_numbers():
    rb.call("function() { options(matprod = 'blas', digits = 3); NULL }")
    assert rb.call("function() getOption('digits')") == 7
    assert rb.versions()["matprod"] == "internal"
    with rb.matprod("default"):
        assert rb.versions()["matprod"] == "default"
    assert rb.versions()["matprod"] == "internal"
    assert rb.call("Sys.getenv", "OPENBLAS_NUM_THREADS") == "1"
    assert rb.call("sort", ["Yes", "no"]) == ["no", "Yes"]
    assert not rb.call("interactive")


def test_r_calls_python_back():
    assert rb.call("function(f) f(2, 'ab')", lambda k, text: text * int(k)) == "abab"
    with pytest.raises(mx.InputError, match="cannot itself call R"):
        rb.call("function(f) f()", r_process)
    assert rb.call("sqrt", 4) == 2


def test_a_crash_is_an_error_and_the_next_call_works():
    before, scratch = r_process(), rb.call("tempdir")
    with pytest.raises(rb.RCrashError, match="next call starts a new R"):
        rb.call("function() tools::pskill(Sys.getpid(), tools::SIGKILL)")
    assert r_process() != before
    assert not rb.call("dir.exists", scratch)


def test_ctrl_c_stops_r_and_its_reply_reaches_nobody():
    before = r_process()
    interrupt = "function(parent) { tools::pskill(parent, tools::SIGINT); Sys.sleep(60); -1 }"
    with pytest.raises(KeyboardInterrupt), ctrl_c_enabled():
        rb.call(interrupt, os.getpid())
    with pytest.raises(ProcessLookupError):
        os.kill(before, 0)
    assert rb.call("sqrt", 9) == 3


def test_threads_get_their_own_answers():
    with ThreadPoolExecutor(4) as threads:
        squares = threads.map(lambda k: rb.call("function(k) k^2", k), range(40))
    assert list(squares) == [k**2 for k in range(40)]


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_fork_gets_an_r_of_its_own():
    before = r_process()
    context = multiprocessing.get_context("fork")
    answers = context.SimpleQueue()
    child = context.Process(target=lambda: answers.put(r_process()))
    child.start()
    child.join()
    assert child.exitcode == 0
    assert answers.get() != before
    assert r_process() == before


def test_a_busy_r_dies_with_its_parent(tmp_path):
    os.mkfifo(pipe := tmp_path / "held by R")
    busy = "function(path) { held <- fifo(path, 'w', blocking = TRUE); for (i in 1:2e9) sqrt(i) }"
    code = "import sys, mimext_rbridge as rb; rb.call(*sys.argv[1:])"
    with subprocess.Popen([sys.executable, "-c", code, busy, pipe]) as parent, pipe.open() as held:
        parent.kill()
        assert select.select([held], [], [], 20)[0], "R still holds the pipe"
