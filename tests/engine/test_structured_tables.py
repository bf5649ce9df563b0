"""Survey-like tables, whose predictors are exactly dependent in many ways."""

import numpy as np
import pandas as pd
import pytest

import mimext as mx
import mimext_rbridge as rb
from tests.oracle import assert_same_imputations

pytestmark = pytest.mark.filterwarnings("ignore::mimext.MimextWarning")


def survey(seed):
    rng = np.random.default_rng(seed)
    n = rng.choice([60, 120, 300])
    skipped, (a, b) = rng.random(n) < 0.3, rng.integers(1, 6, (2, n))
    columns = {
        "a": a,
        "b": b,
        "total": a + b,
        "band": pd.Categorical(np.digitize(a, [2, 4])),
        "site": pd.Categorical(np.arange(n) % rng.integers(3, 6)),
        "first": pd.Categorical(np.where(skipped, "n/a", rng.choice(["no", "yes"], n))),
        "second": pd.Categorical(np.where(skipped, "n/a", rng.choice(["high", "low"], n))),
        "amount": np.where(skipped, 0, rng.lognormal(size=n)),
        "asked": ~skipped,
    }
    data = pd.DataFrame(columns).sample(rng.integers(3, 7), axis=1, random_state=rng)
    gaps = [rng.random(n) < 0.2, skipped, columns["site"] == 0, a == 1][rng.integers(4)]
    return data.assign(y=pd.Series(a + rng.normal(size=n)).mask(gaps))


@pytest.mark.parametrize("match_r", [False, True])
def test_a_run_gives_the_cells_of_r_or_says_why_not(match_r):
    compared = 0
    for seed in range(200):
        data, arguments = survey(seed), {"method": "norm", "m": 1, "maxit": 1, "seed": seed}
        imp = mx.mice(data, **arguments, match_r=match_r)
        if "correction" not in set(imp.logged_events.kind):
            assert_same_imputations(imp, rb.mice(data, **arguments))
            compared += 1
    assert compared > 80
