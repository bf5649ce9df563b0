"""Multiple imputation by chained equations: R's mice in native Python.

Names are imported on first use, so that a program pays only for what it calls. They are listed
in `__init__.pyi`, which type checkers and editors read too.
"""

import lazy_loader

__version__ = "0.1.0"

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
