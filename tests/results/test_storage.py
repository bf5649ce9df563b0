import datetime as dt
import json
import subprocess
import sys
import uuid
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import mimext as mx
import mimext_rbridge as rb
from mimext.frames.encoding import encode
from tests.oracle import assert_same_imputations
from tests.results.in_r import assert_identical, made_in_r, quietly, run_r
from tests.results.saved import every_type, kept_data, kept_settings
from tests.tables import masked, mixed_table, normal_table

VERSION_1 = Path(__file__).parents[1] / "data" / "version-1.mids"
SMALL = masked(normal_table(12, 2))


def again(imp, folder):
    imp.save(folder / "run.mids")
    return mx.load(folder / "run.mids")


def assert_same_frame(one, other):
    pd.testing.assert_frame_equal(
        one, other, check_exact=True, check_index_type=True, check_column_type=True
    )
    assert repr(one.to_numpy(object).tolist()) == repr(other.to_numpy(object).tolist())


def test_every_type_returns_and_continues_alike(tmp_path):
    data = every_type().assign(
        arrow=pd.array([None, *range(11)], "int64[pyarrow]"),
        sparse=pd.arrays.SparseArray([0, 1.5] * 6),
    )
    data.attrs = {"source": ("survey", 2)}
    imp = quietly(mx.mice, data, maxit=2, **kept_settings(data))
    loaded = again(imp, tmp_path)
    assert_same_frame(loaded.data, data)
    assert_same_frame(loaded.complete(2), imp.complete(2))
    assert repr((loaded.settings, loaded.events, loaded.seed)) == repr(
        (imp.settings, imp.events, 11)
    )
    assert loaded.data.attrs == data.attrs
    assert_identical(loaded.resume(2), imp.resume(2))


@pytest.mark.parametrize(
    "index",
    [
        pd.RangeIndex(24, 0, -2, name="n"),
        pd.Index(
            [1, "a", 2.5, None, np.nan, (1, 2), b"x", True, pd.NA, np.int8(3), uuid.UUID(int=1), 1]
        ),
        pd.Index(
            [
                pd.Timestamp("2020-01-01 01:00:00.000000001", tz="Asia/Tokyo"),
                pd.Timedelta(1),
                pd.Period("2020Q1"),
                pd.Interval(0, 1),
                dt.timedelta(1),
                pd.NaT,
            ]
            * 2
        ),
        pd.date_range("2020-03-25", periods=12, tz="dateutil/UTC", freq="2D"),
        pd.date_range("2020-03-25", periods=12, tz="Europe/Paris", name=("a", 1)),
        pd.period_range("2020", periods=12, freq="Q-NOV"),
        pd.interval_range(0, 12, closed="left"),
        pd.CategoricalIndex(list("ab") * 6, ["b", "a"], ordered=True),
        pd.MultiIndex.from_product(
            [["a", None], pd.date_range("2020", periods=6)], names=["g", None]
        ),
    ],
    ids=lambda index: type(index).__name__,
)
def test_labels_return(tmp_path, index):
    data = SMALL.set_axis(index).set_axis(index[:2] if index.is_unique else [0, ("a", 1)], axis=1)
    assert_same_frame(again(mx.mice(data, maxit=1, seed=1), tmp_path).data, data)


def test_formulas_options_and_the_policy_return(tmp_path):
    data = masked(mixed_table())
    arguments = {"formulas": ["a ~ b * flag", "b + flag ~ a"], "exclude": [1.5], "match_r": True}
    imp = quietly(
        mx.mice,
        data,
        maxit=1,
        seed=1,
        where=data.isna() | (data.a > 2).to_numpy()[:, None],
        **arguments,
    )
    loaded = again(imp, tmp_path)
    assert repr(loaded.settings) == repr(imp.settings)
    assert_identical(quietly(loaded.resume), quietly(imp.resume))


def test_the_version_1_file_opens_and_continues_as_r_does():
    """Never write this file again: it stands for the files that users have."""
    imp, data = mx.load(VERSION_1), kept_data()
    assert_same_frame(imp.data, data)
    assert (imp.m, imp.iteration, imp.seed) == (2, 2, 11)
    as_numbers = pd.DataFrame(dict(zip(data, encode(data).values, strict=True)))
    theirs = quietly(rb.mice, as_numbers, maxit=3, **kept_settings(data))
    assert_same_imputations(imp.resume(), theirs)
    assert imp.complete(1).notna().all(axis=None)


def test_the_core_dependencies_suffice(tmp_path):
    code = (
        "import sys; sys.modules.update(pyarrow=None, rdata=None); import mimext as mx;"
        "mx.load(sys.argv[1]).save(sys.argv[2])"
    )
    subprocess.run([sys.executable, "-c", code, VERSION_1, tmp_path / "copy"], check=True)
    assert_identical(mx.load(tmp_path / "copy"), mx.load(VERSION_1))


