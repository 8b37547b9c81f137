"""The grid's items and splits."""

import itertools
import os
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from emcomm_envs import checks, noise
from emcomm_envs.arrays import row_ids
from emcomm_envs.worlds.base import World
from emcomm_envs.worlds.grid.graphs import SCHEMES, GraphView, relative_appearance
from emcomm_envs.worlds.grid.pictures import ImageView, read_shapes
from emcomm_envs.worlds.grid.scripts import all_scripts
from emcomm_envs.worlds.grid.silhouettes import SILHOUETTES, draw_silhouettes
from emcomm_envs.worlds.splits import ListedSplit, Split, held_out, members
from emcomm_envs.worlds.views import OneHotView

N_CELLS = 4


class GridWorld(World):
    """The world of Akkerman, Le and Alhama, *The Emergence of Compositional Languages in
    Multi-entity Referential Games*.

    An item is (shape_1, shape_2, position_1, position_2). Positions count the cells in reading
    order, and entity 1 is the one that comes first.
    """

    name = "grid"
    language_split = "test"
    defaults: ClassVar[Mapping[str, Any]] = {
        "task": "discriminate",
        "observation": "graph-edge",
        "vocab_size": 100,
        "message_length": 4,
        "eos": True,
    }
    attribute_groups: ClassVar[Mapping[str, tuple[str, ...]]] = {
        "shapes": ("shape_1", "shape_2"),
        "positions": ("position_1", "position_2"),
    }

    def __init__(
        self,
        shapes: str | os.PathLike[str] | None = None,
        test_fraction: float = 0.2,
        split_seed: int = 0,
        replicate_authors: bool = False,
    ) -> None:
        test_fraction = checks.real_number("test_fraction", test_fraction, 0, 1)
        split_seed = checks.whole_number("split_seed", split_seed, 0, noise.MAX_SEED)
        replicate = checks.flag("replicate_authors", replicate_authors)
        self.unfiltered_distractors = self.scores_after_eos = replicate
        self.options = {
            "shapes": None if shapes is None else os.path.abspath(shapes),
            "test_fraction": test_fraction,
            "split_seed": split_seed,
            "replicate_authors": replicate,
        }
        sprites = None if shapes is None else read_shapes(shapes)
        self.shape_names = list(sprites or SILHOUETTES)
        n_shapes = len(self.shape_names)
        self.attributes = {
            "shape_1": n_shapes,
            "shape_2": n_shapes,
            "position_1": N_CELLS,
            "position_2": N_CELLS,
        }
        self.views = {
            "vector": OneHotView(self.attributes.values()),
            "image": ImageView(sprites or draw_silhouettes()),
            **{scheme: GraphView(scheme, n_shapes, replicate) for scheme in SCHEMES},
        }
        pairs = np.argwhere(~np.eye(n_shapes, dtype=bool))
        cells = np.array(list(itertools.combinations(range(N_CELLS), 2)))
        self._items = np.hstack([pairs.repeat(len(cells), 0), np.tile(cells, (len(pairs), 1))])
        self._in_test = np.zeros(len(self._items), bool)
        if replicate:
            self._in_test[held_out(len(self._items), test_fraction, split_seed)] = True
            return
        # Items with the same relative graph stay together. Each relation gives up an equal share
        # of the shape pairs, so both splits have every layout equally often.
        relations = row_ids(relative_appearance(self._items)[:, 2:])
        pair_of_item = np.arange(len(self._items)) // len(cells)
        for relation in range(relations.max() + 1):
            chosen = held_out(len(pairs), test_fraction, split_seed, relation)
            self._in_test |= (relations == relation) & np.isin(pair_of_item, chosen)

    def split(self, name: str) -> Split:
        return ListedSplit(self._items[members(name, self._in_test)])

    def describe(self, item: np.ndarray) -> str:
        return self.to_string(item)

    def to_string(self, item: Any) -> str:
        """The paper's form: the four cells in reading order, as in `eagle_0_0_rabbit`."""
        first, second, first_cell, second_cell = (int(value) for value in item)
        shapes = range(len(self.shape_names))
        if not (first in shapes and second in shapes and first != second) or not (
            0 <= first_cell < second_cell < N_CELLS
        ):
            raise ValueError(f"{item!r} is not two different shapes, then their cells in order")
        cells = {first_cell: self.shape_names[first], second_cell: self.shape_names[second]}
        return "_".join(cells.get(cell, "0") for cell in range(N_CELLS))

    def from_string(self, text: str) -> np.ndarray:
        words = text.split("_")
        filled = {word: cell for cell, word in enumerate(words) if word != "0"}
        if len(words) != N_CELLS or len(filled) != 2 or words.count("0") != 2:
            raise ValueError(
                f"{text!r} must be four cells with two different shapes, like 'eagle_0_0_rabbit'"
            )
        names = self.shape_names
        shapes = [names.index(checks.one_of("shape", word, names)) for word in filled]
        return np.array([*shapes, *filled.values()])

    @staticmethod
    def scripts(items: np.ndarray) -> dict[str, np.ndarray]:
        return all_scripts(items)
