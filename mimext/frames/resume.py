"""Running more iterations, as R's `mice.mids` does."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from mimext.engine.options import SCREENING_OPTIONS, check_options
from mimext.engine.outliers import advise_on_outliers
from mimext.engine.plan import Plan, make_plan
from mimext.engine.sampler import iterate
from mimext.engine.settings import MethodChoice, Settings, is_passive, known_name
from mimext.engine.vetting import vet
from mimext.engine.visits import PassiveVisit
from mimext.errors import InputError, listed
from mimext.frames.mice import stream_of, thread_count
from mimext.frames.mids import Mids
from mimext.frames.newdata import with_new_rows
from mimext.frames.origin import Unrunnable
from mimext.frames.post import as_post
from mimext.frames.progress import Progress
from mimext.frames.reshape import filter_rows
from mimext.kernels.rstream import RStream
from mimext.methods.registry import option_names
from mimext.methods.task import true_or_false, whole_number
from mimext.policy import Fault, Policy

FORGOTTEN_OPTIONS = Fault(
    "forgotten-options", "goes back to the default when it continues a run", "keeps the option"
)
_ARGUMENTS = ("maxit", "newdata", "method", "post", "seed", "match_r", "threads", "progress")
_SETUP_OPTIONS = {"threshold", "remove_constant", "remove_collinear"}  # unused once a run started


def resume(
    imp: Mids,
    maxit: int = 1,
    newdata: pd.DataFrame | None = None,
    *,
    method: MethodChoice = None,
    post: Mapping[Any, Any] | None = None,
    seed: int | RStream | None = None,
    match_r: bool | None = None,
    threads: int | None = None,
    progress: bool | None = None,
    **options: Any,
) -> Mids:
    """Go on from where a run stopped. `imp` is never changed.

    Args:
        imp: The run so far.
        maxit: The number of further iterations.
        newdata: Rows to impute without learning from them. The result holds only these.
        method: For the columns that only `newdata` has missing. By default as in `mice`.
        post: By column, post-processing to use from now on, or None for none.
        seed: Another stream to draw from than the one that the run left.
        match_r: By default as in the run so far.
        threads: As in `mice`.
        progress: As in `mice`.
        **options: For the methods, from now on.
    """
    maxit = whole_number("maxit", maxit, least=0)
    if method is not None and newdata is None:
        raise InputError("A run keeps its methods. method is for the columns of newdata alone.")
    _refuse_derived_columns(imp)
    policy = Policy(imp.settings.match_r if match_r is None else true_or_false("match_r", match_r))
    settings = replace(imp.settings, post=_post(imp, post or {}), match_r=policy.match_r)
    if imp.last_seed_value is None and not imp.iteration:  # as from `as_mids`: never screened
        settings = vet(imp.table, replace(settings, options=settings.options | options), policy)
    stream = _stream(imp, seed)
    start = replace(imp, settings=settings)
    if newdata is not None:
        start = with_new_rows(start, newdata, method, maxit, stream, policy)
    check_options(replace(start.settings, options=options), _ARGUMENTS)
    settings = replace(start.settings, options=_kept_options(imp, options, policy) | options)
    _refuse_unknown_options(settings)
    chains = replace(start.chains, draws={n: d.copy() for n, d in start.chains.draws.items()})
    plan = _plan(replace(start, settings=settings), thread_count(threads))
    with Progress(progress) as bar:
        chains = iterate(plan, chains, maxit, stream, policy, bar)
    if maxit and not imp.iteration:  # otherwise the run so far has given this advice
        advise_on_outliers(plan, policy)
    policy.issue_warnings()
    same_run = seed is None and not post and repr(settings.options) == repr(imp.settings.options)
    result = replace(
        start,
        settings=settings,
        chains=chains,
        events=(*imp.events, *policy.events),
        seed=imp.seed if same_run and newdata is None else None,
        last_seed_value=stream.random_seed,
    )
    if newdata is None:
        return result
    new = filter_rows(result, np.arange(result.table.n_rows) >= imp.table.n_rows)
    labelled = new.source.set_axis(newdata.index)
    return replace(new, source=labelled, table=replace(new.table, row_labels=labelled.index))


def _stream(imp: Mids, seed: int | RStream | None) -> RStream:
    if seed is None and imp.last_seed_value is not None:
        return RStream.from_random_seed(imp.last_seed_value)
    return stream_of(seed)[0]


def _refuse_derived_columns(imp: Mids) -> None:
    in_blocks = {name for names in imp.settings.blocks.values() for name in names}
    if derived := [n for n, rows in imp.settings.where.items() if rows.size and n not in in_blocks]:
        raise InputError(
            f"{listed(derived)} came from assign, and would no longer fit the new draws. Resume "
            "first, and assign afterwards."
        )


def _post(imp: Mids, given: Mapping[Any, Any]) -> dict[str, Any]:
    if not isinstance(given, Mapping):
        raise InputError(f"post must be a dict by column, not {given!r}.")
    steps = dict(imp.settings.post)
    for label, step in given.items():
        name = known_name("column in post:", label, imp.table.names)
        steps.pop(name, None)
        if step is not None:
            steps[name] = as_post(step, name, imp.source, imp.table)
    for name, step in steps.items():
        if isinstance(step, Unrunnable):
            raise InputError(
                f"The post-processing of column {name!r} is {step!r}, of which only this text was "
                f"saved. Give it as a function, with resume(post={{{name!r}: function}}), or None."
            )
    return steps


def _kept_options(imp: Mids, given: Mapping[str, Any], policy: Policy) -> dict[str, Any]:
    """The run's options. R stores none, and so forgets those that are not given again."""
    settings, kept = imp.settings, dict(imp.settings.options)
    models = {b: name for b, name in settings.method.items() if name and not is_passive(name)}
    for option, value in settings.options.items():
        if option in given or option in _SETUP_OPTIONS:
            continue
        users = (b for b in models if option in (*SCREENING_OPTIONS, *option_names(models[b])))
        if block := next(users, None):
            cause = f"was imputed with {option}={value!r}"
            if not policy.corrects(FORGOTTEN_OPTIONS, settings.blocks[block][0], cause):
                del kept[option]
    return kept


def _refuse_unknown_options(settings: Settings) -> None:
    for option, value in settings.options.items():
        if isinstance(value, Unrunnable):
            raise InputError(
                f"The option {option} was {value!r}, whose value was not saved. Give it with "
                f"resume({option}=...)."
            )


def _plan(imp: Mids, threads: int) -> Plan:
    """The run's plan. Cells that have draws but no method keep those draws, and predict."""
    settings = imp.settings
    held = {
        block: "sample"  # a stand-in that gives its columns a place in the design
        for block, names in settings.blocks.items()
        if not settings.method[block]
        and any(np.isfinite(imp.chains.draws[name]).any() for name in names)
    }
    blots = {block: own for block, own in settings.blots.items() if block not in held}
    plan = make_plan(
        imp.table, replace(settings, method=settings.method | held, blots=blots), threads
    )
    names = {name for block in held for name in settings.blocks[block]}
    visits = [
        _holding(visit) if visit.variable.column.name in names else visit for visit in plan.visits
    ]
    return replace(plan, visits=tuple(visits))


def _holding(visit: Any) -> PassiveVisit:
    name = visit.variable.column.name
    return PassiveVisit(visit.variable, "", visit.wanted, visit.design, lambda now: now[name])
