"""ranger's score of each cut in a node.

Cuts often tie in exact arithmetic, and then rounding picks the winner. So the order and the
brackets of every sum here are ranger's, and must stay as they are.

The rows of `cuts` hold, by slot, the number of entries up to the cut, the numerators of its two
sides, and the sums of the slots, which are zero between calls, as `counts` are.
It is more than twice as wide as the largest node.
"""

import numpy as np

from mimext.arrays import FloatArray, IntArray
from mimext.kernels.jit import subkernel
from mimext.kernels.slots import Places

_N_LEFT, _LEFT, _RIGHT, _SUM = range(4)
CUT_ROWS = 4


@subkernel
def square_sums(
    slots: Places, n_slots: int, y: FloatArray, total: float, counts: Places, cuts: FloatArray
) -> None:
    """For a numeric outcome, a side's numerator is the square of its sum."""
    for i in range(y.size):
        cuts[_SUM, slots[i]] += y[i]
        counts[slots[i]] += 1
    left, n_left = 0.0, 0
    for slot in range(n_slots):
        left += cuts[_SUM, slot]
        n_left += counts[slot]
        cuts[_SUM, slot], counts[slot] = 0.0, 0
        cuts[_N_LEFT, slot] = n_left
        cuts[_LEFT, slot], cuts[_RIGHT, slot] = left * left, (total - left) * (total - left)


@subkernel
def square_counts(
    slots: Places,
    n_slots: int,
    y: FloatArray,
    min_bucket: int,
    counts: Places,
    cuts: FloatArray,
    classes: Places,
    tally: Places,
) -> None:
    """For classes, it is the sum of their squared counts. `tally` has shape (classes, 2)."""
    for code in range(tally.shape[0]):
        tally[code, 0] = tally[code, 1] = 0
    for i in range(y.size):
        counts[slots[i]] += 1
    n_left = stranded = 0
    for slot in range(n_slots):
        counts[slot], n_left = n_left, n_left + counts[slot]
        cuts[_N_LEFT, slot] = n_left
        # ranger counts the entries before its first admissible cut on the right for good.
        stranded = n_left if n_left < min_bucket else stranded
    left = right = 0
    for i in range(y.size):
        own = np.uint32(y[i])
        classes[counts[slots[i]]] = own
        counts[slots[i]] += 1
        right += 2 * tally[own, 1] + 1
        tally[own, 1] += 1
    # The running numerators go by entry at first. A slot's are those of its last entry.
    by_entry = cuts.shape[1] - y.size
    for i in range(stranded, y.size):
        own = classes[np.uint32(i)]
        left += 2 * tally[own, 0] + 1
        right -= 2 * (tally[own, 1] - np.int64(tally[own, 0])) - 1
        tally[own, 0] += 1
        cuts[_LEFT, np.uint32(by_entry + i)], cuts[_RIGHT, np.uint32(by_entry + i)] = left, right
    for slot in range(n_slots):
        last = np.uint32(by_entry + counts[slot] - 1)
        cuts[_LEFT, slot], cuts[_RIGHT, slot] = cuts[_LEFT, last], cuts[_RIGHT, last]
        counts[slot] = 0


@subkernel
def better_cut(
    cuts: FloatArray, n_slots: int, size: int, min_bucket: int, best: int, scores: IntArray
) -> tuple[int, int]:
    """The highest score and its first slot, or slot -1 if that does not beat `best`.

    Scores are never negative, so their bits are compared as integers, which vectorises.
    """
    highest = best
    for slot in range(n_slots):
        n_left, n_right = cuts[_N_LEFT, slot], size - cuts[_N_LEFT, slot]
        score = cuts[_LEFT, slot] / n_left + cuts[_RIGHT, slot] / n_right
        admissible = (n_left >= min_bucket) & (n_right >= min_bucket)
        bits = int(np.float64(score).view(np.int64)) if admissible else -1
        scores[slot] = bits
        highest = bits if bits > highest else highest
    if highest > best:
        for slot in range(n_slots):
            if scores[slot] == highest:
                return highest, slot
    return best, -1
