"""A replicate, step by step, against the plain R script that the benchmark times."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import mimext as mx
import mimext_rbridge as rb
from mimext.study import load_design
from mimext.study.design import PAPER_METHODS
from mimext.study.frames import as_data_frame
from mimext.study.published.procedure import published_design, published_rows
from mimext.study.replicate import draw_replicate, number_columns, run_replicate

SCRIPT = str(Path(__file__).parents[2] / "benchmarks" / "study_replicate.R")


def in_r(arguments, body, *values):
    code = f"function(script, {arguments}) {{ source(script, local = TRUE); {body} }}"
    return rb.call(code, SCRIPT, *values)


def test_the_data_of_a_replicate_are_those_of_r_for_its_seeds():
    design = load_design({"grid": {"n": 45, "contamination": "three_sigma"}})
    scenario = design.scenarios[0]
    keys = {"sample": scenario.sample_key, "contamination": scenario.data_key}
    seeds = [design.seed_for(t, 7, *k) for t, k in {**keys, "mask": scenario.mask_key}.items()]
    expected = in_r(
        "a, b, c",
        "set.seed(a); d <- generate(45); set.seed(b); d <- contaminate(d); set.seed(c); mask(d)",
        *seeds,
    )
    found = draw_replicate(design, scenario, 7).masked
    np.testing.assert_allclose(found.T, expected.to_numpy(float), rtol=1e-12)


def test_the_published_samples_are_the_first_and_second_of_the_seed():
    rows = published_rows({"n": 40, "p_ext": 0.1, "p_miss": 0.3, "rho": 0.6})
    design = published_design(rows, None, 1, "native")
    expected = in_r(
        "n",
        """draw <- function() {
             x1 <- rnorm(n, 10, 2); x2 <- 5 + 0.6 * (x1 - 10) / 2 + 1.2 * rnorm(n)
             data.frame(y = 1 + 0.5 * x1 + 1.5 * x2 + rnorm(n, 0, 1.5), x1, x2)
           }
           set.seed(241103414); clean <- draw(); second <- draw()
           list(none = clean, three_sigma = contaminate(second))""",
        40,
    )
    for scenario in design.scenarios:
        for number in (1, 2):
            found = draw_replicate(design, scenario, number).full
            np.testing.assert_allclose(found.T, expected[scenario.contamination], rtol=1e-12)


@pytest.mark.filterwarnings("ignore:.*grouped=FALSE")
@pytest.mark.parametrize("contamination", ["none", "three_sigma"])
def test_each_method_and_analysis_gives_the_numbers_of_r(contamination):
    grid = {"n": 40, "m": 3, "contamination": contamination}
    design = load_design({"grid": grid, "baselines": [], "match_r": True, "maxit": 2})
    replicate = draw_replicate(design, design.scenarios[0], 1)
    records = run_replicate(design, design.scenarios[0], 1)
    assert tuple(record["method"] for record in records) == PAPER_METHODS
    for record in records:
        expected = in_r(
            "data, folds, method, net, seed",
            """set.seed(seed); found <- analyse(data, folds, method, net, m = 3, maxit = 2)
               c(found$cv_mse, unlist(found$pooled[c("estimate", "std.error", "2.5 %", "97.5 %")],
                                      use.names = FALSE))""",
            as_data_frame(replicate.table),
            replicate.folds,
            record["method"],
            contamination != "none",
            record["seed"],
        )
        numbers = pd.Series(record["numbers"], number_columns(3))
        found = numbers["leaky_cv_mse"], *numbers["estimate_b0":"conf_high_b2"]
        np.testing.assert_allclose(found, expected, rtol=1e-8, err_msg=record["method"])


def test_baselines_are_lm_on_the_full_data_and_on_the_complete_cases(run):
    results = run(replicates=2, methods="mean", grid={"n": 30, "contamination": "none"})
    replicate = draw_replicate(results.design, results.design.scenarios[0], 1)
    for place, values in enumerate((replicate.full, replicate.masked)):
        expected = rb.call(
            "function(d) { f <- lm(y ~ ., d); unname(c(coef(summary(f))[, 1:2], confint(f))) }",
            pd.DataFrame(values.T, columns=replicate.model.names),
        )
        found = results.replicates.loc[place, "estimate_b0":"conf_high_b2"].to_numpy(float)
        np.testing.assert_allclose(found, expected, rtol=1e-9)


def test_the_bridge_as_the_imputer_gives_the_same_results(run):
    design = {
        "replicates": 2,
        "methods": ["norm", {"name": "pmm", "donors": 3}],
        "incomplete": ["x1", "x2"],
        "match_r": True,
        "grid": {"n": 30, "m": 2, "contamination": "none"},
    }
    native, bridged = run(**design), run(**design, imputer="r")
    assert bridged.failures.empty
    pd.testing.assert_frame_equal(bridged.replicates, native.replicates, rtol=1e-8)


def test_a_record_can_be_made_again_from_its_seed(run):
    results = run(replicates=3, methods="pmm", baselines=[], grid={"contamination": "none"})
    record = results.replicates.iloc[-1]
    imp = mx.mice(results.data(1, 3), method="pmm", maxit=1, seed=record["seed"])
    slopes = [np.linalg.lstsq(d.assign(y=1.0), d["y"])[0][2] for d in imp]
    assert record["estimate_b2"] == pytest.approx(np.mean(slopes), rel=1e-10)
