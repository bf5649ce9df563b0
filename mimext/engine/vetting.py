"""Before sampling: which columns cannot predict or cannot be imputed, as a whole."""

import math
import re
from dataclasses import replace

import numpy as np

from mimext.arrays import BoolArray, FloatArray
from mimext.columns import Column, Kind, Table
from mimext.engine.limits import MOST_LEVELS
from mimext.engine.options import Thresholds
from mimext.engine.screening import SMALL_UNITS
from mimext.engine.settings import CLUSTER, Settings, is_passive, method_argument
from mimext.engine.visits import HOLES
from mimext.errors import InputError, LimitError, listed
from mimext.kernels.pairwise import describe, pairwise_correlations
from mimext.policy import Fault, Policy

_NEITHER = "neither uses nor imputes it"
INFINITE = Fault("infinite-value", f"takes it for a constant and {_NEITHER}", "stops")
EMPTY = Fault("too-few-values", "leaves its cells missing", "stops")
CONSTANT = Fault("constant-target", "leaves its cells missing", "fills them with that value")
TEXT = Fault("text", f"takes it for a constant and {_NEITHER}", "treats it as a category")
IDENTIFIER = Fault("identifier", "lets its dummies push out real predictors", _NEITHER)
COLLINEAR = Fault("collinear", _NEITHER, "keeps it")

_R_CONSTANT = 1000 * np.finfo(float).eps
_DATE = re.compile(r"\d{1,4}([-/.])\d{1,2}\1\d{1,4}(?:$|[ T])")
_SMALLEST = 1e-140
_FEWEST_IDENTIFIERS = 10
_FEWEST_UNIQUE = 4  # suffices if no value repeats


def vet(table: Table, settings: Settings, policy: Policy) -> Settings:
    """The settings less the columns that are constant, collinear or identifiers."""
    if settings.formulas:
        from mimext.formulas import parse_formula

        parsed = {b: parse_formula(text, table.columns) for b, text in settings.formulas.items()}
        texts = {block: formula.text_to_impute_with(policy) for block, formula in parsed.items()}
        settings = replace(settings, formulas=texts)
    vetting = _Vetting(table, settings, policy)
    for place in range(len(table.columns)):
        vetting.check_column(place)
    if vetting.thresholds.remove_collinear and vetting.r_screens:
        vetting.check_pairs()
    vetting.check_all_are_visited()
    return replace(
        settings, method=vetting.method, predictor_matrix=vetting.matrix, reserves=vetting.reserves
    )


