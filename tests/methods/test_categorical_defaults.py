"""By default the categorical methods are right where mice is not."""

import warnings

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import mimext as mx
from mimext.errors import CorrectionWarning, InputError, LimitError, MimextWarning
from tests.oracle import assert_same_as_r
from tests.tables import awkward, masked, mixed_table, recovery

TARGETS = [("flag", "logreg"), ("flag", "logreg.boot"), ("group", "polyreg"), ("grade", "polr")]


def impute(data, **arguments):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", MimextWarning)
        return mx.mice(data, **{"seed": 1, "maxit": 1} | arguments)


def topics(imp):
    return {event.message.split()[-1].strip("[]") for event in imp.events if event.kind != "note"}


def predictable(levels, ordered=False, n=400):
    """Complete: y cuts a score that needs both x and z."""
    x, z, noise = np.random.default_rng(0).normal(size=(3, n))
    y = pd.qcut(x + z + noise / 2, len(levels), labels=False)
    return pd.DataFrame({"x": x, "z": z, "y": pd.Categorical.from_codes(y, levels, ordered)})


def test_a_year_as_predictor():
    data, truth = awkward("factor_target_year_predictor", y=["low", "mid", "high"])
    with pytest.warns(CorrectionWarning, match="'y'.*stops-short"):
        imp = mx.mice(data, seed=1)
    assert recovery(imp, truth) == pytest.approx(0.71, abs=0.03)


@pytest.mark.parametrize(
    ("method", "n_levels"),
    [("logreg", 2), ("logreg.boot", 2), ("polyreg", 2), ("polyreg", 4), ("polr", 2), ("polr", 4)],
)
@settings(max_examples=25, deadline=None, derandomize=True)
@given(
    power=st.integers(-9, 9),
    shift=st.sampled_from([0, 30, 2e3, -1e5, 1e7, 1e9]),
    sign=st.sampled_from([-1, 1]),
)
def test_units_and_origin_of_a_predictor_do_no_harm(method, n_levels, power, shift, sign):
    complete = predictable(list("abcd")[:n_levels], ordered=method == "polr")
    data = masked(complete, ["y"], share=0.5)
    moved = data.assign(x=sign * 10.0**power * (data.x + shift))
    truth = complete.y[data.y.isna()]
    before, after = (recovery(impute(d, method=method, m=10), truth) for d in (data, moved))
    assert after == pytest.approx(before, abs=0.02)  # losing x would cost over 0.15


def test_separation_with_one_missing_cell():
    data, _ = awkward("separation_one_missing", y=["no", "yes"])
    imp = impute(data, m=300)
    assert (imp.imp["y"] == "yes").mean(axis=None) > 0.97
    assert topics(imp) == {"separation"}


@pytest.mark.parametrize("method", ["logreg.boot", "polyreg", "polr"])
def test_other_methods_cope_with_separation(method):
    data, _ = awkward("separation_one_missing", y=["no", "yes"])
    assert (impute(data, method=method, m=40).imp["y"] == "yes").all(axis=None)


def test_separation_that_misses_the_wanted_row_is_left_alone():
    data = predictable(["no", "yes"]).assign(sure=lambda table: 1.0 * (table.x + table.z > 2.5))
    data.loc[data.x.abs().idxmin(), "y"] = np.nan
    assert topics(impute(data)) == set()


@pytest.mark.parametrize("method", ["polyreg", "polr"])
def test_unused_level_with_one_missing_cell(method):
    data, _ = awkward("unused_level_one_missing", y=["none", "low", "mid", "high"])
    assert (impute(data, method=method, m=20).imp["y"] == "high").all(axis=None)


@pytest.mark.parametrize("method", ["polyreg", "polr"])
def test_a_level_known_only_from_starting_values_is_never_imputed(method):
    complete = predictable(["a", "c"], n=16).assign(y=lambda t: t.y.cat.set_categories([*"abc"]))
    data = masked(complete, ["y"], share=0.5)
    arguments = {"method": method, "data_init": data.fillna({"y": "b"}), "m": 30}
    assert (impute(data, match_r=True, **arguments).imp["y"] == "b").any(axis=None)
    assert not (impute(data, **arguments).imp["y"] == "b").any(axis=None)


@pytest.mark.parametrize(("name", "method"), TARGETS)
def test_one_observed_level(name, method):
    data = mixed_table()
    level = data[name].cat.categories[1]
    data[name] = data[name].where(data[name] == level)
    imp = impute(data, method={name: method}, remove_constant=False, m=10)
    assert (imp.imp[name] == level).all(axis=None)


@pytest.mark.parametrize(("name", "method"), TARGETS)
def test_no_predictors_gives_the_observed_shares(name, method):
    data = masked(mixed_table(1000), [name], share=0.5)
    imp = impute(data, method={name: method}, predictor_matrix={name: []}, m=30)
    shares = imp.imp[name].stack().value_counts(normalize=True)
    assert (shares - data[name].value_counts(normalize=True)).abs().max(skipna=False) < 0.02


