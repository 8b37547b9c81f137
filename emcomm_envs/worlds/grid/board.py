"""The size of a grid, what stands on it, and how an item's row is laid out."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from emcomm_envs import checks
from emcomm_envs.arrays import Array, namespace

COLOURS = {
    "black": (0, 0, 0),
    "red": (220, 30, 30),
    "blue": (30, 70, 230),
    "green": (20, 160, 50),
    "orange": (250, 150, 0),
    "purple": (160, 40, 200),
    "cyan": (0, 190, 200),
    "grey": (140, 140, 140),
}
SIZES = {"large": 1.0, "small": 0.55, "medium": 0.77, "tiny": 0.35}
MAX_SIDE, MAX_ENTITIES = 10, 8


@dataclass(frozen=True)
class Board:
    """A row holds every entity's shape, then its cell, then its colour and its size if they vary.

    Entities are in reading order. An absent one has the value after the last, in each attribute.
    """

    n_shapes: int
    side: int = 2
    fewest: int = 2
    most: int = 2
    n_colours: int = 1
    n_sizes: int = 1

    @classmethod
    def checked(
        cls, n_shapes: int, grid_size: int, n_entities: Any, n_colours: int, n_sizes: int
    ) -> Self:
        side = checks.whole_number("grid_size", grid_size, 2, MAX_SIDE)
        counts = n_entities if isinstance(n_entities, list) else [n_entities] * 2
        if len(counts) != 2:
            raise ValueError(f"n_entities must be a number or [fewest, most], not {n_entities}")
        room = min(MAX_ENTITIES, side**2, n_shapes)
        name = f"n_entities, with {side**2} cells and {n_shapes} shapes,"
        fewest = checks.whole_number(name, counts[0], 1, room)
        return cls(
            n_shapes,
            side,
            fewest,
            checks.whole_number(name, counts[1], fewest, room),
            checks.whole_number("n_colours", n_colours, most=len(COLOURS)),
            checks.whole_number("n_sizes", n_sizes, most=len(SIZES)),
        )

    @property
    def n_cells(self) -> int:
        return self.side**2

    @property
    def traits(self) -> dict[str, int]:
        """What an entity has, each with its number of values."""
        optional = {"colour": self.n_colours, "size": self.n_sizes}
        varied = {name: count for name, count in optional.items() if count > 1}
        return {"shape": self.n_shapes, "position": self.n_cells} | varied

    @property
    def attributes(self) -> dict[str, int]:
        return {
            f"{trait}_{i + 1}": count + (i >= self.fewest)
            for trait, count in self.traits.items()
            for i in range(self.most)
        }

    def by_trait(self, rows: Array) -> dict[str, Array]:
        """Each trait's values, `[..., entity]`."""
        most = self.most
        return {name: rows[..., i * most : (i + 1) * most] for i, name in enumerate(self.traits)}

    def arrangement(self, cells: Array) -> Array:
        """Each entity's rows and columns from the first: what relative views show of positions."""
        present = cells < self.n_cells
        lines = (cells // self.side, cells % self.side)
        return namespace(cells).concat([(x - x[..., :1]) * present for x in lines], axis=-1)

    def relative_appearance(self, rows: np.ndarray) -> np.ndarray:
        traits = self.by_trait(rows)
        return np.hstack([*(traits | {"position": self.arrangement(traits["position"])}).values()])
