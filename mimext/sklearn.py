"""`MiceImputer`, a scikit-learn transformer."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd

from mimext.columns import Column, Table
from mimext.engine.rowwise import RowImputer
from mimext.engine.sampler import Chains
from mimext.engine.settings import DEFAULT_METHODS, MethodChoice, is_passive, missing_rows
from mimext.engine.streams import Keys, mixed
from mimext.errors import InputError, require
from mimext.frames.completion import Completer
from mimext.frames.mice import ARGUMENTS, mice
from mimext.frames.mids import Mids
from mimext.frames.newdata import (
    encode_new_rows,
    identifiers,
    imputed_columns,
    in_types_of,
    with_methods_for,
)
from mimext.frames.post import as_post
from mimext.methods.registry import method_class
from mimext.methods.task import whole_number
from mimext.policy import Policy

require("sklearn", "sklearn")
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin  # noqa: E402
from sklearn.utils.validation import check_is_fitted, validate_data  # noqa: E402


class MiceImputer(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """One imputation by chained equations, with models that learn from the rows of `fit` alone.

    `fit_transform` gives `mice(X, m=1, seed=random_state).complete(1)`. In `transform`, a row's
    result depends on nothing but that row's values and label, and the fit.

    Parameters
    ----------
    method, predictor_matrix, maxit, visit_sequence, default_method, post, blots
        As in `mimext.mice`. An array's columns are named "x0", "x1" and so on.
    options : dict, optional
        For the methods and for screening, such as `{"donors": 3}`.
    random_state : int, RandomState or Generator, optional
        A number is R's seed.

    Attributes
    ----------
    mids_ : Mids
        The run on the training rows, with its traces and events.
    n_iter_ : int
    n_features_in_ : int
    feature_names_in_ : ndarray of str
    """

    def __init__(
        self,
        method: MethodChoice = None,
        *,
        predictor_matrix: Any = None,
        maxit: int = 5,
        visit_sequence: str | Iterable[Any] | None = None,
        default_method: Sequence[str] = DEFAULT_METHODS,
        post: Mapping[Any, Any] | None = None,
        blots: Mapping[Any, Mapping[str, Any]] | None = None,
        options: Mapping[str, Any] | None = None,
        random_state: Any = None,
    ) -> None:
        self.method = method
        self.predictor_matrix = predictor_matrix
        self.maxit = maxit
        self.visit_sequence = visit_sequence
        self.default_method = default_method
        self.post = post
        self.blots = blots
        self.options = options
        self.random_state = random_state

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def fit(self, X: Any, y: Any = None) -> Self:  # noqa: N803
        """Impute the training rows, and keep them. `y` is not used."""
        options = dict(self.options or {})
        for name in options.keys() & set(ARGUMENTS):
            raise InputError(f"options are for the methods, and {name!r} is not one of theirs.")
        imp = mice(
            self._frame(X, reset=True),
            1,
            self.method,
            self.predictor_matrix,
            maxit=whole_number("maxit", self.maxit, least=1),
            seed=_seed(self.random_state),
            visit_sequence=self.visit_sequence,
            default_method=self.default_method,
            post=self.post,
            blots=self.blots,
            **options,
        )
        self._imputer = self._row_imputer(imp)
        self._known = np.unique(_keys(imp.table, imp.table.columns), return_index=True)
        self.mids_, self.n_iter_ = imp, imp.iteration
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Any:  # noqa: N803
        imp = self.fit(X).mids_
        if _is_numeric(imp.table):
            return np.column_stack(self._imputer.completed.values)
        return imp.complete(1)

    def transform(self, X: Any) -> Any:  # noqa: N803
        """An array of floats; or a DataFrame, if any column is not a number."""
        check_is_fitted(self)
        imp, data = self.mids_, self._frame(X, reset=False)
        new = encode_new_rows(imp, data)
        values = self._filled(data, new)
        if _is_numeric(imp.table):
            return values.T.copy()
        where = missing_rows(new)
        draws = {name: v[np.newaxis, where[name]] for name, v in zip(where, values, strict=True)}
        history = np.empty((0, 1, len(draws)))
        typed = in_types_of(imp, data, new)
        return Completer(typed, new, where, Chains(draws, history, history)).complete(1, False)

    def _filled(self, given: pd.DataFrame, new: Table) -> Any:
        """Shape (columns, rows). A row of the training data gets the draws that it got in `fit`."""
        values, imputer = np.array(new.values), self._imputer
        keys = _keys(new, imputer.training.columns)
        incomplete = np.asarray(np.isnan(values).any(axis=0))
        known, places = self._known
        nearest = known.searchsorted(keys).clip(max=known.size - 1)
        again = (incomplete & (known[nearest] == keys)).nonzero()[0]
        for own, drawn in zip(values, imputer.completed.values, strict=True):
            cells = again[np.isnan(own[again])]
            own[cells] = drawn[places[nearest[cells]]]
        incomplete[again] = False
        if (rows := incomplete.nonzero()[0]).size:
            fresh = Table(new.columns, tuple(values.take(rows, axis=1)), new.row_labels[rows])
            data = (
                in_types_of(self.mids_, given, new).iloc[rows] if imputer.settings.post else given
            )
            post = {n: as_post(step, n, data, fresh) for n, step in imputer.settings.post.items()}
            policy = Policy()
            draws = imputer.impute(fresh, keys[rows], post, policy)
            policy.issue_warnings()
            for own, drawn in zip(values, draws.values(), strict=True):
                own[rows[np.isnan(own[rows])]] = drawn[0]
        return values

    def _frame(self, given: Any, reset: bool) -> pd.DataFrame:
        """Checked as scikit-learn does, but a DataFrame keeps its types."""
        typed = isinstance(given, pd.DataFrame)
        numeric = reset or _is_numeric(self.mids_.table)
        checked = validate_data(
            self,
            given,
            reset=reset,
            skip_check_array=typed,
            dtype=np.float64 if numeric else None,
            ensure_all_finite="allow-nan",
        )
        data = given if typed else pd.DataFrame(checked).infer_objects().add_prefix("x")
        names = data.columns if reset else self.mids_.source.columns
        return data if names.identical(data.columns) else data.set_axis(names, axis=1)

    def _row_imputer(self, imp: Mids) -> RowImputer:
        table, settled = imp.table, imputed_columns(imp.settings) | identifiers(imp)
        complete = [
            n for n, rows in missing_rows(table).items() if not rows.size and n not in settled
        ]
        settings = with_methods_for(table, imp.settings, complete, self.method, self.default_method)
        for name in set(settings.method.values()) - {""}:
            if not is_passive(name) and method_class(name).clustered:
                raise InputError(
                    f"{name} gives a whole cluster one value, so it cannot impute each row on its "
                    "own. Use mimext.mice, and then resume(newdata=...)."
                )
        completed = replace(table, values=tuple(imp.completed_values(n)[0] for n in table.names))
        return RowImputer(table, completed, settings, imp.seed or 0, imp.iteration)


def _is_numeric(table: Table) -> bool:
    return all(column.is_numeric and not column.time for column in table.columns)


def _seed(random_state: Any) -> int | None:
    if isinstance(random_state, np.random.RandomState | np.random.Generator):
        return int(random_state.random() * (2**31 - 1))
    if random_state is None:
        return None
    seed = whole_number("random_state", random_state, least=-(2**31 - 1), most=2**32 - 1)
    return seed if seed < 2**31 else max(seed - 2**32, -(2**31 - 1))  # R's seeds are signed


def _keys(table: Table, training: Sequence[Column]) -> Keys:
    """A hash of each row's values and label."""
    values = np.array(table.values) + 0.0  # no negative zero
    for own, column in zip(values, training, strict=True):
        if column.is_factor:  # a new identifier's code depends on the rows before it
            own[own >= len(column.levels)] = -1
    values[np.isnan(values)] = np.nan  # one of its many bit patterns
    keys: Any = pd.util.hash_pandas_object(table.row_labels).to_numpy()
    for bits in values.view(np.uint64):
        keys = mixed(keys ^ bits) + 1
    return keys
