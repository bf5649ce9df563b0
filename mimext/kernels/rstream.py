"""R's random stream as a Python object."""

import secrets
from numbers import Real
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from mimext.arrays import FloatArray, IntArray
from mimext.errors import InputError
from mimext.kernels import gamma, normal, stream

_DEFAULT_GENERATORS = 10403  # Mersenne-Twister, Inversion, Rejection
_LARGEST_POOL = 10_000_000
_LARGEST_SEED = 2**31 - 1

# R seeds by iterating s <- 69069 s + 1 (mod 2^32), so that step k is a[k] * seed + c[k].
_POWERS = np.cumprod(np.full(50 + 1 + stream.WORDS, 69069, np.uint32), dtype=np.uint32)
_SEED_FACTORS = _POWERS[50:]
_SEED_TERMS = (np.cumsum(_POWERS, dtype=np.uint32) - _POWERS + np.uint32(1))[50:]


class RStream:
    """The stream that R has after `set.seed(seed)`. Calls that share it draw in turn."""

    __slots__ = ("state",)

    def __init__(self, seed: int | None = None) -> None:
        seed = fresh_seed() if seed is None else checked_seed(seed)
        self.state: stream.State = _SEED_FACTORS * np.uint32(seed % 2**32) + _SEED_TERMS
        self.state[0] = stream.WORDS

    @classmethod
    def from_random_seed(cls, random_seed: ArrayLike) -> Self:
        """The stream at the point that R's `.Random.seed` records."""
        numbers = np.asarray(random_seed, dtype=np.int64)
        if (
            numbers.shape != (stream.WORDS + 2,)
            or numbers[0] != _DEFAULT_GENERATORS
            or not 0 <= numbers[1] <= stream.WORDS
            or not numbers[2:].any()
        ):
            raise InputError(
                "This is not a state of R's default generators (Mersenne-Twister, Inversion, "
                "Rejection), which are the only ones that mimext reproduces."
            )
        restored = cls(0)
        restored.state = numbers[1:].astype(np.uint32)
        return restored

    @property
    def random_seed(self) -> NDArray[np.int32]:
        """A copy of the state, as R's `.Random.seed`."""
        return np.concatenate(
            (np.array([_DEFAULT_GENERATORS], np.int32), self.state.view(np.int32))
        )

    def uniform(self, size: int) -> FloatArray:
        """R's `runif(size)`."""
        return stream.uniforms(self.state, size)

    def normal(self, size: int) -> FloatArray:
        """R's `rnorm(size)`."""
        return normal.add_noise(self.state, np.zeros(size), 0.0, 1.0)

    def chi_square(self, df: float) -> float:
        """R's `rchisq(1, df)`."""
        if not 0 < df < np.inf:
            raise InputError(f"A chi-square draw needs positive degrees of freedom, not {df!r}.")
        return gamma.one_chi_square(self.state, float(df))

    def sample(self, n: int, size: int | None = None, replace: bool = False) -> IntArray:
        """R's `sample.int(n, size, replace) - 1`: indices from 0."""
        size = n if size is None else size
        if size < 0 or (size and n < (1 if replace else size)):
            raise InputError(f"Cannot draw {size} values from {n}.")
        if not replace and n > _LARGEST_POOL and size <= n / 2:  # R then draws past any repeats
            distinct: dict[int, None] = {}
            while len(distinct) < size:
                distinct |= dict.fromkeys(self.sample(n, size - len(distinct), True).tolist())
            return np.array(list(distinct), np.int64)
        values = np.empty(size, np.int64)
        stream.fill_indices(self.state, n, 0 if replace else 1, values)
        if not replace:
            stream.take_without_replacement(values, n)
        return values


def fresh_seed() -> int:
    """A seed from the operating system, for a run that was given none."""
    return secrets.randbelow(_LARGEST_SEED)


def checked_seed(seed: object) -> int:
    if isinstance(seed, Real) and not isinstance(seed, bool):
        value = float(seed)
        if value.is_integer() and abs(value) <= _LARGEST_SEED:
            return int(value)
    raise InputError(
        f"The seed must be a whole number from -{_LARGEST_SEED} to {_LARGEST_SEED}, as in R, "
        f"not {seed!r}."
    )
