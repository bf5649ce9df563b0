"""A parsed formula: its response, its terms, and the design that they give."""

from collections.abc import Iterable, Mapping
from functools import cached_property

import numpy as np

from mimext.arrays import FloatArray
from mimext.columns import Column
from mimext.errors import InputError, listed, unknown
from mimext.formulas.evaluation import Expression, Values
from mimext.formulas.model_matrix import ModelMatrix
from mimext.formulas.syntax import parse
from mimext.formulas.terms import Terms, expand, sum_of
from mimext.formulas.tree import Chain, Name, Node, Prefix, names_in
from mimext.formulas.values import Value
from mimext.policy import Fault, Policy

DOT_TAKES_ALL = Fault(
    "formula-dot",
    "uses all other columns and ignores the rest of the formula",
    "uses the formula as it is written",
)


def parse_formula(text: str, columns: Iterable[Column], values: Values | None = None) -> "Formula":
    """Read "left ~ right". With the table's `values`, terms such as factor(x) know their levels."""
    match parse(text):
        case Chain(left, (("~", right),)):
            return Formula(left, right, {column.name: column for column in columns}, values)
    raise InputError(f"The formula {text!r} needs two sides with one '~' between, as in 'y ~ x'.")


class Formula:
    def __init__(
        self, left: Node, right: Node, columns: Mapping[str, Column], values: Values | None = None
    ) -> None:
        self.left, self.right, self.columns, self._values = left, right, columns, values
        on_left = set(names_in(left))
        self.terms: Terms = expand(right, left, [name for name in columns if name not in on_left])
        self.expressions = tuple(Expression(node, columns) for node in self.terms.variables)
        self.offsets = tuple(Expression(node, columns) for node in self.terms.offsets)
        # A misspelt name would leave in the column that "- name" was meant to take out.
        for name in names_in(right):
            if name != ".":
                Expression(Name(name), columns)

    @property
    def text(self) -> str:
        return f"{self.left.text} ~ {self.right.text}"

    @cached_property
    def variables(self) -> tuple[str, ...]:
        """The columns that the right side reads."""
        parts = self.expressions + self.offsets
        return tuple(dict.fromkeys(name for part in parts for name in part.reads))

    @cached_property
    def imputed_columns(self) -> tuple[str, ...]:
        """The columns on the left of an imputation formula, such as "a + b ~ c"."""
        names = names_in(self.left)
        if self.left.text.replace("`", "") != " + ".join(names).replace("`", ""):
            raise InputError(
                f"The left side of an imputation formula names the columns to impute, as in "
                f"'a + b ~ c', and cannot be {self.left.text!r}. Transform the column beforehand."
            )
        for name in names:
            if name not in self.columns:
                raise unknown("column in the formula:", name, self.columns)
        return names

    def text_to_impute_with(self, policy: Policy) -> str:
        """The formula, or what mice makes of it where it has more than a dot on the right."""
        if "." not in names_in(self.right):
            return self.text
        plain = Formula(self.left, Name("."), self.columns)
        cause = f"has the formula {self.text!r}"
        if plain.terms == self.terms or policy.corrects(
            DOT_TAKES_ALL, self.imputed_columns[0], cause
        ):
            return self.text
        return plain.text

    def predicting(self, name: str) -> "Formula":
        """The imputation model of one column. The others on the left become predictors."""
        if not self.terms.intercept or self.offsets:
            raise InputError(
                f"An imputation model always has an intercept and never an offset. Take the '0', "
                f"'- 1' or offset() out of {self.text!r}."
            )
        for node in self.terms.variables:
            if isinstance(node, Chain | Prefix):  # mice would lose the parentheses around it
                raise InputError(f"In an imputation formula, write {node.text} as I({node.text}).")
        others = [Name(other) for other in self.imputed_columns if other != name]
        # mice writes the terms out twice, which can change the order within an interaction.
        terms = expand(sum_of([*self.terms.written_out(), *others]), Name(name), ())
        return Formula(Name(name), sum_of(terms.written_out()), self.columns, self._values)

    @cached_property
    def predictor_names(self) -> tuple[str, ...]:
        """R's names for the design's columns, without the intercept."""
        no_rows = dict.fromkeys(self.variables, np.empty(0))
        values = no_rows if self._values is None else self._values
        return ModelMatrix(self.terms, self._evaluated(values)).names

    def predictors(self, values: Values) -> FloatArray:
        """The design (predictors, n), with NaN where a value that it needs is missing."""
        variables = self._evaluated(values)
        matrix = ModelMatrix(self.terms, variables)
        if matrix.names != self.predictor_names:
            changed = sorted(set(matrix.names) ^ set(self.predictor_names))
            raise InputError(
                f"The levels in the model for {self.left.text} change as it is imputed: "
                f"{listed(changed)}. Make the column a category, or give the levels or breaks."
            )
        n = len(values[next(iter(values))])
        return matrix.fill(variables, np.empty((len(matrix.names), n)))

    def _evaluated(self, values: Values) -> list[Value]:
        return [expression(values) for expression in self.expressions]
