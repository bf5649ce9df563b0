"""The simulated problems on which the suite runs levels 2 and 3."""

from mimext.methods.registry import option_names
from mimext.study.design import PAPER_METHODS
from mimext_validation import tolerances
from mimext_validation.cases import PASSIVE, arguments_for, shape_for
from mimext_validation.datasets import Design, true_coefficient
from mimext_validation.different_seeds import Problem
from mimext_validation.pooled import Analysis

ANALYSIS = Analysis("y ~ x1 + x2")
SMALL = Design("n = 60, clean, 50% MCAR", 60, "MCAR", 0.5)
LARGE = Design("n = 300, contaminated, 30% MAR", 300, "MAR", 0.3, "three_sigma")
_QUICK_METHODS = ("norm", "pmm", "rf")  # those that the negative controls imitate
_FOLDS = 3  # R's time goes with their number, and level 1 has the default


def designs_for(method: str, full: bool) -> list[Design]:
    if method == PASSIVE or not (full or method in _QUICK_METHODS):
        return []
    return [SMALL, LARGE] if full and method in PAPER_METHODS else [SMALL]


def problem_for(method: str, design: Design) -> Problem:
    """With one incomplete column, one iteration is the whole of a chain."""
    shape = shape_for(method)
    tables = [design.draw(100 + number, shape) for number in range(tolerances.DATA_SETS)]
    arguments = arguments_for(method, tables[0]) | {"maxit": 1}
    if "nfolds" in option_names(method):
        arguments["nfolds"] = _FOLDS
    return Problem(tables, arguments, ANALYSIS, dict([true_coefficient(shape)]))
