"""From a design file, or a dict with the same keys, to a checked `Design`."""

import tomllib
from collections.abc import Mapping
from importlib import resources
from pathlib import Path
from typing import Any

from mimext.errors import InputError, listed
from mimext.files import PathLike
from mimext.kernels.rstream import checked_seed
from mimext.methods.registry import build_method, describe_method
from mimext.methods.task import Method, true_or_false, whole_number
from mimext.study.design import BASELINES, NATIVE, PAPER_METHODS, PAPER_SEED, Contender, Design
from mimext.study.grid import FACTORS, check_scenario, scenarios_of
from mimext.study.imputers import check_methods, imputer_names
from mimext.study.keys import as_list, known_keys, one_of, text
from mimext.study.populations import Generator, Population
from mimext.study.replicate import draw_replicate

_DEFAULTS: dict[str, Any] = {
    "title": "A study of imputation methods",
    "seed": PAPER_SEED,
    "replicates": 1000,
    "methods": list(PAPER_METHODS),
    "baselines": list(BASELINES),
    "incomplete": None,
    "maxit": None,
    "match_r": False,
    "imputer": NATIVE,
    "data": None,
    "grid": {},
}


def shipped_designs() -> dict[str, Path]:
    folder = Path(str(resources.files("mimext.study"))) / "designs"
    return {path.stem: path for path in sorted(folder.glob("*.toml"))}


def load_design(source: Mapping[str, Any] | PathLike, **overrides: Any) -> Design:
    """A design from a TOML file, a shipped design's name or a dict, with top-level `overrides`."""
    if isinstance(source, Mapping):
        return _design({**source, **overrides}, Path())
    path = Path(source)
    if not path.is_file():
        path = shipped_designs().get(str(source), path)
    try:
        written = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(
            f"Cannot read the design {str(source)!r}: {error.strerror}. Give a TOML file, or one "
            f"of the shipped designs: {listed(shipped_designs())}."
        ) from error
    except ValueError as error:
        raise InputError(f"The design {str(source)!r} is not valid TOML: {error}.") from error
    return _design({**written, **overrides}, path.parent)


def _design(written: Mapping[str, Any], folder: Path) -> Design:
    _check_places(written)
    given = {**_DEFAULTS, **known_keys("the design", written, _DEFAULTS)}
    imputer = one_of("imputer", given["imputer"], imputer_names())
    population: Population = Generator()
    fixed: dict[str, Any] = {}
    if given["data"] is not None:
        from mimext.study.own_table import read_own_table

        population = table = read_own_table(given["data"], folder)
        fixed = table.factors()
        if given["incomplete"] is None:
            raise InputError(
                'With [data], name the columns that go missing, as in incomplete = ["bmi"].'
            )
    names = "x2" if given["incomplete"] is None else given["incomplete"]
    incomplete = tuple(dict.fromkeys(text("incomplete", n) for n in as_list("incomplete", names)))
    scenarios = scenarios_of(given["grid"], given["replicates"], fixed)
    for scenario in scenarios:
        check_scenario(scenario, population.model(scenario), incomplete)
    # With one incomplete column, later iterations only repeat the first.
    maxit = (1 if len(incomplete) == 1 else 5) if given["maxit"] is None else given["maxit"]
    baselines = as_list("baselines", given["baselines"], may_be_empty=True)
    design = Design(
        text("title", given["title"]),
        population,
        scenarios,
        tuple(_contender(entry, imputer) for entry in as_list("methods", given["methods"])),
        tuple(one_of("baselines", name, BASELINES) for name in baselines),
        incomplete,
        checked_seed(given["seed"]),
        whole_number("maxit", maxit, least=1),
        true_or_false("match_r", given["match_r"]),
        imputer,
    )
    _check_labels(design)
    check_methods(design, draw_replicate(design, scenarios[0], 1).table)
    return design


def _check_places(written: Mapping[str, Any]) -> None:
    """In TOML a key belongs to the heading above it, which is easy to forget."""
    for key in written.keys() & FACTORS.keys():
        raise InputError(f"{key} belongs under [grid], as a value or a list of values.")
    for heading in written.keys() & {"grid", "data"}:
        for table in as_list(heading, written[heading]):
            for key in table.keys() & _DEFAULTS.keys() if isinstance(table, Mapping) else ():
                raise InputError(f"{key} belongs at the top of the design, above [{heading}].")


def _contender(entry: object, imputer: str) -> Contender:
    if isinstance(entry, Method):
        name, options = describe_method(entry)
        entry = {"name": name, **options}
    options = dict(entry) if isinstance(entry, Mapping) else {"name": entry}
    if not isinstance(name := options.pop("name", None), str):
        raise InputError(
            'Each entry of methods is a name, or a table such as {name = "pmm", donors = 10}, '
            f"not {entry!r}."
        )
    label = options.pop("label", None)
    if imputer == NATIVE:
        build_method(name, {}, options)
    if label is None:
        settings = ", ".join(f"{option}={value}" for option, value in sorted(options.items()))
        label = f"{name}({settings})" if options else name
    return Contender(text("label", label), name, options)


def _check_labels(design: Design) -> None:
    for label in design.labels:
        if design.labels.count(label) > 1:
            raise InputError(
                f"{label!r} is listed twice among methods and baselines. Remove one, or give it "
                "another label."
            )
    for method in design.methods:
        if method.label in BASELINES:
            raise InputError(f"The label {method.label!r} is a baseline's. Choose another.")
