"""Sets of items that can be drawn from without rejection, whether or not they can be listed.

An item is drawn as a *ticket*: a few integers, each uniform below its radix. The first is the
item's slot, and tickets with different slots always give different items.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from itertools import accumulate
from operator import mul

import numpy as np

from emcomm_envs import noise
from emcomm_envs.arrays import Array, Table, namespace, row_ids

MAX_LISTED = 2**20
MAX_SURVEYED = 100_000
"""Larger splits are evaluated on a fixed sample of this many items."""
_MOST_CONTEXT = 64


def n_held_out(count: int, test_fraction: float) -> int:
    """At least one, unless the fraction is 0."""
    n_test = max(round(test_fraction * count), int(test_fraction > 0))
    if n_test == count:
        raise ValueError(
            f"a test_fraction or validation_fraction of {test_fraction} leaves nothing to train on"
        )
    return n_test


def held_out(count: int, test_fraction: float, seed: int, variant: int = 0) -> np.ndarray:
    """Which of `count` things go to the test split."""
    return noise.permutation(count, seed, noise.SPLIT, variant)[: n_held_out(count, test_fraction)]


def members(split: str, in_test: np.ndarray) -> np.ndarray:
    return {"train": ~in_test, "test": in_test, "all": np.ones_like(in_test)}[split]


class Split(ABC):
    radices: Table

    @property
    def size(self) -> int:
        return math.prod(self.radices.host.tolist())

    @property
    def fewest_slots(self) -> int:
        """How many distinct items can always stand beside each other."""
        return int(self.radices.host[0])

    @abstractmethod
    def rows(self, tickets: Array) -> Array:
        """The items, as rows of attribute values."""

    @abstractmethod
    def commonest_share(self, attributes: tuple[int, ...]) -> float:
        """How often the commonest values of these attributes come up together."""

    def draw(self, keys: Array) -> Array:
        """One ticket for each round."""
        return noise.integers(keys, noise.TARGET, len(self.radices.host)) % self.radices.like(keys)

    def draw_beside(self, tickets: Array, keys: Array) -> tuple[Array, Array | int]:
        """Tickets of the same kind as these, and how many slots that kind has."""
        return self.draw(keys), self.fewest_slots

    def survey(self, limit: int) -> np.ndarray:
        """A ticket for every item or, past `limit`, for a fixed sample of distinct items."""
        radices = self.radices.host.tolist()
        if radices[0] >= limit or len(radices) == 1:
            slots = np.sort(noise.permutation(radices[0], 0, noise.TARGET)[:limit])
            tickets = self.draw(noise.round_keys(0, slots))
            tickets[:, 0] = slots
            return tickets
        # Too few slots: one ticket from each of equal stretches of the first digits' combinations.
        leading = radices[: 1 + sum(product < limit for product in accumulate(radices, mul))]
        count = min(limit, total := math.prod(leading))
        edges = np.array([i * total // count for i in range(count + 1)])
        keys = noise.round_keys(0, np.arange(count))
        numbers = edges[:-1] + noise.integers(keys, noise.SPLIT, 1)[:, 0] % np.diff(edges)
        tickets = self.draw(keys)
        tickets[:, : len(leading)] = combinations(leading, numbers)
        return tickets


class ListedSplit(Split):
    """Items come up in proportion to their whole-number `weights`, by default equally often."""

    def __init__(self, items: np.ndarray, weights: np.ndarray | None = None) -> None:
        self.items = Table(items.astype(np.int64, copy=False))
        self.radices = Table([len(items)])
        self.weights = np.ones(len(items), np.int64) if weights is None else weights
        self._ends = None if weights is None else Table(weights.cumsum())

    def rows(self, tickets: Array) -> Array:
        return self.items[tickets[..., 0]]

    def draw(self, keys: Array) -> Array:
        if self._ends is None:
            return super().draw(keys)
        ends = self._ends.like(keys)
        spots = noise.integers(keys, noise.TARGET, 1) % ends[-1:]
        return namespace(keys).searchsorted(ends, spots, side="right")

    def commonest_share(self, attributes: tuple[int, ...]) -> float:
        totals = np.bincount(row_ids(self.items.host[:, attributes]), self.weights)
        return float(totals.max() / totals.sum())


def sample_of(split: Split) -> np.ndarray:
    """Every item or, where there are too many to list, a fixed sample."""
    listed = isinstance(split, ListedSplit)
    return split.items.host if listed else split.rows(split.survey(MAX_SURVEYED))  # type: ignore[attr-defined]


def shared_rows(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Which rows of `second` are in `first` too."""
    ids = row_ids(np.concatenate([first, second]))
    return np.isin(ids[len(first) :], ids[: len(first)])


def n_leading(sizes: Sequence[int]) -> int:
    """How many of the first attributes have few enough combinations to list."""
    return sum(product <= MAX_LISTED for product in accumulate(sizes, mul))


def combinations(sizes: Sequence[int], numbers: np.ndarray | None = None) -> np.ndarray:
    """The rows with these numbers, or all, counting with the last attribute fastest."""
    numbers = np.arange(math.prod(sizes)) if numbers is None else numbers
    return np.stack(np.unravel_index(numbers, sizes), axis=1)


class HashedSplit(Split):
    """A share of a product of attributes too large to list.

    The leading attributes form one number, the head. A keyed hash of the others rotates it, and
    the rotated head decides the split, so splits with disjoint `heads` are disjoint. With no
    `seed` nothing rotates, and the split is every item that has one of the `heads`.
    """

    def __init__(
        self, sizes: Sequence[int], n_leading: int, heads: np.ndarray, seed: int | None
    ) -> None:
        leading = list(sizes[:n_leading])
        self._sizes, self._seed = list(sizes), seed
        self._heads = Table(heads)
        self._n_heads = math.prod(leading)
        self._leading = Table(leading)
        self._places = Table([math.prod(leading[i + 1 :]) for i in range(n_leading)])
        self._salts = Table(noise.round_keys(seed or 0, np.arange(len(sizes) + _MOST_CONTEXT)))
        self.radices = Table([len(heads), *sizes[n_leading:]])

    def rows(self, tickets: Array, context: Array | None = None) -> Array:
        """`context` holds further values of the item, which have a say in its split."""
        xp, tail, head = namespace(tickets), tickets[..., 1:], self._heads[tickets[..., 0]]
        if self._seed is not None:
            hashed = tail if context is None else xp.concat([tail, context], axis=-1)
            salts = self._salts.like(hashed)[: hashed.shape[-1]]
            turns = noise.round_keys(salts, hashed) % self._n_heads
            head = (head + xp.sum(turns, axis=-1)) % self._n_heads
        values = head[..., None] // self._places.like(tail) % self._leading.like(tail)
        return xp.concat([values, tail], axis=-1)

    def commonest_share(self, attributes: tuple[int, ...]) -> float:
        if self._seed is not None:
            return 1 / min(math.prod(self._sizes[i] for i in attributes), self.size)
        leading = tuple(i for i in attributes if i < len(self._leading.host))
        heads = ListedSplit(combinations(self._leading.host.tolist(), self._heads.host))
        others = math.prod(self._sizes[i] for i in attributes[len(leading) :])
        return (heads.commonest_share(leading) if leading else 1) / others
