"""`verify`: the user's own data through both engines."""

import warnings
from pathlib import Path
from typing import Any

import pandas as pd

import mimext as mx
import mimext_rbridge as rb
from mimext.errors import CouldNotCheckError, InputError, listed
from mimext.files import PathLike
from mimext.frames.mids import Mids
from mimext.kernels.rstream import checked_seed, fresh_seed
from mimext_validation import steadiness
from mimext_validation.cells import first_parting
from mimext_validation.dossier import Dossier
from mimext_validation.pooled import Analysis
from mimext_validation.recorded import r_versions
from mimext_validation.report import Report
from mimext_validation.saved import audit_saved
from mimext_validation.verdicts import Verdict


def verify(
    source: pd.DataFrame | Mids | PathLike,
    *,
    fit: str | None = None,
    model: str = "lm",
    family: str | None = None,
    show_values: bool = False,
    **arguments: Any,
) -> Report:
    """Check that mimext, with `match_r=True`, gives R's imputations of your data.

    Args:
        source: A table, which runs in both engines. Or a mids object saved by R, as a path or
            from `read_mids`, which is rerun from its own settings and seed and needs no R.
        fit: A formula to fit and pool on both sides, with `model` and `family`.
        show_values: Put row labels and the values of differing cells in the report.
        **arguments: For a table, those of `mimext.mice`.
    """
    if fit is None and (family or model != "lm"):
        raise InputError("model and family describe a formula. Give one with fit=.")
    if family and model not in ("lm", "glm"):
        raise InputError(f"family belongs to model='glm', not to {model!r}.")
    analysis = Analysis(fit, "glm" if family else model, family) if fit else None
    dossier = Dossier(analysis, show_values)
    arguments.pop("match_r", None)
    with warnings.catch_warnings(action="ignore"):  # the report has them
        if isinstance(source, pd.DataFrame):
            seed = arguments.get("seed")
            arguments["seed"] = fresh_seed() if seed is None else checked_seed(seed)
            _audit_table(dossier, source, arguments)
        elif arguments:
            raise InputError(
                f"A mids object is rerun with its own settings. Leave out {listed(arguments)}."
            )
        else:
            audit_saved(dossier, _saved(source))
        if analysis:
            arguments |= {"fit": fit, "model": analysis.model, "family": family}
        return dossier.report(_call(source, arguments))


def _saved(source: object) -> Mids:
    if isinstance(source, str | Path):
        return mx.read_mids(source)
    if not isinstance(source, Mids):
        raise InputError(
            f"verify takes a DataFrame, a Mids or a path, not {type(source).__name__}."
        )
    if not (source.origin and source.origin.mice_version):
        raise InputError("This Mids was not read from R. Verify its table and settings instead.")
    return source


def _call(source: object, arguments: dict[str, Any]) -> str:
    def shown(name: str, value: Any) -> str:
        """A table or an array goes by the name of its argument."""
        return name if hasattr(value, "shape") or name == "blots" else repr(value)

    first = repr(str(source)) if isinstance(source, str | Path) else "source"
    rest = [f"{name}={shown(name, value)}" for name, value in arguments.items()]
    return f"mimext_validation.verify({', '.join([first, *rest])})"


def _audit_table(dossier: Dossier, data: pd.DataFrame, arguments: dict[str, Any]) -> None:
    dossier.ours = ours = mx.mice(data, **arguments, match_r=True)
    dossier.try_default(lambda: mx.mice(data, **arguments))
    try:
        dossier.r_side = {"R ran live": True, **r_versions()}
        dossier.theirs = in_r = rb.mice(data, **arguments)
        dossier.ask_r_for_types()
    except (CouldNotCheckError, rb.RError, InputError) as error:
        dossier.conclude(Verdict.NOT_CHECKED, f"R gave no imputations to compare with. {error}")
        return
    if dossier.settle_if_equal():
        return
    pinned = rb.pinned_versions()
    if others := [f"{n} {dossier.r_side[n]}" for n in pinned if dossier.r_side[n] != pinned[n]]:
        reason = f"Your R has {', '.join(others)}, and mimext follows other versions."
        dossier.conclude(Verdict.EXPLAINED, reason)
        return
    step = first_parting(ours, in_r)
    if step and steadiness.rounding_can_decide(ours, step.column):
        if shown := steadiness.disagreement(data, arguments, in_r):
            dossier.fall_back(data, arguments, *shown)
            return
        dossier.lines.append("R keeps its own cells when its rounding changes.")
    dossier.conclude_different("No known cause accounts for the difference.")
