"""Methods by their names in mice. A family's module is imported only when it is used."""

import dataclasses
import importlib
from collections.abc import Mapping
from functools import cache
from typing import Any

from mimext.errors import InputError, unknown
from mimext.methods.task import Method

_BUILT_IN = {
    "pmm": "pmm.Pmm",
    "midastouch": "midastouch.Midastouch",
    "norm": "linear.Norm",
    "norm.nob": "linear.NormNob",
    "norm.boot": "linear.NormBoot",
    "norm.predict": "linear.NormPredict",
    "lasso.norm": "lasso.LassoNorm",
    "lasso.select.norm": "lasso.LassoSelectNorm",
    "rf": "forest.Rf",
    "cart": "cart.Cart",
    "mean": "marginal.Mean",
    "sample": "marginal.Sample",
    "logreg": "logistic.Logreg",
    "logreg.boot": "logistic.LogregBoot",
    "polyreg": "polytomous.Polyreg",
    "polr": "polytomous.Polr",
    "2lonly.mean": "level_two.LevelTwoMean",
    "2lonly.norm": "level_two.LevelTwoNorm",
    "2lonly.pmm": "level_two.LevelTwoPmm",
    "mnar.norm": "mnar.MnarNorm",
    "mnar.logreg": "mnar.MnarLogreg",
    "robust": "robust.Robust",
}
_ONLY_IN_R = (
    "jomoImpute",
    "lasso.logreg",
    "lasso.select.logreg",
    "lda",
    "mpmm",
    "panImpute",
    "quadratic",
    "ri",
)
_registered: dict[str, type[Method]] = {}


def register_method(name: str, method: type[Method]) -> None:
    """Make a dataclass derived from `Method` available under a name, in this process."""
    if name in _BUILT_IN or not name or name.startswith("~"):
        raise InputError(f"The method name {name!r} is reserved. Choose another.")
    if not (isinstance(method, type) and issubclass(method, Method)):
        raise InputError(f"Register a class derived from mimext.Method, not {method!r}.")
    _registered[name] = method


def method_names() -> tuple[str, ...]:
    """Every native method, the registered ones included."""
    return (*_BUILT_IN, *_registered)


def method_class(name: str) -> type[Method]:
    if name in _BUILT_IN:
        return _built_in_class(name)
    if name in _registered:
        return _registered[name]
    bridge = "mimext_rbridge.mice runs the real mice, with the same arguments."
    if name in _ONLY_IN_R or name.startswith("2l."):
        raise InputError(f"The method {name!r} has no native version. {bridge}")
    raise InputError(f"{unknown('method', name, method_names())} For other methods, {bridge}")


@cache
def _built_in_class(name: str) -> type[Method]:
    module, attribute = _BUILT_IN[name].split(".")
    return getattr(importlib.import_module(f"mimext.methods.{module}"), attribute)


def option_names(name: str) -> tuple[str, ...]:
    method = method_class(name)
    return (
        tuple(f.name for f in dataclasses.fields(method))
        if dataclasses.is_dataclass(method)
        else ()
    )


def build_method(name: str, shared: Mapping[str, Any], own: Mapping[str, Any]) -> Method:
    """The method with those of the `shared` options that it knows, and all of its `own`."""
    allowed = option_names(name) if shared or own else ()
    for option in own:
        if option not in allowed:
            raise unknown(f"option of {name}:", option, allowed)
    options = {option: value for option, value in shared.items() if option in allowed}
    return method_class(name)(**{**options, **own})


def describe_method(method: Method) -> tuple[str, dict[str, Any]]:
    """The name and options from which `build_method` gives this method again."""
    for name in method_names():
        maybe = name in _registered or _BUILT_IN[name].endswith(f".{type(method).__name__}")
        if maybe and method_class(name) is type(method):
            return name, {option: getattr(method, option) for option in option_names(name)}
    raise InputError(f"Give {type(method).__name__} a name first, with mimext.register_method.")
