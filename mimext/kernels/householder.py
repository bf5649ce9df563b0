"""QR by Householder reflections, rounded as in R's `qr`.

In two places the last bit of a QR decides what mice imputes: polynomial contrasts, which trees
split on, and the sign of a canonical variate. The same BLAS calls give the same bits.
"""

from collections.abc import Iterable

import numpy as np
from scipy.linalg import blas

from mimext.arrays import FloatArray


class Householder:
    """The QR of a matrix, given as its columns (k, n) with k <= n."""

    def __init__(self, columns: FloatArray) -> None:
        work = np.array(columns, dtype=np.float64, order="C")
        self.diagonal = np.zeros(len(work))  # of R
        self._mirrors: list[FloatArray] = []
        for j, column in enumerate(work):
            mirror = column[j:]
            length = blas.dnrm2(mirror) * (-1.0 if mirror[0] < 0 else 1.0)
            if mirror.size == 1 or length == 0:
                self.diagonal[j] = mirror[0]
                continue
            mirror *= 1 / length
            mirror[0] += 1
            _reflect([mirror], work[j + 1 :])
            self._mirrors.append(mirror)
            self.diagonal[j] = -length

    def q_times(self, columns: FloatArray) -> FloatArray:
        return _reflect(self._mirrors[::-1], columns.copy())

    def q_transposed_times(self, columns: FloatArray) -> FloatArray:
        return _reflect(self._mirrors, columns.copy())


def _reflect(mirrors: Iterable[FloatArray], columns: FloatArray) -> FloatArray:
    for mirror in mirrors:
        for tail in columns[:, -mirror.size :]:
            blas.daxpy(mirror, tail, mirror.size, -blas.ddot(mirror, tail) / mirror[0])
    return columns
