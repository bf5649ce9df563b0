import numba
import numpy as np
import pytest

from mimext.kernels.elementary import exp, log


def over_array(function):
    @numba.njit
    def apply(values):
        results = np.empty_like(values)
        for i in range(values.size):
            results[i] = function(values[i])
        return results

    return apply


RANDOM = np.random.default_rng(1)
EDGES = [0.0, -0.0, 1.0, -1.0, np.inf, -np.inf, np.nan, 5e-324, 1e308, -1e308, 709.78, 710, -746]


@pytest.mark.parametrize(
    ("ours", "theirs", "values"),
    [
        (exp, np.exp, [RANDOM.uniform(-750, 709, 50_000), RANDOM.normal(size=50_000)]),
        (log, np.log, [2 ** RANDOM.uniform(-1074, 1023, 50_000), RANDOM.uniform(0, 3, 50_000)]),
    ],
)
def test_is_within_about_one_unit_in_the_last_place(ours, theirs, values):
    values = np.concatenate([*values, EDGES])
    with np.errstate(all="ignore"):
        exact = theirs(values.astype(np.longdouble))
        rounded = exact.astype(float)
    results, finite = over_array(ours)(values), np.isfinite(rounded)
    np.testing.assert_array_equal(results[~finite], rounded[~finite])
    errors = np.abs(results[finite] - exact[finite]) / np.spacing(np.abs(rounded[finite]))
    assert errors.max() < 1.5
