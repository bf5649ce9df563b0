"""R's families and links, as statsmodels' objects."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from mimext.arrays import FloatArray
from mimext.errors import InputError, unknown
from mimext.formulas.syntax import parse
from mimext.formulas.tree import Call, Constant, Name

_LINKS = {
    "identity": "Identity",
    "log": "Log",
    "logit": "Logit",
    "probit": "Probit",
    "cloglog": "CLogLog",
    "cauchit": "Cauchy",
    "inverse": "InversePower",
    "sqrt": "Sqrt",
    "1/mu^2": "InverseSquared",
}
_FAMILIES = {  # statsmodels' class, and R's default link
    "gaussian": ("Gaussian", "identity"),
    "binomial": ("Binomial", "logit"),
    "poisson": ("Poisson", "log"),
    "Gamma": ("Gamma", "inverse"),
    "inverse.gaussian": ("InverseGaussian", "1/mu^2"),
    "quasibinomial": ("Binomial", "logit"),
    "quasipoisson": ("Poisson", "log"),
}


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

    def in_statsmodels(self) -> Any:
        from statsmodels.genmod import families

        link = getattr(families.links, _LINKS[self.link])()
        return getattr(families, _FAMILIES[self.name][0])(link, check_link=False)

    def admits(self, values: FloatArray) -> bool:
        """Whether these can be responses, or means."""
        if self.distribution in ("binomial", "poisson"):
            most = 1 if self.distribution == "binomial" else np.inf
            return bool(((values >= 0) & (values <= most)).all())
        return self.name == "gaussian" or bool((values > 0).all())

    def starting_means(self, y: FloatArray, weights: FloatArray) -> FloatArray:
        if self.distribution == "binomial":
            return (weights * y + 0.5) / (weights + 1)
        return y + 0.1 if self.distribution == "poisson" else y


def family_of(family: Any, link: str | None) -> Family:
    """From "binomial", from R's "binomial(link = 'probit')", or from a statsmodels family."""
    name, own_link = _from_text(family) if isinstance(family, str) else _from_object(family)
    name = "Gamma" if name == "gamma" else name
    if name not in _FAMILIES:
        raise unknown("family", name, _FAMILIES)
    if link and own_link and link != own_link:
        raise InputError(f"The link is given twice, as {own_link!r} and as {link!r}. Give one.")
    link = link or own_link or _FAMILIES[name][1]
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
    names = (name for name, (known, _) in _FAMILIES.items() if known == kind)
    return next(names, kind), next((r for r, known in _LINKS.items() if known == link), link)
