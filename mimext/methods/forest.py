"""Random-forest imputation, on the trees that ranger grows."""

import math
from dataclasses import dataclass

import numpy as np

from mimext.arrays import FloatArray
from mimext.errors import unknown
from mimext.kernels import forest
from mimext.kernels.rstream import RStream
from mimext.methods.marginal import sample_values
from mimext.methods.task import Method, Predictors, Task, whole_number

_DRAW_RULES = ("linux", "macos")


@dataclass(frozen=True)
class Rf(Method):
    """Each cell takes the value of a donor that shares a leaf with it in one of `ntree` trees."""

    ntree: int = 10
    mtry: int | None = None
    min_node_size: int | None = None
    min_bucket: int = 1
    max_depth: int = 0
    draw_rule: str = "linux"

    predictors = Predictors.ANY

    def __post_init__(self) -> None:
        whole_number("ntree", self.ntree, least=1)
        if self.draw_rule not in _DRAW_RULES:
            raise unknown("draw_rule", self.draw_rule, _DRAW_RULES)

    def __call__(self, task: Task, stream: RStream) -> FloatArray:
        y, p = task.y_observed, task.predictors.size
        if not p:
            return sample_values(y, task.wanted.size, stream)
        seed = int(stream.uniform(2)[0] * 2147483647)
        x = task.x(np.concatenate((task.observed, task.wanted))).T
        ranks, levels = forest.rank_columns(x, x[:, : y.size].argsort())
        members = np.empty((self.ntree, y.size), np.int32)
        pools = np.empty((self.ntree, task.wanted.size, 2), np.int32)
        n_classes = 0 if task.column.is_numeric else int(y.max()) + 1
        mtry = min(self.mtry or math.isqrt(p), p)
        limits = (self.min_node_size or (1 if n_classes else 5), self.min_bucket, self.max_depth)
        by_mask = self.draw_rule == "macos"
        forest.grow(
            x,
            ranks,
            levels,
            y,
            n_classes,
            seed,
            0,
            self.ntree,
            mtry,
            *limits,
            by_mask,
            members,
            pools,
        )
        return forest.draw(stream.state, y, members, pools)
