"""Counter-based randomness: a hash of (seed, round, purpose), the same on every back end.

There is no generator state, so any round can be dealt alone, in any block, on any device.
"""

import math
from typing import Any

import numpy as np

from emcomm_envs.arrays import Array, Table, namespace

# What a draw is for. Changing a number changes every seeded result.
TARGET, GROUPS, CANDIDATES, SPLIT, ARRANGEMENT, SPEAKER, LISTENERS, WEIGHTS = range(1, 9)
SOURCES, CHANNEL, SUBSTITUTION, ERASURE, PERMUTATION, RANK, OWN_CHANNEL = range(9, 16)
NEEDS, SHOWN, CAST, PICTURES, IMITATION = range(16, 21)

# SplitMix64's constants, as signed integers because torch has no unsigned 64-bit arithmetic.
_STRIDE = 0x9E3779B97F4A7C15 - 2**64
_FIRST = 0xBF58476D1CE4E5B9 - 2**64
_SECOND = 0x94D049BB133111EB - 2**64
MAX_SEED = 2**63 - 1
_LANES: dict[tuple[int, int], Table] = {}


def _mix(x: Array) -> Array:
    x = (x ^ ((x >> 30) & (2**34 - 1))) * _FIRST
    x = (x ^ ((x >> 27) & (2**37 - 1))) * _SECOND
    return x ^ ((x >> 31) & (2**33 - 1))


def round_keys(seed: Array | int, rounds: Array) -> Array:
    """One key for each round number. `seed` is an integer, or an array that broadcasts."""
    seeds = rounds * 0 + seed if isinstance(seed, int) else seed
    return _mix(_mix(seeds + _STRIDE) + rounds * _STRIDE)


def _lanes(purpose: int, count: int) -> np.ndarray:
    return (np.arange(count) ^ (purpose << 40)) * _STRIDE


def integers(keys: Array, purpose: int, count: int) -> Array:
    """`count` non-negative 63-bit integers for each key, along a new last axis."""
    # Kept as data, because a compiler that sees constants overflow may do anything.
    if (purpose, count) not in _LANES:
        _LANES[purpose, count] = Table(_lanes(purpose, count))
    return _mix(keys[..., None] + _LANES[purpose, count].like(keys)) & MAX_SEED


def fractions(keys: Array, purpose: int, count: int) -> Array:
    """As `integers`, to be compared with `thresholds`, which is exact on every back end."""
    return integers(keys, purpose, count) >> 10


def uniform(keys: Array, purpose: int, shape: tuple[int, ...]) -> Array:
    """Float32 strictly between 0 and 1, with `shape` after the axes of the keys."""
    xp = namespace(keys)
    bits = integers(keys, purpose, math.prod(shape)) >> 40
    return ((xp.astype(bits, xp.float32) + 0.5) * 2.0**-23).reshape((*keys.shape, *shape))


def thresholds(chances: Any) -> np.ndarray:
    """What `fractions` fall below with these chances."""
    return np.ceil(np.asarray(chances) * 2**53).astype(np.int64)


def permutation(count: int, seed: int, purpose: int, variant: int = 0) -> np.ndarray:
    """A shuffle that, unlike `numpy.random`'s, is the same in every NumPy release."""
    key = round_keys(seed, np.array([variant]))
    return np.argsort(_mix(key + _lanes(purpose, count)) & MAX_SEED)
