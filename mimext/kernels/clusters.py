"""Statistics of the rows that share a cluster."""

import numpy as np

from mimext.arrays import FloatArray, IntArray
from mimext.kernels.jit import kernel


@kernel
def cluster_means(
    design: FloatArray, members: IntArray, rows: IntArray, clusters: IntArray, n_clusters: int
) -> FloatArray:
    """Shape (members, clusters), over `rows`. Exact where all agree, and NaN for none."""
    means, counts = np.zeros((members.size, n_clusters)), np.zeros(n_clusters)
    one_row = np.zeros(n_clusters, np.int64)
    for row in rows:
        one_row[clusters[row]] = row
        counts[clusters[row]] += 1
    for j in range(members.size):
        column, own = design[members[j]], means[j]
        for i in range(rows.size):
            cluster = np.uint64(clusters[np.uint64(rows[i])])
            own[cluster] += column[np.uint64(rows[i])] - column[np.uint64(one_row[cluster])]
        for place in range(n_clusters):
            own[place] = column[one_row[place]] + own[place] / counts[place]
    return means
