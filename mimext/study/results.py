"""The records of a finished study, and the tables made from them."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from mimext.arrays import FloatArray
from mimext.errors import warn
from mimext.files import replacing
from mimext.methods.task import whole_number
from mimext.study import measures
from mimext.study.design import FULL_DATA, Design
from mimext.study.frames import as_data_frame
from mimext.study.replicate import PER_TERM, draw_replicate

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Numbers = dict[str, FloatArray]  # a column for each number, with a row for each replicate


@dataclass(frozen=True, eq=False, repr=False)
class Results:
    """`replicates` has a row for each scenario, replicate and method, in that order."""

    design: Design
    folder: Path
    replicates: pd.DataFrame

    def __repr__(self) -> str:
        return (
            f"<Results of {self.design.title!r}: {len(self.design.scenarios)} scenarios, "
            f"{len(self.design.labels)} methods, {len(self.failures)} failures>"
        )

    @cached_property
    def summary(self) -> pd.DataFrame:
        """A row for each scenario, method and term. Each measure has its `_mcse` beside it."""
        numbers = range(1, len(self.design.scenarios) + 1)
        return pd.DataFrame([row for number in numbers for row in self._summary_rows(number)])

    @cached_property
    def failures(self) -> pd.DataFrame:
        """Each replicate in which a method failed, with the seed of its imputation."""
        columns = ["scenario", "replicate", "method", "seed", "error"]
        return self.replicates.loc[self.replicates["error"] != "", columns].reset_index(drop=True)

    @cached_property
    def faults(self) -> pd.DataFrame:
        """In how many replicates each fault of mice was corrected, or reproduced for match_r."""
        keys = ["scenario", "method"]
        events = self.replicates.melt(keys, ["corrected", "reproduced"], "outcome", "fault")
        events = events[events["fault"] != ""]
        events = events.assign(fault=events["fault"].str.split()).explode("fault")
        return events.groupby([*keys, "fault", "outcome"]).size().reset_index(name="replicates")

    def data(self, scenario: int, replicate: int) -> pd.DataFrame:
        """The incomplete table of one replicate, for `mimext.mice` with a record's seed."""
        scenarios = self.design.scenarios
        chosen = scenarios[whole_number("scenario", scenario, 1, len(scenarios)) - 1]
        number = whole_number("replicate", replicate, 1, chosen.replicates)
        return as_data_frame(draw_replicate(self.design, chosen, number).table)

    def figure(self, scenario: int) -> "Figure":
        """One scenario's densities, boxplots and calibration curves."""
        from mimext.study.figures import distributions

        number = whole_number("scenario", scenario, 1, len(self.design.scenarios))
        return distributions(self.numbers(number))

    def numbers(self, scenario: int) -> dict[str, Numbers]:
        """One scenario's numbers by method. They are NaN where a replicate failed."""
        start, stop = self.replicates["scenario"].searchsorted([scenario, scenario + 1])
        rows = self.replicates.iloc[start:stop].select_dtypes("float")
        labels, values = self.design.labels, rows.to_numpy().T
        return {
            label: dict(zip(rows.columns, values[:, place :: len(labels)], strict=True))
            for place, label in enumerate(labels)
        }

    def write_table(self, name: str, table: pd.DataFrame) -> None:
        with replacing(self.folder / name) as temporary:
            table.to_csv(temporary, index=False, float_format="%.8g")

    def report_failures(self) -> None:
        if len(self.failures):
            self.write_table("failures.csv", self.failures)
            first = self.failures.iloc[0]
            warn(
                f"{len(self.failures):,} of {len(self.replicates):,} analyses failed, and are left "
                "out of their methods' measures. failures.csv lists each with its seed. The first, "
                f"{first['method']} in scenario {first['scenario']}: {first['error']}"
            )

    def _summary_rows(self, number: int) -> Iterator[dict[str, Any]]:
        scenario, by_method = self.design.scenarios[number - 1], self.numbers(number)
        terms = self.design.population.model(scenario).terms
        for label, numbers in by_method.items():
            done = ~np.isnan(numbers["estimate_b0"])
            keys = {"scenario": number, **asdict(scenario), "method": label}
            predictions = measures.of_predictions(
                numbers["prediction_mse"][done], numbers["leaky_cv_mse"][done]
            )
            predictions.update(_added("added_mse", "prediction_mse", numbers, by_method))
            for j, term in enumerate(terms):
                found = measures.of_coefficient(*(numbers[f"{n}_b{j}"][done] for n in PER_TERM))
                found.update(_added("added_bias", f"estimate_b{j}", numbers, by_method))
                row = {**keys, "term": term, "failed": int((~done).sum())}
                for name, measure in {**predictions, **found}.items():
                    row[name], row[f"{name}_mcse"] = measure
                yield row


def _added(
    name: str, column: str, numbers: Numbers, by_method: dict[str, Numbers]
) -> dict[str, measures.Measure]:
    """The mean difference from the full data, if run. Pairing makes its error small."""
    if FULL_DATA not in by_method:
        return {}
    differences = numbers[column] - by_method[FULL_DATA][column]
    return {name: measures.mean(differences[~np.isnan(differences)])}
