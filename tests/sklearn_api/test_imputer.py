import pickle
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.utils import estimator_checks as checks

import mimext as mx
import mimext_rbridge as rb
from mimext.methods import registry
from tests.tables import masked, mixed_table, normal_table

pytestmark = pytest.mark.filterwarnings("ignore::mimext.MimextWarning")

NUMERIC = ["pmm", "norm", "norm.nob", "norm.boot", "lasso.norm", "lasso.select.norm", "cart", "rf"]
NUMERIC += ["midastouch", "robust"]


def fitted(data, method=None, **parameters):
    return (
        mx.MiceImputer(method, random_state=1, **parameters)
        .set_output(transform="pandas")
        .fit(data)
    )


@checks.parametrize_with_checks([mx.MiceImputer(random_state=0)])
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.filterwarnings("ignore:X does not have valid feature names", "ignore:X has feature")
@pytest.mark.parametrize(
    "check",
    [
        checks.check_set_output_transform,
        checks.check_set_output_transform_pandas,
        checks.check_global_output_transform_pandas,
        checks.check_transformer_get_feature_names_out,
        checks.check_transformer_get_feature_names_out_pandas,
        checks.check_dataframe_column_names_consistency,
    ],
)
def test_the_checks_of_names_and_output(check):
    check("MiceImputer", mx.MiceImputer(random_state=0))


def test_the_training_rows_get_rs_imputation():
    data = masked(mixed_table(80))
    theirs = rb.mice(data, m=1, seed=1).complete(1)
    imputer = mx.MiceImputer(random_state=1)
    pd.testing.assert_frame_equal(imputer.fit_transform(data), theirs)
    pd.testing.assert_frame_equal(imputer.transform(data), theirs)


@pytest.mark.parametrize(
    "method", [None, "pmm", "cart", "rf", "norm", "lasso.norm", "midastouch", "robust"]
)
def test_a_row_depends_on_no_other_row(method):
    table = mixed_table(150) if method in (None, "pmm", "cart", "rf") else normal_table(150)
    train, new = masked(table[:120], table.columns[1:]), masked(table[120:], share=0.3)
    imputer = fitted(train, method, maxit=2)
    together = imputer.transform(new)
    assert together.notna().all(axis=None)
    pd.testing.assert_frame_equal(together.mask(new.isna()), new, check_exact=True)
    for change in (np.nan, 1e12):
        changed = new.copy()
        changed.iloc[0, :2] = change
        pd.testing.assert_frame_equal(
            imputer.transform(changed)[1:], together[1:], check_exact=True
        )
    pd.testing.assert_frame_equal(imputer.transform(new[::-1]), together[::-1], check_exact=True)
    fresh = pickle.loads(pickle.dumps(imputer))
    alone = pd.concat([fresh.transform(new[row : row + 1]) for row in range(8)])
    pd.testing.assert_frame_equal(alone, together[:8], check_exact=True)


@pytest.mark.parametrize("method", NUMERIC)
def test_new_cells_follow_the_conditional_distribution(method):
    """With correlations of 0.5, x0 given the other three has slopes 1/4 and variance 5/8."""
    table = normal_table(7000)
    drawn = fitted(table[:3000], method).transform(table[3000:].assign(x0=np.nan))
    others = drawn[["x1", "x2", "x3"]]
    line = LinearRegression().fit(others, drawn.x0)
    np.testing.assert_allclose(line.coef_, 0.25, atol=0.08)
    assert np.var(drawn.x0 - line.predict(others)) == pytest.approx(5 / 8, rel=0.12)


@pytest.mark.parametrize(
    ("name", "method"),
    [("flag", None), ("group", None), ("grade", None), ("group", "pmm"), ("grade", "cart")],
)
def test_new_categories_keep_their_shares_and_their_relations(name, method):
    table = mixed_table(7000)
    truth = table[3000:]
    drawn = fitted(table[:3000], method).transform(truth.assign(**{name: np.nan}))
    assert drawn[name].dtype == truth[name].dtype
    shares = [t[name].value_counts(normalize=True, sort=False) for t in (drawn, truth)]
    np.testing.assert_allclose(*shares, atol=0.04)
    np.testing.assert_allclose(*(t.groupby(name).a.mean() for t in (drawn, truth)), atol=0.15)


