import numpy as np
import pandas as pd
import pytest

import mimext as mx
from mimext.errors import CorrectionWarning, InputError
from tests.oracle import assert_same_as_r
from tests.tables import masked, mixed_table

DATA = masked(mixed_table(), ["a", "flag"])
EXTRA = pd.DataFrame({"wave": np.arange(len(DATA)) % 3.0})


def shifted(ums, data=DATA, **options):
    blots = {"a": {"ums": ums, **options}}
    return mx.mice(data, method={"a": "mnar.norm"}, blots=blots, maxit=1, seed=1)


@pytest.mark.parametrize(
    "options",
    [{"ums": "-3"}, {"ums": "0.02*b-1+2*groupq"}, {"ums": "1-0.7*wave+0.5*grade.L", "umx": EXTRA}],
)
def test_same_as_r(options):
    method, blots = {"a": "mnar.norm", "flag": "mnar.logreg"}, {"a": options, "flag": options}
    assert_same_as_r(DATA, method=method, blots=blots, m=3, maxit=2, match_r=False)


def test_draws_move_by_the_stated_amount():
    data = DATA.assign(**{"x-y": np.arange(len(DATA)) % 5.0})
    ums = " - 1.5e-1 * b + 2 - .5*`x-y` + 3*wave "
    moved = shifted(ums, data, umx={"wave": EXTRA.wave.tolist()}).imp["a"][1]
    expected = (-0.15 * data.b + 2 - 0.5 * data["x-y"] + 3 * EXTRA.wave)[data.a.isna()]
    np.testing.assert_allclose(moved - shifted("0", data).imp["a"][1], expected, atol=1e-12)


def test_the_shift_favours_the_second_category_whatever_its_name():
    data = DATA.assign(flag=DATA.flag.cat.rename_categories(["low", "high"]))
    arguments = {"method": {"flag": "mnar.logreg"}, "blots": {"flag": {"ums": "20"}}, "maxit": 1}
    with pytest.warns(CorrectionWarning, match="sorted-levels"):
        assert (mx.mice(data, seed=1, **arguments).imp["flag"] == "high").all(axis=None)
    _, in_r = assert_same_as_r(data, **arguments)
    assert (in_r.imp["flag"] == "low").all(axis=None)


@pytest.mark.parametrize(
    ("ums", "options", "message"),
    [
        (None, {}, "need the shift as text"),
        ("", {}, "exactly one constant"),
        ("2*b", {}, "exactly one constant"),
        ("1+2", {}, "exactly one constant"),
        ("1+b", {}, r"Cannot read '\+b'"),
        ("1 2*b", {}, "Cannot read"),
        ("1+2*b*b", {}, "Cannot read"),
        ("1e999", {}, "Cannot read"),
        ("1+2*exp(b)", {}, r"Unknown term.*'exp\(b\)'"),
        ("1+2*grupq", {}, "Did you mean 'groupq'"),
        ("1+2*w", {"umx": [1, 2]}, "DataFrame or a dict"),
        ("1+2*w", {"umx": {"w": [1, 2]}}, "must have 150 values"),
        ("1+2*w", {"umx": {"w": DATA.a}}, "be finite wherever 'a' is imputed"),
        ("1+2*w", {"umx": {"w": DATA.group}}, "must hold numbers"),
    ],
)
def test_bad_specifications_are_explained(ums, options, message):
    with pytest.raises(InputError, match=message):
        shifted(ums, **options)
