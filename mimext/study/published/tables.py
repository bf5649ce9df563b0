"""The paper's Table 3, of complete data, and its Tables 4 to 9, of ranges."""

import numpy as np
import pandas as pd

from mimext.kernels.rstream import RStream
from mimext.methods.elastic_net import draw_folds
from mimext.study.analyses import ANALYSES
from mimext.study.contamination import contaminate
from mimext.study.design import FOLDS, PAPER_METHODS, PAPER_SEED, Scenario
from mimext.study.published.procedure import RecoveredGenerator

_TABLE_3 = {"clean": (1.170, 0.517, 1.440, 2.190), "contaminated": (1.190, 0.532, 1.410, 2.020)}
_SCENARIO_3 = Scenario(500, 2, 0.6, "three_sigma", 0.1, 3.0, "MCAR", 0.0, 1, "elastic_net", 1)

_GROUPS = {"T1-T3": PAPER_METHODS[:3], "T4-T6": PAPER_METHODS[3:], "T1-T6": PAPER_METHODS}
_COEFFICIENT_TABLES = {20: 4, 40: 4, 80: 6, 200: 6, 500: 9}  # by n
_ERROR_TABLES = {20: 5, 40: 5, 80: 7, 200: 7, 500: 8}
_ERROR_FIGURES = ("mse_mean", "mse_var", "mse_q50")
_MOST_LOW_MISSINGNESS = 0.1


def complete_data_fits() -> pd.DataFrame:
    """Table 3. Unlike the other tables, it contaminates the clean sample itself."""
    population, stream = RecoveredGenerator(), RStream(PAPER_SEED)
    model, sample = population.model(_SCENARIO_3), population.draw(_SCENARIO_3, stream)
    twin = contaminate(sample, model, (), _SCENARIO_3, stream)
    folds = draw_folds(_SCENARIO_3.n, FOLDS, stream)
    rows = []
    for data, values, analysis in (
        ("clean", sample.values, "ols"),
        ("contaminated", twin, "elastic_net"),
    ):
        variables = model.variables(values[np.newaxis])
        fitted = ANALYSES[analysis](variables, folds, stream).predictors[0]
        errors = variables[0, -1] - fitted[0] - fitted[1:] @ variables[0, :-1]
        computed = *fitted, (errors**2).mean()
        for figure, *pair in zip(("b0", "b1", "b2", "mse"), _TABLE_3[data], computed, strict=True):
            rows.append((data, analysis, figure, *pair))
    return pd.DataFrame(rows, columns=["data", "model", "figure", "published", "computed"])


def ranges(comparison: pd.DataFrame) -> pd.DataFrame:
    """Tables 4 to 9: the least and the greatest of each figure over a block of scenarios."""
    low = comparison["p_miss"] <= _MOST_LOW_MISSINGNESS
    rows = comparison.assign(missingness=np.where(low, "low", "high"))
    coefficients = rows[~rows["figure"].str.startswith("mse")]
    errors = rows[rows["figure"].isin(_ERROR_FIGURES)]
    blocks = [
        *(
            coefficients[coefficients["method"].isin(methods)].assign(
                methods=group, table=coefficients["n"].map(_COEFFICIENT_TABLES)
            )
            for group, methods in _GROUPS.items()
        ),
        errors.assign(methods=errors["method"], table=errors["n"].map(_ERROR_TABLES)),
    ]
    keys = ["table", "n", "data", "missingness", "methods", "figure"]
    found = (
        pd.concat(blocks)
        .groupby(keys, sort=False, as_index=False)
        .agg(
            published_min=("published", "min"),
            published_max=("published", "max"),
            computed_min=("computed", "min"),
            computed_max=("computed", "max"),
        )
    )
    return found.sort_values(keys[:4], ascending=[True, True, True, False], ignore_index=True)
