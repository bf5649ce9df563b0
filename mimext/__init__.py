"""Multiple imputation by chained equations: R's mice in native Python.

Names are imported on first use, so that a program pays only for what it calls. They are listed
in `__init__.pyi`, which type checkers and editors read too.
"""

from importlib.util import find_spec as _find_spec

import lazy_loader

__version__ = "0.2.0"

__getattr__, _, _names = lazy_loader.attach_stub(__name__, __file__)
# `help` and `import *` load every name listed, and this one cannot load without its extra.
__all__ = [name for name in _names if name != "MiceImputer" or _find_spec("sklearn")]


def __dir__() -> list[str]:
    return list(__all__)
