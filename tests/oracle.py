"""Holds mimext to the real mice."""

import copy
import warnings

import numpy as np

import mimext as mx
import mimext_rbridge as rb

TOLERANCE = 1e-8  # of a column's spread
DONOR_METHODS = {"pmm", "midastouch", "rf", "cart", "sample", "2lonly.pmm"}


def assert_same_as_r(data, **arguments):
    """Run both engines, assert the same cells and final stream, and return (ours, R's).

    `match_r` is True and `seed` is 1 unless given. A shared stream advances once.
    """
    arguments = {"match_r": True, "seed": 1} | arguments
    for_r = arguments | {"seed": copy.deepcopy(arguments["seed"])}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        ours, theirs = mx.mice(data, **arguments), rb.mice(data, **for_r)
    assert_same_imputations(ours, theirs)
    return ours, theirs


def assert_same_imputations(ours, theirs):
    for column, values in zip(theirs.table.columns, theirs.table.values, strict=True):
        mine, rs = ours.chains.draws[column.name], theirs.chains.draws[column.name]
        assert mine.shape == rs.shape, f"Column {column.name!r}: {mine.shape}, in R {rs.shape}"
        allowed = 0 if _is_exact(theirs.settings, column) else TOLERANCE * _spread(values, rs)
        differs = ~np.isclose(mine, rs, rtol=0, atol=allowed, equal_nan=True)
        if differs.any():
            chain, cell = np.argwhere(differs)[0]
            row = theirs.table.row_label(theirs.settings.where[column.name][cell])
            raise AssertionError(
                f"Column {column.name!r} differs from R in {differs.sum()} of {differs.size} "
                f"cells, first in imputation {chain + 1}, row {row}: {mine[chain, cell]}, "
                f"in R {rs[chain, cell]}"
            )
    assert np.array_equal(ours.last_seed_value, theirs.last_seed_value), (
        "The cells agree, but the random stream ends elsewhere than R's"
    )


def _is_exact(settings, column):
    methods = {settings.method[b] for b, names in settings.blocks.items() if column.name in names}
    return column.is_factor or (methods <= DONOR_METHODS and column.name not in settings.post)


def _spread(values, draws):
    """Of the observed values, or of R's draws if those have none."""
    for numbers in (values, draws):
        if np.unique(finite := numbers[np.isfinite(numbers)]).size > 1:
            return finite.std()
    return 0
