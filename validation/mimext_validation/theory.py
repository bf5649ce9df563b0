"""Level 3 for a method that mice lacks: on clean data, its pooled inference must be valid."""

from typing import Any

import numpy as np

import mimext as mx
from mimext_validation import measures, tolerances
from mimext_validation.cases import arguments_for, shape_for
from mimext_validation.datasets import Design, true_coefficient
from mimext_validation.equivalence import Interval, half_width
from mimext_validation.problems import ANALYSIS
from mimext_validation.verdicts import Outcome

DESIGN = Design("n = 200, clean, 40% MAR", 200, "MAR", 0.4)


def check_theory(method: str) -> list[dict[str, Any]]:
    """Bias, standard error and coverage of the incomplete column's coefficient."""
    shape, n, m = shape_for(method), tolerances.THEORY_DATA_SETS, tolerances.RUN_SIZE
    term, truth = true_coefficient(shape)
    arguments, found = arguments_for(method, DESIGN.draw(0, shape)), []
    for number in range(n):
        data = DESIGN.draw(10_000 + number, shape)
        imp = mx.mice(data, m, maxit=1, seed=number, **arguments)
        terms, rules = measures.pooled_runs(imp, m, ANALYSIS, measures.native_rules)
        found.append([x[0, terms.index(term)] for x in (rules.estimate, rules.t, rules.half_width)])
    estimates, variances, reaches = np.transpose(found)
    deviation, covered = estimates.std(ddof=1), np.abs(estimates - truth) <= reaches
    ratio = np.sqrt(variances.mean()) / deviation
    checks = {  # the value, what theory says, the variance of one data set's share, the margin
        "bias, in SDs": ((estimates.mean() - truth) / deviation, 0, 1, tolerances.THEORY_BIAS),
        "standard error / SD": (ratio, 1, ratio**2 / 2, tolerances.THEORY_STANDARD_ERROR),
        "coverage": (covered.mean(), 0.95, covered.var(ddof=1), tolerances.THEORY_COVERAGE),
    }
    values, expected, variance, margins = np.transpose(list(checks.values()))
    tested = Interval(values - expected, half_width(variance / n, n - 1), margins)
    return [
        {"method": method, "statistic": name, "found": value, "theory": theory}
        | limits
        | {"outcome": Outcome.AS_IN_THEORY if outcome is Outcome.EQUIVALENT else outcome}
        for name, value, theory, limits, outcome in zip(
            checks, values, expected, tested.rows(), tested.outcomes(), strict=True
        )
    ]
