import numpy as np
import pytest

import mimext as mx
import mimext_rbridge as rb
from tests.tables import masked, normal_table

DATA = normal_table(400, 4) * [1, 10, 100, 1]
PATTERNS = np.array([[0, 1, 1, 0], [1, 0, 1, 1], [0, 0, 0, 1]])
IN_R = "function(x, seed, ...) { set.seed(seed); mice::ampute(x, ...)$amp }"


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"mech": "MCAR", "prop": 0.7},
        {"mech": "MNAR", "prop": 0.2, "type": "LEFT"},
        {"patterns": PATTERNS, "freq": [0.2, 0.5, 0.3], "type": ["MID", "TAIL", "RIGHT"]},
        {"patterns": PATTERNS, "weights": PATTERNS * [1, -2, 0.5, 3], "std": False},
        {"patterns": PATTERNS, "bycases": False, "prop": 0.2},
        {"cont": False},
        {"cont": False, "patterns": PATTERNS[:2], "odds": np.array([[1, 3, np.nan], [2, 1, 1]])},
    ],
)
def test_the_same_cells_go_missing_as_in_r(options):
    in_r = {
        name: np.array(value) if isinstance(value, list) else value
        for name, value in options.items()
    }
    for seed in range(5):
        expected = rb.call(IN_R, DATA, seed, **in_r)
        np.testing.assert_array_equal(mx.ampute(DATA, seed=seed, **options).amp, expected)


def test_a_constant_column_does_not_let_units_decide():
    data = DATA.assign(same=1.0)
    with pytest.warns(mx.CorrectionWarning, match="unscaled-scores"):
        a, b = (mx.ampute(d, seed=1).amp.isna() for d in (data, data * [1000, 1, 1, 1, 1]))
    assert a.equals(b)
    with pytest.warns(mx.RFaultWarning):
        faulty = mx.ampute(data, seed=1, match_r=True).amp
    np.testing.assert_array_equal(faulty, rb.call(IN_R, data, 1))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"data": masked(DATA)}, "'x0' has missing or infinite"),
        ({"prop": 30}, "prop must be"),
        ({"mech": "MAT"}, "Did you mean 'MAR'"),
        ({"patterns": [1, 1, 1, 1]}, "0 for at least one column"),
        ({"patterns": [0, 1]}, "4 wide"),
        ({"freq": [1, 2]}, "freq must be 4 numbers"),
        ({"bycases": False, "prop": 0.5}, "Lower prop"),
    ],
)
def test_bad_input(options, message):
    with pytest.raises(mx.InputError, match=message):
        mx.ampute(**{"data": DATA, **options})
