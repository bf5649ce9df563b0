"""ranger's trees, grown breadth first, and the donors in their leaves."""

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from mimext.kernels import twister64
from mimext.kernels.jit import kernel, subkernel
from mimext.kernels.stream import index_below


@subkernel
def _draw_candidates(twister, columns, mtry, by_mask):
    p = columns.size
    if mtry >= p // 10:
        for i in range(p):
            columns[i] = i
        for i in range(mtry):
            j = int(i + twister64.real(twister) * (p - i))
            columns[i], columns[j] = columns[j], columns[i]
        return
    found = 0
    while found < mtry:
        columns[found] = twister64.below(twister, p, by_mask)
        is_new = True
        for i in range(found):
            is_new &= columns[i] != columns[found]
        found += is_new


@subkernel
def _occupied(rank, entries, bits, tops, order):
    for row in entries:
        r = rank[row]
        bits[r >> 6] |= 1 << (r & 63)
        tops[r >> 12] |= 1 << ((r >> 6) & 63)
    found = 0
    for t in range(tops.size):
        top, tops[t] = tops[t], 0
        while top:
            w = t * 64 + trailing_zeros(top)
            top &= top - 1
            word, bits[w] = bits[w], 0
            while word:
                order[found] = w * 64 + trailing_zeros(word)
                word &= word - 1
                found += 1
    return found


@subkernel
def _numeric_cut(rank, y, entries, total, order, sums, counts, min_bucket):
    for row in entries:
        sums[rank[row]] += y[row]
        counts[rank[row]] += 1
    best, place, left, n_left = -1.0, 0, 0.0, 0
    for k in range(order.size):
        r = order[k]
        left += sums[r]
        n_left += counts[r]
        sums[r], counts[r] = 0.0, 0
        n_right = entries.size - n_left
        if n_left >= min_bucket and n_right >= min_bucket:
            score = left * left / n_left + (total - left) * (total - left) / n_right
            if score > best:
                best, place = score, k
    return best, place


@subkernel
def _class_cut(rank, y, entries, order, heads, links, tally, min_bucket):
    for c in range(tally.shape[1]):
        tally[0, c] = tally[1, c] = 0
    left = right = 0
    for i in range(entries.size):
        r, c = rank[entries[i]], int(y[entries[i]])
        links[i], heads[r] = heads[r], i + 1
        right += 2 * tally[1, c] + 1
        tally[1, c] += 1
    best, place, n_left = -1.0, 0, 0
    for k in range(order.size):
        link = heads[order[k]]
        while link:
            n_left, link = n_left + 1, links[link - 1]
        link, heads[order[k]] = heads[order[k]], 0
        n_right = entries.size - n_left
        if n_left >= min_bucket and n_right >= min_bucket:
            while link:
                c, link = int(y[entries[link - 1]]), links[link - 1]
                left += 2 * tally[0, c] + 1
                right -= 2 * tally[1, c] - 1
                tally[0, c] += 1
                tally[1, c] -= 1
            score = left / n_left + right / n_right
            if score > best:
                best, place = score, k
    return best, place


@kernel
def rank_columns(x, order):
    p, n = order.shape
    ranks, levels = np.empty((p, n), np.int32), np.empty((p, n))
    for j in range(p):
        r = 0
        for i in range(n):
            value = x[j, order[j, i]]
            r += i > 0 and value != levels[j, r]
            levels[j, r], ranks[j, order[j, i]] = value, r
    return ranks, levels


@kernel
def grow(
    x,
    ranks,
    levels,
    y,
    n_classes,
    seed,
    first,
    stop,
    mtry,
    min_node_size,
    min_bucket,
    max_depth,
    by_mask,
    members,
    pools,
):
    p, n = ranks.shape
    twister = np.empty(twister64.WORDS + 1, np.uint64)
    columns, entries = np.empty(p, np.int64), np.empty(n, np.int64)
    order, links = np.empty(n, np.int64), np.empty(n, np.int64)
    bits, tops = np.zeros(n // 64 + 1, np.int64), np.zeros(n // 4096 + 1, np.int64)
    counts, sums = np.zeros(n, np.int64), np.zeros(n)
    tally = np.empty((2, n_classes), np.int64)
    nodes, thresholds = np.empty((2 * n, 5), np.int64), np.empty(2 * n)
    leaves = np.empty(x.shape[1], np.int64)
    for tree in range(first, stop):
        twister64.start(twister, ((tree + 1) * seed) & 0xFFFFFFFF)
        for i in range(n):
            entries[i] = twister64.below(twister, n, by_mask)
        nodes[0, 0], nodes[0, 1], nodes[0, 2] = 0, n, 0
        node, n_nodes = -1, 1
        while node + 1 < n_nodes:
            node += 1
            begin, end, depth = nodes[node, 0], nodes[node, 1], nodes[node, 2]
            nodes[node, 3] = 0
            _draw_candidates(twister, columns, mtry, by_mask)
            if end - begin <= min_node_size or 0 < max_depth <= depth:
                continue
            own = entries[begin:end]
            total, pure = 0.0, True
            for row in own:
                total += y[row]
                pure &= y[row] == y[own[0]]
            if pure:
                continue
            best, column, low, high = -1.0, 0, 0, 0
            for i in range(mtry):
                rank = ranks[columns[i]]
                used = order[: _occupied(rank, own, bits, tops, order)]
                if n_classes:
                    score, k = _class_cut(rank, y, own, used, counts, links, tally, min_bucket)
                else:
                    score, k = _numeric_cut(rank, y, own, total, used, sums, counts, min_bucket)
                if score > best:
                    best, column, low, high = score, columns[i], order[k], order[k + 1]
            if best < 0:
                continue
            middle = (levels[column, low] + levels[column, high]) / 2
            thresholds[node] = middle if middle < levels[column, high] else levels[column, low]
            front, back = begin, end
            while front < back:
                if ranks[column, entries[front]] <= low:
                    front += 1
                else:
                    back -= 1
                    entries[front], entries[back] = entries[back], entries[front]
            nodes[node, 3], nodes[node, 4] = n_nodes, column
            nodes[n_nodes, 0], nodes[n_nodes, 1], nodes[n_nodes, 2] = begin, front, depth + 1
            n_nodes += 1
            nodes[n_nodes, 0], nodes[n_nodes, 1], nodes[n_nodes, 2] = front, end, depth + 1
            n_nodes += 1
        for node in range(n_nodes):
            nodes[node, 1] = 0
        for row in range(x.shape[1]):
            node = 0
            while nodes[node, 3]:
                node = nodes[node, 3] + (x[nodes[node, 4], row] > thresholds[node])
            leaves[row] = node
            nodes[node, 1] += row < n
        filled = 0
        for node in range(n_nodes):
            nodes[node, 0] = filled
            filled += nodes[node, 1]
        for row in range(n, x.shape[1]):
            pools[tree, row - n, 0] = nodes[leaves[row], 0]
            pools[tree, row - n, 1] = nodes[leaves[row], 1]
        for row in range(n):
            members[tree, nodes[leaves[row], 0]] = row
            nodes[leaves[row], 0] += 1


@kernel
def draw(state, y, members, pools):
    values = np.empty(pools.shape[1])
    for i in range(values.size):
        size = 0
        for tree in range(pools.shape[0]):
            size += pools[tree, i, 1]
        place, tree = index_below(state, size), 0
        while place >= pools[tree, i, 1]:
            place -= pools[tree, i, 1]
            tree += 1
        values[i] = y[members[tree, pools[tree, i, 0] + place]]
    return values
