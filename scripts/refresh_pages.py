"""Takes the manual's pictures and tables of spaces from live envs: `make pages`."""

import itertools
import json
import re
import runpy
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
from gymnasium.spaces import Box, Dict
from PIL import Image, ImageDraw

import emcomm_envs
from emcomm_envs.worlds import ScenesWorld
from emcomm_envs.worlds.grid.silhouettes import draw_silhouettes

ROOT = Path(__file__).parents[1]
_SPACES = re.compile(r"(<!-- spaces (\{.*\}) -->\n)(?:\n(?:\|.*\n)+)?")


def _env(folder: str, world: Any, **options: Any) -> Any:
    """With the stand-in data that the pages describe."""
    if world == "features":
        np.save(f"{folder}/features.npy", np.random.default_rng(0).normal(size=(2000, 384)))
        options["data"] = f"{folder}/features.npy"
    if world == "table":
        rows = itertools.product(
            ["cat", "dog", "hen", "yak"], ["black", "brown", "white"], ["old", "young"]
        )
        options["data"] = pd.DataFrame(rows, columns=["species", "colour", "age"])
    return emcomm_envs.parallel_env(world, render_mode="rgb_array", **options)


def _described(space: Any) -> str:
    if isinstance(space, Dict):
        return ", ".join(f"`{name}` {_described(part)}" for name, part in space.items())
    if isinstance(space, Box):
        return f"{space.dtype} {' × '.join(map(str, space.shape))}"
    return f"`{space}`"


def _spaces(match: re.Match[str]) -> str:
    with TemporaryDirectory() as folder:
        env = _env(folder, **json.loads(match[2]))
    rows = [
        f"| `{x}` | {_described(env.observation_space(x))} | {_described(env.action_space(x))} |"
        for x in ("speaker_0", "listener_0")
    ]
    return "\n".join([match[1], "| Agent | Observation | Action |", "|---|---|---|", *rows, ""])


def with_live_spaces(page: str) -> str:
    """Rewrites the table under each `<!-- spaces {options} -->`."""
    return _SPACES.sub(_spaces, page)


def played(world: Any, **options: Any) -> Image.Image:
    """A round in which every listener but the second is right."""
    with TemporaryDirectory() as folder:
        env = _env(folder, world, **options)
        env.reset(seed=0)
        for i, agent in enumerate(env.possible_agents):
            env.action_space(agent).seed(i)
        for _ in env.game.script[:-1]:
            env.step({agent: env.action_space(agent).sample() for agent in env.on_turn})
        sizes = env.game.task.answer_sizes
        right = np.broadcast_to(env.deal.solutions, (len(env.listeners), len(sizes)))
        question = [0] * (len(env.game.script) > 2)
        env.step(
            {x: [*question, *(right[i] + (i == 1)) % sizes] for i, x in enumerate(env.listeners)}
        )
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
    clocks = runpy.run_path(str(ROOT / "examples/clocks.py"))["Clocks"]
    rich = {"grid_size": 3, "n_entities": [3, 4], "n_colours": 6, "n_sizes": 2}
    pictures = {
        "attributes": played("attributes", interests="mixed", group_size=2),
        "population": played(
            "attributes", n_speakers=2, group_size=[3, 1], erasure=0.2, group_reward="majority"
        ),
        "grid": played("grid", n_listeners=2),
        "rich-grid": played("grid", **rich),
        "features": played("features", n_listeners=2),
        "table": played("table", interests="partial"),
        "clocks": played(clocks, task="discriminate", n_candidates=8),
        "dialogue": played("attributes", task="dialogue", n_listeners=2, message_length=4),
        "concepts": played("scenes", task="concepts", n_examples=4, n_listeners=2),
        "shapes": shapes(),
        "scenes": scenes(),
    }
    for name, picture in pictures.items():
        picture.save(ROOT / f"docs/images/{name}.png", optimize=True)
    for path in ROOT.glob("docs/*.md"):
        path.write_text(with_live_spaces(path.read_text(encoding="utf-8")), encoding="utf-8")
