"""Making and inspecting mids objects in R."""

import warnings

import numpy as np

import mimext as mx
import mimext_rbridge as rb


def run_r(code, *arguments):
    """R code that sees mice's names, and the arguments as a, b and c."""
    names = ", ".join("abc"[: len(arguments)])
    source = f"""function({names}) {{
        scope <- list2env(as.list(environment()), parent = asNamespace("mice"))
        for (name in c("nhanes", "nhanes2", "boys")) scope[[name]] <- getExportedValue("mice", name)
        suppressWarnings(eval(quote({{ {code} }}), scope))
    }}"""
    return rb.call(source, *arguments)


def made_in_r(folder, code, *arguments, name="made.rds"):
    """The mids object that R code gives, saved under `name` and read here."""
    path = folder / name
    run_r(f"saveRDS({{ {code} }}, {str(path)!r})", *arguments)
    return mx.read_mids(path)


def quietly(function, *arguments, **options):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", mx.MimextWarning)
        return function(*arguments, **options)


def assert_identical(one, other):
    """The same draws, traces and stream, to the last bit."""
    assert one.chains.draws.keys() == other.chains.draws.keys()
    for name, draws in one.chains.draws.items():
        np.testing.assert_array_equal(draws, other.chains.draws[name], strict=True)
    np.testing.assert_array_equal(one.chains.mean, other.chains.mean)
    np.testing.assert_array_equal(one.chains.variance, other.chains.variance)
    np.testing.assert_array_equal(one.last_seed_value, other.last_seed_value)
