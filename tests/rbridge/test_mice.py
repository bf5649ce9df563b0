import inspect
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal

import mimext as mx
import mimext_rbridge as rb
from tests.oracle import assert_same_as_r, assert_same_imputations
from tests.tables import masked, mixed_table, normal_table

DATA = masked(mixed_table(60), ["a", "b", "flag"])
NUMBERS = masked(normal_table(60), ["x0", "x1"])
SHORT = {"m": 2, "maxit": 2, "seed": 5}
HOSTILE = "`+file.create('ran')+`"


def assert_is_the_script(data, arguments, in_r):
    """The bridge against mice called as an R user would, with `in_r` as further arguments."""
    imp = rb.mice(data, **SHORT, **arguments)
    expected = rb.call(
        f"""function(d) {{
          imp <- mice::mice(d, m = 2, maxit = 2, seed = 5, printFlag = FALSE, {in_r})
          list(mice::complete(imp, 2), imp$lastSeedValue, imp$chainMean[, 1, 2],
               imp$chainVar[, 2, 1], imp$visitSequence, imp$predictorMatrix)
        }}""",
        data,
    )
    assert_frame_equal(imp.complete(2), expected[0], check_exact=True)
    assert_array_equal(imp.last_seed_value, expected[1])
    assert_allclose(imp.chain_mean.loc[1, 2], expected[2], rtol=1e-14)
    assert_array_equal(imp.chain_var.loc[2, 1], expected[3])
    assert imp.visit_sequence == list(np.ravel(expected[4]))
    assert_array_equal(imp.predictor_matrix, expected[5])


def test_both_engines_take_the_same_arguments():
    assert list(inspect.signature(rb.mice).parameters) == list(
        inspect.signature(mx.mice).parameters
    )


@pytest.mark.parametrize(
    ("arguments", "in_r"),
    [
        ({}, "method = NULL"),
        ({"method": {"flag": "lda", "a": "norm"}}, "method = c('norm', 'pmm', 'lda', '', '')"),
        (
            {"method": {"flag": "lasso.logreg"}, "nfolds": 3},
            "method = c('pmm', 'pmm', 'lasso.logreg', '', ''), nfolds = 3",
        ),
        (
            {"method": {"a": "midastouch"}, "midas_kappa": 2.0},
            "method = c('midastouch', 'pmm', 'logreg', '', ''), midas.kappa = 2",
        ),
        (
            {"method": "rf", "ntree": 3, "min_node_size": 20},
            "method = 'rf', ntree = 3, min.node.size = 20",
        ),
        ({"method": "cart", "maxdepth": 1}, "method = 'cart', maxdepth = 1"),
        (
            {"donors": 2, "blots": {"b": {"donors": 9}}},
            "blots = list(a = list(donors = 2), b = list(donors = 9))",
        ),
        ({"visit_sequence": ["flag", "a", "b", "a"]}, "visitSequence = c('flag', 'a', 'b', 'a')"),
        ({"visit_sequence": "revmonotone"}, "visitSequence = 'revmonotone'"),
        ({"ignore": np.arange(60) < 9}, "ignore = 1:60 < 10"),
        ({"where": DATA.isna().assign(group=True)}, "where = transform(is.na(d), group = TRUE)"),
        ({"blocks": [["a", "b"], "flag"]}, "blocks = list(c('a', 'b'), 'flag')"),
        (
            {"formulas": ["b ~ a * flag", "a ~ splines::ns(b, 2)", "flag ~ ."]},
            "formulas = list(b ~ a * flag, a ~ splines::ns(b, 2), flag ~ .)",
        ),
        (
            {"method": {"a": "~ I(b / 3 + 0.1)"}},
            "method = c('~ I(b / 3 + 0.1)', 'pmm', 'logreg', '', '')",
        ),
        (
            {"post": {"b": mx.squeeze(45, 55)}},
            "post = replace(mice::make.post(d), 2, 'imp$b[, i] <- squeeze(imp$b[, i], c(45, 55))')",
        ),
        (
            {"data_init": DATA.ffill().bfill()},
            "data.init = tidyr::fill(d, 1:3, .direction='downup')",
        ),
        (
            {"method": {"a": "mnar.norm"}, "ums": "1 + 2 * z", "umx": {"z": np.arange(60.0)}},
            "method = c('mnar.norm', 'pmm', 'logreg', '', ''), ums='1+2*z', umx=cbind(z = 0:59)",
        ),
    ],
)
def test_arguments_mean_what_they_do_in_r(arguments, in_r):
    assert_is_the_script(DATA, arguments, in_r)


