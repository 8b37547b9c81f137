"""Pictures of an object in a room, over six factors with four values each."""

from typing import Any

import numpy as np

from emcomm_envs.worlds.attributes import AttributesWorld
from emcomm_envs.worlds.splits import combinations
from emcomm_envs.worlds.stored_images import StoredImages

FACTORS = ("floor_hue", "wall_hue", "object_hue", "scale", "shape", "orientation")
N_VALUES, SIDE = 4, 64


class FactorWorld(AttributesWorld):
    """The game of the one-to-many paper's section 7.1. `images` has the first factor slowest."""

    defaults = {"observation": "image", "vocab_size": 6, "message_length": 6}
    _attribute_names = FACTORS

    def __init__(
        self, images: np.ndarray, test_fraction: float | None, split_seed: int, hold_out: Any
    ) -> None:
        super().__init__(len(FACTORS), N_VALUES, test_fraction, split_seed, hold_out)
        self.options = {k: v for k, v in self.options.items() if not k.startswith("n_")}
        items = combinations([N_VALUES] * len(FACTORS))
        self.views = {**self.views, "image": StoredImages(items, images, distinct=True)}
