"""Draws the manual's pictures of the worlds: `python scripts/draw_pictures.py`."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

import emcomm_envs
from emcomm_envs.worlds import ScenesWorld
from emcomm_envs.worlds.grid.silhouettes import draw_silhouettes

FOLDER = Path(__file__).parents[1] / "docs" / "images"


def attributes() -> Image.Image:
    env = emcomm_envs.parallel_env(interests="mixed", group_size=2, render_mode="rgb_array")
    env.reset(seed=0)
    env.step({"speaker_0": [7, 2, 2, 5, 1]})
    env.step(dict.fromkeys(env.listeners, env.target) | {"listener_1": (env.target + 1) % 10})
    return Image.fromarray(env.render())


def shapes() -> Image.Image:
    sheet = Image.new("L", (800, 410), "white")
    for i, (name, sprite) in enumerate(draw_silhouettes().items()):
        x, y = i % 10 * 80 + 10, i // 10 * 80 + 5
        sheet.paste(Image.fromarray(sprite), (x, y))
        ImageDraw.Draw(sheet).text((x + 30, y + 68), name, "black", anchor="mm")
    return sheet


def scenes() -> Image.Image:
    world, bases = ScenesWorld(), np.array([[0, 1, 2, 3, 2, 1], [2, 3, 0, 1, 0, 3]])
    rows = [
        [world.picture(np.where(varied, value, base)) for base in bases for value in range(4)]
        for varied in np.eye(6, dtype=bool)
    ]
    return Image.fromarray(np.vstack([np.hstack(row) for row in rows]))


if __name__ == "__main__":
    for draw in (attributes, shapes, scenes):
        draw().save(FOLDER / f"{draw.__name__}.png", optimize=True)
