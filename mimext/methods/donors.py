"""Drawing donors from the leaves of trees."""

import numpy as np

from mimext.arrays import FloatArray
from mimext.kernels import leaves
from mimext.kernels.rstream import RStream
from mimext.kernels.slots import Places
from mimext.methods.task import Task
from mimext.policy import Fault

LONE_DONOR = Fault(
    "lone-donor", "imputes a random whole number up to that value", "imputes the donor's value"
)


def empty_pools(task: Task, n_trees: int) -> tuple[Places, Places]:
    """Room for the donors of trees: `members`, (trees, observed), and `pools`, (trees, wanted, 2).

    `members` lists places among the observed rows, leaf by leaf. A wanted row's pool is the start
    and size of its leaf's stretch there.
    """
    return (
        np.empty((n_trees, task.observed.size), np.uint32),
        np.empty((n_trees, task.wanted.size, 2), np.uint32),
    )


def draw_donors(task: Task, members: Places, pools: Places, stream: RStream) -> FloatArray:
    """For each wanted row, the value of an observed row that shares a leaf with it."""
    y, as_in_r = task.y_observed, False
    if len(pools) == 1 and task.column.is_numeric:
        starts, sizes = pools[0].T
        largest = y[members[0, starts[sizes == 1]]].max(initial=1.0)
        cause = f"has a leaf whose only donor has the value {largest:g}"
        as_in_r = bool(largest > 1) and not task.corrects(LONE_DONOR, cause)
    return leaves.draw_donors(stream.state, y, members, pools, as_in_r)
