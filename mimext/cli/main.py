"""The `mimext` command: finds the subcommands, and turns errors into exit codes."""

import atexit
import gc
import io
import sys
import traceback
import warnings
from importlib.metadata import entry_points
from typing import Any

import click

from mimext.errors import CouldNotCheckError, LimitError, MimextError


class _Commands(click.Group):
    """Subcommands come from the `mimext.commands` entry points, and load only when needed."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(entry_points(group="mimext.commands").names)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        found = entry_points(group="mimext.commands", name=cmd_name)
        return found[cmd_name].load() if found else None

    def invoke(self, ctx: click.Context) -> Any:
        if isinstance(sys.stdout, io.TextIOWrapper):  # a name that it cannot show is no failure
            sys.stdout.reconfigure(errors="backslashreplace")
        with warnings.catch_warnings():
            warnings.showwarning = _show_warning
            try:
                return super().invoke(ctx)
            except MimextError as error:
                click.echo(f"Error: {error}", err=True)
                ctx.exit(error.exit_code)
            except KeyboardInterrupt:
                click.echo("Interrupted.", err=True)
                ctx.exit(130)  # click's own code, 1, would read as a mismatch
            except MemoryError:
                click.echo(
                    "Error: out of memory. Use fewer rows, columns or imputations.", err=True
                )
                ctx.exit(LimitError.exit_code)
            except (click.ClickException, click.exceptions.Exit, click.Abort, BrokenPipeError):
                raise
            except Exception:  # and so would Python's
                click.echo(f"{traceback.format_exc()}Error: this is a fault in mimext.", err=True)
                ctx.exit(CouldNotCheckError.exit_code)


def _show_warning(message: Warning | str, *_: object, **__: object) -> None:
    click.echo(f"Warning: {message}", err=True)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="mimext")
def main() -> None:
    """Multiple imputation by chained equations, equal to R's mice for the same seed.

    Exit codes: 0 done or agreed, 1 mismatch, 2 bad input, 3 could not be checked.
    """


def run() -> None:
    """`main` in a process of its own, where collecting garbage would be a third of a short run."""
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)  # skips the last collection; every file is closed by then
    main()
