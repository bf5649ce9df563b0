"""Running a study into a folder, from wherever an earlier run stopped."""

from collections.abc import Mapping
from contextlib import closing
from typing import Any

from tqdm import tqdm

from mimext.errors import InputError
from mimext.files import PathLike
from mimext.methods.task import whole_number
from mimext.study import workers as pools
from mimext.study.design import Design
from mimext.study.design_file import load_design
from mimext.study.results import Results
from mimext.study.store import Batch, Store
from mimext.threads import usable_cores


def run(
    design: Design | Mapping[str, Any] | PathLike,
    output: PathLike,
    *,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: bool | None = None,
    report: bool = True,
) -> Results:
    """Run a study, or resume it, and write its `summary.csv` and `report.html`.

    Args:
        design: A TOML file, the name of a shipped design, or a dict with the same keys.
        output: A new or empty folder, or one that holds results of the same design.
        workers: The number of local processes. By default one for each core.
        scheduler: The address of a Dask scheduler, to use instead of local processes.
        progress: Whether to show a bar. By default, in a terminal.
        report: Whether to write the HTML report.
    """
    design = design if isinstance(design, Design) else load_design(design)
    results = simulate(design, output, workers, scheduler, progress)
    results.write_table("summary.csv", results.summary)
    results.report_failures()
    if report:
        from mimext.study.pages import write_study_page

        write_study_page(results)
    return results


def simulate(
    design: Design,
    output: PathLike,
    workers: int | None,
    scheduler: str | None,
    progress: bool | None,
) -> Results:
    """Compute the replicates that the folder lacks, and read all of them back."""
    if workers is not None and scheduler is not None:
        raise InputError("Give workers or a scheduler, not both: a cluster has its own workers.")
    count = usable_cores() if workers is None else whole_number("workers", workers, least=1)
    store = Store(output, design)
    if pending := store.pending():
        total = sum(scenario.replicates for scenario in design.scenarios)
        done = total - sum(len(batch.replicates) for batch in pending)
        hidden = None if progress is None else not progress
        with (
            closing(_start(design, pending, count, scheduler)) as finished,
            tqdm(total=total, initial=done, unit="sample", disable=hidden, smoothing=0.05) as bar,
        ):
            for batch, records in finished:
                store.write(batch, records)
                bar.update(len(batch.replicates))
    return Results(design, store.folder, store.read())


def _start(
    design: Design, pending: list[Batch], workers: int, scheduler: str | None
) -> pools.Finished:
    # Scenarios advance in step, so that the pace so far predicts the time left.
    pending = sorted(
        pending, key=lambda b: b.replicates[0] / design.scenarios[b.scenario - 1].replicates
    )
    job = pools.make_job(design)
    if scheduler is not None:
        return pools.on_dask(job, pending, scheduler)
    pools.compile_kernels(job)
    if min(workers, len(pending)) == 1:
        return pools.in_this_process(job, pending)
    return pools.in_local_workers(job, pending, min(workers, len(pending)))
