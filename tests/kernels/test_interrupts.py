"""Ctrl-C is a KeyboardInterrupt, whatever Numba is doing when it comes."""

import gc
import signal
import sys
import threading

import numpy as np
import pytest
from llvmlite.binding import ExecutionEngine

from mimext.kernels import jit
from mimext.kernels.rstream import RStream
from tests.interrupts import ctrl_c_after, ctrl_c_enabled

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="sends POSIX signals")


@pytest.fixture
def uncached(monkeypatch):
    monkeypatch.setattr(jit, "_CACHE_FOLDER", None)
    return jit.kernel


def test_while_a_kernel_that_returns_an_array_runs():
    stream = RStream(1)
    stream.normal(1)
    with pytest.raises(KeyboardInterrupt), ctrl_c_after(0.005):
        stream.normal(5_000_000)


def test_while_a_kernel_that_returns_several_arrays_runs(uncached):
    @uncached
    def spin(turns):
        total = np.zeros(1)
        for turn in range(turns):
            total[0] = np.sin(total[0] + turn)
        return total, total + 1, total + 2

    spin(1)
    with pytest.raises(KeyboardInterrupt), ctrl_c_after(0.005):
        spin(5_000_000)


def test_while_llvm_calls_back_from_compiling(uncached, monkeypatch):
    find = ExecutionEngine._find_module_ptr

    def find_after_ctrl_c(*arguments):
        signal.raise_signal(signal.SIGINT)
        return find(*arguments)

    double = uncached(lambda x: 2 * x)
    with ctrl_c_enabled():
        with monkeypatch.context() as patch:
            patch.setattr(ExecutionEngine, "_find_module_ptr", find_after_ctrl_c)
            with pytest.raises(KeyboardInterrupt):
                double(1)
        assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    assert gc.isenabled()
    assert double(21) == 42


def test_another_thread_can_compile(uncached):
    triple, results = uncached(lambda x: 3 * x), []
    thread = threading.Thread(target=lambda: results.append(triple(2)))
    thread.start()
    thread.join()
    assert results == [6]


def test_a_system_error_of_its_own_stays_one(uncached):
    @uncached
    def fail():
        raise SystemError("broken")

    with pytest.raises(SystemError, match="broken"):
        fail()
