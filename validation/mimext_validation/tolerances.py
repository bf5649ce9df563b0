"""Every tolerance, margin and sample size. Nothing else in this package sets one."""

# Level 1. Cells from donors, and categories, must be equal.
CONTINUOUS_CELL = 1e-8  # of the column's standard deviation
POOLED_LINEAR = 1e-8  # relative; for an estimate near zero, of its standard error
POOLED_ITERATIVE = 1e-6  # for models that stop at a convergence threshold
SIGNIFICANCE = 0.05  # at which a conclusion is said to change

# Levels 2 and 3: two one-sided tests at 5%, so a 90% interval must lie within the margin.
CONFIDENCE = 0.90
MARGIN = 0.5  # of the standard deviation between two seeds' runs in R
R_RUNS = 160
NATIVE_RUNS_FOR_EACH = 5  # they cost little, and narrow the interval
RUN_SIZE = 5  # imputations
DATA_SETS = 20  # over which the suite spreads its runs
RESAMPLES = 200

# The least margins, for statistics that hardly vary in R. Those of level 2 are in standard
# deviations of the column, or are shares.
LEAST_MARGINS = {
    "mean": 0.01,
    "spread": 0.01,
    "quantile": 0.05,
    "share": 0.01,
    "between imputations": 0.01,
    "spread within a cell": 0.01,
    "distance from observed": 0.01,
    "slope on predictors": 0.01,
    "spread about predictors": 0.01,
    "estimate": 0.02,  # standard errors
    "log standard error": 0.01,
    "log df": 0.02,
    "fmi": 0.01,
    "weight of between variance": 0.01,
    "coverage": 0.05,
    "significant": 0.05,
}

LEAST_POWER = 0.9  # against a negative control

# A method that mice lacks is held to theory.
THEORY_DATA_SETS = 600
THEORY_BIAS = 0.25  # standard deviations of the estimate
THEORY_COVERAGE = 0.05  # either side of 0.95
THEORY_STANDARD_ERROR = 0.2  # of the estimate's standard deviation

ELASTIC_NET = 1e-8  # relative
