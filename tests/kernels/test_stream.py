import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import mimext as mx
import mimext_rbridge as rb


@pytest.mark.parametrize("seed", [0, 1, -7, 241103414, 2**31 - 1])
def test_draws_and_state_equal_r(seed):
    in_r = rb.call(
        """function(seed) {
            set.seed(seed)
            list(u = runif(700), z = rnorm(5000), p = sample(70000), s = sample(50, 7),
                 r = sample(65536, 99, TRUE), one = sample(1, 2, TRUE), state = .Random.seed)
        }""",
        seed,
    )
    stream = mx.RStream(seed)
    np.testing.assert_array_equal(stream.uniform(700), in_r["u"])
    np.testing.assert_allclose(stream.normal(5000), in_r["z"], rtol=1e-15)
    np.testing.assert_array_equal(stream.sample(70000) + 1, in_r["p"])
    np.testing.assert_array_equal(stream.sample(50, 7) + 1, in_r["s"])
    np.testing.assert_array_equal(stream.sample(65536, 99, replace=True) + 1, in_r["r"])
    np.testing.assert_array_equal(stream.sample(1, 2, replace=True) + 1, in_r["one"])
    np.testing.assert_array_equal(stream.random_seed, in_r["state"])


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    st.integers(0, 999), st.integers(0, 40), st.integers(-1, 1), st.integers(0, 900), st.booleans()
)
def test_samples_equal_r_where_the_number_of_bits_changes(seed, bits, beside, size, replace):
    n = max(2**bits + beside, 1)
    size = size if replace else min(size, n)
    source = """function(seed, n, size, replace) {
        set.seed(seed); list(values = sample.int(n, size, replace), next_one = runif(1))
    }"""
    in_r, stream = rb.call(source, seed, float(n), size, replace), mx.RStream(seed)
    np.testing.assert_array_equal(stream.sample(n, size, replace) + 1, in_r["values"])
    assert stream.uniform(1)[0] == in_r["next_one"]


def test_a_small_share_of_very_many_skips_repeats_as_r_does():
    in_r = rb.call("function() { set.seed(1); sample.int(1e7 + 1, 50000) }")
    np.testing.assert_array_equal(mx.RStream(1).sample(10**7 + 1, 50_000) + 1, in_r)


@pytest.mark.parametrize("df", [1, 2, 3, 7, 8, 26, 27, 500, 100_000])
def test_chi_square_equals_r_in_every_branch(df):
    in_r = rb.call("function(df) { set.seed(3); rchisq(20000, df) }", df)
    stream = mx.RStream(3)
    np.testing.assert_allclose([stream.chi_square(df) for _ in range(20000)], in_r, rtol=1e-13)


@settings(derandomize=True, deadline=None, max_examples=30)
@given(st.integers(-(2**31) + 1, 2**31 - 1), st.integers(1, 700))
def test_a_restored_stream_goes_on_alike(seed, n):
    stream = mx.RStream(seed)
    assert sorted(stream.sample(n)) == list(range(n))
    twin = mx.RStream.from_random_seed(stream.random_seed)
    np.testing.assert_array_equal(twin.normal(5), stream.normal(5))


@pytest.mark.parametrize("seed", [1.5, "1", True, 2**31, float("nan")])
def test_a_bad_seed_is_refused(seed):
    with pytest.raises(mx.InputError, match="seed must be a whole number"):
        mx.RStream(seed)


def test_other_generators_are_refused():
    state = rb.call("function() { on.exit(RNGkind('default')); set.seed(1, 'Wich'); .Random.seed }")
    with pytest.raises(mx.InputError, match="default generators"):
        mx.RStream.from_random_seed(state)
