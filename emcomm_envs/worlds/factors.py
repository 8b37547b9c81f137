"""Pictures of an object in a room, over six factors with four values each."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
from gymnasium.spaces import Box

from emcomm_envs.arrays import Array, Table
from emcomm_envs.worlds.attributes import AttributesWorld
from emcomm_envs.worlds.views import View

FACTORS = ("floor_hue", "wall_hue", "object_hue", "scale", "shape", "orientation")
N_VALUES, SIDE = 4, 64


class _StoredImages(View):
    kind = "image"

    def __init__(self, images: np.ndarray) -> None:
        self._images = Table(images)
        self._places = Table(N_VALUES ** np.arange(len(FACTORS))[::-1])
        self.parts = {"image": Box(0, 255, images.shape[1:], np.uint8)}

    def __call__(self, rows: Array) -> dict[str, Array]:
        return {"image": self._images[(rows * self._places.like(rows)).sum(-1)]}


class FactorWorld(AttributesWorld):
    """The game of the one-to-many paper's section 7.1. `images` has the first factor slowest."""

    defaults: ClassVar[Mapping[str, Any]] = {
        "observation": "image",
        "vocab_size": 6,
        "message_length": 6,
    }

    def __init__(self, images: np.ndarray, test_fraction: float, split_seed: int) -> None:
        super().__init__(len(FACTORS), N_VALUES, test_fraction, split_seed)
        self.options = {name: self.options[name] for name in ("test_fraction", "split_seed")}
        self.attributes = dict.fromkeys(FACTORS, N_VALUES)
        self.views = {**self.views, "image": _StoredImages(images)}
