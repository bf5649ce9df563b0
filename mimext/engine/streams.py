"""Independent sources of random numbers, all derived from one seed."""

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
    """Two uniforms for each key, shape (2, keys), by the mixing function of SplitMix64."""
    salts = np.random.SeedSequence(seed % 2**32, spawn_key=step).generate_state(2, np.uint64)
    bits = keys + salts[:, np.newaxis]
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1)):
        bits = (bits ^ (bits >> np.uint64(shift))) * np.uint64(factor)
    return ((bits >> np.uint64(12)) + 0.5) / 2**52
