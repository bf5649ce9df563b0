import numpy as np
import pandas as pd
import pytest

import mimext as mx
from mimext import study
from mimext.study.replicate import draw_replicate


def table(n=120):
    rng = np.random.default_rng(3)
    dose, extra, group = rng.gamma(4, size=n), rng.normal(size=n), rng.choice(list("abc"), n)
    y = 2 + 0.5 * dose + (group == "b") + rng.normal(size=n)
    return pd.DataFrame({"dose": dose, "group": pd.Categorical(group), "extra": extra, "y": y})


def design(data=None, formula="y ~ dose + group", **keys):
    data = {"table": table() if data is None else data, "formula": formula}
    grid = {"contamination": "none"}
    return {"data": data, "incomplete": "dose", "methods": "pmm", "grid": grid, **keys}


def test_samples_repeat_no_row_and_predictions_are_judged_on_the_others():
    data, loaded = table(), study.load_design(design(formula="y ~ dose + I(dose^2)"))
    sample = draw_replicate(loaded, loaded.scenarios[0], 1).sample
    new = data[~data["y"].isin(sample.values[3])]
    assert len(new) == 60
    errors = new["y"] - 1 - 2 * new["dose"] + 0.1 * new["dose"] ** 2
    assert sample.prediction_error(np.array([1, 2, -0.1])) == pytest.approx((errors**2).mean())


def test_coverage_is_not_flattered_by_sampling_most_of_the_table(run):
    grid = {"n": 320, "contamination": "none"}
    results = run(**design(table(400), grid=grid, methods="mean", replicates=400))
    rows = results.summary.query("method == 'full_data'")
    assert rows["term"].tolist() == ["(Intercept)", "dose", "groupb", "groupc"]
    # Measured from the whole table's fit, the ratio would be 0.45 and the coverage 1.
    np.testing.assert_allclose(rows["empirical_se"] / rows["model_se"], 1, atol=0.15)
    np.testing.assert_allclose(rows["coverage"], 0.95, atol=0.04)


def test_a_file_beside_the_design_with_an_incomplete_category(tmp_path):
    table().assign(note=np.nan).to_csv(tmp_path / "cohort.csv", index=False)
    (tmp_path / "design.toml").write_text(
        """
        replicates = 3
        methods = "pmm"
        incomplete = ["dose", "group"]
        [data]
        table = "cohort.csv"
        formula = "y ~ dose + group"
        columns = ["y", "dose", "group"]
        [grid]
        contamination = ["none", "cellwise"]
        mechanism = "MAR"
        """
    )
    results = study.run(tmp_path / "design.toml", tmp_path / "out", workers=1, report=False)
    assert results.failures.empty
    assert results.data(2, 1).isna().sum().to_dict() == {"y": 0, "dose": 18, "group": 18}
    table().assign(y=lambda d: d["y"] + 1e-9).to_csv(tmp_path / "cohort.csv", index=False)
    with pytest.raises(mx.InputError, match=r"another design.*population"):
        study.run(tmp_path / "design.toml", tmp_path / "out")


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"data": table().assign(extra=np.nan)}, "must be complete.*'extra'"),
        ({"data": table(20)}, "has 20 rows"),
        ({"formula": "group ~ dose"}, "numeric column, not 'group'"),
        ({"formula": "log(y) ~ dose"}, "add it to the table"),
        ({"formula": "y ~ dose - 1"}, "needs an intercept"),
        ({"formula": "y ~ dos"}, "Did you mean 'dose'"),
        ({"formula": "y ~ dose + I(2 * dose)"}, "repeats other terms"),
        ({"formula": "y ~ scale(dose)"}, "depends on the other rows"),
        ({"incomplete": None}, "name the columns that go missing"),
        ({"incomplete": "group", "methods": "norm"}, "'group' has 3 categories"),
        ({"grid": {"n": 110}}, "at most 96"),
        ({"grid": {"rho": 0.2}}, "rho belongs to the generator"),
    ],
)
def test_an_unusable_table_or_formula_is_refused(keys, message):
    with pytest.raises(mx.InputError, match=message):
        study.load_design(design(**keys))