@pytest.mark.parametrize("name", ["run.mids", "run.rds"])
def test_a_post_function_is_not_lost_in_silence(tmp_path, name):
    post = {"x0": lambda draws, rows: draws.abs()}
    imp = mx.mice(SMALL, maxit=1, seed=1, post=post)
    with pytest.warns(mx.MimextWarning, match="only its name is saved"):
        imp.save(tmp_path / name)
    loaded = mx.load(tmp_path / name)
    with pytest.raises(mx.InputError, match=r"resume\(post="):
        loaded.resume()
    assert_identical(loaded.resume(post=post), imp.resume())
    if name.endswith("rds"):
        with pytest.raises(mx.MimextError, match="was a Python function"):
            run_r("mice.mids(readRDS(a), print = FALSE)", str(tmp_path / name))


def test_a_failed_save_keeps_the_old_file(tmp_path):
    imp = mx.mice(SMALL, maxit=1, seed=1)
    imp.save(tmp_path / "run")
    with pytest.raises(mx.InputError, match="cannot be saved"):
        replace(imp, settings=replace(imp.settings, options={"odd": object()})).save(
            tmp_path / "run"
        )
    assert_identical(mx.load(tmp_path / "run"), imp)
    assert [path.name for path in tmp_path.iterdir()] == ["run"]


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.floats(0, 1, exclude_max=True), st.booleans())
def test_a_damaged_file_is_refused_or_unharmed(tmp_path_factory, share, cut):
    content = bytearray(VERSION_1.read_bytes())
    place = int(share * len(content))
    content[place] ^= 0x10
    path = tmp_path_factory.getbasetemp() / "damaged"
    path.write_bytes(content[:place] if cut else content)
    try:
        loaded = mx.load(path)
    except mx.InputError:
        return
    assert_identical(loaded, mx.load(VERSION_1))
    assert_same_frame(loaded.data, kept_data())


def rewritten(path, **changes):
    with zipfile.ZipFile(VERSION_1) as old, zipfile.ZipFile(path, "w") as new:
        for name in old.namelist():
            content = old.read(name)
            new.writestr(
                name, json.dumps(json.loads(content) | changes) if name == "mids.json" else content
            )
    return path


def test_newer_and_foreign_files(tmp_path):
    with pytest.raises(mx.InputError, match=r"version 2.*Upgrade"):
        mx.load(rewritten(tmp_path / "newer", version=2, data={"unheard of": []}))
    with pytest.raises(mx.InputError, match="damaged"):
        mx.load(rewritten(tmp_path / "odd", seed={"eval": ["1"]}))
    SMALL.to_pickle(tmp_path / "pickled")
    np.savez(tmp_path / "arrays.npz", x=[1])
    for name in ("pickled", "arrays.npz"):
        with pytest.raises(mx.InputError, match="not written by"):
            mx.load(tmp_path / name)
    with pytest.raises(mx.InputError, match="No such file"):
        mx.load(tmp_path / "absent")


def test_r_completes_pools_and_continues_ours(tmp_path):
    data = masked(mixed_table(), ["a", "flag", "group"]).assign(
        count=pd.array([None, *range(149)], "Int64") % 9
    )
    imp = quietly(
        mx.mice,
        data,
        m=3,
        maxit=2,
        seed=4,
        formulas=["a ~ poly(b, 2) + flag", "flag + count ~ . - group"],
    )
    path = str(tmp_path / "ours.rds")
    imp.save(path)
    completed, pooled = run_r(
        """x <- readRDS(a); capture.output(print(x), summary(x))
        list(complete(x, 2), summary(pool(with(x, lm(a ~ b + flag)))))""",
        path,
    )
    pd.testing.assert_frame_equal(
        completed, imp.complete(2), check_dtype=False, check_index_type=False
    )
    ours = mx.pool(imp.lm("a ~ b + flag")).summary()
    np.testing.assert_allclose(
        ours[["estimate", "std_error", "df"]], pooled[["estimate", "std.error", "df"]]
    )
    assert_same_imputations(
        imp.resume(), made_in_r(tmp_path, "mice.mids(readRDS(a), print = FALSE)", path)
    )


def test_every_type_reaches_r_and_returns(tmp_path):
    data = every_type()
    imp = quietly(mx.mice, data, maxit=1, **kept_settings(data))
    imp.save(tmp_path / "ours.rds")
    returned = made_in_r(
        tmp_path, "x <- readRDS(a); stopifnot(!anyNA(complete(x))); x", str(tmp_path / "ours.rds")
    )
    for name, draws in imp.chains.draws.items():
        np.testing.assert_array_equal(returned.chains.draws[name], draws)
    assert returned.complete(1).zoned.tolist() == imp.complete(1).zoned.tolist()


def test_a_long_table_reaches_r(tmp_path):
    imp = mx.mice(masked(normal_table(10_001, 2)), m=1, maxit=1, seed=1)
    imp.save(tmp_path / "long.rds")
    code = "mice.mids(readRDS(a), print = FALSE)$imp$x0[['1']]"
    np.testing.assert_array_equal(
        run_r(code, str(tmp_path / "long.rds")), imp.resume().imp["x0"][1]
    )


def test_text_that_r_cannot_hold_is_refused(tmp_path):
    imp = quietly(mx.mice, SMALL.assign(text=["a\0", "b"] * 6), maxit=0)
    with pytest.raises(mx.InputError, match="NUL"):
        imp.save(tmp_path / "run.rds")
