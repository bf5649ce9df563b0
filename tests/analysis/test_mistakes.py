import warnings

import pytest

import mimext as mx

DATA = mx.datasets.nhanes2()


def test_a_dry_run_is_not_analysed_in_silence():
    with pytest.warns(mx.MimextWarning, match="random starting values"):
        mx.mice(DATA, maxit=0, seed=1).lm("chl ~ bmi")


def test_a_long_table_is_no_dry_run():
    imp = mx.mice(DATA, seed=1)
    with warnings.catch_warnings(action="error", category=mx.MimextWarning):
        fits = mx.as_mids(imp.complete("long", include=True)).lm("chl ~ bmi")
    assert fits.summary().equals(imp.lm("chl ~ bmi").summary())


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda imp: imp.lm("chl ~ np.log(bmi)"), "Did you mean 'log'"),
        (lambda imp: imp.lm("chl ~ C(age)"), "Did you mean 'factor'"),
        (lambda imp: mx.convergence(imp.data), "the result of mice, not DataFrame"),
        (lambda imp: mx.traceplot(imp.data), "the result of mice, not DataFrame"),
        (lambda imp: mx.densityplot(imp.data), "the result of mice, not DataFrame"),
        (lambda imp: mx.xyplot(imp.data, "bmi", "chl"), "the result of mice, not DataFrame"),
    ],
)
def test_the_message_names_the_fix(mistake, message):
    with pytest.raises(mx.InputError, match=message):
        mistake(mx.mice(DATA, seed=1))
