"""Running batches of replicates: in this process, in local workers, or on a Dask cluster."""

import os
import threading
import time
from collections.abc import Generator
from concurrent.futures import as_completed
from dataclasses import dataclass

from mimext.errors import MimextError, require
from mimext.methods.registry import method_class, register_method
from mimext.methods.task import Method
from mimext.scheduler import dask_client
from mimext.study.design import NATIVE, Design
from mimext.study.replicate import Record, run_replicate
from mimext.study.store import Batch

Finished = Generator[tuple[Batch, list[Record]], None, None]

_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
_RESUME = "Finished replicates are kept: run the same command again to resume."


@dataclass(frozen=True)
class Job:
    """A design, with the user's own methods, which other processes have not registered."""

    design: Design
    own_methods: dict[str, type[Method]]

    def __call__(self, batch: Batch) -> list[Record]:
        for name, method in self.own_methods.items():
            register_method(name, method)
        scenario = self.design.scenarios[batch.scenario - 1]
        return [
            record
            for number in batch.replicates
            for record in run_replicate(self.design, scenario, number)
        ]


def make_job(design: Design) -> Job:
    names = [method.name for method in design.methods] if design.imputer == NATIVE else []
    classes = {name: method_class(name) for name in names}
    own = {name: c for name, c in classes.items() if not c.__module__.startswith("mimext.methods")}
    return Job(design, own)


def in_this_process(job: Job, batches: list[Batch]) -> Finished:
    for batch in batches:
        yield batch, job(batch)


def in_local_workers(job: Job, batches: list[Batch], workers: int) -> Finished:
    # Unlike multiprocessing, loky can send a class that a notebook or a script defines.
    loky = require("loky", "study")
    pool = loky.ProcessPoolExecutor(
        workers, initializer=_end_with, initargs=(os.getpid(),), env=_ONE_THREAD
    )
    try:
        futures = {pool.submit(job, batch): batch for batch in batches}
        for future in as_completed(futures):
            yield futures.pop(future), future.result()
    except loky.BrokenProcessPool as error:
        raise MimextError(f"A worker was killed, perhaps for lack of memory. {_RESUME}") from error
    finally:
        pool.shutdown(kill_workers=True)


def _end_with(parent: int) -> None:
    """A worker whose parent was killed would wait for ever to hand over its batch."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(1)
        os._exit(1)

    if os.name == "posix":  # elsewhere an orphan keeps its parent's number
        threading.Thread(target=watch, daemon=True).start()


def on_dask(job: Job, batches: list[Batch], scheduler: str) -> Finished:
    distributed = require("distributed", "dask")
    with dask_client(scheduler) as client:
        # A task's result, unlike scattered data, is made again if its worker dies.
        shared = client.submit(Job, job.design, job.own_methods, pure=False)
        futures = {client.submit(Job.__call__, shared, b, pure=False): b for b in batches}
        try:
            for future in distributed.as_completed(list(futures), loop=client.loop):
                yield futures.pop(future), future.result()
        except (distributed.KilledWorker, distributed.CancelledError, OSError) as error:
            raise MimextError(f"The Dask cluster failed: {error}. {_RESUME}") from error


def compile_kernels(job: Job) -> None:
    """Fill the cache once, here, before each local worker would do so for itself."""
    if job.design.imputer == NATIVE:
        by_analysis = {s.analysis: number for number, s in enumerate(job.design.scenarios, 1)}
        for number in by_analysis.values():
            job(Batch(number, range(1, 2)))