def test_new_rows_get_their_mnar_shifts():
    table = normal_table(6000, 2).assign(coin=pd.Categorical(np.arange(6000) % 2))
    blots = {"x0": {"ums": "3 + 2*x1"}, "coin": {"ums": "1"}}
    train = masked(table[:3000], ["x0", "coin"], share=0.01)
    only_x1 = {"x0": ["x1"], "coin": ["x1"]}
    methods = {"x0": "mnar.norm", "coin": "mnar.logreg"}
    imputer = fitted(train, methods, blots=blots, predictor_matrix=only_x1)
    drawn = imputer.transform(table[3000:].assign(x0=np.nan, coin=np.nan))
    np.testing.assert_allclose(np.polyfit(drawn.x1, drawn.x0, 1), [2.5, 3], atol=0.1)
    assert (drawn.coin == 1).mean() == pytest.approx(1 / (1 + np.exp(-1)), abs=0.04)


def test_robust_fills_new_rows_from_the_sound_cells():
    table = normal_table(4000)
    train, new = table[:2000].copy(), table[2000:].assign(x0=np.nan)
    train.iloc[::10, 0] += 50
    new.iloc[::10, 1] += 500
    drawn = fitted(train, "robust").transform(new).x0
    assert (drawn.mean(), drawn.std()) == pytest.approx((table.x0.mean(), 1), abs=0.15)


@pytest.mark.parametrize("levels", [2, 3])
def test_a_rare_level_stays_rare_in_new_rows(levels):
    table = normal_table(6000, 40)
    codes = np.where(np.arange(6000) % 100 == 0, levels - 1, np.arange(6000) % (levels - 1))
    train = table.assign(y=pd.Categorical(codes))[:1000]
    shares = [
        mx.MiceImputer(random_state=seed, maxit=1)
        .fit(train)
        .transform(table[1000:].assign(y=np.nan))
        .y.eq(levels - 1)
        .mean()
        for seed in range(6)
    ]
    assert np.mean(shares) == pytest.approx(0.01, abs=0.005)


def test_new_rows_bridge_the_gaps_between_sparse_donors():
    x, noise = np.random.default_rng(0).normal(size=(2, 2060))
    table = pd.DataFrame({"x": x, "y": x + 0.01 * noise})
    drawn = fitted(table[:60]).transform(table[60:].assign(y=np.nan))
    assert (drawn.y - drawn.x).std() == pytest.approx(0.01, abs=0.005)


def test_rows_that_lack_several_columns_get_their_joint_distribution():
    table = normal_table(6000).assign(twin=lambda t: t.x0 + 0.01 * np.sin(1e4 * t.x1))
    new = table[3000:].assign(x0=np.nan, x1=np.nan, twin=np.nan)
    drawn = fitted(masked(table[:3000]), "norm").transform(new)
    np.testing.assert_allclose(drawn.corr(), table.corr(), atol=0.07)


def test_equal_rows_and_tied_donors_give_the_whole_distribution():
    rng = np.random.default_rng(0)
    train = pd.DataFrame({"x": rng.integers(2, size=2000), "y": rng.normal(size=2000)})
    drawn = fitted(train).transform(pd.DataFrame({"x": np.ones(2000), "y": np.nan}))
    assert drawn.y.nunique() > 700
    assert drawn.y.std() == pytest.approx(1, abs=0.1)


def test_one_row_at_a_time_is_not_one_random_number_for_all():
    table = normal_table(560, 2).to_numpy()
    imputer = mx.MiceImputer("norm", random_state=1).fit(table[:500])
    noise = [imputer.transform([[x, np.nan]])[0, 1] - x / 2 for x in table[500:, 0]]
    assert np.std(noise) == pytest.approx(0.75**0.5, rel=0.3)


