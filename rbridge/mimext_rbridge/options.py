"""The options of methods, under R's names. R would swallow a misspelt one."""

import re
import sys
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from mimext.engine.options import SCREENING_OPTIONS, Thresholds
from mimext.engine.settings import Settings, is_passive
from mimext.errors import InputError, unknown, warn
from mimext.frames.mice import ARGUMENTS
from mimext.methods.registry import method_names
from mimext_rbridge.aliases import Aliases
from mimext_rbridge.calls import call, script

Options = dict[str, Any]

_SCREENING = {name: name.replace("_", ".") for name in (*SCREENING_OPTIONS, "allow_na")}
_UMS_NAME = re.compile(r"\*\s*(?:`([^`]+)`|([^-+*`]+))")
_DRAW_RULE = "macos" if sys.platform == "darwin" else "linux"


def r_options(settings: Settings, aliases: Aliases) -> tuple[Options, dict[str, Options]]:
    """The options for all methods, and those by block."""
    Thresholds.among(settings.options)
    active = {b: name for b, name in settings.method.items() if name and not is_passive(name)}
    offered = _offered(active.values())
    taken = _SCREENING | {o: r for name in active.values() for o, r in offered[name].items()}
    shared = {}
    for option, value in _meant_for_r(settings.options).items():
        if option in taken:
            shared[taken[option]] = _value(option, value, aliases)
        elif takers := [name for name, own in _offered(["rf"]).items() if option in own]:
            warn(
                f"{option!r} has no effect: it is an option of {', '.join(takers)}, not used here."
            )
        else:
            raise unknown("argument", option, [*ARGUMENTS, *taken])
    blots: dict[str, Options] = {block: {} for block in settings.blocks}
    for block, name in active.items():
        for option, value in _meant_for_r(settings.blots.get(block, {})).items():
            if option not in offered[name]:
                raise unknown(f"option of {name}:", option, offered[name])
            blots[block][offered[name][option]] = _value(option, value, aliases)
    # R refuses an option that it gets twice, where a block's own should win.
    for option in shared.keys() & {option for own in blots.values() for option in own}:
        value = shared.pop(option)
        for own in blots.values():
            own.setdefault(option, value)
    return shared, blots


def _offered(in_use: Iterable[str]) -> dict[str, dict[str, str]]:
    """For each of mice's methods, R's name of each option by its name in snake case."""
    offered = call(script("options"), list(in_use))
    for name in set(in_use) - offered.keys():
        if name in method_names():
            raise InputError(f"R's mice has no method {name!r}. Use mimext.mice for it.")
        raise unknown("method", name, offered)
    return {name: {_snake_case(o): o for o in options} for name, options in offered.items()}


def _snake_case(name: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])|\.", "_", name).lower()


def _meant_for_r(options: Mapping[str, Any]) -> Options:
    """None stands for R's default, and R's forests have the draw rule of the machine."""
    given = {option: value for option, value in options.items() if value is not None}
    if (rule := given.pop("draw_rule", _DRAW_RULE)) != _DRAW_RULE:
        raise InputError(
            f"R's forests follow draw_rule={_DRAW_RULE!r} on this machine, and cannot follow "
            f"{rule!r}. Leave it out, or use mimext.mice."
        )
    return given


def _value(option: str, value: Any, aliases: Aliases) -> Any:
    if option == "quad_outcome":
        return aliases.name(str(value))
    if option == "ums":  # mice splits this at signs and stars, and keeps any space in a name
        named = _UMS_NAME.sub(lambda m: "*" + aliases.term(m[1] or m[2].strip()), str(value))
        return "".join(named.split())
    if option == "umx":
        return pd.DataFrame(value).rename(columns=lambda name: aliases.term(str(name)))
    if option == "exclude":
        return [aliases.level(v) if isinstance(v, str) else v for v in np.ravel(value).tolist()]
    return value
