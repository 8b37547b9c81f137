"""The grid world: its options, and its items as text."""

import os
from collections.abc import Mapping
from typing import Annotated, Any

import numpy as np

from emcomm_envs import checks
from emcomm_envs.worlds.base import World
from emcomm_envs.worlds.grid.board import COLOURS, SIZES, Board
from emcomm_envs.worlds.grid.graphs import SCHEMES, GraphView
from emcomm_envs.worlds.grid.pictures import ImageView, read_shapes
from emcomm_envs.worlds.grid.scripts import all_scripts
from emcomm_envs.worlds.grid.silhouettes import SILHOUETTES, draw_silhouettes
from emcomm_envs.worlds.grid.splits import PaperSplits, RichSplits
from emcomm_envs.worlds.holding_out import HeldOut, HoldOut, SplitSeed, TestFraction
from emcomm_envs.worlds.splits import Split
from emcomm_envs.worlds.views import OneHotView

_PAPER = {"grid_size": 2, "n_entities": 2, "n_colours": 1, "n_sizes": 1}


class GridWorld(World):
    """The world of Akkerman, Le and Alhama, *The Emergence of Compositional Languages in
    Multi-entity Referential Games*, and larger ones like it.

    The paper's item is (shape_1, shape_2, position_1, position_2). Positions count the cells in
    reading order, and entity 1 is the one that comes first.
    """

    name = "grid"
    language_split = "test"
    defaults = {
        "task": "discriminate",
        "observation": "graph-edge",
        "vocab_size": 100,
        "message_length": 4,
        "eos": True,
    }

    def __init__(
        self,
        shapes: Annotated[
            str | os.PathLike[str] | None, "A folder of PNG files to use as shapes."
        ] = None,
        test_fraction: TestFraction = None,
        split_seed: SplitSeed = 0,
        replicate_authors: Annotated[
            bool, "Restore the split, distractors, leaf wiring and scoring of the paper's code."
        ] = False,
        hold_out: HeldOut = None,
        grid_size: Annotated[int, "Cells along a side of the grid."] = 2,
        n_entities: Annotated[
            int | tuple[int, int], "Entities on the grid, or the fewest and the most: [1, 3]."
        ] = 2,
        n_colours: Annotated[int, "Colours that an entity can have."] = 1,
        n_sizes: Annotated[int, "Sizes that an entity can have."] = 1,
    ) -> None:
        holding = HoldOut(test_fraction, split_seed, hold_out, 0.2)
        replicate = checks.flag("replicate_authors", replicate_authors)
        self.unfiltered_distractors = self.scores_after_eos = replicate
        sprites = None if shapes is None else read_shapes(shapes)
        self.shape_names = list(sprites or SILHOUETTES)
        sizes = checks.plain([grid_size, n_entities, n_colours, n_sizes])
        self.board = board = Board.checked(len(self.shape_names), *sizes)
        self.options = {
            "shapes": None if shapes is None else os.path.abspath(shapes),
            **holding.options,
            "replicate_authors": replicate,
            **{k: size for k, size in zip(_PAPER, sizes, strict=True) if size != _PAPER[k]},
        }
        self.attributes = board.attributes
        self.attribute_groups = {
            f"{trait}s": tuple(f"{trait}_{i + 1}" for i in range(board.most))
            for trait in board.traits
        }
        self.views = {
            "vector": OneHotView(self.attributes.values()),
            "image": ImageView(sprites or draw_silhouettes(), board),
            **{scheme: GraphView(scheme, board, replicate) for scheme in SCHEMES},
        }
        self._splits: PaperSplits | RichSplits
        if board == Board(board.n_shapes) and hold_out is None:
            self._splits = PaperSplits(board, holding, by_item=replicate)
        elif replicate:
            raise ValueError("replicate_authors needs the paper's own grid and split")
        else:
            self._splits = RichSplits(board, holding, self.shape_names)
        self._listed: dict[str, Split] = {}

    def split(self, name: str) -> Split:
        if name not in self._listed:
            self._listed[name] = self._splits(name)
        return self._listed[name]

    def describe(self, item: np.ndarray) -> str:
        return self.to_string(item)

    def _words(self) -> dict[str, list[str]]:
        """The words for an entity's looks, in the order in which they are written."""
        words = {"size": list(SIZES), "colour": list(COLOURS), "shape": self.shape_names}
        traits = self.board.traits
        return {name: words[name][: traits[name]] for name in words if name in traits}

    def to_string(self, item: Any) -> str:
        """The paper's form: the cells in reading order, as in `eagle_0_0_rabbit`. A size and a
        colour go before their shape, as in `small:red:eagle`."""
        board, row = self.board, np.asarray(item).astype(np.int64)
        if not self._is_item(row):
            raise ValueError(f"{item!r} is not different shapes, then their cells in order")
        traits, words = board.by_trait(row), self._words()
        cells = {
            cell: ":".join(words[name][traits[name][i]] for name in words)
            for i, cell in enumerate(traits["position"].tolist())
            if cell < board.n_cells
        }
        return "_".join(cells.get(cell, "0") for cell in range(board.n_cells))

    def _is_item(self, row: np.ndarray) -> bool:
        board, sizes = self.board, list(self.attributes.values())
        if row.shape != (len(sizes),) or (row < 0).any() or (row >= sizes).any():
            return False
        traits = board.by_trait(row)
        count = (traits["position"] < board.n_cells).sum()
        present = np.arange(board.most) < count
        return (
            all(((traits[name] < n) == present).all() for name, n in board.traits.items())
            and (np.diff(traits["position"][:count]) > 0).all()
            and len(set(traits["shape"][:count])) == count
        )

    def from_string(self, text: str) -> np.ndarray:
        board, words, cells = self.board, self._words(), text.split("_")
        filled = {i: x.split(":", len(words) - 1) for i, x in enumerate(cells) if x != "0"}
        if (
            len(cells) != board.n_cells
            or not board.fewest <= len(filled) <= board.most
            or len({looks[-1] for looks in filled.values()}) < len(filled)
            or any(len(looks) != len(words) for looks in filled.values())
        ):
            example = self.to_string(self.split("all").rows(self.split("all").survey(1))[0])
            raise ValueError(
                f"{text!r} must be {board.n_cells} cells with different shapes, like {example!r}"
            )
        traits = {"position": list(filled)}
        for i, (name, known) in enumerate(words.items()):
            traits[name] = [known.index(checks.one_of(name, x[i], known)) for x in filled.values()]
        absent = board.most - len(filled)
        return np.concatenate([traits[name] + [n] * absent for name, n in board.traits.items()])

    @staticmethod
    def scripts(items: np.ndarray, options: Mapping[str, Any]) -> dict[str, np.ndarray]:
        sizes = _PAPER | dict(options)
        return all_scripts(items[:, : 2 * np.max(sizes["n_entities"])], sizes["grid_size"])