@pytest.mark.parametrize("method", ["pmm", "norm"])
@pytest.mark.parametrize(("scale", "shift"), [(1e-9, 0), (1e9, 0), (-1, 1e9)])
def test_units_do_not_matter(method, scale, shift):
    table = normal_table(4000, 2, rho=0.8) * scale + shift
    drawn = fitted(table[:2000], method).transform(table[2000:].assign(x0=np.nan))
    assert drawn.corr().iloc[0, 1] == pytest.approx(0.8, abs=0.04)


def test_types_labels_identifiers_passive_columns_and_post():
    table = mixed_table(120).assign(
        id=[f"p{i}" for i in range(120)],
        count=pd.array(np.arange(120) % 7, "Int64"),
        day=pd.Timestamp("2020-01-01") + pd.to_timedelta(np.arange(120) * 37 % 100, "D"),
        square=lambda t: t.a**2,
    )
    post = {"b": mx.squeeze(45, 55), "a": lambda draws, rows: draws.abs()}
    imputer = fitted(table[:90], {"square": "~ I(a^2)"}, post=post, predictor_matrix={"a": ["b"]})
    new = masked(table[90:], table.columns.drop(["id", "square"]), 0.3)
    new["square"] = new.a**2
    drawn = imputer.transform(new)
    pd.testing.assert_frame_equal(drawn.mask(new.isna()), new)
    assert drawn.notna().all(axis=None)
    np.testing.assert_allclose(drawn.square, drawn.a**2)
    assert drawn.b[new.b.isna()].between(45, 55).all()
    assert (drawn.a[new.a.isna()] >= 0).all()
    pd.testing.assert_frame_equal(imputer.transform(new[5:]), drawn[5:])


@pytest.mark.parametrize("base", [mx.Method, *map(registry.method_class, ("pmm", "cart"))])
def test_a_method_of_the_users_own(monkeypatch, base):
    monkeypatch.setattr(registry, "_registered", {})

    @dataclass(frozen=True)
    class Shifted(base):
        def __call__(self, task, stream):
            return task.x_wanted[:, 0] + task.y_observed.size

    mx.register_method("shifted", Shifted)
    drawn = fitted(normal_table(50, 2), "shifted").transform(
        pd.DataFrame({"x0": [1.0, 2.0], "x1": np.nan})
    )
    assert drawn.x1.tolist() == [51, 52]


def test_in_a_search_over_a_pipeline():
    table = mixed_table(200)
    encoder = make_column_transformer(
        (OneHotEncoder(), ["flag", "group", "grade"]), remainder="passthrough"
    )
    pipeline = make_pipeline(mx.MiceImputer(maxit=2, random_state=0), encoder, LinearRegression())
    search = GridSearchCV(
        pipeline, {"miceimputer__method": [None, "pmm"]}, cv=2, error_score="raise"
    )
    assert search.fit(masked(table.drop(columns="a")), table.a).best_score_ > 0.1


def test_arrays_are_left_alone_and_seeds_matter():
    values = masked(normal_table()).to_numpy()
    before = values.copy()
    one, same, other = (
        mx.MiceImputer(random_state=s).fit(values[:80]).transform(values[80:])
        for s in (1, 1, 2**32 - 1)
    )
    np.testing.assert_array_equal(values, before)
    np.testing.assert_array_equal(one, same)
    assert (one != other).any()
    assert np.isfinite(one).all()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"group": "z"}, "no level 'z'"),
        ({"a": np.inf}, "infinite"),
        ({"a": "text"}, "not a category"),
        ({"a": np.nan, "b": np.nan}, "'b' is missing and not imputed"),
    ],
)
def test_new_rows_that_cannot_be_imputed(change, message):
    table = mixed_table()
    with pytest.raises(mx.InputError, match=message):
        fitted(table[:100], {"b": ""}).transform(table[100:].assign(**change))
