"""What the HTML reports share. A page is one file that loads nothing, and all text is escaped."""

import base64
import io
from functools import cache
from typing import TYPE_CHECKING, Any

import mimext
from mimext.errors import require
from mimext.files import PathLike, replacing

if TYPE_CHECKING:
    from jinja2 import Environment
    from matplotlib.figure import Figure

_DOTS_PER_INCH = 110


@cache
def environment(package: str) -> "Environment":
    """The templates in a package's `templates` folder, which may extend "base.html"."""
    jinja2 = require("jinja2", "study")
    pages = jinja2.Environment(
        loader=jinja2.ChoiceLoader([jinja2.PackageLoader(name) for name in (package, "mimext")]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.globals["version"] = mimext.__version__
    return pages


def new_figure(width: float, height: float) -> "Figure":
    """A figure, in inches, that needs no display and that pyplot does not keep."""
    return require("matplotlib.figure", "plots").Figure((width, height), layout="constrained")


def inline_image(figure: "Figure") -> str:
    """The figure as an address for `<img src>`."""
    png = io.BytesIO()
    figure.savefig(png, format="png", dpi=_DOTS_PER_INCH)
    return f"data:image/png;base64,{base64.b64encode(png.getvalue()).decode()}"


def write_page(path: PathLike, package: str, template: str, /, **values: Any) -> None:
    """Fill one of a package's templates, which needs a `title`, and write it atomically."""
    page = environment(package).get_template(template).render(values)
    with replacing(path) as temporary:
        temporary.write_text(page, encoding="utf-8")
