"""What a mids object's stored call says: the options, which R keeps nowhere else."""

from collections.abc import Iterable
from typing import Any

from mimext.engine.options import SCREENING_OPTIONS
from mimext.frames.origin import Origin, Unrunnable
from mimext.frames.reading.rds import RValue
from mimext.frames.rmids.language import deparse, function_name, literal
from mimext.methods.registry import method_names, option_names

# The arguments of mice and mice.mids that the object's other parts record, or that change no draw.
_RECORDED = {
    *("", "data", "m", "method", "predictorMatrix", "ignore", "where", "blocks", "visitSequence"),
    *("formulas", "calltype", "modeltype", "blots", "post", "defaultMethod", "maxit", "printFlag"),
    *("seed", "obj", "newdata"),
}


MICE_VERSION = "3.19.0"  # whose numbers and layout mimext follows
CAVEATS = "mimext.caveats"  # an attribute of the calls that mimext writes
_IRREGULAR = {"nnet.MaxNWts": "nnet_max_nwts", "polr.to.loggedEvents": "polr_to_logged_events"}


def python_name(option: str) -> str:
    return _IRREGULAR.get(option, option.replace(".", "_"))


def r_name(option: str) -> str:
    return {ours: r for r, ours in _IRREGULAR.items()}.get(option, option.replace("_", "."))


def read_call(call: RValue, methods: Iterable[str], version: str) -> tuple[dict[str, Any], Origin]:
    """The options that these methods or the screening take, and the object's origin."""
    calls = _calls_in(call)
    last = calls[-1] if calls else RValue("language", [RValue("NULL")])
    # `do.call(mice, ...)` stores the function itself, and not its name.
    made_by = function_name(last) or ("mice" if "data" in last.names else "an unknown function")
    taken = {o for name in set(methods) & set(method_names()) for o in option_names(name)}
    options, caveats = {}, list(call.attribute(CAVEATS, []))
    if version != MICE_VERSION:
        caveats.append(
            f"It was made by mice {version or 'of no known version'}, not {MICE_VERSION}."
        )
    if made_by == "mice.mids":
        caveats.append("It was continued by mice.mids, so the first call's options are not known.")
    elif made_by != "mice":
        caveats.append(f"It was made by {made_by}, not by one call of mice.")
    source = next((c for c in calls if function_name(c) in ("mice", "mice.mids")), last)
    for name, code in source.as_dict().items() if made_by != "as.mids" else ():
        if name in _RECORDED or code.type == "NULL":
            continue
        if name == "data.init":
            caveats.append(f"It started from data.init = {deparse(code)}, which is not saved.")
        elif python_name(name) in {*taken, *SCREENING_OPTIONS}:
            options[python_name(name)] = value = literal(code)
            if isinstance(value, Unrunnable):
                caveats.append(f"The option {name} = {value.text} is not a literal value.")
        else:
            caveats.append(f"No native method here takes the option {name} = {deparse(code)}.")
    return options, Origin(made_by, "; ".join(map(deparse, calls)), version, tuple(caveats))


def _calls_in(call: RValue) -> list[RValue]:
    """Functions such as `ibind` store a list of calls."""
    if call.type == "list":
        return [inner for element in call.value for inner in _calls_in(element)]
    return [call] if call.type == "language" else []
