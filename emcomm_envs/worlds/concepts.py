"""Concepts over another world's attributes, such as "red and not round"."""

from typing import Any

import numpy as np

from emcomm_envs import checks, noise
from emcomm_envs.arrays import Array, Table, namespace
from emcomm_envs.worlds.base import World
from emcomm_envs.worlds.holding_out import HoldOut
from emcomm_envs.worlds.splits import ListedSplit, Split, members
from emcomm_envs.worlds.views import OneHotView

_ALONE, _AND, _OR = range(3)
_MOST_VALUES, _TABLE_CELLS = 500, 2**23


class ConceptWorld(World):
    """A concept is an operator and two literals. Literal 2k is the k-th value, and 2k + 1 its
    negation. Every concept shares a split with its complement, which would give it away."""

    name = "concepts"

    def __init__(self, objects: World) -> None:
        everything = objects.split("all")
        if not isinstance(everything, ListedSplit) or "reconstruct" not in objects.tasks:
            raise ValueError("concepts need a world with attributes that is small enough to list")
        if objects.options.get("hold_out") is not None:
            raise checks.NoEffect("hold_out", "in the concept game, which holds out concepts")
        sizes = list(objects.attributes.values())
        count = checks.whole_number("the number of values", sum(sizes), most=_MOST_VALUES)
        self.objects, self._items = objects, everything.items
        self.options = {"objects": objects.name, **objects.options}
        self.attributes = {"operator": 3, "first": 2 * count, "second": 2 * count}
        self.views = {"vector": OneHotView(self.attributes.values())}
        self._attribute = np.repeat(np.arange(len(sizes)), sizes)
        self._value = np.concatenate([np.arange(size) for size in sizes])

        holding = HoldOut(
            objects.options.get("test_fraction"), objects.options.get("split_seed", 0), None, 0.2
        )
        halves = self._distinct(holding.seed)
        # By De Morgan's law, negating both literals and swapping the operator gives the complement.
        complements = np.column_stack([-halves[:, 0] % 3, halves[:, 1:] ^ 1])
        self._concepts = np.concatenate([halves, complements])
        self._in_test = np.tile(holding.at_random(len(halves)), 2)
        inside = self.holds(self._concepts[:, None], self._items.host)
        self._members_first = Table(np.argsort(~inside, axis=1, kind="stable").astype(np.int32))
        self._n_members = Table(inside.sum(axis=1))
        numbers = np.zeros(tuple(self.attributes.values()), np.int32)
        numbers[*self._concepts.T] = np.arange(len(self._concepts))
        self._numbers = Table(numbers)

    def _distinct(self, seed: int) -> np.ndarray:
        """One of each pair of complements, the simplest first. In a large world, a sample."""
        literals, items = np.arange(self.attributes["first"]), self._items.host
        pairs = np.transpose(np.triu_indices(len(literals), 1))
        pairs = pairs[noise.permutation(len(pairs), seed, noise.SPLIT)]
        formulas = [(_ALONE, x, x) for x in literals[::2]] + [(_AND, *pair) for pair in pairs]
        most = max(10, _TABLE_CELLS // len(items))
        found: dict[bytes, Any] = {}
        for formula in formulas:
            inside = self.holds(np.array(formula), items)
            if 0 < inside.sum() < len(items):
                found.setdefault(np.packbits(inside ^ inside[0]).tobytes(), formula)
            if len(found) == most:
                break
        return np.array(list(found.values()), np.int64)

    def holds(self, concepts: np.ndarray, objects: Any) -> np.ndarray:
        """Whether objects `[..., attribute]` are members of concepts `[..., 3]`."""
        facts = objects[..., self._attribute] == self._value
        shape = np.broadcast_shapes(concepts.shape[:-1], facts.shape[:-1])
        values = np.broadcast_to(concepts[..., 1:] // 2, (*shape, 2))
        both = np.take_along_axis(np.broadcast_to(facts, (*shape, facts.shape[-1])), values, -1)
        both ^= concepts[..., 1:] % 2 == 1
        return np.where(concepts[..., 0] == _OR, both.any(-1), both.all(-1))

    def examples(self, concepts: Array, inside: Array, lots: Array) -> Array:
        """For each of the random `lots`, a member of its concept or an object that is not one."""
        xp = namespace(lots)
        numbers = self._numbers.like(lots)[concepts[..., 0], concepts[..., 1], concepts[..., 2]]
        count, total = self._n_members[numbers], len(self._items.host)
        places = xp.where(inside, lots % count, count + lots % (total - count))
        return self._items[self._members_first.like(lots)[numbers, places]]

    def split(self, name: str) -> Split:
        return ListedSplit(self._concepts[members(name, self._in_test)])

    def essence(self) -> dict[str, Any]:
        return {"objects": self.objects.name, **self.objects.essence()}

    def describe(self, item: np.ndarray) -> str:
        def spelt(literal: int) -> str:
            name = list(self.objects.attributes)[self._attribute[literal // 2]]
            value = self._value[literal // 2]
            value = getattr(self.objects, "values", {}).get(name, range(value + 1))[value]
            return f"{name} is {'not ' * (literal % 2)}{value}"

        operator, first, second = item.tolist()
        return spelt(first) + ("", f" and {spelt(second)}", f" or {spelt(second)}")[operator]
