"""What pooling needs to know about how the data were imputed."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from mimext.engine.settings import is_passive
from mimext.errors import warn

if TYPE_CHECKING:
    from mimext.frames.mids import Mids

_WITHOUT_NOISE = ("mean", "norm.predict")


def imputed_without_noise(imp: "Mids", names: Iterable[str]) -> dict[str, str]:
    """Those of the columns, and of the ones they derive from, that were filled by predictions."""
    settings = imp.settings
    methods = {
        name: settings.method[block]
        for block, members in settings.blocks.items()
        for name in members
        if settings.where[name].size
    }
    if not any(method in _WITHOUT_NOISE for method in methods.values()):
        return {}
    reached = list(names)
    for name in reached:
        if is_passive(methods.get(name, "")):
            from mimext.formulas.syntax import parse
            from mimext.formulas.tree import names_in

            reached += [other for other in names_in(parse(methods[name])) if other not in reached]
    return {name: methods[name] for name in reached if methods.get(name) in _WITHOUT_NOISE}


def warn_of_dry_run(imp: "Mids", names: Iterable[str]) -> None:
    """A long table made into a `Mids` has no iterations either, but it has no stream."""
    drawn_here = imp.origin is None and imp.last_seed_value is not None
    if drawn_here and not imp.iteration and any(imp.settings.where[name].size for name in names):
        warn(
            "This is a dry run (maxit 0), so its cells are random starting values, not "
            "imputations. Impute with a maxit of 5 or more."
        )
