"""Independent sources of random numbers, all derived from one seed."""

from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mimext.arrays import FloatArray
from mimext.kernels.rstream import RStream

Keys = NDArray[np.uint64]


def derived_stream(seed: int, *key: int) -> RStream:
    """One of a seed's independent streams. Its whole state is hashed from the seed and the key."""
    stream = RStream(0)
    words = stream.state[1:]
    words[:] = np.random.SeedSequence(seed % 2**32, spawn_key=key).generate_state(words.size)
    return stream


def keyed_uniforms(keys: Keys, seed: int, *step: int) -> FloatArray:
    """Two uniforms for each key, shape (2, keys)."""
    return ((mixed(keys + _salts(seed, step)) >> 12) + 0.5) / 2**52


def mixed(bits: NDArray[Any]) -> Keys:
    """The mixing function of SplitMix64."""
    bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9
    bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EB
    return bits ^ (bits >> 31)


@lru_cache(maxsize=4096)  # every call of a fitted transformer takes the same steps
def _salts(seed: int, step: tuple[int, ...]) -> Keys:
    salts = np.random.SeedSequence(seed % 2**32, spawn_key=step).generate_state(2, np.uint64)
    return salts.astype(np.uint64)[:, np.newaxis]