class _Vetting:
    def __init__(self, table: Table, settings: Settings, policy: Policy) -> None:
        self.table, self.settings, self.policy = table, settings, policy
        self.thresholds = Thresholds.among(settings.options)
        self.method, self.matrix = dict(settings.method), settings.predictor_matrix.copy()
        self.reserves: BoolArray | None = settings.reserves
        self.block_of = {n: block for block, names in settings.blocks.items() for n in names}
        self.predicts: list[bool] = np.count_nonzero(self.matrix, axis=0).astype(bool).tolist()
        # R screens only if there are as many blocks as columns.
        self.r_screens = len(settings.blocks) == len(table.columns)
        self.values = np.array(table.values)
        self.counts, self.means, self.spreads = describe(self.values)

    def method_of(self, place: int) -> str:
        return self.method.get(self.block_of.get(self.table.columns[place].name, ""), "")

    def check_column(self, place: int) -> None:
        column, method = self.table.columns[place], self.method_of(place)
        if is_passive(method) or not (method or self.predicts[place]):
            return
        self._point_out_blanks(place)
        count, spread = self.counts[place], self.spreads[place]
        r_removes = self.r_screens and self.thresholds.remove_constant
        if count and not math.isfinite(spread):
            self._refuse_infinity(place)
        elif spread < _SMALLEST and count and 0 < np.nanmax(np.abs(self.values[place])) < _SMALLEST:
            raise InputError(f"Column {column.name!r} is too small to square. Change its units.")
        elif not column.is_numeric and self._is_identifier(place):
            return
        elif count < 2 or spread == 0:
            if method:
                self._settle_constant_target(place)
            elif r_removes:
                self.remove(place, "constant")
        elif r_removes and column.kind is Kind.TEXT:
            if not self.policy.corrects(TEXT, column.name, "holds text"):
                self.remove(place, "constant")
        elif r_removes and spread**2 < _R_CONSTANT:
            cause = f"has a standard deviation of only {spread:.2g}"
            if not self.policy.corrects(SMALL_UNITS, column.name, cause):
                self.remove(place, "constant")

    def _point_out_blanks(self, place: int) -> None:
        """pandas reads the missing text of SPSS and Stata files as ""."""
        column = self.table.columns[place]
        blanks = [code for code, level in enumerate(column.levels) if not level.strip()]
        if blanks and (count := np.isin(self.values[place], blanks).sum()):
            advice = (
                f"has {count} blank cells, which count as a category. If they mean missing, make "
                "them missing values."
            )
            self.policy.advise("blank-level", column.name, advice)

    def check_all_are_visited(self) -> None:
        for name, count in zip(self.table.names, self.counts.tolist(), strict=True):
            block = self.block_of.get(name)
            if block is None and count < self.table.n_rows:
                advice = "has missing cells but is in no block or formula, so they stay missing."
                self.policy.advise("not-imputed", name, advice)
            skipped = block and self.method[block] and block not in self.settings.visit_sequence
            if skipped and self.policy.corrects(HOLES, name, "is not in visit_sequence"):
                raise InputError(
                    f"visit_sequence leaves out {block!r}, so its cells would stay missing. "
                    f"Add it, or give {method_argument(str(block), '')}."
                )

    def remove(self, place: int, reason: str) -> None:
        name = self.table.columns[place].name
        self.matrix[:, place], self.predicts[place] = 0, False
        if self.method_of(place):
            block = self.block_of[name]
            if len(self.settings.blocks[block]) > 1:
                raise InputError(f"Column {name!r} is {reason}. Take it out of block {block!r}.")
            self.method[block] = ""
            self.matrix[list(self.settings.blocks).index(block)] = 0
        self.policy.method = reason
        self.policy.note(name, name)
        self.policy.method = ""

    def _refuse_infinity(self, place: int) -> None:
        name, values = self.table.columns[place].name, self.values[place]
        row = int(np.nanargmax(np.abs(values)))
        cause = f"has {values[row]:g} in row {self.table.row_label(row)}"
        if math.isfinite(values[row]):
            raise InputError(f"Column {name!r} {cause}, too large to square. Change its units.")
        if not self.r_screens or self.policy.corrects(INFINITE, name, cause):
            raise InputError(
                f"Column {name!r} {cause}. Replace it with a number or with a missing value."
            )
        self.remove(place, "constant")

    def _settle_constant_target(self, place: int) -> None:
        name, count = self.table.columns[place].name, self.counts[place]
        if count < 2:
            cause = f"has {'only one observed value' if count else 'no observed values'}"
            if self.policy.corrects(EMPTY, name, cause):
                raise InputError(
                    f"Column {name!r} {cause}, so it cannot be imputed. Leave it out, or give "
                    f"{method_argument(name, '')}."
                )
        elif not (self.r_screens and self.thresholds.remove_constant):
            return
        elif self.policy.corrects(CONSTANT, name, "has the same value wherever it is observed"):
            self.remove(place, "constant")
            self.method[self.block_of[name]] = "sample"
            return
        self.remove(place, "constant")

    def _is_identifier(self, place: int) -> bool:
        """Deal with a category of which nearly every value is different."""
        column, count = self.table.columns[place], self.counts[place]
        if len(column.levels) < _FEWEST_UNIQUE or (self.matrix[:, place] == CLUSTER).any():
            return False
        text = column.kind is Kind.TEXT
        if text and len(column.levels) >= _FEWEST_IDENTIFIERS and not self.policy.match_r:
            _refuse_stray_words(column)
        values = self.values[place]
        distinct = np.unique(values[~np.isnan(values)]).size
        cause = f"has {distinct} different values in {count} rows, like an identifier"
        fewest = _FEWEST_UNIQUE if distinct == self.table.n_rows else _FEWEST_IDENTIFIERS
        if (distinct > count / 2 and distinct >= fewest) or (text and distinct > MOST_LEVELS):
            if text:
                advice = f"{cause}. It is carried along, but neither used nor imputed, as in R."
                advice += _conversion_advice(column)
                self.policy.advise(IDENTIFIER.name, column.name, advice)
            if text or self.policy.corrects(IDENTIFIER, column.name, cause):
                self.remove(place, "constant" if text else "identifier")
                return True
        if len(column.levels) > MOST_LEVELS:
            raise LimitError(
                f"Column {column.name!r} has {len(column.levels):,} levels, and the limit is "
                f"{MOST_LEVELS:,}. Merge levels, or leave the column out."
            )
        return False

    def check_pairs(self) -> None:
        """Of two columns that are all but the same, R removes the less observed."""
        predicts = np.abs(self.matrix).sum(axis=0).nonzero()[0]
        order = predicts[np.argsort(-self.counts[predicts], kind="stable")]
        correlations = pairwise_correlations(self.values, self.means, order)
        laters, earliers = (np.abs(correlations) >= self.thresholds.threshold).nonzero()
        for later in sorted(set(laters.tolist())):
            partners = order[earliers[laters == later]]
            self._settle_collinear(order[later], partners.tolist())

    def _settle_collinear(self, place: int, partners: list[int]) -> None:
        name = self.table.columns[place].name
        cause = f"correlates almost perfectly with {self.table.columns[partners[0]].name!r}"
        if not any(_agree_throughout(self.values[place], self.values[p]) for p in partners):
            cause += ", but only through a few rows"
        elif not self.method_of(place):
            if self.counts[place] == self.table.n_rows and self.table.columns[place].is_numeric:
                if self.reserves is None:
                    self.reserves = np.zeros(self.matrix.shape, bool)
                self.reserves[:, place] = self.matrix[:, place] != 0
            self.remove(place, "collinear")
            return
        if not self.policy.corrects(COLLINEAR, name, cause):
            self.remove(place, "collinear")


