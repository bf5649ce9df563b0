"""`mimext validate` and `mimext verify`."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from mimext.cli import options as shared
from mimext.errors import InputError, require

if TYPE_CHECKING:
    from mimext_validation.report import Report

_R_FILES = (".rds", ".rdata", ".rda")
_FOR_A_MIDS = ("fit", "model", "family", "sheet", "match_r")


@click.command()
@click.option("-o", "--output", metavar="DIR", help="For report.html and report.json.")
@click.option("--full", is_flag=True, help="The full grid, which takes some minutes.")
@click.option("--method", "methods", multiple=True, help="Only this method. May be repeated.")
@click.option("--recorded", is_flag=True, help="Level 1 alone, against recorded answers: no R.")
@click.option("--answers", metavar="FILE", help="Recorded answers, in place of the shipped ones.")
@click.option("--record", metavar="FILE", help="Record R's answers in FILE, and check nothing.")
def validate(output: str | None, record: str | None, **choices: Any) -> None:
    """Compare every native method with R's mice."""
    if record and (output or any(choices.values())):
        raise click.UsageError("--record takes no other option.")
    import mimext_validation

    if record:
        shared.check_outputs("", record)
        mimext_validation.record(record)
        click.echo(f"Recorded R's answers in {record}.", err=True)
        return
    page = None if output is None else _folder(output) / "report.html"
    _check_outputs(choices["answers"] or "", page)
    _finish(mimext_validation.validate(**choices, progress=None), page)


@click.command(epilog=f"{shared.FILE_HELP} Or it is a mids object that R saved.")
@click.argument("file")
@click.option(
    "-o", "--output", type=Path, metavar="REPORT.html", help="The page. REPORT.json goes beside it."
)
@click.option("--show-values", is_flag=True, help="Put row labels and cell values in the report.")
@shared.imputation_options
@shared.analysis_options
@shared.reading_options
def verify(file: str, output: Path | None, show_values: bool, **options: Any) -> None:
    """Check a table, or a mids saved by R, against R's mice."""
    if output and output.suffix.lower() not in (".html", ".htm"):
        raise InputError(
            f"The report is a page, so its name must end in .html, not {output.name!r}."
        )
    _check_outputs(file, output)
    from dataclasses import replace

    from mimext_validation import audit

    arguments: dict[str, Any] = {"show_values": show_values}
    if model := shared.model_of(options):
        arguments |= {"fit": options["fit"], "model": model, "family": options["family"]}
    if _holds_mids(file, options["sheet"]):
        from mimext.frames.rmids.read import read_mids

        if others := [name for name in options if _is_given(name) and name not in _FOR_A_MIDS]:
            raise InputError(
                f"A mids object is rerun with its own settings. Leave out {', '.join(others)}."
            )
        report = audit.verify(read_mids(file, options["sheet"]), **arguments)
    else:
        from mimext.kernels.rstream import fresh_seed

        data = shared.read_source(file, options).checked().data
        if options["seed"] is None:
            context = click.get_current_context()
            options["seed"] = context.params["seed"] = fresh_seed()
            context.set_parameter_source("seed", ParameterSource.COMMANDLINE)
        report = audit.verify(data, **arguments, **shared.mice_arguments(options))
    command = shlex.join(["mimext", "verify", file, *_given_options()])
    _finish(replace(report, command=command), output)


def _holds_mids(file: str, name: str | None) -> bool:
    if Path(file).suffix.lower() not in _R_FILES:
        return False
    from mimext.frames.reading.rds import read_r_object

    saved = read_r_object(file)
    objects = saved.as_dict() if saved.type == "pairlist" else {name or "": saved}
    return any("mids" in value.classes for key, value in objects.items() if name in (None, key))


def _is_given(name: str) -> bool:
    return click.get_current_context().get_parameter_source(name) is not ParameterSource.DEFAULT


def _given_options() -> list[str]:
    context, words = click.get_current_context(), []
    for option in context.command.params:
        if isinstance(option, click.Option) and _is_given(name := str(option.name)):
            values = context.params[name] if option.multiple else [context.params[name]]
            for value in values:
                words += [option.opts[-1]] if option.is_flag else [option.opts[-1], str(value)]
    return words


def _folder(name: str) -> Path:
    try:
        Path(name).mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot make the folder {name!r}: {error.strerror}.") from error
    return Path(name)


def _check_outputs(source: str, page: Path | None) -> None:
    """Before the wait."""
    if page:
        require("jinja2", "validation")
        require("matplotlib", "validation")
        shared.check_outputs(source, page, page.with_suffix(".json"))


def _finish(report: "Report", page: Path | None) -> None:
    click.echo(report)
    if page:
        report.write_json(page.with_suffix(".json"))
        report.write_html(page)
        click.echo(f"Wrote {page} and {page.with_suffix('.json')}.", err=True)
    click.get_current_context().exit(report.exit_code)
