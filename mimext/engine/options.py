"""The options of screening, and the check that every option given has a taker."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields
from numbers import Real
from typing import Any, Self

from mimext.engine.settings import Settings, is_passive
from mimext.errors import InputError, unknown, warn
from mimext.methods.registry import method_names, option_names
from mimext.methods.task import true_or_false


@dataclass(frozen=True)
class Thresholds:
    """mice's rules for leaving out columns, under their names in R."""

    eps: float = 1e-4
    maxcor: float = 0.99
    threshold: float = 0.999
    remove_constant: bool = True
    remove_collinear: bool = True

    @classmethod
    def among(cls, options: Mapping[str, Any]) -> Self:
        given = {name: options[name] for name in SCREENING_OPTIONS if name in options}
        for name, value in given.items():
            if name.startswith("remove_"):
                true_or_false(name, value)
            elif isinstance(value, Real) and float(value) >= 0:
                given[name] = float(value)
            else:
                raise InputError(f"{name} must be a number of at least 0, not {value!r}.")
        return cls(**given)


SCREENING_OPTIONS = tuple(field.name for field in fields(Thresholds))
# What R scripts and scikit-learn call some arguments
_ELSEWHERE = {
    "printFlag": "progress",
    "print": "progress",
    "pred": "predictor_matrix",
    "vis": "visit_sequence",
    "random_state": "seed",
}


def check_options(settings: Settings, arguments: Iterable[str] = ()) -> None:
    """R swallows an argument that nothing takes. `arguments` are other names to suggest."""
    if not settings.options:
        return
    in_use = {method for method in settings.method.values() if method and not is_passive(method)}
    taken = {option for method in in_use for option in option_names(method)}
    for option in settings.options.keys() - taken - set(SCREENING_OPTIONS):
        takers = [method for method in method_names() if option in option_names(method)]
        if not takers:
            known = [*arguments, *sorted(taken), *SCREENING_OPTIONS]
            raise unknown("argument", option, known, _ELSEWHERE.get(option, ""))
        warn(f"{option!r} has no effect: it is an option of {', '.join(takers)}, not used here.")
