import numpy as np
import pandas as pd
import pytest

import mimext as mx
from tests.oracle import assert_same_as_r
from tests.tables import masked, normal_table


def schools(seed):
    level_two = normal_table(30, 3, seed).set_axis(["budget", "size", "rank"], axis=1).round(1) * 10
    level_two["rank"] = pd.cut(level_two["rank"], [-99, -5, 5, 99], labels=["C", "B", "A"])
    level_two = masked(level_two, ["budget", "rank"], seed=seed)
    school = np.random.default_rng(seed).integers(0, 30, 200)
    pupils = level_two.loc[school].reset_index(drop=True).assign(school=3 * school + 100)
    return masked(
        pupils.assign(score=pupils["size"] + 9 * normal_table(200, 1, seed).x0), ["score"]
    )


def clustered(data, *targets):
    matrix = mx.make_predictor_matrix(data).assign(school=0)
    matrix.loc[list(targets), "school"] = -2
    return matrix


@pytest.mark.parametrize("method", ["2lonly.norm", "2lonly.pmm"])
@pytest.mark.parametrize("seed", range(4))
def test_cluster_level_draws_equal_r(method, seed):
    data = schools(seed)
    native, _ = assert_same_as_r(
        data,
        method={"budget": method, "rank": "2lonly.pmm", "score": "norm"},
        predictor_matrix=clustered(data, "budget", "rank"),
        m=2,
        maxit=2,
        seed=seed,
        match_r=False,
    )
    assert (native.complete(1).groupby("school")[["budget", "rank"]].nunique() == 1).all(axis=None)


def test_cluster_means_and_medians_equal_r():
    rng = np.random.default_rng(0)
    data = normal_table(200, 2).assign(school=np.arange(200) // 10)
    data = masked(
        data.assign(grade=pd.Categorical(rng.choice(list("abcde"), 200))), ["x0", "grade"]
    )
    matrix = clustered(data, "x0", "grade")
    assert_same_as_r(data, method="2lonly.mean", predictor_matrix=matrix, m=1, maxit=1, seed=1)


def test_a_median_between_two_levels_is_not_imputed():
    grade = pd.Categorical(["a", "c", None, "b", "b", None])
    data = pd.DataFrame({"grade": grade, "school": [1, 1, 1, 2, 2, 2]})
    with pytest.warns(mx.CorrectionWarning, match="median-level"):
        imp = mx.mice(data, 1, "2lonly.mean", clustered(data, "grade"), seed=1)
    assert list(imp.imp["grade"][1]) == ["a", "b"]


@pytest.mark.parametrize(
    ("method", "targets", "message"),
    [
        ({"score": "2lonly.pmm"}, ["score"], "missing in only some rows of clusters"),
        ({"budget": "2lonly.norm"}, [], "needs one cluster column for 'budget'"),
        ({"budget": "2lonly.mean"}, ["budget"], "'budget' got nan from '2lonly.mean'"),
    ],
)
def test_unsuitable_clusters_are_refused(method, targets, message):
    data = schools(0).drop(columns="rank")
    with pytest.raises(mx.InputError, match=message):
        mx.mice(data, method=method, predictor_matrix=clustered(data, *targets), seed=1)
