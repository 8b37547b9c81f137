"""How items look to an agent."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import Literal

import numpy as np
from gymnasium.spaces import Box

from emcomm_envs.arrays import Array, Table, namespace


class View(ABC):
    kind: Literal["vector", "image", "graph", "joint"]
    parts: dict[str, Box]
    """The arrays that show one item."""
    hides: tuple[int, ...] = ()
    """The attributes that it does not show, where the world is too large to find that out."""
    padded = False
    """Whether graphs may have absent nodes."""

    @property
    def item_bytes(self) -> int:
        return sum(part.low.nbytes for part in self.parts.values())

    @abstractmethod
    def __call__(self, rows: Array) -> dict[str, Array]:
        """The parts for a batch of items, with the batch's axes in front."""

    def digest(self) -> str | None:
        """Of all that it can show, if it has a quicker way to that than showing it."""
        return None

    def appearance(self, rows: np.ndarray) -> np.ndarray:
        """Rows that are equal exactly where the items look the same."""
        return rows


class OneHotView(View):
    """Each attribute's value as a one-hot vector, end to end."""

    kind = "vector"

    def __init__(self, attribute_sizes: Iterable[int]) -> None:
        sizes = list(attribute_sizes)
        self._attribute = Table(np.repeat(np.arange(len(sizes)), sizes))
        self._value = Table(np.concatenate([np.arange(size) for size in sizes]))
        self.parts = {"vector": Box(0, 1, (sum(sizes),), np.float32)}

    def __call__(self, rows: Array) -> dict[str, Array]:
        xp = namespace(rows)
        # Indexing would put the last axis first in memory, which makes every later step slow.
        hot = xp.take(rows, self._attribute.like(rows), axis=-1) == self._value.like(rows)
        return {"vector": xp.astype(hot, xp.float32)}


class JointView(View):
    """Several views of the same item, side by side."""

    kind = "joint"

    def __init__(self, views: Sequence[View]) -> None:
        self._views = views
        self.parts = {name: part for view in views for name, part in view.parts.items()}
        if len(self.parts) < sum(len(view.parts) for view in views):
            raise ValueError("an observation can join only views of different kinds")
        self.hides = tuple(set.intersection(*(set(view.hides) for view in views)))
        self.padded = any(view.padded for view in views)

    def __call__(self, rows: Array) -> dict[str, Array]:
        return {name: part for view in self._views for name, part in view(rows).items()}

    def appearance(self, rows: np.ndarray) -> np.ndarray:
        return np.hstack([view.appearance(rows) for view in self._views])
