"""Sets of items that can be drawn from without rejection, whether or not they can be listed.

An item is drawn as a *ticket*: a few integers, each uniform below its radix. The first is the
item's slot, and tickets with different slots always give different items.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np

from emcomm_envs import noise
from emcomm_envs.arrays import Array, Table, namespace


def held_out(count: int, test_fraction: float, seed: int, variant: int = 0) -> np.ndarray:
    """Which of `count` things go to the test split: at least one, unless the fraction is 0."""
    n_test = max(round(test_fraction * count), int(test_fraction > 0))
    if n_test == count:
        raise ValueError(
            f"a test_fraction or validation_fraction of {test_fraction} leaves nothing to train on"
        )
    return noise.permutation(count, seed, noise.SPLIT, variant)[:n_test]


def members(split: str, in_test: np.ndarray) -> np.ndarray:
    return {"train": ~in_test, "test": in_test, "all": np.ones_like(in_test)}[split]


class Split(ABC):
    radices: Table

    @property
    def size(self) -> int:
        return math.prod(self.radices.host.tolist())

    @abstractmethod
    def rows(self, tickets: Array) -> Array:
        """The items, as rows of attribute values."""

    def draw(self, keys: Array) -> Array:
        """One uniform ticket for each round."""
        return noise.integers(keys, noise.TARGET, len(self.radices.host)) % self.radices.like(keys)

    def survey(self, limit: int) -> np.ndarray:
        """A ticket for every item or, past `limit`, for a fixed sample of distinct items."""
        n_slots = int(self.radices.host[0])
        slots = np.sort(noise.permutation(n_slots, 0, noise.TARGET)[:limit])
        tickets = self.draw(noise.round_keys(0, slots))
        tickets[:, 0] = slots
        return tickets


class ListedSplit(Split):
    def __init__(self, items: np.ndarray) -> None:
        self.items = Table(items.astype(np.int64, copy=False))
        self.radices = Table([len(items)])

    def rows(self, tickets: Array) -> Array:
        return self.items[tickets[..., 0]]


class HashedSplit(Split):
    """A share of a product of attributes too large to list.

    The leading attributes form one number, the head. A keyed hash of the others rotates it, and
    the rotated head decides the split, so splits with disjoint `heads` are disjoint.
    """

    def __init__(self, sizes: Sequence[int], n_leading: int, heads: np.ndarray, seed: int) -> None:
        leading = list(sizes[:n_leading])
        self._heads = Table(heads)
        self._n_heads = math.prod(leading)
        self._leading = Table(leading)
        self._places = Table([math.prod(leading[i + 1 :]) for i in range(n_leading)])
        self._salts = Table(noise.round_keys(seed, np.arange(len(sizes) - n_leading)))
        self.radices = Table([len(heads), *sizes[n_leading:]])

    def rows(self, tickets: Array) -> Array:
        xp = namespace(tickets)
        tail = tickets[..., 1:]
        hashes = noise.round_keys(self._salts.like(tail), tail) % self._n_heads
        head = (self._heads[tickets[..., 0]] + xp.sum(hashes, axis=-1)) % self._n_heads
        values = head[..., None] // self._places.like(tail) % self._leading.like(tail)
        return xp.concat([values, tail], axis=-1)
