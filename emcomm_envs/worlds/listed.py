"""The quick way to a world of your own: name the values, and optionally draw the items."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from emcomm_envs import checks
from emcomm_envs.arrays import row_ids
from emcomm_envs.worlds.base import World
from emcomm_envs.worlds.holding_out import HeldOut, HoldOut, SplitSeed, TestFraction
from emcomm_envs.worlds.splits import MAX_LISTED, ListedSplit, Split, combinations, members
from emcomm_envs.worlds.stored_images import StoredImages, stacked_pictures
from emcomm_envs.worlds.views import OneHotView, View


class ListedWorld(World):
    """Subclass this and set `values`. Each combination that `allows` accepts is an item.

    With `draw`, agents see pictures by default, and items that look the same share a split.
    """

    values: Mapping[str, Sequence[Any]]
    """Each attribute's name and values."""

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if "name" not in vars(cls):
            cls.name = cls.__name__.lower()

    def allows(self, item: dict[str, Any]) -> bool:
        """Whether an item exists. It comes as a dict from attribute to value."""
        return True

    def draw(self, item: dict[str, Any]) -> Any:
        """A Pillow image or a uint8 array: square, with a side that is a multiple of 8."""
        return None

    def __init__(
        self,
        test_fraction: TestFraction = None,
        split_seed: SplitSeed = 0,
        hold_out: HeldOut = None,
    ) -> None:
        holding = HoldOut(test_fraction, split_seed, hold_out, 0.1)
        self.options = holding.options
        self.values = _checked_values(getattr(self, "values", None), type(self).__name__)
        self.attributes = {name: len(values) for name, values in self.values.items()}
        self._items = items = self._list_items()
        views: dict[str, View] = {"vector": OneHotView(self.attributes.values())}
        looks = np.arange(len(items))
        if self._draws():
            pictures = stacked_pictures(map(self.spelt, items), self.draw, len(items))
            views["image"] = StoredImages(items, pictures)
            looks = row_ids(views["image"].appearance(items))
            self.defaults = {"observation": "image", **self.defaults}
        self.views = views
        if hold_out is None:
            self._in_test = holding.at_random(int(looks.max()) + 1)[looks]
        else:  # an item that looks like a held-out one would give it away
            self._in_test = np.isin(looks, looks[holding.among(items, self.values)])

    def _draws(self) -> bool:
        return type(self).draw is not ListedWorld.draw

    def _list_items(self) -> np.ndarray:
        sizes = list(self.attributes.values())
        checks.whole_number("the number of combinations", math.prod(sizes), most=MAX_LISTED)
        items = combinations(sizes)
        if type(self).allows is not ListedWorld.allows:
            items = items[[bool(self.allows(self.spelt(item))) for item in items]]
        checks.whole_number("the number of items that allows() accepts", len(items), least=2)
        return items

    def spelt(self, item: np.ndarray) -> dict[str, Any]:
        """An item's values, from their numbers."""
        pairs = zip(self.values.items(), item.tolist(), strict=True)
        return {name: values[number] for (name, values), number in pairs}

    def describe(self, item: np.ndarray) -> str:
        return ", ".join(map(str, self.spelt(item).values()))

    def split(self, name: str) -> Split:
        return ListedSplit(self._items[members(name, self._in_test)])


def _checked_values(given: Any, owner: str) -> dict[str, list[Any]]:
    if not isinstance(given, Mapping) or not given:
        raise ValueError(
            f"{owner}.values must map each attribute to its values, such as "
            "{'colour': ['red', 'blue'], 'count': range(5)}"
        )
    values = {name: checks.plain(one) for name, one in given.items()}
    for name, one in values.items():
        if not isinstance(name, str) or not name or name == "message":
            raise ValueError(f"an attribute's name must be text other than 'message', not {name!r}")
        if not isinstance(one, list) or not one or len(set(map(repr, one))) < len(one):
            raise ValueError(f"{name!r} must have a list of different values, not {one!r:.200}")
    return values
