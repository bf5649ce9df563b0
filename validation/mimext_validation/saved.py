"""Auditing a mids object that R saved, by running it again from its settings and seed."""

from dataclasses import replace
from typing import Any

import mimext_rbridge as rb
from mimext.engine.sampler import impute
from mimext.errors import InputError, MimextError
from mimext.frames.mids import Mids
from mimext.frames.origin import Origin
from mimext.kernels.rstream import RStream
from mimext.policy import Policy
from mimext.threads import usable_cores
from mimext_validation import steadiness
from mimext_validation.cells import (
    Answer,
    compare,
    contradicted_trace,
    first_parting,
    predictors_of,
)
from mimext_validation.dossier import Dossier
from mimext_validation.recorded import r_versions
from mimext_validation.verdicts import Verdict

_LONGEST_CAVEAT = 200  # characters; a stored call can hold whole tables


def audit_saved(dossier: Dossier, saved: Mids) -> None:
    origin = saved.origin or Origin("mice")
    dossier.theirs, dossier.from_file = saved, True
    dossier.r_side |= {"made by": origin.made_by, "mice in the file": origin.mice_version}
    caveats = [caveat[:_LONGEST_CAVEAT] for caveat in origin.caveats]
    if saved.seed is None:
        reason = "The object has no seed, so its run cannot be repeated. Verify its data instead."
        dossier.conclude(Verdict.NOT_CHECKED, reason, *caveats)
        return
    try:
        dossier.ours, rule = _closest_rerun(saved)
    except InputError as error:
        dossier.conclude(Verdict.NOT_CHECKED, f"It cannot be rerun natively. {error}", *caveats)
        return
    if rule:
        dossier.lines.append("The forests are those that R grows on macOS: draw_rule='macos'.")
    dossier.try_default(lambda: _rerun(saved, False, rule))
    if dossier.settle_if_equal():
        return
    if step := contradicted_trace(saved):
        dossier.conclude(
            Verdict.EXPLAINED,
            f"The object was changed after the run: in imputation {step.imputation}, the cells of "
            f"{step.column!r} do not have the mean that R recorded for them.",
        )
    elif len(caveats) == 1 and origin.mice_version != rb.pinned_versions()["mice"]:
        dossier.conclude(Verdict.EXPLAINED, *caveats)
    elif caveats:
        dossier.conclude(Verdict.NOT_CHECKED, "The file does not hold all of its run.", *caveats)
    elif _parts_at_ties(dossier.ours, saved):
        _ask_r(dossier, saved)
    else:
        dossier.conclude_different("Its settings and seed do not give what it holds.")


def _rerun(saved: Mids, match_r: bool, options: dict[str, Any]) -> Mids:
    settings = replace(saved.settings, match_r=match_r, options=saved.settings.options | options)
    stream, policy = RStream(saved.seed), Policy(match_r)
    settings, chains = impute(
        saved.table, settings, saved.m, saved.iteration, stream, policy, usable_cores()
    )
    events, state = tuple(policy.events), stream.random_seed
    return Mids(saved.source, saved.table, settings, chains, events, saved.seed, state)


def _closest_rerun(saved: Mids) -> tuple[Mids, dict[str, Any]]:
    """The file does not say on which system its forests grew."""
    ours, answer = _rerun(saved, True, {}), Answer.of(saved)
    if "rf" in saved.method.values() and first_parting(ours, saved):
        rule = {"draw_rule": "macos"}
        on_macos = _rerun(saved, True, rule)
        if compare(on_macos, answer).same_stream and not first_parting(on_macos, saved):
            return on_macos, rule
    return ours, {}


def _parts_at_ties(ours: Mids, saved: Mids) -> bool:
    """Whether the runs part in a matched column that is a category, or has rows alike."""
    step = first_parting(ours, saved)
    if not (step and steadiness.rounding_can_decide(ours, step.column)):
        return False
    place, used = ours.table.names.index(step.column), predictors_of(ours, step.column)
    alike = any(table.iloc[:, used].duplicated().any() for table in ours)
    return alike or ours.table.columns[place].is_factor


def _ask_r(dossier: Dossier, saved: Mids) -> None:
    """Rounding is accepted as the cause only if R itself gives the file's cells again."""
    data, arguments = saved.data, _arguments_of(saved)
    try:
        dossier.r_side |= {"R ran live": True, **r_versions()}
        in_r = rb.mice(data, **arguments)
        with rb.matprod("default"):
            with_blas = rb.mice(data, **arguments)
        shown = steadiness.disagreement(data, arguments, in_r)
    except MimextError as error:
        reason = "The runs part among tied donors. Only R can show whether rounding is the cause."
        dossier.conclude(Verdict.NOT_CHECKED, reason, str(error))
        return
    if not shown:
        dossier.conclude_different("R keeps its own cells when its rounding changes.")
    elif any(compare(run, Answer.of(saved)).equal for run in (in_r, with_blas)):
        dossier.lines.append("R, run again here, gives the file's cells.")
        dossier.fall_back(data, arguments, *shown)
    else:
        reason = (
            f"R's cells change {shown[0]}, and R here does not give the file's. Another BLAS "
            "could be the cause, and so could an edit."
        )
        dossier.conclude(Verdict.NOT_CHECKED, reason)


def _arguments_of(saved: Mids) -> dict[str, Any]:
    settings = saved.settings
    models = {"blocks": settings.blocks, "predictor_matrix": saved.predictor_matrix}
    return {
        "m": saved.m,
        "maxit": saved.iteration,
        "seed": saved.seed,
        "method": saved.method,
        "visit_sequence": saved.visit_sequence,
        "where": saved.where,
        "ignore": settings.ignore,
        "post": settings.post,
        "blots": settings.blots,
        **({"formulas": settings.formulas} if settings.formulas else models),
        **settings.options,
    }