def _agree_throughout(a: FloatArray, b: FloatArray) -> bool:
    """Whether two columns share most of their rows, and agree in rank as well as in value."""
    shared = ~np.isnan(a + b)
    if shared.sum() < np.count_nonzero(~np.isnan(a)) / 2:
        return False
    return bool(abs(np.corrcoef(_ranks(a[shared]), _ranks(b[shared]))[0, 1]) > 0.95)


def _ranks(values: FloatArray) -> FloatArray:
    """Ties share their mean rank. Importing scipy.stats for this would outlast most runs."""
    _, places, counts = np.unique(values, return_inverse=True, return_counts=True)
    return (counts.cumsum() - (counts - 1) / 2)[places]


def _refuse_stray_words(column: Column) -> None:
    words = [level for level in column.levels if not _is_number(level)]
    if 0 < len(words) <= len(column.levels) / 5:
        raise InputError(
            f"Column {column.name!r} holds numbers as text, along with {listed(words)}. Make it "
            "numeric, with those as missing values, or make it a category."
        )


def _conversion_advice(column: Column) -> str:
    if all(map(_is_number, column.levels)):
        return " Its values are numbers held as text: to use them, convert with pd.to_numeric."
    if all(_DATE.match(level) for level in column.levels):
        return " Its values are dates held as text: to use them, convert with pd.to_datetime."
    return ""


def _is_number(text: str) -> bool:
    try:
        float(text)
    except ValueError:
        return False
    return True