def test_a_two_level_method_with_a_category_as_cluster():
    data = NUMBERS.assign(x3=np.arange(60) // 10 + 1)
    matrix = np.array([[0, 1, 2, -2], [1, 0, 1, -2], [0] * 4, [0] * 4])
    arguments = {"method": "2l.pan", "predictor_matrix": matrix, "paniter": 20}
    in_r = (
        "method = '2l.pan', paniter = 20, predictorMatrix = rbind(c(0,1,2,-2), c(1,0,1,-2), 0, 0)"
    )
    assert_is_the_script(data, arguments, in_r)
    named = data.assign(x3=pd.Categorical(data.x3.map("school {}".format)))
    assert_same_imputations(*(rb.mice(d, **SHORT, **arguments) for d in (named, data)))


@pytest.mark.parametrize("method", ["panImpute", "jomoImpute"])
def test_a_joint_two_level_method(method):
    data, formula = NUMBERS.assign(x3=np.arange(60) // 10 + 1), "x0 + x1 ~ x2 + (1 | x3)"
    arguments = {"method": method, "formulas": {"both": formula}, "n_burn": 20}
    in_r = f"method = '{method}', formulas = list(both = {formula}), n.burn = 20"
    assert_is_the_script(data, arguments, in_r)


def test_a_joint_method():
    arguments = {"method": "mpmm", "blocks": [["x0", "x1"]]}
    data = NUMBERS.assign(x1=normal_table(60).x1.mask(NUMBERS.x0.isna()))
    assert_is_the_script(data, arguments, "method = 'mpmm', blocks = list(c('x0', 'x1'))")


@pytest.mark.parametrize(
    "arguments",
    [
        {"maxit": 0},
        {"m": 1, "maxit": 1, "visit_sequence": "monotone"},
        {"formulas": "a ~ I(b^2)", "predictor_matrix": {"b": ["group"]}},
        {"formulas": {"both": "a + b ~ grade"}, "blocks": {"both": ["a", "b"]}},
        {"post": {"a": lambda draws, rows: draws + rows["b"] * (rows["flag"] == "no")}},
        {"post": {"flag": lambda draws, rows: draws.mask(rows["a"] > 0, "yes")}},
        {"blocks": ["a"], "visit_sequence": ["a"], "predictor_matrix": {"a": ["group"]}},
    ],
)
def test_the_engines_agree(arguments):
    ours, theirs = assert_same_as_r(DATA, method="pmm", **SHORT | arguments)
    assert_allclose(ours.chains.mean, theirs.chains.mean, atol=1e-12)
    assert_allclose(ours.chains.variance, theirs.chains.variance, atol=1e-12)
    assert ours.method == theirs.method


def test_a_stream_is_shared_between_the_engines():
    mixed, native = mx.RStream(3), mx.RStream(3)
    for engine in (rb, mx, rb):
        imp = engine.mice(NUMBERS, m=2, seed=mixed)
        assert_same_imputations(mx.mice(NUMBERS, m=2, seed=native), imp)
    assert imp.seed is None


def test_a_run_without_a_seed_can_be_repeated():
    imp = rb.mice(NUMBERS, m=2, maxit=1)
    assert_same_imputations(mx.mice(NUMBERS, m=2, maxit=1, seed=imp.seed), imp)


def test_dates_and_flags_come_back_in_their_types():
    days = pd.Timestamp("2020-01-01") + pd.to_timedelta((NUMBERS.x0 * 99).round(), unit="D")
    data = NUMBERS.assign(x0=days, x1=(NUMBERS.x1 > 0).astype("boolean").mask(NUMBERS.x1.isna()))
    ours, theirs = assert_same_as_r(data, method="pmm", **SHORT)
    assert_frame_equal(ours.complete(1), theirs.complete(1))
    assert theirs.complete(1).dtypes.equals(data.dtypes)


def test_hostile_names_and_levels_change_nothing_and_never_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {"a": HOSTILE, "b": "file.create('ran')", "flag": "if", "group": 0, "grade": ""}
    level = "+file.create('ran')"
    odd = DATA.assign(
        flag=DATA.flag.cat.rename_categories(["NA", "é \\"]),
        group=DATA.group.cat.rename_categories(["p", level, "r"]),
    ).rename(columns=names)
    plain = rb.mice(DATA, method={"a": "~ I(b * (group == 'q'))", "flag": "pmm"}, **SHORT)
    method = {HOSTILE: f"""~ I(`file.create('ran')` * (`0` == "{level}"))""", "if": "pmm"}
    imp = rb.mice(odd, method=method, **SHORT)
    for name, other in names.items():
        assert_array_equal(imp.chains.draws[str(other)], plain.chains.draws[name])
    assert imp.method[HOSTILE] == method[HOSTILE]
    # This method pastes the names of dummies, and so the levels, into a formula.
    clustered = odd[[HOSTILE, 0]].assign(site=np.arange(60) // 10)
    matrix = np.array([[0, 1, -2], [0] * 3, [0] * 3])
    imp = rb.mice(clustered, m=1, maxit=1, method="2l.lmer", predictor_matrix=matrix, seed=1)
    assert imp.complete(1).notna().all(axis=None)
    assert not list(tmp_path.iterdir())


def test_a_passive_method_can_make_up_odd_labels():
    bins = pd.cut(NUMBERS.x0, [-9, 0, 9], labels=["(-9,0]", "(0,9]"], ordered=False)
    arguments = {"method": {"bins": "~ cut(x0, c(-9, 0, 9))"}}
    in_r = "method = c('pmm', 'pmm', '', '', '~ cut(x0, c(-9, 0, 9))')"
    assert_is_the_script(NUMBERS.assign(bins=bins), arguments, in_r)


def test_events_and_missing_cells_are_reported_in_the_users_names():
    data = NUMBERS.assign(**{"x 4": NUMBERS.x0 * 2, "a text": ["u v", "w"] * 30})
    with pytest.warns(mx.MimextWarning) as caught:
        imp = rb.mice(data, **SHORT)
    said = "\n".join(str(w.message) for w in caught if w.category is mx.RFaultWarning)
    assert "left 12 of 12 cells of 'x 4' missing" in said
    assert "took 'a text' for constant because it is text" in said
    logged = imp.logged_events[["meth", "out"]].to_numpy().tolist()
    assert logged == [["constant", "a text"], ["collinear", "x 4"]]
    assert imp.method["x 4"] == ""
    assert not imp.predictor_matrix["x 4"].any()
    with pytest.warns(rb.RWarning, match="logged events"):
        kept = rb.mice(data.drop(columns="a text"), remove_collinear=False, **SHORT)
    assert kept.complete(1).notna().all(axis=None)
    assert "x 4" in set(kept.logged_events.out)


def test_cells_behind_an_unimputed_predictor_are_reported():
    with pytest.warns(mx.RFaultWarning, match=r"left \d of 12 cells of 'x0' missing"):
        rb.mice(NUMBERS, method={"x1": ""}, **SHORT)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"donor": 3}, "Did you mean 'donors'"),
        ({"sede": 3}, "Did you mean 'seed'"),
        ({"blots": {"a": {"ntree": 3}}}, "Unknown option of pmm"),
        ({"method": "2l.pam"}, "Did you mean '2l.pan'"),
        ({"method": "robust"}, "R's mice has no method 'robust'"),
        ({"method": "rf", "draw_rule": "linux" if sys.platform == "darwin" else "macos"}, "cannot"),
        ({"method": {"a": "~ I(file.create('ran'))"}}, "calls file.create"),
        ({"method": {"a": "~ b + 1"}}, r"Write it as ~ I\(...\)"),
        ({"formulas": "a ~ file.create('ran')"}, "file.create"),
        ({"formulas": "a ~ ifelse(b > 50, 'a', 'f()')"}, "only letters"),
    ],
)
def test_refusals(arguments, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(mx.MimextError, match=message):
        rb.mice(DATA, **SHORT, **arguments)
    assert not list(tmp_path.iterdir())


def test_an_option_of_another_method_is_pointed_out():
    with pytest.warns(mx.MimextWarning, match="'mtry' has no effect: it is an option of rf"):
        rb.mice(NUMBERS, mtry=2, **SHORT)


def test_the_oracle_sees_a_changed_cell_and_a_changed_stream():
    ours, theirs = assert_same_as_r(NUMBERS, method={"x1": "norm"}, **SHORT)

    def nudged(name, amount):
        draws = ours.chains.draws | {name: ours.chains.draws[name] + amount}
        return replace(ours, chains=replace(ours.chains, draws=draws))

    assert_same_imputations(nudged("x1", 1e-10), theirs)
    for name, amount in [("x0", 1e-14), ("x1", 1e-7), ("x1", np.nan)]:
        with pytest.raises(AssertionError, match=f"Column '{name}' differs"):
            assert_same_imputations(nudged(name, amount), theirs)
    with pytest.raises(AssertionError, match="stream ends elsewhere"):
        assert_same_imputations(replace(ours, last_seed_value=mx.RStream(1).random_seed), theirs)


@pytest.mark.parametrize("labels", [["high BP", "normal"], ["<5", "5"]])
def test_a_stand_in_keeps_the_order_of_the_levels(labels):
    data = mx.datasets.nhanes2()
    data["hyp"] = data.hyp.cat.rename_categories(labels)
    source = "function(d) as.integer(mice::mice(d, 1, seed = 1, printFlag = FALSE)$imp$hyp[[1]])"
    np.testing.assert_array_equal(
        rb.mice(data, 1, seed=1).chains.draws["hyp"][0] + 1, rb.call(source, data)
    )
