"""Grid items as images, and the user's own shapes."""

import os
from pathlib import Path

import numpy as np
from gymnasium.spaces import Box
from PIL import Image, ImageOps

from emcomm_envs.arrays import Array, Table, arange, namespace
from emcomm_envs.images import on_white
from emcomm_envs.worlds.views import View

CELL = 60
MAX_SHAPES = 400


class ImageView(View):
    """120×120×1 uint8, put together from the shapes' sprites on demand."""

    kind = "image"

    def __init__(self, sprites: dict[str, np.ndarray]) -> None:
        blank = np.full((CELL, CELL), 255, np.uint8)
        self._sprites = Table([blank, *sprites.values()])
        self.parts = {"image": Box(0, 255, (2 * CELL, 2 * CELL, 1), np.uint8)}

    def __call__(self, rows: Array) -> dict[str, Array]:
        xp, batch = namespace(rows), tuple(rows.shape[:-1])
        present = rows[..., 2:, None] == arange(4, rows)
        cells = self._sprites[xp.sum((rows[..., :2, None] + 1) * present, axis=-2)]
        lines = cells.reshape((*batch, 2, 2, CELL, CELL)).swapaxes(-3, -2)
        return {"image": lines.reshape((*batch, 2 * CELL, 2 * CELL, 1))}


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
    try:
        with Image.open(path) as image:
            grey = on_white(image).convert("L")
    except (OSError, Image.DecompressionBombError) as error:
        raise ValueError(f"{path} cannot be read as an image: {error}") from None
    return np.array(ImageOps.pad(grey, (CELL, CELL), Image.Resampling.LANCZOS, color=255))
