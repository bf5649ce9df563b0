import numpy as np
import pytest

from mimext.study import measures


@pytest.mark.parametrize(
    "measure",
    [
        measures.mean,
        measures.variance,
        measures.standard_deviation,
        lambda x: measures.root_mean(x**2),
        lambda x: measures.proportion((x < 6).astype(float)),
        lambda x: measures.quantile(x, 0.5),
        lambda x: measures.quantile(x, 0.975),
    ],
)
def test_a_monte_carlo_error_is_the_spread_over_repeated_studies(measure):
    skewed = np.random.default_rng(1).gamma(3, size=(500, 1000))
    values, errors = np.array([measure(row) for row in skewed]).T
    assert np.sqrt((errors**2).mean()) == pytest.approx(values.std(), rel=0.12)


def test_the_measures_of_a_coefficient_by_hand():
    estimate, std_error = np.array([1.0, 2, 6]), np.array([1.0, 1, 2])
    found = measures.of_coefficient(
        np.full(3, 2.0), estimate, std_error, estimate - std_error, estimate + std_error
    )
    assert {name: measure.value for name, measure in found.items()} == pytest.approx(
        {
            "bias": 1,
            "rmse": (17 / 3) ** 0.5,
            "coverage": 2 / 3,
            "empirical_se": 7**0.5,
            "model_se": 2**0.5,
            "width": 8 / 3,
        }
    )


def test_a_study_finds_what_theory_says(run):
    grid = {"n": 60, "contamination": "none"}
    results = run(replicates=500, methods=["norm", "norm.predict"], grid=grid)
    rows = results.summary.query("term == 'x2'").set_index("method")

    def is_near(method, measure, expected):
        row = rows.loc[method]
        return abs(row[measure] - expected) < 3 * row[f"{measure}_mcse"]

    for method, n in (("full_data", 60), ("complete_cases", 42)):
        assert is_near(method, "bias", 0)
        assert is_near(method, "coverage", 0.95)
        assert is_near(method, "prediction_mse", 2.25 * (n + 1) * (n - 2) / (n * (n - 4)))
        for measure in ("empirical_se", "model_se"):
            assert is_near(method, measure, 1.5 / (1.2 * (n - 4) ** 0.5))
    assert is_near("norm", "coverage", 0.95)
    assert rows.loc["full_data", "added_bias"] == rows.loc["full_data", "added_mse"] == 0
    # Leakage: better than the noise allows by cross-validation, yet the worst on new data.
    assert rows.loc["norm.predict", "leaky_cv_mse"] < 2.25
    assert rows["prediction_mse"].idxmax() == "norm.predict"