@pytest.mark.parametrize(("name", "method"), TARGETS)
def test_nothing_is_learnt_from_ignored_rows(name, method):
    data, ignore = masked(mixed_table(60), [name], share=0.4), np.arange(60) >= 45
    changed = data.assign(a=data.a.mask(ignore, 30 * data.a + 20))
    first, second = (
        impute(table, method={name: method}, ignore=ignore, m=20).imp[name].loc[:44]
        for table in (data, changed)
    )
    pd.testing.assert_frame_equal(first, second)


def test_polr_keeps_the_order_of_an_unordered_factor():
    data = masked(predictable(["low", "mid", "high"]), ["y"])
    imp, ordered = impute(data, method="polr"), impute(data.assign(y=data.y.cat.as_ordered()))
    np.testing.assert_array_equal(imp.chains.draws["y"], ordered.chains.draws["y"])
    assert topics(imp) == {"sorted-levels"}


def test_a_resample_may_lose_a_predictor():
    data = masked(predictable(["no", "yes"]), ["y"])
    data["rare"] = 1.0 * (data.index == data.y.first_valid_index())
    imp = impute(data, method="logreg.boot", m=10)
    assert "aliased-resample" in topics(imp)
    assert recovery(imp, predictable(["no", "yes"]).y[data.y.isna()]) > 0.75


@pytest.mark.parametrize("method", ["polyreg", "polr"])
def test_more_levels_than_r_allows(method):
    complete = predictable([f"L{level:02}" for level in range(60)], n=1500)
    data = masked(complete, ["y"])
    imp = impute(data, method=method, m=1)
    truth = complete.y.cat.codes[data.y.isna()]
    assert np.corrcoef(imp.chains.draws["y"][0], truth)[0, 1] > 0.83  # 8/9 between latent scores
    assert topics(imp) == {"many-levels"}


def test_more_weights_than_nnet_allows_gives_the_same_model():
    data = masked(mixed_table(), ["group"])
    beyond, within = impute(data, nnet_max_nwts=10), impute(data)
    pd.testing.assert_frame_equal(beyond.imp["group"], within.imp["group"])
    assert (topics(beyond), topics(within)) == ({"many-levels"}, set())


def test_a_huge_model_is_refused():
    data = pd.DataFrame(np.random.default_rng(0).normal(size=(3000, 60))).add_prefix("x")
    data["y"] = pd.Categorical(np.arange(3000) % 900)
    with pytest.raises(LimitError, match="'y' has 900 levels and 60 predictors"):
        impute(masked(data, ["y"]))


@pytest.mark.parametrize(
    "option", [{"nnet_maxit": 0}, {"nnet_max_nwts": "many"}, {"polr_to_logged_events": "no"}]
)
def test_bad_options_are_named(option):
    with pytest.raises(InputError, match=next(iter(option))):
        impute(masked(mixed_table()), **option)


def with_a_rare_level(seed, levels, n=1000, k=40):
    """The last level is in 3% of the rows, whatever the predictors, and 30% are missing."""
    rng = np.random.default_rng(seed)
    codes = np.where(rng.random(n) < 0.03, levels - 1, rng.integers(levels - 1, size=n))
    y = pd.Categorical.from_codes(np.where(rng.random(n) < 0.3, -1, codes), list("abc")[:levels])
    return pd.DataFrame(rng.normal(size=(n, k))).add_prefix("x").assign(y=y)


@pytest.mark.parametrize(
    ("method", "levels", "k"), [("logreg", 2, 40), ("polyreg", 3, 90), ("polr", 3, 90)]
)
def test_a_rare_level_stays_rare_beside_many_predictors(method, levels, k):
    def share(seed, match_r):
        data = with_a_rare_level(seed, levels, k=k)
        imp = impute(data, m=2, method=method, seed=seed, match_r=match_r)
        assert "rare-level" in topics(imp)
        return (imp.chains.draws["y"] == levels - 1).mean()

    assert np.mean([share(seed, False) for seed in range(12)]) == pytest.approx(0.03, abs=0.01)
    assert np.mean([share(seed, True) for seed in range(12)]) > 0.05


def test_a_rare_level_is_inflated_as_in_r_for_an_audit():
    assert_same_as_r(with_a_rare_level(0, 2), seed=1, m=2, maxit=1)


def test_a_rare_level_keeps_its_relation_to_a_predictor():
    def slope(seed):
        rng, data = np.random.default_rng(seed), with_a_rare_level(seed, 2, n=3000)
        event = pd.Series(rng.logistic(size=3000) < data.x0 - 4.2)
        imp = impute(data.assign(y=pd.Categorical(event.mask(data.y.isna()))), seed=seed)
        assert topics(imp) == {"rare-level"}
        return mx.pool(imp.glm("y ~ x0", "binomial")).summary().estimate["x0"]

    assert np.mean([slope(seed) for seed in range(8)]) == pytest.approx(1, abs=0.15)


def test_a_fit_that_runs_away_is_reined_in():
    x, z = np.exp(2 * np.random.default_rng(213).normal(size=(2, 80)))
    complete = pd.DataFrame({"x": x, "z": z, "y": 1.0 * (x > z + 1)})
    data = masked(complete, ["y"], share=0.3)
    imp = impute(data, method="logreg.boot")
    right = imp.chains.draws["y"] == complete.y[data.y.isna()].to_numpy()
    assert right.mean(axis=1).min() > 0.85  # the predictors fix y, so a sound fit seldom errs
    assert topics(imp) == {"runaway-fit"}
