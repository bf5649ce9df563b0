"""The result of an imputation. What goes beyond reading it is imported on first use."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mimext.arrays import FloatArray
from mimext.columns import Table
from mimext.engine.sampler import Chains
from mimext.engine.settings import Settings
from mimext.errors import InputError
from mimext.files import PathLike
from mimext.frames.completion import Completer
from mimext.frames.handout import Methods
from mimext.frames.origin import Origin
from mimext.policy import Event

if TYPE_CHECKING:
    from mimext.frames.analysis.fits import Fits


@dataclass(frozen=True, eq=False, repr=False)
class Mids:
    """A multiply imputed data set: the incomplete table, and m draws for each imputed cell."""

    source: pd.DataFrame  # read it through `data`, which cannot be edited in place
    table: Table
    settings: Settings
    chains: Chains
    events: tuple[Event, ...] = ()
    seed: int | None = None  # None if no one seed gives these draws
    last_seed_value: NDArray[np.int32] | None = None  # R's `.Random.seed` at the end
    origin: Origin | None = None  # None if one call of `mice` here made it

    @property
    def data(self) -> pd.DataFrame:
        """The incomplete table."""
        return self.source.copy(deep=False)

    @property
    def m(self) -> int:
        return self.chains.m

    @property
    def iteration(self) -> int:
        return self.chains.iteration

    @property
    def method(self) -> dict[str, str]:
        """The method of each column (or block), in the form that `mice` takes."""
        return Methods(self.settings.method)

    @property
    def predictor_matrix(self) -> pd.DataFrame:
        matrix, blocks = self.settings.predictor_matrix, list(self.settings.blocks)
        return pd.DataFrame(matrix, index=blocks, columns=list(self.table.names))

    @property
    def visit_sequence(self) -> list[str]:
        return list(self.settings.visit_sequence)

    @property
    def where(self) -> pd.DataFrame:
        """True for each cell that was to be imputed."""
        mask = np.zeros(self.source.shape, bool)
        for j, name in enumerate(self.table.names):
            mask[self.settings.where[name], j] = True
        return pd.DataFrame(mask, index=self.source.index, columns=self.source.columns)

    @property
    def nmis(self) -> "pd.Series[int]":
        return self.source.isna().sum()

    @property
    def imp(self) -> dict[Any, pd.DataFrame]:
        """By column, the imputed cells: a row for each, and a column for each imputation."""
        return {label: self._completer.imputed(j) for j, label in enumerate(self.source.columns)}

    @property
    def chain_mean(self) -> pd.DataFrame:
        """The mean of each column's draws, by iteration and imputation. Levels count from 1."""
        return self._trace(self.chains.mean + [column.is_factor for column in self.table.columns])

    @property
    def chain_var(self) -> pd.DataFrame:
        return self._trace(self.chains.variance)

    def _trace(self, values: FloatArray) -> pd.DataFrame:
        numbers = [range(1, self.iteration + 1), range(1, self.m + 1)]
        index = pd.MultiIndex.from_product(numbers, names=["iteration", "imputation"])
        return pd.DataFrame(values.reshape(-1, values.shape[2]), index, self.source.columns)

    @property
    def logged_events(self) -> pd.DataFrame:
        """R's `loggedEvents`, each with a kind: note, advice, correction, fault or distrust."""
        names = ["it", "im", "dep", "meth", "kind", "out"]
        events = pd.DataFrame([event[: len(names)] for event in self.events], columns=names)
        return events.astype({"it": int, "im": int} | dict.fromkeys(events.columns[2:], "str"))

    @property
    def distrusted(self) -> pd.DataFrame:
        """The observed cells that `robust` took for outliers: their column and value, by row."""
        from mimext.frames.distrusted import distrusted_cells

        return distrusted_cells(self)

    @cached_property
    def _completer(self) -> Completer:
        return Completer(self.source, self.table, self.settings.where, self.chains)

    def complete(self, action: int | str = 1, include: bool = False) -> Any:
        """Imputation 1 to m as a table, or all of them: "long", "stacked", "broad", "repeated".

        "all" gives a dict by number. `include` puts the incomplete table first, as number 0.
        """
        return self._completer.complete(action, include)

    def completed_values(self, name: str) -> FloatArray:
        """One column in every imputation, encoded: shape (m, n)."""
        values = np.tile(self.table.values[self.table.names.index(name)], (self.m, 1))
        values[:, self.settings.where[name]] = self.chains.draws[name]
        return values

    def __iter__(self) -> Iterator[pd.DataFrame]:
        return (self.complete(number) for number in range(1, self.m + 1))

    def __len__(self) -> int:
        return self.m

    def __repr__(self) -> str:
        from mimext.frames.display import mids_text

        return mids_text(self)

    def _repr_html_(self) -> str:
        from mimext.frames.display import mids_html

        return mids_html(self)

    def lm(self, formula: str, **options: Any) -> "Fits":
        """R's `with(imp, lm(formula))`, ready for `pool`."""
        from mimext.frames.analysis.linear import lm

        return lm(self, formula, **options)

    def glm(self, formula: str, family: Any = "gaussian", **options: Any) -> "Fits":
        """R's `with(imp, glm(formula, family))`."""
        from mimext.frames.analysis.generalized import glm

        return glm(self, formula, family, **options)

    def coxph(self, formula: str, **options: Any) -> "Fits":
        """R's `with(imp, coxph(Surv(time, status) ~ ...))`."""
        from mimext.frames.analysis.cox import coxph

        return coxph(self, formula, **options)

    def lmrob(self, formula: str, **options: Any) -> "Fits":
        """MM regression, as R's `with(imp, robustbase::lmrob(formula))`."""
        from mimext.frames.robust import lmrob

        return lmrob(self, formula, **options)

    def apply(self, fit: Callable[[pd.DataFrame], Any], **options: Any) -> "Fits":
        """Any model: `fit` takes a completed table and returns a statsmodels result."""
        from mimext.frames.analysis.foreign import apply

        return apply(self, fit, **options)

    def resume(self, maxit: int = 1, newdata: pd.DataFrame | None = None, **options: Any) -> "Mids":
        """R's `mice.mids`: run more iterations, or impute new rows without learning from them."""
        from mimext.frames.resume import resume

        return resume(self, maxit, newdata, **options)

    def filter(self, rows: Any) -> "Mids":
        """The rows where a boolean mask is true."""
        from mimext.frames.reshape import filter_rows

        return filter_rows(self, rows)

    def assign(self, **columns: Any) -> "Mids":
        """With further columns, each a function of a completed table or fixed values."""
        from mimext.frames.reshape import assign

        return assign(self, columns)

    def save(self, path: PathLike) -> None:
        """Write everything to a file that `mimext.load` opens; if it ends in .rds, one for R."""
        from mimext.frames.storage import save

        save(self, path)


def check_is_mids(imp: object) -> None:
    if not isinstance(imp, Mids):
        raise InputError(f"This takes the result of mice, not {type(imp).__name__}.")
