"""From settings to the visits that one iteration makes."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from mimext.arrays import BoolArray, IntArray
from mimext.columns import Column, Table
from mimext.engine.design import Design
from mimext.engine.options import Thresholds
from mimext.engine.screening import Screen
from mimext.engine.settings import CLUSTER, Settings, is_passive, method_argument
from mimext.engine.visits import Agenda, ModelVisit, PassiveVisit, Visit
from mimext.errors import InputError
from mimext.methods.registry import build_method
from mimext.methods.task import Method, Targets

if TYPE_CHECKING:
    from mimext.formulas import Formula


@dataclass(frozen=True)
class Plan:
    table: Table
    settings: Settings
    design: Design
    visits: tuple[Visit, ...]  # in order; a column may come more than once
    agenda: Agenda


def make_plan(table: Table, settings: Settings, threads: int = 1) -> Plan:
    turns = [
        (block, name)
        for block in settings.visit_sequence
        for name in settings.blocks[block]
        if settings.method[block] and settings.where[name].size
    ]
    planner = _Planner(table, settings, turns, threads)
    visits = {turn: planner.visit(*turn) for turn in dict.fromkeys(turns)}
    return Plan(
        table, settings, planner.design, tuple(visits[turn] for turn in turns), planner.agenda
    )


class _Planner:
    def __init__(
        self, table: Table, settings: Settings, turns: list[tuple[str, str]], threads: int
    ) -> None:
        self.table, self.settings, self.threads = table, settings, threads
        self.names = table.names
        self.agenda = Agenda()
        self.thresholds = Thresholds.among(settings.options)
        matrix = settings.predictor_matrix
        if settings.reserves is not None:
            matrix = matrix + settings.reserves
        self.roles = dict(zip(settings.blocks, matrix.tolist(), strict=True))
        self.formulas: dict[tuple[str, str], tuple[Formula, slice]] = {}
        modelled = [
            turn for turn in dict.fromkeys(turns) if not is_passive(settings.method[turn[0]])
        ]
        term_names = [term for turn in modelled for term in self._lay_out_formula(*turn)]
        rows = [self.roles[block] for block, _ in modelled if block not in settings.formulas]
        expanded = [
            any(row[j] and row[j] != CLUSTER for row in rows) for j in range(len(self.names))
        ]
        visited = {name for _, name in turns}
        used = [
            is_expanded or name in visited
            for name, is_expanded in zip(self.names, expanded, strict=True)
        ]
        self.design = Design(table, used, expanded, term_names)

    def _lay_out_formula(self, block: str, name: str) -> tuple[str, ...]:
        if block not in self.settings.formulas:
            return ()
        from mimext.formulas import parse_formula

        text = self.settings.formulas[block]
        values = dict(zip(self.names, self.table.values, strict=True))
        formula = parse_formula(text, self.table.columns, values).predicting(name)
        start = max((places.stop for _, places in self.formulas.values()), default=0)
        self.formulas[block, name] = formula, slice(start, start + len(formula.predictor_names))
        return formula.predictor_names

    def visit(self, block: str, name: str) -> Visit:
        settings, design = self.settings, self.design
        variable, wanted = design.variables[name], settings.where[name]
        method_name = settings.method[block]
        if is_passive(method_name):
            from mimext.formulas import parse_passive

            calculation = parse_passive(method_name, variable.column, self.table.columns)
            return PassiveVisit(variable, method_name, wanted, design, calculation)
        method = build_method(method_name, settings.options, settings.blots.get(block, {}))
        self._check_target(method, method_name, variable.column)
        roles = dict(zip(self.names, self.roles[block], strict=True))
        terms = None
        if (block, name) in self.formulas:
            formula, places = self.formulas[block, name]
            predictors = range(design.first_term, len(design.names))[places]
            terms = slice(predictors.start, predictors.stop), formula.predictors
            inputs, places_used = dict.fromkeys(formula.variables, range(0)), list(predictors)
        else:
            inputs = {
                other: design.variables[other].as_predictor
                for other, role in roles.items()
                if role and role != CLUSTER and other != name
            }
            places_used = [place for places in inputs.values() for place in places]
        observed, not_observed = self._rows_to_learn_from(name)
        screen = Screen(
            self.thresholds,
            method.predictors,
            self._reserves(block),
            design.unitless,
            design.spreads,
        )
        return ModelVisit(
            variable,
            method_name,
            wanted,
            design,
            method,
            screen,
            inputs,
            np.array(places_used, dtype=np.int64),
            observed,
            not_observed,
            settings.ignore,
            self.threads,
            self.agenda,
            terms,
            _cluster(method, method_name, name, roles),
        )

    def _rows_to_learn_from(self, name: str) -> tuple[IntArray, IntArray]:
        excluded = np.isnan(self.design[name])
        if self.settings.ignore is None:
            return (~excluded).nonzero()[0], self.design.variables[name].missing
        excluded |= self.settings.ignore
        return (~excluded).nonzero()[0], excluded.nonzero()[0]

    def _reserves(self, block: str) -> BoolArray:
        in_reserve = np.zeros(len(self.design.names), bool)
        if self.settings.reserves is not None and block not in self.settings.formulas:
            row = self.settings.reserves[list(self.settings.blocks).index(block)]
            for place in row.nonzero()[0]:
                in_reserve[self.design.variables[self.names[place]].as_predictor] = True
        return in_reserve

    def _check_target(self, method: Method, method_name: str, column: Column) -> None:
        if method.targets is Targets.ANY or (
            method.targets is Targets.NUMERIC and column.is_numeric
        ):
            return
        if column.is_numeric:
            values = self.design[column.name]
            binary = {*values[~np.isnan(values)].tolist()} <= {0, 1}
            suits = method.targets is Targets.BINARY and binary
            found, fix = "is numeric", "Make it a category, or use 'pmm'"
        else:
            suits = method.targets is Targets.CATEGORICAL or (
                method.targets is Targets.BINARY and len(column.levels) == 2
            )
            found = f"has {len(column.levels)} categories"
            fix = f"Use {'logreg' if len(column.levels) == 2 else 'polyreg'!r} or 'pmm' for it"
        if not suits:
            raise InputError(
                f"Column {column.name!r} {found}, but {method_name} is for "
                f"{method.targets.value}. {fix}: {method_argument(column.name, 'pmm')}."
            )


def _cluster(method: Method, method_name: str, name: str, roles: dict[str, int]) -> str | None:
    if not method.clustered:
        return None
    clusters = [other for other, role in roles.items() if role == CLUSTER]
    if len(clusters) != 1:
        raise InputError(
            f"{method_name} needs one cluster column for {name!r}, and has {len(clusters)}. "
            f"Mark it with {CLUSTER} in that row of predictor_matrix."
        )
    return clusters[0]
