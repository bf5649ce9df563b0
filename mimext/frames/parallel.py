"""Chains on independent random streams, so that they can run side by side."""

import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from mimext.arrays import FloatArray
from mimext.columns import Table
from mimext.engine.limits import check_imputations
from mimext.engine.options import check_options
from mimext.engine.outliers import advise_on_outliers
from mimext.engine.plan import make_plan
from mimext.engine.sampler import Chains, iterate, start_chains
from mimext.engine.settings import MethodChoice, Settings, checked_counts
from mimext.engine.streams import derived_stream
from mimext.engine.vetting import vet
from mimext.errors import InputError, require
from mimext.frames.arguments import resolve_settings, starting_values
from mimext.frames.encoding import as_frame, encode
from mimext.frames.mice import ARGUMENTS
from mimext.frames.mids import Mids
from mimext.frames.origin import Origin
from mimext.frames.progress import Progress
from mimext.frames.reshape import joined_chains
from mimext.kernels.rstream import checked_seed, fresh_seed
from mimext.methods.registry import method_class, method_names, register_method
from mimext.methods.task import Method, whole_number
from mimext.policy import Event, Policy
from mimext.scheduler import dask_client
from mimext.threads import map_threads, usable_cores

_ORIGIN = Origin(
    "parallel_mice", caveats=("Its chains ran on separate streams, which mice cannot repeat.",)
)
Outcome = tuple[Chains, list[Event]]


def parallel_mice(
    data: pd.DataFrame,
    m: int = 5,
    method: MethodChoice = None,
    predictor_matrix: Any = None,
    *,
    maxit: int = 5,
    seed: int | None = None,
    workers: int | None = None,
    scheduler: Any = None,
    data_init: pd.DataFrame | None = None,
    threads: int = 1,
    progress: bool | None = None,
    **arguments: Any,
) -> Mids:
    """`mice`, with each chain on a stream of its own. The draws depend on the seed alone.

    They are as valid as those of `mice`, but are not R's for that seed.

    Args:
        workers: How many chains run at once here, in threads. By default one for each core.
        scheduler: A Dask `Client`, cluster or scheduler address to run the chains on instead.
        threads: For each chain.
        **arguments: The others are as in `mice`.
    """
    m, maxit = checked_counts(m, maxit)
    seed = fresh_seed() if seed is None else checked_seed(seed)
    if workers is not None and scheduler is not None:
        raise InputError("Give workers or scheduler, not both: a cluster has its own workers.")
    workers = usable_cores() if workers is None else whole_number("workers", workers, least=1)
    data = as_frame(data)
    table = encode(data)
    settings = resolve_settings(
        data,
        table,
        maxit=maxit,
        method=method,
        predictor_matrix=predictor_matrix,
        options={name: value for name, value in arguments.items() if name not in ARGUMENTS},
        **{name: value for name, value in arguments.items() if name in ARGUMENTS},
    )
    check_options(settings, (*ARGUMENTS, "workers", "scheduler"))
    check_imputations(m, settings.where)
    initial = None if data_init is None else starting_values(data, table, settings, data_init)
    policy = Policy(settings.match_r)
    settings = vet(table, settings, policy)
    job = _Job(table, settings, initial, maxit, seed, whole_number("threads", threads, least=1))
    with Progress(progress) as bar:
        outcomes = (
            _locally(job, m, workers, bar)
            if scheduler is None
            else _on_dask(job, m, scheduler, bar)
        )
    policy.events += _merged_events([events for _, events in outcomes])
    policy.issue_warnings()
    chains = joined_chains([chain for chain, _ in outcomes])
    unused = derived_stream(seed, 0).random_seed  # for `resume`
    return Mids(data, table, settings, chains, tuple(policy.events), seed, unused, _ORIGIN)


@dataclass(frozen=True)
class _Job:
    table: Table
    settings: Settings
    initial: Mapping[str, FloatArray] | None
    maxit: int
    seed: int
    threads: int

    def chain(self, number: int, on_step: Callable[[int], None] | None = None) -> Outcome:
        stream, policy = derived_stream(self.seed, number), Policy(self.settings.match_r)
        plan = make_plan(self.table, self.settings, self.threads)
        start = start_chains(plan, 1, stream, self.initial)
        chain = iterate(plan, start, self.maxit, stream, policy, on_step)
        if number == 1 and self.maxit:
            advise_on_outliers(plan, policy)
        return chain, [event._replace(imputation=number) for event in policy.events]


class _CancelledError(Exception):
    """Ends a thread's chain, once nobody waits for it."""


def _locally(job: _Job, m: int, workers: int, bar: Progress) -> list[Outcome]:
    lock = threading.Lock()
    outcomes: list[Outcome] = []
    failures: list[BaseException] = []

    def on_step(steps: int) -> None:
        if failures:
            raise _CancelledError
        with lock:
            bar(m * steps)

    def run_all() -> None:
        try:
            outcomes.extend(map_threads(lambda k: job.chain(k, on_step), range(1, m + 1), workers))
        except BaseException as error:
            failures.append(error)

    # Ctrl-C reaches this thread alone, which must be free to tell the others.
    runner = threading.Thread(target=run_all)
    runner.start()
    try:
        runner.join()
    except BaseException as error:
        failures.append(error)
    if failures:
        raise failures[0]
    return outcomes


def _on_dask(job: _Job, m: int, scheduler: Any, bar: Progress) -> list[Outcome]:
    distributed = require("distributed", "dask")
    in_use = {
        name: method_class(name) for name in {*job.settings.method.values()} & {*method_names()}
    }
    make_plan(job.table, job.settings)  # bad settings should fail here, and not on every worker
    with dask_client(scheduler) as client:
        # As a task the data are sent once, and survive the loss of a worker.
        shared = client.submit(tuple, [job, in_use], pure=False)
        futures = client.map(_remote_chain, range(1, m + 1), shared=shared, pure=False)
        try:
            for future in distributed.as_completed(futures, loop=client.loop):
                future.result()
                bar(m)
            return client.gather(futures)
        finally:
            client.cancel(futures)


def _remote_chain(number: int, shared: tuple[_Job, dict[str, type[Method]]]) -> Outcome:
    job, methods = shared
    for name, method in methods.items():
        # The user's own methods are registered only in the user's process.
        if name not in method_names() or method_class(name) is not method:
            register_method(name, method)
    return job.chain(number)


def _merged_events(by_chain: list[list[Event]]) -> list[Event]:
    """In the order of one run, and with each warning once for its column and its closing topic."""
    events = sorted((event for events in by_chain for event in events), key=lambda event: event[:2])
    merged: dict[object, Event] = {}
    for place, event in enumerate(events):
        topic = event.column, event.message.rpartition("[")[2]
        merged.setdefault(place if event.kind == "note" else topic, event)
    return list(merged.values())
