import numpy as np
import pandas as pd
import pytest

import mimext as mx
from tests.tables import masked, mixed_table, normal_table

DATA = masked(mixed_table(60), ["a", "group"])
WORDY = [f"{value:.2f}" for value in DATA.b[1:]] + ["n/a"]
LEVELS = pd.Categorical(np.arange(6000) % 1500)

CASES = [
    ({"method": "pnm"}, "Unknown method 'pnm'. Did you mean 'pmm'"),
    ({"method": "2l.pan"}, "no native version. mimext_rbridge.mice"),
    ({"method": "norm"}, "'group' has 3 categories, but norm is for numeric columns"),
    ({"method": {"a": "logreg"}}, "'a' is numeric, but logreg"),
    ({"method": ["pmm", "pmm"]}, "2 methods for 5 columns"),
    ({"method": {"grupo": "pmm"}}, "Did you mean 'group'"),
    ({"method": 3}, "must be a name, a list or a dict"),
    ({"method": "~ a"}, "belongs to one column"),
    ({"speed": 500}, "Unknown argument 'speed'. Did you mean 'seed'"),
    ({"predictorMatrix": 1}, "Did you mean 'predictor_matrix'"),
    ({"printFlag": False}, "Did you mean 'progress'"),
    ({"pred": 1}, "Did you mean 'predictor_matrix'"),
    ({"method": "PMM"}, "Did you mean 'pmm'"),
    ({"method": "mean"}, r"\(--method group=pmm\)"),
    ({"data": DATA.assign(**{"a note": np.nan})}, r"\(--method 'a note='\)"),
    ({"blocks": "a"}, "blocks must be a list"),
    ({"blocks": []}, "blocks is empty"),
    ({"visit_sequence": 3}, "visit_sequence must be a list"),
    ({"default_method": None}, "default_method must be a list"),
    ({"predictor_matrix": {"a": None}}, "must be a list, not None"),
    ({"predictor_matrix": [[0, 1], [1]]}, r"shape \(2,\), not \(5, 5\)"),
    ({"donor": 3}, "Did you mean 'donors'"),
    ({"donors": 0}, "donors must be a whole number of at least 1"),
    ({"blots": {"a": {"ntree": 3}}}, "Unknown option of pmm"),
    ({"m": 0}, "m must be a whole number"),
    ({"maxit": 2.5}, "maxit must be a whole number"),
    ({"m": 10**12}, "imputations would need .* Lower m"),
    ({"match_r": "False"}, "must be True or False"),
    ({"predictor_matrix": np.ones((2, 2))}, r"shape \(2, 2\), not \(5, 5\)"),
    ({"predictor_matrix": np.full((5, 5), 0.5)}, "must hold 1 for a predictor"),
    ({"predictor_matrix": mx.make_predictor_matrix(DATA).drop(columns="b")}, "'b' must be among"),
    ({"visit_sequence": [1, 2]}, "takes column names, not positions"),
    (
        {"visit_sequence": ["a"], "predictor_matrix": {"a": "b"}},
        "visit_sequence leaves out 'group'",
    ),
    ({"where": DATA.isna()[::-1]}, "another row index"),
    ({"ignore": [True]}, "ignore has 1 rows"),
    ({"ignore": np.ones(60, bool)}, "no observed value to learn from"),
    ({"data_init": DATA}, "data_init has no value for some cells of column 'a'"),
    ({"post": {"a": lambda draws: draws}}, r"a function of \(draws, rows\)"),
    ({"post": {"a": "squeeze(x)"}}, "must be mimext.squeeze"),
    ({"post": {"a": lambda draws, _: draws * np.inf}}, "inf from 'pmm' and its post-processing"),
    ({"post": {"a": lambda draws, _: draws * np.nan}}, "'a' got nan"),
    ({"post": {"group": lambda draws, _: ["z"] * len(draws)}}, "no level 'z'"),
    ({"data": DATA.iloc[:0]}, "empty: it has 0 rows"),
    ({"data": "cohort.csv"}, "use mimext.read_table"),
    ({"data": DATA.set_axis([1, "1", *"xyz"], axis=1)}, "More than one column is named '1'"),
    ({"data": DATA.assign(b=DATA.b.mask(DATA.index == 17, -np.inf))}, "'b' has -inf in row 17"),
    ({"data": DATA.assign(b=DATA.b * 1e200)}, "too large to square"),
    ({"data": DATA.assign(b=DATA.b * 1e-200)}, "too small to square"),
    ({"data": DATA.assign(b=np.nan)}, "'b' has no observed values"),
    ({"data": DATA.assign(b=WORDY)}, "numbers as text, along with 'n/a'"),
    ({"data": DATA.assign(b=[*DATA.b[1:], "?"])}, r"'b' holds values such as .*'\?'"),
    ({"data": masked(normal_table(6000)).assign(site=LEVELS)}, "1,500 levels, and the limit"),
]


@pytest.mark.parametrize(("arguments", "message"), CASES)
def test_the_message_names_the_cause(arguments, message):
    with pytest.raises(mx.InputError, match=message):
        mx.mice(**{"data": DATA, "seed": 1, **arguments})


def test_too_many_design_columns_are_refused():
    sites = {f"s{j}": pd.Categorical((np.arange(4000) * (j + 1)) % 997) for j in range(6)}
    with pytest.raises(mx.LimitError, match="design columns, and the limit is 5,000"):
        mx.mice(masked(normal_table(4000)).assign(**sites))


@pytest.mark.parametrize("number", [0, 6, -1, 1.0, True])
def test_imputations_are_numbered_from_one(number):
    with pytest.raises(mx.InputError, match="numbered 1 to 5"):
        mx.mice(DATA, method="pmm", seed=1).complete(number)


def test_an_option_of_a_method_not_in_use_is_pointed_out():
    with pytest.warns(mx.MimextWarning, match="'ntree' has no effect"):
        mx.mice(DATA, method="pmm", ntree=5, seed=1)


def test_a_column_that_no_formula_imputes_is_pointed_out():
    with pytest.warns(mx.MimextWarning, match="'group' .* in no block or formula"):
        mx.mice(DATA, formulas="a ~ b", seed=1)


def test_an_edit_of_the_methods_is_never_lost():
    dry = mx.mice(DATA, maxit=0, seed=1)
    with pytest.raises(mx.InputError, match="cannot be edited"):
        dry.method["a"] = "norm"
    kept, nested = dry.method, {"method": dry.method}
    kept["a"] = nested["method"]["a"] = "norm"
    assert (kept["a"], nested["method"]["a"], dry.method["a"]) == ("norm", "norm", "pmm")


def test_a_wide_table_suggests_a_method_that_suits_a_category():
    data = normal_table(20, 30).assign(kind=pd.Categorical([None, *"abc"] * 5))
    with pytest.raises(mx.InputError, match="Use 'cart' or 'rf'"):
        mx.mice(data, seed=1)
    assert mx.mice(data, 1, "cart", maxit=1, seed=1).complete(1).kind.notna().all()


def test_draws_that_post_has_sorted_go_back_to_their_rows():
    imp = mx.mice(DATA, 1, "pmm", seed=1, post={"a": lambda draws, _: draws.sort_values()})
    assert imp.complete(1).equals(mx.mice(DATA, 1, "pmm", seed=1).complete(1))
