import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import mimext as mx
from tests.oracle import assert_same_imputations
from tests.results.in_r import assert_identical, made_in_r, quietly
from tests.tables import masked, mixed_table, normal_table

IN_R = "mice.mids(mice(a, m = 2, maxit = 2, seed = 3, print = FALSE), b, maxit = 2, print = FALSE)"


def run(train):
    return mx.mice(train, m=2, maxit=2, seed=3)


def recovered(imp, truth, name):
    return np.mean(
        [np.corrcoef(t[name][imp.where[name]], truth[name][imp.where[name]])[0, 1] for t in imp]
    )


@settings(derandomize=True, max_examples=12, deadline=None)
@given(st.integers(0, 3), st.integers(0, 3), st.integers(0, 99), st.sampled_from([None, "pmm"]))
def test_continuing_is_one_longer_run(first, second, seed, method):
    data = masked(mixed_table(70, seed))
    options = {
        "m": 2,
        "method": method,
        "seed": seed,
        "donors": 3,
        "post": {"b": mx.squeeze(45, 60)},
    }
    start = quietly(mx.mice, data, maxit=first, **options)
    continued = quietly(start.resume, second)
    assert_identical(continued, quietly(mx.mice, data, maxit=first + second, **options))
    assert_identical(start, quietly(mx.mice, data, maxit=first, **options))
    assert continued.seed == seed


def test_r_forgets_the_options_of_the_first_call(tmp_path):
    data = masked(normal_table())
    start = mx.mice(data, m=2, maxit=1, seed=3, donors=2)
    first = "mice(a, m = 2, maxit = 1, seed = 3, donors = 2, print = FALSE)"
    with pytest.warns(mx.RFaultWarning, match="forgotten-options"):
        as_r = start.resume(match_r=True)
    assert_same_imputations(as_r, made_in_r(tmp_path, f"mice.mids({first}, print = FALSE)", data))
    with pytest.warns(mx.CorrectionWarning, match="donors=2"):
        kept = start.resume()
    reminded = made_in_r(tmp_path, f"mice.mids({first}, donors = 2, print = FALSE)", data)
    assert_same_imputations(kept, reminded)
    assert_identical(start.resume(donors=2), kept)
    assert (kept.seed, as_r.seed) == (3, None)


@pytest.mark.filterwarnings("error::mimext.MimextWarning")
@pytest.mark.parametrize("case", ["several", "one cell", "first column"])
def test_new_rows_get_rs_cells_where_r_is_sound(tmp_path, case):
    table = normal_table(130).assign(f=mixed_table(130, 5).flag)
    train, new = (masked(part, table.columns[:4]) for part in (table[:100], table[100:]))
    if case != "several":
        new = table[100:101].assign(x2=np.nan) if case == "one cell" else new.assign(x0=np.nan)
    ours = run(train).resume(2, new[new.columns[::-1]])
    assert_same_imputations(ours, made_in_r(tmp_path, IN_R, train, new))
    pd.testing.assert_frame_equal(ours.data, new)
    assert ours.complete(2).notna().all(axis=None)


def test_new_categories_get_rs_cells_on_request(tmp_path):
    train, new = (
        masked(mixed_table()[:110]),
        masked(mixed_table()[110:]).assign(group=lambda t: t.group.mask(np.ones(40, bool))),
    )
    ours = quietly(run(train).resume, 2, new, match_r=True)
    assert_same_imputations(ours, made_in_r(tmp_path, IN_R, train, new))


def test_a_column_that_was_complete_gets_a_model(tmp_path):
    table = normal_table(400, rho=0.9)
    train, new = masked(table[:200], ["x1"]), masked(table[200:], ["x0", "x1"], 0.4)
    with pytest.warns(mx.RFaultWarning, match="new-cells-without-model"):
        as_r = run(train).resume(2, new, match_r=True)
    assert_same_imputations(as_r, made_in_r(tmp_path, IN_R, train, new))
    with pytest.warns(mx.CorrectionWarning, match="new-cells-without-model"):
        ours = run(train).resume(2, new)
    assert abs(recovered(as_r, table[200:], "x0")) < 0.3
    assert recovered(ours, table[200:], "x0") > 0.75
    assert quietly(run(train).resume, 2, new, method={"x0": "norm"}).method["x0"] == "norm"


def test_a_column_that_is_all_missing_starts_from_the_training_values(tmp_path):
    table = normal_table(400, rho=0.8) + 1000
    train, new = masked(table[:200]), masked(table[200:], ["x0"], 0.5).assign(x3=np.nan)
    with pytest.warns(mx.RFaultWarning, match="wild-starts"):
        as_r = run(train).resume(2, new, match_r=True)
    assert_same_imputations(as_r, made_in_r(tmp_path, IN_R, train, new))
    start = mx.mice(train, m=2, seed=1, method="norm")
    assert quietly(start.resume, 2, new, match_r=True).imp["x0"].mean(axis=None) < 990
    with pytest.warns(mx.CorrectionWarning, match="wild-starts"):
        assert start.resume(2, new).imp["x0"].mean(axis=None) == pytest.approx(1000, abs=0.3)


def test_a_column_that_is_not_imputed_stays_missing():
    table = masked(normal_table(100, 2))
    start = quietly(
        mx.mice, table[:70], method={"x1": ""}, predictor_matrix={"x0": []}, seed=1, maxit=1
    )
    ours = quietly(start.resume, 2, table[70:])
    assert ours.complete(1).x1.equals(table.x1[70:])
    assert "new-cells-not-imputed" in " ".join(ours.logged_events.out)


def test_new_rows_keep_their_labels_identifiers_and_types():
    days = pd.Timestamp("2020-01-01") + pd.to_timedelta(np.arange(100) * 37 % 100, "D")
    table = mixed_table(100).assign(id=[f"p{i}" for i in range(100)], day=days)
    start = quietly(mx.mice, masked(table[:80], ["a", "group", "day"]), m=2, maxit=1, seed=1)
    new = table[80:].assign(day=pd.NaT, flag=table.flag.astype(str)).set_axis(["same"] * 20)
    completed = quietly(start.resume, 3, new).complete(1)
    assert completed.dtypes.equals(table.dtypes)
    assert completed.id.tolist() == table.id[80:].tolist()
    assert completed.index.equals(new.index)
    assert completed.day.isin(days).all()


def test_one_pass_over_rows_with_several_gaps_is_flagged():
    table = masked(normal_table(), share=0.4)
    with pytest.warns(mx.MimextWarning, match="maxit=5"):
        run(table[:90]).resume(newdata=table[90:])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"maxit": -1}, "maxit must be"),
        ({"donor": 3}, "Did you mean 'donors'"),
        ({"method": "norm"}, "keeps its methods"),
        ({"newdata": mixed_table(5).drop(columns="a")}, "see 'a'"),
        ({"newdata": mixed_table(5).assign(group="z")}, "no level 'z'"),
        ({"newdata": mixed_table(5).assign(a=-np.inf)}, "infinite"),
        ({"newdata": mixed_table(5)[:0]}, "at least one row"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(mx.InputError, match=message):
        mx.mice(masked(mixed_table()), method="pmm", maxit=0, seed=1).resume(**arguments)
