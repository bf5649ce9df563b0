"""A random stream that R takes over and hands back."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from mimext.frames.mice import stream_of
from mimext.kernels.rstream import RStream


class Seed:
    """The Python side of stream.R."""

    def __init__(self, seed: int | RStream | None) -> None:
        self._stream, self.number = stream_of(seed)

    def for_r(self) -> Any:
        """A number goes through R's own `set.seed`, so that R is a check on ours."""
        return self._stream.random_seed.astype(float) if self.number is None else self.number

    def advance_to(self, random_seed: Any) -> NDArray[np.int32]:
        self._stream.state[:] = RStream.from_random_seed(random_seed).state
        return self._stream.random_seed
