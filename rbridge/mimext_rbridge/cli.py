"""`mimext r`: set up and show the R that the bridge uses."""

import sys

import click

from mimext_rbridge import pinned


@click.group()
def r() -> None:
    """Set up or show the R that runs the real mice."""


@r.command()
def install() -> None:
    """Install the pinned R from conda-forge, for this user (430 MB to download, 2 GB on disk)."""
    if not pinned.is_installed():
        click.echo(f"Installing R {pinned.pinned_versions()['R']} and its packages...", err=True)
    click.echo(f"The pinned R is in {pinned.install(progress=sys.stderr.isatty())}")


@r.command()
@click.option("-o", "--output", default="renv.lock", show_default=True, type=click.Path())
def lock(output: str) -> None:
    """Have renv record the packages of the R in use, for `renv::restore` elsewhere."""
    from mimext.files import replacing
    from mimext_rbridge.calls import call, script

    with replacing(output) as temporary:
        temporary.write_bytes(call(script("lock")))


@r.command()
def status() -> None:
    """Start R and show its versions. Exits with 3 if there is no R that works."""
    from mimext_rbridge.calls import versions

    expected = pinned.pinned_versions()
    for name, found in versions().items():
        note = f" (pinned: {expected[name]})" if expected.get(name, found) != found else ""
        click.echo(f"{name:<11}{found}{note}")
