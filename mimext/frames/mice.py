"""`mice`: encode, plan, sample, wrap."""

import inspect
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import pandas as pd

from mimext.engine.options import check_options
from mimext.engine.sampler import impute
from mimext.engine.settings import DEFAULT_METHODS, MethodChoice, checked_counts
from mimext.frames.arguments import resolve_settings, starting_values
from mimext.frames.encoding import as_frame, encode
from mimext.frames.mids import Mids
from mimext.frames.progress import Progress
from mimext.kernels.rstream import RStream, checked_seed, fresh_seed
from mimext.methods.task import whole_number
from mimext.policy import Policy
from mimext.threads import usable_cores


def mice(
    data: pd.DataFrame,
    m: int = 5,
    method: MethodChoice = None,
    predictor_matrix: Any = None,
    *,
    maxit: int = 5,
    seed: int | RStream | None = None,
    visit_sequence: str | Iterable[Any] | None = None,
    where: Any = None,
    ignore: Any = None,
    blocks: Mapping[Any, Any] | Iterable[Any] | None = None,
    formulas: str | Mapping[Any, str] | Iterable[str] | None = None,
    post: Mapping[Any, Any] | None = None,
    blots: Mapping[Any, Mapping[str, Any]] | None = None,
    default_method: Sequence[str] = DEFAULT_METHODS,
    data_init: pd.DataFrame | None = None,
    match_r: bool = False,
    threads: int | None = None,
    progress: bool | None = None,
    **options: Any,
) -> Mids:
    """Impute a table `m` times by chained equations, as R's `mice` does for the same seed.

    Args:
        data: The incomplete table. It is never changed.
        m: The number of imputations.
        method: One method for all columns, a list with one for each, or a dict for some. ""
            leaves a column as it is, and "~ expression" calculates it from others.
        predictor_matrix: 1 where the row's model uses the column, as a DataFrame or an array;
            or a dict that lists the predictors of some columns.
        maxit: The number of iterations. 0 is a dry run.
        seed: As in R, or an `RStream` that several calls share. By default a fresh one is
            drawn, and kept in `Mids.seed`.
        visit_sequence: Column names, or "roman", "arabic", "monotone" or "revmonotone".
        where: True for each cell to impute. By default the missing ones.
        ignore: True for each row that is imputed but not learnt from.
        blocks: Groups of columns that share a method and a row of the predictor matrix.
        formulas: Imputation models as R formulas, such as "chl ~ age * bmi".
        post: By column, `squeeze(lower, upper)` or a function of (draws, their rows).
        blots: By column, options for its method alone.
        default_method: For numeric, binary, unordered and ordered columns.
        data_init: A complete table to start from.
        match_r: Reproduce R's numbers even where they are wrong, with a warning. For audits.
        threads: For the steps that can use several. By default all cores. No cell depends on it.
        progress: Whether a long run shows a bar. By default, in a terminal or a notebook.
        **options: For the methods, such as `donors` or `ntree`, and for screening.
    """
    m, maxit = checked_counts(m, maxit)
    data = as_frame(data)
    table = encode(data)
    settings = resolve_settings(
        data,
        table,
        maxit=maxit,
        method=method,
        predictor_matrix=predictor_matrix,
        visit_sequence=visit_sequence,
        where=where,
        ignore=ignore,
        blocks=blocks,
        formulas=formulas,
        post=post,
        blots=blots,
        default_method=default_method,
        match_r=match_r,
        options=options,
    )
    check_options(settings, ARGUMENTS)
    initial = None if data_init is None else starting_values(data, table, settings, data_init)
    stream, recorded_seed = stream_of(seed)
    policy, cores = Policy(settings.match_r), thread_count(threads)
    with Progress(progress) as bar:
        settings, chains = impute(
            table, settings, m, maxit, stream, policy, cores, initial, bar, watch_outliers=True
        )
    policy.issue_warnings()
    return Mids(
        data, table, settings, chains, tuple(policy.events), recorded_seed, stream.random_seed
    )


ARGUMENTS = tuple(inspect.signature(mice).parameters)[:-1]


def stream_of(seed: int | RStream | None) -> tuple[RStream, int | None]:
    """The stream to draw from, and the seed that starts it unless it is a shared one."""
    if isinstance(seed, RStream):
        return seed, None
    number = fresh_seed() if seed is None else checked_seed(seed)
    return RStream(number), number


def thread_count(threads: int | None) -> int:
    return usable_cores() if threads is None else whole_number("threads", threads, least=1)
