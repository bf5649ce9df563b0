"""How often the 95% interval covers a slope where mice has a fault, by default and in live R.

    python -m benchmarks.coverage

Each replicate has 200 rows, 30% of y missing completely at random, m = 5 and maxit = 1.
"""

import warnings
from collections.abc import Callable
from dataclasses import dataclass

import click
import numpy as np
import pandas as pd

import mimext as mx
import mimext_rbridge as rb

N = 200


@dataclass(frozen=True)
class Scenario:
    """y = units * (x + z / 2 + noise), with standard normal z, and x normal or else binary."""

    method: str
    units: float = 1.0
    origin: float = 0.0  # of x
    noise: float = 0.5
    tied: bool = False  # x is binary and z is left out
    graded: bool = False  # y is x's group, and the analysis compares the groups' means

    def sample(self, rng: np.random.Generator) -> pd.DataFrame:
        x, z, noise = rng.normal(size=(3, N))
        if self.graded:
            group = rng.integers(0, 3, N)
            x, y = group + self.noise * x, pd.Series(pd.Categorical.from_codes(group, [*"abc"]))
        else:
            x = np.float64(x > 0) if self.tied else x
            y = pd.Series(self.units * (x + self.noise * (z + noise)))
        data = pd.DataFrame({"x": x + self.origin, "z": z, "y": y.mask(rng.random(N) < 0.3)})
        return data.drop(columns="z") if self.tied else data

    def covers(self, imp: mx.Mids) -> bool:
        formula, term = ("x ~ y", "yb") if self.graded else ("y ~ .", "x")
        row = mx.pool(imp.lm(formula)).summary(conf_int=True).loc[term]
        return bool(row.conf_low <= self.units <= row.conf_high)


SCENARIOS = {
    "Control, pmm": Scenario("pmm"),
    "Control, norm": Scenario("norm"),
    "Control, midastouch": Scenario("midastouch"),
    "Control, polyreg": Scenario("polyreg", graded=True),
    "Units x 0.005, pmm": Scenario("pmm", units=0.005),
    "Units x 10,000, midastouch": Scenario("midastouch", units=1e4),
    "Offset 2020, midastouch": Scenario("midastouch", origin=2020),
    "Offset 2020, polyreg": Scenario("polyreg", origin=2020, graded=True),
    "Strong predictor, pmm": Scenario("pmm", noise=0.07),
    "Strong predictor, norm": Scenario("norm", noise=0.07),
    "Tied scores, pmm": Scenario("pmm", tied=True),
}


def coverage(scenario: Scenario, mice: Callable[..., mx.Mids], replicates: int) -> float:
    """Both engines get the same samples and seeds."""
    covered = 0
    with warnings.catch_warnings(action="ignore", category=mx.MimextWarning):
        for seed in range(replicates):
            data = scenario.sample(np.random.default_rng(seed))
            covered += scenario.covers(mice(data, method=scenario.method, maxit=1, seed=seed))
    return covered / replicates


@click.command(help=__doc__)
@click.option("--replicates", default=2000, show_default=True, help="R gets a quarter as many.")
def main(replicates: int) -> None:
    click.echo("| Case | mimext | R |\n|---|---|---|")
    for name, scenario in SCENARIOS.items():
        ours = coverage(scenario, mx.mice, replicates)
        click.echo(f"| {name} | {ours:.3f} | {coverage(scenario, rb.mice, replicates // 4):.3f} |")


if __name__ == "__main__":
    main()
