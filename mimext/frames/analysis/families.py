"""R's families and links."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from mimext.arrays import FloatArray
from mimext.errors import InputError, unknown
from mimext.formulas.syntax import parse
from mimext.formulas.tree import Call, Constant, Name
from mimext.kernels import links
from mimext.kernels.reweighting import Likelihood


class _Link(NamedTuple):
    code: int
    in_statsmodels: str
    function: Callable[[FloatArray], FloatArray]


class _Distribution(NamedTuple):
    code: int
    in_statsmodels: str
    default_link: str


def _probit(means: FloatArray) -> FloatArray:
    from scipy.special import ndtri

    return ndtri(means)


_LINKS = {
    "identity": _Link(links.IDENTITY, "Identity", np.positive),
    "log": _Link(links.LOG, "Log", np.log),
    "logit": _Link(links.LOGIT, "Logit", lambda means: np.log(means / (1 - means))),
    "probit": _Link(links.PROBIT, "Probit", _probit),
    "cloglog": _Link(links.CLOGLOG, "CLogLog", lambda means: np.log(-np.log1p(-means))),
    "cauchit": _Link(links.CAUCHIT, "Cauchy", lambda means: np.tan(math.pi * (means - 0.5))),
    "inverse": _Link(links.INVERSE, "InversePower", np.reciprocal),
    "sqrt": _Link(links.SQRT, "Sqrt", np.sqrt),
    "1/mu^2": _Link(links.INVERSE_SQUARE, "InverseSquared", lambda means: means**-2),
}
_DISTRIBUTIONS = {
    "gaussian": _Distribution(links.GAUSSIAN, "Gaussian", "identity"),
    "binomial": _Distribution(links.BINOMIAL, "Binomial", "logit"),
    "poisson": _Distribution(links.POISSON, "Poisson", "log"),
    "Gamma": _Distribution(links.GAMMA, "Gamma", "inverse"),
    "inverse.gaussian": _Distribution(links.INVERSE_GAUSSIAN, "InverseGaussian", "1/mu^2"),
}
_FAMILIES = _DISTRIBUTIONS | {f"quasi{n}": _DISTRIBUTIONS[n] for n in ("binomial", "poisson")}


@dataclass(frozen=True)
class Family:
    name: str
    link: str

    @property
    def distribution(self) -> str:
        return self.name.removeprefix("quasi")

    @property
    def has_dispersion(self) -> bool:
        return self.name not in ("binomial", "poisson")

    @property
    def has_units(self) -> bool:
        """Whether the response's units decide when an iterative fit seems to have converged."""
        linear = (self.name, self.link) == ("gaussian", "identity")
        return self.name in ("gaussian", "inverse.gaussian", "quasipoisson") and not linear

    @property
    def has_likelihood(self) -> bool:
        return self.name == self.distribution

    def likelihood(self, y: FloatArray) -> Likelihood:
        # R's floor under the means of the log link would bite in tiny units.
        unit = min(np.abs(y).max() or 1.0, 1.0) if self.link == "log" else 1.0
        return Likelihood(_LINKS[self.link].code, _FAMILIES[self.name].code, unit * links.EPSILON)

    def admits(self, y: FloatArray) -> bool:
        if self.distribution in ("binomial", "poisson"):
            return bool(y.min() >= 0 and (self.distribution == "poisson" or y.max() <= 1))
        return self.name == "gaussian" or bool(y.min() > 0)

    def first_scores(self, y: FloatArray, weights: FloatArray) -> FloatArray:
        """Where R starts, on the scale of the line."""
        if self.distribution == "binomial":
            y = (weights * y + 0.5) / (weights + 1)
        return _LINKS[self.link].function(y + 0.1 if self.distribution == "poisson" else y)


def family_of(family: Any, link: str | None) -> Family:
    """From "binomial", from R's "binomial(link = 'probit')", or from a statsmodels family."""
    name, own_link = _from_text(family) if isinstance(family, str) else _from_object(family)
    name = "Gamma" if name == "gamma" else name
    if name not in _FAMILIES:
        raise unknown("family", name, _FAMILIES)
    if link and own_link and link != own_link:
        raise InputError(f"The link is given twice, as {own_link!r} and as {link!r}. Give one.")
    link = link or own_link or _FAMILIES[name].default_link
    if link not in _LINKS:
        raise unknown("link", link, _LINKS)
    return Family(name, link)


def _from_text(text: str) -> tuple[str, str | None]:
    match parse(text.removesuffix("()")):
        case Call(name, (("" | "link", Name(link) | Constant(str(link))),)):
            return name, link
    return text.removesuffix("()"), None


def _from_object(family: Any) -> tuple[str, str | None]:
    kind, link = type(family).__name__, type(getattr(family, "link", None)).__name__
    names = (name for name, known in _DISTRIBUTIONS.items() if known.in_statsmodels == kind)
    link_names = (name for name, known in _LINKS.items() if known.in_statsmodels == link)
    return next(names, kind), next(link_names, link)
