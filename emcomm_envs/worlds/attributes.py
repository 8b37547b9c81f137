"""Every combination of a few attributes' values."""

from collections.abc import Sequence
from typing import Annotated

import numpy as np

from emcomm_envs import checks
from emcomm_envs.worlds.base import World
from emcomm_envs.worlds.holding_out import HeldOut, HoldOut, SplitSeed, TestFraction
from emcomm_envs.worlds.splits import (
    HashedSplit,
    ListedSplit,
    Split,
    combinations,
    members,
    n_leading,
)
from emcomm_envs.worlds.views import OneHotView


class AttributesWorld(World):
    """The world of Lee, *One-to-Many Communication and Compositionality* (section 4)."""

    name = "attributes"
    _attribute_names: Sequence[str] = ()

    def __init__(
        self,
        n_attributes: Annotated[int, "How many attributes an item has."] = 4,
        n_values: Annotated[int, "How many values each attribute has."] = 10,
        test_fraction: TestFraction = None,
        split_seed: SplitSeed = 0,
        hold_out: HeldOut = None,
    ) -> None:
        n_attributes = checks.whole_number("n_attributes", n_attributes, most=1_000)
        n_values = checks.whole_number("n_values", n_values, 2, 10_000)
        holding = HoldOut(test_fraction, split_seed, hold_out, 0.1)
        self.options = {"n_attributes": n_attributes, "n_values": n_values} | holding.options
        self._sizes = [n_values] * n_attributes
        names = self._attribute_names or [f"attribute_{i}" for i in range(n_attributes)]
        self.attributes = dict.fromkeys(names, n_values)
        self.views = {"vector": OneHotView(self._sizes)}

        self._n_leading = leading = n_leading(self._sizes)
        self._seed = holding.seed if hold_out is None else None
        if hold_out is None:
            self._in_test = holding.at_random(n_values**leading)
            return
        named = names[:2] if holding.rule == "pairs" else holding.rule
        if any(repr(name) in repr(named) for name in names[leading:]):
            raise ValueError(
                f"in so large a world, hold_out can use only the first {leading} attributes"
            )
        values = dict.fromkeys(names[:leading], range(n_values))
        self._in_test = holding.among(combinations(self._sizes[:leading]), values)

    def split(self, name: str) -> Split:
        heads = np.flatnonzero(members(name, self._in_test))
        if self._n_leading < len(self._sizes):
            return HashedSplit(self._sizes, self._n_leading, heads, self._seed)
        return ListedSplit(combinations(self._sizes, heads))
