"""The options that several commands share, and what they mean in Python.

A command takes the decorators that it needs, collects their values as `**options`, and passes
that dict to the functions below.
"""

import csv
import json
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from mimext.errors import InputError, unknown

if TYPE_CHECKING:
    from mimext.frames.analysis.fits import Fits
    from mimext.frames.mids import Mids
    from mimext.frames.reading.source import Source

Options = Mapping[str, Any]
_EXAMPLE = "example:"
_EXAMPLES = ("nhanes", "nhanes2", "boys")
_METHOD_OPTIONS = ("donors", "matchtype", "ntree", "nfolds")
FILE_HELP = (
    "FILE is a .csv, .tsv, .xlsx, .parquet, .rds, .sav, .dta or .sas7bdat table, or one of "
    + ", ".join(_EXAMPLE + name for name in _EXAMPLES)
    + "."
)


def _together(*options: Callable[[Any], Any]) -> Callable[[Any], Any]:
    def decorate(command: Any) -> Any:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def _repeated(*names: str, metavar: str, help: str) -> Callable[[Any], Any]:
    return click.option(*names, metavar=metavar, multiple=True, help=f"{help} May be repeated.")


reading_options = _together(
    _repeated(
        "--type",
        "types",
        metavar="COLUMN=TYPE",
        help="number, category, ordered, logical, text, date, or a format such as %d/%m/%Y.",
    ),
    _repeated("--levels", metavar="COLUMN=A,B,..", help="A category's levels, reference first."),
    _repeated("--missing", metavar="[COLUMN=]CODE", help="A value that means missing."),
    _repeated("--exclude", metavar="COLUMN", help="Leave a column out of the imputation."),
    click.option("--sep", metavar="CHARACTER", help="The separator, or 'tab'.  [default: found]"),
    click.option("--decimal", metavar="MARK", help="The decimal mark, . or ,  [default: found]"),
    click.option("--encoding", metavar="NAME", help="Such as cp1252 or utf-16.  [default: utf-8]"),
    click.option("--header", type=int, metavar="LINE", help="The line of names; 0 for none."),
    click.option("--first-row", type=int, metavar="LINE", help="The line that starts the data."),
    click.option("--last-row", type=int, metavar="LINE", help="The line that ends the table."),
    click.option("--sheet", metavar="NAME", help="A workbook's sheet, or an RData file's object."),
)

imputation_options = _together(
    click.option("-m", "--m", default=5, show_default=True, help="The number of imputations."),
    click.option("--maxit", default=5, show_default=True, help="The number of iterations."),
    _repeated(
        "--method",
        metavar="[COLUMN=]NAME",
        help="Such as pmm, norm or rf, for all columns or for one. COLUMN= imputes nothing.",
    ),
    _repeated("--predictors", metavar="COLUMN=A,B,..", help="The predictors of one column."),
    click.option("--seed", type=int, help="As in R.  [default: drawn and printed]"),
    click.option("--match-r", is_flag=True, help="Give R's numbers even where they are wrong."),
    click.option("--donors", type=int, help="For pmm: the size of the donor pool."),
    click.option("--matchtype", type=int, help="For pmm: 0, 1 or 2."),
    click.option("--ntree", type=int, help="For rf: the number of trees."),
    click.option("--nfolds", type=int, help="For the lasso methods: the number of folds."),
    _repeated("--option", metavar="[COLUMN:]NAME=VALUE", help="Any other option of a method."),
    click.option("--threads", type=int, help="No cell depends on it.  [default: all cores]"),
)

analysis_options = _together(
    click.option("--fit", metavar="FORMULA", help="An R formula to fit and pool: 'y ~ a + b'."),
    click.option(
        "--model",
        type=click.Choice(["lm", "glm", "coxph", "lmrob"]),
        help="The model for --fit.  [default: lm; glm with --family; coxph for Surv(...)]",
    ),
    click.option("--family", metavar="NAME", help="For glm, such as binomial or poisson."),
)


def reading_arguments(options: Options) -> dict[str, Any]:
    """The arguments of `read_table`."""
    missing: dict[str, list[str]] = {}
    for entry in options["missing"]:
        column, _, code = entry.rpartition("=")
        missing.setdefault(column or "*", []).append(code)
    return {
        "types": _by_name("--type", "COLUMN=TYPE", options["types"]),
        "levels": _lists_by_name("--levels", options["levels"]),
        "missing": missing,
        "exclude": list(options["exclude"]),
    } | {
        name: options[name]
        for name in ("sep", "decimal", "encoding", "header", "first_row", "last_row", "sheet")
    }


