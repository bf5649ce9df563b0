"""rpart's tree: grown depth first, and pruned by cost and complexity on the way back up.

For each predictor, `orders` lists the observed rows in ascending order and `ranks` tells their
ties. A node is the same stretch of every list. No predictor is missing, so no surrogate is used.
"""

import numpy as np
from numpy.typing import NDArray

from mimext.arrays import FloatArray, IntArray
from mimext.kernels.cart_cuts import class_cut, numeric_cut, risk_of
from mimext.kernels.jit import kernel, subkernel
from mimext.kernels.leaves import BLOCK, CHILD, COLUMN, descend, group_donors
from mimext.kernels.slots import Places

DEEPEST = 30
Rules = tuple[int, int, int, float]  # minbucket, minsplit, maxdepth, cp

# The path from the root to the node in hand has one of these for each depth.
STEP = np.dtype(
    [
        ("node", np.int64),
        ("start", np.int64),
        ("middle", np.int64),  # where the second child's rows begin
        ("stop", np.int64),
        ("visited", np.int64),  # how many children
        ("first", np.int64),  # the child to visit first: the one with the lower mean
        ("risk", np.float64),
        ("bound", np.float64),  # on the complexity, from the nodes above
        # Of the finished branch: its fall in risk per split, its leaves' risk and its splits.
        ("complexity", np.float64),
        ("leaf_risk", np.float64),
        ("splits", np.int64),
        ("top_gain", np.float64),  # the largest so far, kept in the root's step
        ("n_nodes", np.int64),  # likewise
        ("depth", np.int64),  # likewise, of the node at which to resume
    ]
)
Steps = NDArray[np.void]

_NEGLIGIBLE_GAIN = 1e-10  # as a share of the largest


@subkernel
def _best_cut(
    y: FloatArray,
    orders: Places,
    ranks: Places,
    step: np.void,
    minbucket: int,
    weights: FloatArray,
    tally: IntArray,
) -> tuple[float, int, int]:
    """The gain, the predictor and the rows below the cut. Sets the child to visit first."""
    best, predictor, n_below, start, stop = 0.0, 0, 0, step["start"], step["stop"]
    for j in range(len(orders)):
        order, rank = orders[j, start:stop], ranks[j, start:stop]
        if rank[0] == rank[-1]:
            continue
        if weights.size:
            gain, size, is_lower = class_cut(y, order, rank, minbucket, best, weights, tally)
        else:
            gain, size, is_lower = numeric_cut(y, order, rank, minbucket, step["risk"])
        if gain > best:
            best, predictor, n_below, step["first"] = gain, j, size, 0 if is_lower else 1
    return best, predictor, n_below


@subkernel
def _threshold(
    column: FloatArray, observed: IntArray, order: Places, n_below: int
) -> tuple[float, int]:
    """The last number before the cut's midpoint, and how many rows are really below that.

    Between neighbouring numbers the midpoint can be the lower one, which then goes above.
    """
    midpoint = (column[observed[order[n_below - 1]]] + column[observed[order[n_below]]]) / 2
    while n_below and column[observed[order[n_below - 1]]] >= midpoint:
        n_below -= 1
    return np.nextafter(midpoint, -np.inf), n_below


@subkernel
def _partition(orders: Places, ranks: Places, step: np.void, by: int, spare: Places) -> None:
    """Divide every list as that of predictor `by` is divided at the middle, keeping their order."""
    start, middle, stop = step["start"], step["middle"], step["stop"]
    for i in range(start, stop):
        spare[2, orders[by, i]] = i >= middle
    for j in range(len(orders)):
        order, rank, n_above = orders[j, start:stop], ranks[j, start:stop], 0
        for i in range(order.size):  # writing both ways saves an unpredictable branch
            row, own, low, high = order[i], rank[i], np.uint32(i - n_above), np.uint32(n_above)
            order[low], rank[low], spare[0, high], spare[1, high] = row, own, row, own
            n_above += spare[2, row]
        order, rank = orders[j, middle:stop], ranks[j, middle:stop]
        for i in range(n_above):
            order[i], rank[i] = spare[0, i], spare[1, i]


@subkernel
def _enter_child(step: np.void, child: np.void, elder: np.void, pair: int, price: float) -> None:
    """Begin on the next child. What its elder achieved bounds what the younger may be worth."""
    bound = step["risk"]
    if step["visited"]:
        per_split = (bound - elder["leaf_risk"]) / (elder["splits"] + 1)
        bound = max(per_split, bound - elder["risk"])
    side = step["first"] ^ step["visited"]
    child["node"], child["visited"] = pair + side, 0
    child["start"] = step["middle"] if side else step["start"]
    child["stop"] = step["stop"] if side else step["middle"]
    child["bound"] = min(bound, step["bound"]) - price
    step["visited"] += 1


