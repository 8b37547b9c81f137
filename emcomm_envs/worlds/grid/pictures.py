"""Grid items as images, and the user's own shapes."""

import os
from pathlib import Path

import numpy as np
from gymnasium.spaces import Box
from PIL import Image, ImageOps

from emcomm_envs.arrays import Array, Table, arange, namespace
from emcomm_envs.images import read_picture
from emcomm_envs.worlds.grid.board import COLOURS, SIZES, Board
from emcomm_envs.worlds.views import View

CELL = 60
MAX_SHAPES = 400


class ImageView(View):
    """60×60 pixels for each cell, grey unless colours vary, put together on demand."""

    kind = "image"

    def __init__(self, sprites: dict[str, np.ndarray], board: Board) -> None:
        self._shapes, self._board = list(sprites.values()), board
        side, channels = board.side * CELL, 3 if board.n_colours > 1 else 1
        self.parts = {"image": Box(0, 255, (side, side, channels), np.uint8)}
        self._sprites: Table | None = None

    def _paint(self) -> Table:
        """A blank, then every shape in every size and colour."""
        board, channels = self._board, self.parts["image"].shape[-1]
        scales = list(SIZES.values())[: board.n_sizes]
        ink = 255 - np.array([_shrunk(one, scale) for one in self._shapes for scale in scales])
        depth = 255 - np.array(list(COLOURS.values()), np.uint16)[: board.n_colours, :channels]
        painted = 255 - (ink[:, None, ..., None] * depth[:, None, None] // 255).astype(np.uint8)
        sprites = painted.reshape(-1, CELL, CELL * channels)
        return Table(np.concatenate([np.full_like(sprites[:1], 255), sprites]))

    def __call__(self, rows: Array) -> dict[str, Array]:
        if self._sprites is None:
            self._sprites = self._paint()
        xp, batch, board = namespace(rows), tuple(rows.shape[:-1]), self._board
        traits = board.by_trait(rows)
        sized = traits["shape"] * board.n_sizes + traits.get("size", 0)
        numbers = 1 + sized * board.n_colours + traits.get("colour", 0)
        present = traits["position"][..., None] == arange(board.n_cells, rows)
        cells = self._sprites[xp.sum(numbers[..., None] * present, axis=-2)]
        lines = cells.reshape((*batch, board.side, board.side, CELL, -1)).swapaxes(-3, -2)
        return {"image": lines.reshape((*batch, *self.parts["image"].shape))}


def _shrunk(sprite: np.ndarray, scale: float) -> np.ndarray:
    margin = round(CELL * (1 - scale) / 2)
    small = Image.fromarray(sprite).resize((CELL - 2 * margin,) * 2, Image.Resampling.LANCZOS)
    return np.pad(np.array(small), margin, constant_values=255)


def read_shapes(folder: str | os.PathLike[str]) -> dict[str, np.ndarray]:
    """Each PNG in a folder as a grey sprite on white, named after its file."""
    if not Path(folder).is_dir():
        raise ValueError(f"shapes must be a folder of PNG files, and {folder} is not a folder")
    paths = sorted(
        path
        for path in Path(folder).iterdir()
        if path.suffix.lower() == ".png" and not path.name.startswith(".")
    )
    if not 2 <= len(paths) <= MAX_SHAPES:
        raise ValueError(f"{folder} must hold 2 to {MAX_SHAPES} PNG files, not {len(paths)}")
    sprites: dict[str, np.ndarray] = {}
    owners = {bytes([255]) * CELL**2: "an empty cell"}
    for path in paths:
        name = path.stem.replace("_", "-")  # "_" separates the cells in an item's string
        name = "zero" if name == "0" else name  # and "0" is an empty one
        if name in sprites:
            raise ValueError(f"two files in {folder} give the shape name {name!r}: rename one")
        sprites[name] = _sprite(path)
        twin = owners.setdefault(sprites[name].tobytes(), path.name)
        if twin != path.name:
            raise ValueError(f"{path} looks the same as {twin} in grey on a white background")
    return sprites


def _sprite(path: Path) -> np.ndarray:
    grey = read_picture(path).convert("L")
    return np.array(ImageOps.pad(grey, (CELL, CELL), Image.Resampling.LANCZOS, color=255))
