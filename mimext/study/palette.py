"""Each method's colour and marker, the same in every figure and every study."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

from mimext.study.design import COMPLETE_CASES, FULL_DATA


class Look(NamedTuple):
    colour: str
    marker: str


# The paper's six have the colours of Okabe and Ito, which colour-blind readers can tell apart.
_FIXED = {
    FULL_DATA: Look("#000000", "x"),
    COMPLETE_CASES: Look("#8c8c8c", "+"),
    "norm.predict": Look("#d55e00", "v"),
    "lasso.select.norm": Look("#e69f00", "<"),
    "norm.boot": Look("#cc79a7", "^"),
    "pmm": Look("#0072b2", "o"),
    "rf": Look("#009e73", "s"),
    "midastouch": Look("#56b4e9", "D"),
    "norm": Look("#882255", ">"),
    "robust": Look("#332288", "*"),
    "cart": Look("#999933", "P"),
}
_SPARE_COLOURS = ("#8c510a", "#aa4499", "#44aa99", "#e7298a", "#66a61e", "#6a3d9a", "#b2182b")


def looks(labels: Sequence[str]) -> dict[str, Look]:
    spare = map(Look, itertools.cycle(_SPARE_COLOURS), itertools.cycle("phXd8"))
    return {label: _FIXED.get(label) or next(spare) for label in labels}