@subkernel
def _add_up(step: np.void, elder: np.void, younger: np.void) -> None:
    """The branch's complexity, once any child that is worth less than it counts as a leaf."""
    weaker_first = (elder, younger)
    if younger["complexity"] <= elder["complexity"]:
        weaker_first = (younger, elder)
    for turn in range(3):
        step["leaf_risk"] = elder["leaf_risk"] + younger["leaf_risk"]
        step["splits"] = elder["splits"] + younger["splits"] + 1
        step["complexity"] = (step["risk"] - step["leaf_risk"]) / step["splits"]
        child = weaker_first[turn & 1]
        if turn == 2 or step["complexity"] <= child["complexity"]:
            return
        child["leaf_risk"], child["splits"] = child["risk"], 0


@subkernel
def _climb(path: Steps, depth: int, links: Places, price: float) -> int:
    """From a new leaf, finish and prune branches up to one with a child to go, or to depth -1."""
    path[depth, 0]["complexity"] = price
    while True:
        step = path[depth, 0]
        if step["complexity"] <= price:
            links[step["node"], CHILD], step["leaf_risk"], step["splits"] = 0, step["risk"], 0
        if depth == 0 or path[depth - 1, 0]["visited"] == 1:
            path[depth, 1] = step
            return depth - 1
        _add_up(path[depth - 1, 0], path[depth, 1], step)
        depth -= 1


@kernel
def grow_tree(
    design: FloatArray,
    predictors: IntArray,
    observed: IntArray,
    y: FloatArray,
    weights: FloatArray,
    orders: Places,
    ranks: Places,
    rules: Rules,
    most_work: int,
    path: Steps,
    links: Places,
    thresholds: FloatArray,
) -> int:
    """The number of nodes, or 0 to be called again after `most_work` rows times predictors.

    `path` starts as zeros of shape (DEEPEST + 1, 2): by depth, the step in hand and its finished
    elder. `weights` is empty for a numeric outcome.
    """
    minbucket, minsplit, maxdepth, cp = rules
    spare, tally = np.empty((3, y.size), np.uint32), np.empty((weights.size, 2), np.int64)
    root, work = path[0, 0], 0
    if not root["n_nodes"]:
        for i in range(y.size):
            spare[0, i] = i
        root["risk"] = root["bound"] = risk_of(y, spare[0], tally)
        root["stop"], root["n_nodes"] = y.size, 1
    depth = root["depth"]
    price = cp * root["risk"]
    while work < most_work:
        step = path[depth, 0]
        node, start, stop = step["node"], step["start"], step["stop"]
        if depth:
            step["risk"] = risk_of(y, orders[0, start:stop], tally)
        links[node, CHILD] = 0
        could_pay = step["risk"] > price and step["bound"] > price
        if could_pay and stop - start >= minsplit and depth < maxdepth:
            work += (stop - start) * len(orders)
            gain, j, n_below = _best_cut(y, orders, ranks, step, minbucket, weights, tally)
            root["top_gain"] = max(gain, root["top_gain"])
            if gain > _NEGLIGIBLE_GAIN * root["top_gain"]:
                column, order = design[predictors[j]], orders[j, start:stop]
                thresholds[node], n_below = _threshold(column, observed, order, n_below)
                if n_below:
                    links[node, CHILD], links[node, COLUMN] = root["n_nodes"], predictors[j]
                    step["middle"], root["n_nodes"] = start + n_below, root["n_nodes"] + 2
                    _partition(orders, ranks, step, j, spare)
        depth = depth if links[node, CHILD] else _climb(path, depth, links, price)
        if depth < 0:
            return int(root["n_nodes"])
        step, depth = path[depth, 0], depth + 1
        _enter_child(step, path[depth, 0], path[depth, 1], links[step["node"], CHILD], price)
    root["depth"] = depth
    return 0


@kernel
def find_donors(
    design: FloatArray,
    rows: IntArray,
    links: Places,
    thresholds: FloatArray,
    members: Places,
    pools: Places,
) -> None:
    """Send the observed and wanted `rows` down the tree, and note donors as `group_donors` does."""
    leaves = np.zeros(rows.size, np.uint32)
    descend(design, rows, links, thresholds, leaves, np.empty(BLOCK, np.uint32))
    group_donors(leaves, np.empty((len(links), 2), np.int64), members, pools)
