from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster

import mimext as mx
from mimext.engine.streams import derived_stream
from mimext.methods import registry
from tests.oracle import assert_same_imputations
from tests.results.in_r import assert_identical, made_in_r
from tests.tables import masked, mixed_table, normal_table

DATA = masked(mixed_table(100))


def test_each_chain_is_what_r_draws_from_that_stream(tmp_path):
    imp = mx.parallel_mice(DATA, m=3, maxit=2, seed=5)
    state = derived_stream(5, 3).random_seed
    code = (
        "assign('.Random.seed', as.integer(b), globalenv()); mice(a, 1, maxit = 2, print = FALSE)"
    )
    theirs = made_in_r(tmp_path, code, DATA, state.astype(float))
    for name, draws in theirs.chains.draws.items():
        np.testing.assert_array_equal(imp.chains.draws[name][2:], draws)
    imp.save(tmp_path / "ours.rds")
    continued = made_in_r(
        tmp_path, "mice.mids(readRDS(a), print = FALSE)", str(tmp_path / "ours.rds")
    )
    assert_same_imputations(imp.resume(), continued)
    assert "separate streams" in mx.load(tmp_path / "ours.rds").origin.caveats[0]


def test_the_number_of_workers_and_of_chains_changes_nothing():
    one, three = (mx.parallel_mice(DATA, m=4, maxit=2, seed=5, workers=n) for n in (1, 3))
    assert_identical(one, three)
    pd.testing.assert_frame_equal(
        mx.parallel_mice(DATA, m=2, maxit=2, seed=5).complete(2), one.complete(2)
    )
    fresh = mx.parallel_mice(DATA, m=2, maxit=1)
    assert_identical(fresh, mx.parallel_mice(DATA, m=2, maxit=1, seed=fresh.seed))


def test_streams_of_neighbouring_seeds_and_chains_are_unrelated():
    draws = [derived_stream(seed, chain).uniform(4000) for seed in (-1, 0, 1) for chain in range(4)]
    assert np.abs(np.corrcoef(draws) - np.eye(12)).max() < 4 / np.sqrt(4000)


def test_on_a_dask_cluster(monkeypatch):
    monkeypatch.setattr(registry, "_registered", {})

    @dataclass(frozen=True)
    class Uniform(mx.Method):
        def __call__(self, task, stream):
            return stream.uniform(task.wanted.size)

    mx.register_method("uniform", Uniform)
    data = masked(normal_table())
    arguments = {
        "m": 4,
        "seed": 5,
        "method": {"x0": "uniform"},
        "post": {"x1": lambda d, _: d.abs()},
    }
    here = mx.parallel_mice(data, **arguments)
    loopback = {
        "host": "127.0.0.1",
        "dashboard_address": None,
        "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"},
    }
    with LocalCluster(n_workers=2, threads_per_worker=1, **loopback) as cluster:
        assert_identical(
            mx.parallel_mice(data, scheduler=cluster.scheduler_address, **arguments), here
        )
        with Client(cluster) as client:
            assert_identical(mx.parallel_mice(data, scheduler=client, **arguments), here)
            with pytest.raises(mx.InputError, match="not a valid value"):
                mx.parallel_mice(data, scheduler=client, post={"x1": lambda d, _: d * np.inf})


def test_a_correction_is_reported_once():
    data = masked(normal_table()).assign(x1=lambda t: t.x1 * 1e-4)
    with pytest.warns(mx.CorrectionWarning, match="small-units"):
        imp = mx.parallel_mice(data, m=3, maxit=1, seed=1)
    assert (imp.logged_events.kind == "correction").sum() == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"workers": 0}, "workers must be"),
        ({"worker": 2}, "Did you mean 'workers'"),
        ({"scheduler": 3}, "Dask Client"),
        ({"seed": mx.RStream(1)}, "whole number"),
        ({"method": "norm", "workers": 2}, "has 2 categories"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(mx.InputError, match=message):
        mx.parallel_mice(DATA, **arguments)


def test_gross_outliers_are_pointed_out():
    data = masked(normal_table(200), ["x0"])
    data.loc[data.x0.dropna().index[:5], "x0"] = 999
    with pytest.warns(mx.MimextWarning, match="gross-outliers"):
        mx.parallel_mice(data, m=2, maxit=1, seed=1)
