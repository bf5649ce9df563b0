"""R's formulas and expressions, on arrays. They are interpreted, and never run as code."""

from mimext.formulas.formula import Formula, parse_formula
from mimext.formulas.passive import parse_passive

__all__ = ["Formula", "parse_formula", "parse_passive"]
