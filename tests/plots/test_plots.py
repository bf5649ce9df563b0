import matplotlib as mpl
import numpy as np
import pytest
from matplotlib import pyplot as plt

import mimext as mx
from tests.tables import masked, mixed_table

mpl.use("Agg")
DATA = masked(mixed_table(), ["a", "group"]).rename(columns={"b": "$b_{$"})


@pytest.fixture(scope="module")
def imp():
    yield mx.mice(DATA, m=3, method="pmm", seed=1)
    plt.close("all")


def test_densities_integrate_to_one(imp):
    numbers, shares = mx.densityplot(imp)
    assert len(numbers.lines) == len(shares.lines) == 4
    for line in numbers.lines:
        assert np.trapezoid(line.get_ydata(), line.get_xdata()) == pytest.approx(1, abs=0.01)
    observed = DATA.group.value_counts(normalize=True, sort=False)
    np.testing.assert_allclose(shares.lines[-1].get_ydata(), observed)


def test_strips_show_each_imputation_on_the_given_axes(imp):
    _, ax = plt.subplots()
    assert mx.stripplot(imp, "a", ax=ax) is ax
    np.testing.assert_array_equal(ax.collections[2].get_offsets()[:, 1], imp.imp["a"][2])


def test_boxes_mark_the_medians(imp):
    medians = [
        line.get_ydata()[0] for line in mx.bwplot(imp, "a").lines if line.get_linewidth() == 2
    ]
    np.testing.assert_allclose(medians, [DATA.a.median(), *imp.imp["a"].median()])


def test_scatter_separates_imputed_rows_and_keeps_names_as_text(imp):
    ax = mx.xyplot(imp, "$b_{$", "a", imputation=3)
    ax.figure.canvas.draw()  # would fail on the name, were it read as mathematics
    np.testing.assert_array_equal(ax.collections[1].get_offsets()[:, 1], imp.imp["a"][3])
    assert len(ax.collections[0].get_offsets()) == DATA.a.count()


def test_traces_follow_the_chains(imp):
    axes = mx.traceplot(imp)
    assert axes.shape == (2, 2)
    assert axes[0, 0].lines[1].get_ydata()[-1] == pytest.approx(imp.imp["a"][2].mean())
    assert axes[0, 1].lines[1].get_ydata()[-1] == pytest.approx(imp.imp["a"][2].std())


def test_the_pattern_says_when_it_is_cut_short():
    ax = mx.patternplot(DATA, most_patterns=2)
    assert ax.collections[0].get_array().shape == (2, 5)
    assert "2 commonest of 4 patterns" in ax.get_ylabel()


def test_the_wrong_number_of_axes_is_refused(imp):
    with pytest.raises(mx.InputError, match="needs 2 axes"):
        mx.densityplot(imp, ax=plt.subplots()[1])