def read_source(file: str, options: Options) -> "Source":
    """The table that FILE names, which may be an example. Impute its `.checked().data`."""
    from mimext.frames.reading import table

    if not file.startswith(_EXAMPLE):
        return table.read_source(file, **reading_arguments(options))
    from mimext import datasets

    name = file.removeprefix(_EXAMPLE)
    if name not in _EXAMPLES:
        raise unknown("example", name, _EXAMPLES)
    return table.read_source(getattr(datasets, name)(), **reading_arguments(options))


def mice_arguments(options: Options) -> dict[str, Any]:
    """The arguments of `mice`, apart from the data. Those left at their defaults may be absent."""
    arguments = {name: options[name] for name in ("m", "maxit", "seed", "match_r")}
    arguments |= {n: options[n] for n in ("threads", *_METHOD_OPTIONS) if options[n] is not None}
    arguments |= _method_arguments(options["method"])
    if options["predictors"]:
        arguments["predictor_matrix"] = _lists_by_name("--predictors", options["predictors"])
    for key, text in _by_name("--option", "NAME=VALUE", options["option"]).items():
        column, _, name = key.rpartition(":")
        if column:
            arguments.setdefault("blots", {}).setdefault(column, {})[name] = _value(text)
        elif name in arguments or name == "data":
            raise InputError(f"--option cannot set {name!r}, which is given in another way.")
        else:
            arguments[name] = _value(text)
    return arguments


def _method_arguments(entries: Iterable[str]) -> dict[str, Any]:
    for_all = [entry for entry in entries if "=" not in entry]
    by_column = _by_name("--method", "COLUMN=NAME", [e for e in entries if "=" in e])
    if len(for_all) > 1 or any("," in name for name in for_all):
        raise InputError(
            "--method takes one name for all columns. For single columns, repeat it as "
            "--method COLUMN=NAME."
        )
    if not by_column:
        return {"method": for_all[0]} if for_all else {}
    return {"method": by_column} | ({"default_method": for_all * 4} if for_all else {})


def model_of(options: Options) -> str | None:
    """The name of the `Mids` method that fits the formula, if there is one."""
    formula, model, family = options["fit"], options["model"], options["family"]
    if formula is None:
        if model or family:
            raise InputError("--model and --family describe a formula. Give one with --fit.")
        return None
    if family and model not in (None, "glm"):
        raise InputError(f"--family belongs to --model glm, not to {model}.")
    survival = formula.lstrip().removeprefix("survival::").startswith("Surv(")
    return model or ("glm" if family else "coxph" if survival else "lm")


def fit_model(imp: "Mids", options: Options) -> "Fits":
    """The model of --fit, in each imputation."""
    family = {"family": options["family"]} if options["family"] else {}
    return getattr(imp, str(model_of(options)))(options["fit"], **family)


def check_outputs(file: str, *outputs: str | Path | None) -> None:
    """Refuse outputs that cannot be written, or that would replace the input or each other."""
    import tempfile

    taken = {Path(file): "the input"}
    for output in (Path(output) for output in outputs if output is not None):
        try:
            _check_free(output, taken)
            tempfile.TemporaryFile(dir=output.resolve().parent).close()
        except OSError as error:
            raise InputError(f"Cannot write {str(output)!r}: {error.strerror}.") from error
        taken[output] = "another output"


def _check_free(output: Path, taken: Mapping[Path, str]) -> None:
    for path, role in taken.items():
        exist = path.exists() and output.exists()
        if path.samefile(output) if exist else path.resolve() == output.resolve():
            raise InputError(f"{str(output)!r} is the same file as {role}. Choose another name.")
    if output.exists() and not output.is_file():
        raise InputError(f"Cannot write {str(output)!r}: it is not a file. Give a file's name.")


def _by_name(option: str, form: str, entries: Iterable[str]) -> dict[str, str]:
    values: dict[str, str] = {}
    for entry in entries:
        name, equals, value = entry.partition("=")
        if not (name and equals):
            raise InputError(f"{option} takes {form}, not {entry!r}.")
        if values.setdefault(name, value) != value:
            raise InputError(f"{option} is given twice for {name!r}. Keep one.")
    return values


def _lists_by_name(option: str, entries: Iterable[str]) -> dict[str, list[str]]:
    """Items are separated as in CSV, so one with a comma goes in double quotes."""
    return {
        name: next(csv.reader([" ".join(items.splitlines())], skipinitialspace=True))
        for name, items in _by_name(option, "COLUMN=A,B,..", entries).items()
    }


def _value(text: str) -> Any:
    try:
        return json.loads(text.lower() if text.lower() in ("true", "false") else text)
    except ValueError:
        return text
