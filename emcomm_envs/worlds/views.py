"""How items look to an agent."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Literal

import numpy as np
from gymnasium.spaces import Box

from emcomm_envs.arrays import Array, Table, namespace


class View(ABC):
    kind: Literal["vector", "image", "graph"]
    parts: dict[str, Box]
    """The arrays that show one item."""

    @abstractmethod
    def __call__(self, rows: Array) -> dict[str, Array]:
        """The parts for a batch of items, with the batch's axes in front."""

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
        hot = rows[..., self._attribute.like(rows)] == self._value.like(rows)
        return {"vector": xp.astype(hot, xp.float32)}
