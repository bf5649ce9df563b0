import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import mimext as mx
import mimext_rbridge as rb
from mimext.methods import elastic_net

IN_R = """function(x, y, alpha, folds, seed) {
  set.seed(seed)
  fit <- suppressWarnings(glmnet::cv.glmnet(x, y, alpha = alpha, foldid = folds))
  list(lambdas = fit$lambda, cvm = unname(fit$cvm), cvsd = unname(fit$cvsd),
       index = as.vector(fit$index), path = t(as.matrix(fit$glmnet.fit$beta)),
       intercepts = unname(fit$glmnet.fit$a0), next_uniform = runif(1),
       predictions = as.vector(predict(fit, x, s = "lambda.min")))
}"""


def problem(n, p, seed=0):
    rng = np.random.default_rng(seed)
    x = 3 + rng.normal(size=(n, p)) + rng.normal(size=(n, 1))
    return x, x[:, 0] - 0.5 * x[:, 1] + rng.normal(size=n)


def assert_same_fit(x, y, alpha, folds=None):
    stream = mx.RStream(7)
    fit = mx.cv_glmnet(x, y, alpha, foldid=folds, seed=stream)
    r = rb.call(IN_R, x, y, alpha, folds, 7)
    assert [fit.index_min + 1, fit.index_1se + 1] == r["index"].tolist()
    # R's null model has a penalty of 1e36, which leaves ridge slopes just above zero.
    assert np.array_equal(fit.path != 0, np.abs(r["path"]) > 1e-30)
    for name in ("lambdas", "cvm", "cvsd", "path", "intercepts"):
        np.testing.assert_allclose(getattr(fit, name), r[name], rtol=1e-8, atol=1e-11)
    np.testing.assert_allclose(fit.predict(x), r["predictions"], rtol=1e-8, atol=1e-11)
    np.testing.assert_allclose(fit.intercept + x @ fit.slopes, r["predictions"], atol=1e-9)
    assert [fit.lambda_min, fit.lambda_1se] == pytest.approx(r["lambdas"][r["index"] - 1])
    assert stream.uniform(1)[0] == r["next_uniform"]


@pytest.mark.parametrize("alpha", [1.0, 0.5, 0.0])
@pytest.mark.parametrize(("n", "p"), [(7, 2), (25, 3), (33, 40), (31, 30), (60, 8), (503, 20)])
def test_drawn_folds_give_rs_fit(n, p, alpha):
    assert_same_fit(*problem(n, p), alpha)


@pytest.mark.parametrize("n", [14, 20, 500])
def test_given_folds_give_rs_fit(n):
    assert_same_fit(*problem(n, 2), 0.5, np.arange(n) % 5 + 1)


@pytest.mark.parametrize("seed", range(4))
def test_columns_that_coincide_or_are_constant_in_a_training_set_follow_r(seed):
    x, y = problem(60, 6, seed)
    x[:, 2:] = 0
    x[:3, 2], x[:4, 3], x[10, 4], x[:, 5] = 1, 1, 1, 2.5
    assert_same_fit(x, y + 3 * x[:, 2], 1.0)


def test_one_column_fits_as_it_does_in_r_beside_a_constant():
    x, y = problem(40, 2)
    x[:, 1] = 1
    np.testing.assert_allclose(
        mx.cv_glmnet(x[:, :1], y, seed=7).cvm, rb.call(IN_R, x, y, 1.0, None, 7)["cvm"]
    )


@pytest.mark.parametrize("n", [20, 90])
def test_a_fit_split_over_several_calls_is_the_same(n, monkeypatch):
    whole = mx.cv_glmnet(*problem(n, 4), seed=1)
    monkeypatch.setattr(elastic_net, "_WORK_PER_CALL", 1)
    assert np.array_equal(mx.cv_glmnet(*problem(n, 4), seed=1).cvm, whole.cvm)


@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.integers(-9, 9), st.sampled_from([0, 1e9]), st.sampled_from([-1, 1]), st.booleans())
def test_a_predictors_units_and_origin_change_no_prediction(power, shift, sign, small):
    x, y = problem(25 if small else 80, 3)
    moved = x.copy()
    moved[:, 0] = sign * 10.0**power * (x[:, 0] + shift)
    expected = mx.cv_glmnet(x, y, seed=1).predict(x)
    np.testing.assert_allclose(mx.cv_glmnet(moved, y, seed=1).predict(moved), expected, atol=1e-4)


def test_a_constant_training_set_predicts_its_mean():
    x, y = problem(30, 2)[0], np.r_[3.0, np.zeros(29)]
    with pytest.warns(mx.MimextWarning, match="In 1 of the fits"):
        fit = mx.cv_glmnet(x, y, foldid=np.arange(30) % 3 + 1)
    assert fit.cvm.min() >= 9 / 30
    assert np.isfinite(fit.cvm).all()


X, Y = problem(12, 2)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"x": X[:, 0]}, r"shape \(n, p\)"),
        ({"x": X.astype(str)}, "only real numbers"),
        ({"x": X + 1j}, "only real numbers"),
        ({"x": [[1, 2], [3]]}, "only real numbers"),
        ({"x": np.ones((12, 2))}, "No column of x varies"),
        ({"x": X[:2], "y": Y[:2]}, "at least 3 rows"),
        ({"y": Y[1:]}, "12 rows but y has 11"),
        ({"y": np.r_[Y[1:], np.nan]}, r"y\[11\] is nan"),
        ({"y": np.ones(12)}, "y is constant"),
        ({"alpha": 1.5}, "alpha must be a number from 0 to 1"),
        ({"nfolds": 2}, "nfolds must be a whole number"),
        ({"foldid": np.arange(12) % 4}, "labels from 0 to 3"),
        ({"foldid": np.arange(12) % 2 + 1}, "at least 3 folds"),
        ({"foldid": [1, 2, 3]}, "3 labels for 12 rows"),
        ({"seed": "one"}, "seed"),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises(mx.InputError, match=message):
        mx.cv_glmnet(**{"x": X, "y": Y} | arguments)


def test_predict_takes_any_point_of_the_path_and_checks_its_input():
    fit = mx.cv_glmnet(X, Y, seed=1)
    np.testing.assert_allclose(fit.predict(X, index=0), Y.mean())
    with pytest.raises(mx.InputError, match="1 columns"):
        fit.predict(X[:, :1])
    with pytest.raises(mx.InputError, match="index"):
        fit.predict(X, index=100)
