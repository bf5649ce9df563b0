import numpy as np
import pandas as pd
import pytest

import mimext as mx
from tests.oracle import assert_same_imputations
from tests.results.in_r import made_in_r, quietly, run_r
from tests.tables import masked, mixed_table

DATA = masked(mixed_table(60), ["a", "flag", "grade"]).set_axis([f"r{i}" for i in range(60)])


def run(seed=1, **arguments):
    return quietly(mx.mice, DATA, **{"m": 3, "maxit": 2, "method": "pmm", "seed": seed} | arguments)


def in_r(seed=1, m=3, maxit=2):
    return f"mice(a, m = {m}, maxit = {maxit}, method = 'pmm', seed = {seed}, print = FALSE)"


def test_filter_is_rs(tmp_path):
    ours = run().filter(lambda data: data.a > 0)
    theirs = made_in_r(tmp_path, f"filter.mids({in_r()}, a > 0)", DATA)
    assert_same_imputations(ours, theirs)
    pd.testing.assert_frame_equal(ours.complete(2), run().complete(2)[DATA.a > 0])
    ours, theirs = (
        run().filter(DATA.b > 50),
        made_in_r(tmp_path, f"filter.mids({in_r()}, b > 50)", DATA),
    )
    in_turn = made_in_r(
        tmp_path, "mice.mids(readRDS(a), print = FALSE)", str(tmp_path / "made.rds")
    )
    assert_same_imputations(quietly(ours.resume, match_r=True), in_turn)
    assert ours.seed is None


def test_filter_down_to_a_missing_time():
    times = pd.Series(pd.date_range("2020-01-01", periods=60, freq="7h"), DATA.index)
    imp = quietly(mx.mice, DATA[["b"]].assign(t=times.mask(DATA.a.isna())), method="norm", seed=1)
    pd.testing.assert_frame_equal(
        imp.filter(DATA.a.isna()).complete(1), imp.complete(1)[DATA.a.isna()]
    )


def test_assign_derives_each_imputation(tmp_path):
    columns = {
        "product": lambda t: t.a * t.b,
        "high": lambda t: t["product"] > 0,
        "centred": lambda t: t.a - t.a.mean(),
        "band": lambda t: pd.cut(t.a, [-9, 0, 9], labels=["low", "high"]),
        "whole": lambda t: t.a.round().astype(int),
        "word": lambda t: np.where(t.a > 0, "up", "down"),
        "site": "A",
        "order": np.arange(60),
    }
    imp = run()
    derived = imp.assign(**columns)
    for before, after in zip(imp, derived, strict=True):
        pd.testing.assert_frame_equal(after, before.assign(**columns), check_dtype=False)
    assert derived.data["product"].isna().equals(DATA.a.isna())
    assert derived.imp["high"].index.equals(imp.imp["a"].index[(imp.imp["a"] > 0).any(axis=1)])
    assert imp.data.shape == DATA.shape
    derived.save(tmp_path / "derived.rds")
    in_r = run_r("complete(readRDS(a), 3)$centred", str(tmp_path / "derived.rds"))
    np.testing.assert_array_equal(in_r, derived.complete(3).centred)
    with pytest.raises(mx.InputError, match="Resume first"):
        derived.resume()
    assert imp.assign(site="A").resume().complete(1).site.eq("A").all()


def test_as_mids_undoes_the_long_format_in_any_row_order(tmp_path):
    imp = run()
    long = imp.complete("long", include=True)
    shuffled = pd.concat([long[:60], long[60:].sample(frac=1, random_state=0)])
    for table in (long, shuffled):
        pd.testing.assert_frame_equal(mx.as_mids(table).complete("long", include=True), long)
    theirs = made_in_r(tmp_path, "as.mids(a)", long)
    for ours in (mx.as_mids(long), mx.as_mids(long.drop(columns=".id"))):
        for name, draws in theirs.chains.draws.items():
            np.testing.assert_array_equal(ours.chains.draws[name], draws)
    assert mx.as_mids(long).method == theirs.method


def test_as_mids_keeps_observed_cells_that_were_imputed_and_can_be_continued():
    long = run(where=DATA.isna() | (np.arange(60) < 4)[:, None]).complete("long", include=True)
    imp = mx.as_mids(long.assign(key=long[".id"]))
    pd.testing.assert_frame_equal(imp.complete("long", include=True).drop(columns="key"), long)
    continued = quietly(imp.resume, seed=1)
    assert continued.predictor_matrix.key.eq(0).all()
    assert not continued.imp["a"].equals(imp.imp["a"])


def test_ibind_is_rs(tmp_path):
    ours = mx.ibind(run(), run(2, m=2, maxit=3))
    theirs = made_in_r(tmp_path, f"ibind({in_r()}, {in_r(2, 2, 3)})", DATA)
    assert_same_imputations(ours, theirs)
    pd.testing.assert_frame_equal(ours.chain_mean, theirs.chain_mean, check_column_type=False)


def long():
    return run().complete("long", include=True)


@pytest.mark.parametrize(
    ("action", "message"),
    [
        (lambda: run().filter(DATA.b > 999), "no row"),
        (lambda: run().filter([True]), "1 rows"),
        (lambda: run().assign(a=1), "already"),
        (lambda: run().assign(z=[1, 2]), "one value for each"),
        (lambda: run().assign(z=DATA.b[::-1]), "another row index"),
        (lambda: run().assign(z=lambda t: pd.qcut(t.a, 3)), "other categories"),
        (lambda: mx.as_mids(run().complete("long")), "include=True"),
        (lambda: mx.as_mids(long()[:-1]), "different numbers of rows"),
        (lambda: mx.as_mids(long(), imp="imp"), "Did you mean '.imp'"),
        (lambda: mx.as_mids(long().assign(**{".id": range(240)})), "same rows"),
        (lambda: mx.as_mids(long(), where="none"), "outside where"),
        (lambda: mx.ibind(run(), run()), "same seed"),
        (lambda: mx.ibind(run(), run(2, donors=2)), "options"),
        (lambda: mx.ibind(run(), run(2).filter(DATA.b > 50)), "data"),
        (lambda: mx.ibind(run(), DATA), "two or more"),
    ],
)
def test_refusals(action, message):
    with pytest.raises(mx.InputError, match=message):
        action()
