"""Incomplete tables for tests, seeded."""

from pathlib import Path

import numpy as np
import pandas as pd

AWKWARD = Path(__file__).parent / "data" / "awkward"


def normal_table(n=120, k=4, seed=0, rho=0.5):
    """Complete, equicorrelated normal columns x0, x1, ..."""
    rng = np.random.default_rng(seed)
    values = np.sqrt(rho) * rng.normal(size=(n, 1)) + np.sqrt(1 - rho) * rng.normal(size=(n, k))
    return pd.DataFrame(values, columns=[f"x{j}" for j in range(k)])


def mixed_table(n=150, seed=0):
    """Complete: two numbers, a binary, an unordered and an ordered factor."""
    x = normal_table(n, 5, seed)
    return pd.DataFrame(
        {
            "a": x.x0,
            "b": 50 + 10 * x.x1,
            "flag": pd.cut(x.x2, [-9, 0, 9], labels=["no", "yes"], ordered=False),
            "group": pd.cut(x.x3, [-9, -0.5, 0.5, 9], labels=["p", "q", "r"], ordered=False),
            "grade": pd.cut(x.x4, [-9, -0.7, 0, 0.7, 9], labels=["I", "II", "III", "IV"]),
        }
    )


def masked(data, columns=None, share=0.2, seed=1):
    """With cells missing completely at random."""
    rng = np.random.default_rng(seed)
    data = data.copy()
    for name in data.columns if columns is None else columns:
        data[name] = data[name].mask(rng.permutation(len(data)) < share * len(data))
    return data


def awkward(name, **levels):
    """One of the tables on which mice goes wrong, and the hidden values of its column y."""
    types = {column: pd.CategoricalDtype(order) for column, order in levels.items()}
    data, truth = (
        pd.read_csv(folder / f"{name}.csv", dtype=types, keep_default_na=False, na_values=["NA"])
        for folder in (AWKWARD, AWKWARD / "truth")
    )
    return data, truth.y[data.y.isna()]


def recovery(imp, truth, column="y"):
    """The correlation of imputed with hidden values; for a category, the share that is right."""
    cells = imp.imp[column]
    if isinstance(truth.dtype, pd.CategoricalDtype):
        return np.mean([(cells[number] == truth).mean() for number in cells])
    return np.mean([np.corrcoef(cells[number].astype(float), truth)[0, 1] for number in cells])


def sites(sizes, seed=0, numbers=3, unmeasured="a"):
    """Sites "a", "b" and so on, with `y` missing throughout one of them."""
    rng, codes = np.random.default_rng(seed), np.repeat(np.arange(len(sizes)), sizes)
    data = pd.DataFrame(rng.normal(size=(codes.size, numbers))).add_prefix("x")
    y = data.sum(axis=1) + codes + rng.normal(size=codes.size)
    site = pd.Categorical.from_codes(codes, list("abcdef")[: len(sizes)])
    return data.assign(site=site, y=y.mask(site == unmeasured))
