"""Telling the author of a world what is wrong with it."""

import importlib.util
import json
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import cloudpickle
import numpy as np

from emcomm_envs import checks
from emcomm_envs.arrays import row_ids, to_numpy
from emcomm_envs.envs.registration import parallel_env
from emcomm_envs.game import GameOptions
from emcomm_envs.worlds import WORLDS, World, label_of, make_world
from emcomm_envs.worlds.splits import ListedSplit, sample_of, shared_rows
from emcomm_envs.worlds.views import View

_SHOWN_BYTES = 2**26
_PARTS = {"vector": {"vector"}, "image": {"image"}, "graph": {"nodes", "node_mask", "adjacency"}}

Problems = Iterator[str]


class WorldError(ValueError):
    """What `check_world` found. `problems` has a sentence for each."""

    def __init__(self, problems: list[str]) -> None:
        super().__init__("".join(["this world has problems:", *(f"\n- {p}" for p in problems)]))
        self.problems = problems


def check_world(world: World | type[World]) -> None:
    """Raise a `WorldError` that lists what would break a game or bias its results.

    It covers the fields, the splits, the views on NumPy and torch, and a round of each task.
    """
    try:
        built = make_world(world, {})
    except Exception as error:
        raise WorldError([f"it cannot be built: {error}"]) from error
    # Each stage relies on those before it.
    for stage in (_fields, _splits, _views, _play):
        if problems := list(_guarded(stage.__name__[1:], stage, built)):
            raise WorldError(problems)


def _guarded(what: str, check: Callable[..., Problems], *arguments: Any) -> Problems:
    try:
        yield from check(*arguments)
    except Exception as error:  # in the author's code, so it is one more finding
        yield f"{what}: {type(error).__name__}: {error}"


def _fields(world: World) -> Problems:
    kinds = {"name": str, "attributes": Mapping, "views": Mapping, "options": Mapping}
    unset = [x for x, kind in kinds.items() if not isinstance(getattr(world, x, None), kind)]
    if unset:
        yield f"it needs {', '.join(unset)}: set them, or call super().__init__()"
        return
    built_in = WORLDS.get(label_of(world), World)
    for method in ("scripts", "comparable"):
        if getattr(world, method) is not getattr(built_in, method):
            yield f"{method}() would be ignored, as a corpus is scored without its world's class"
    if not world.attributes or "message" in world.attributes:
        yield "it needs one or more attributes, and none called 'message'"
    for name, size in world.attributes.items():
        checks.whole_number(f"the number of values of {name!r}", size)
    if "vector" not in world.views:
        yield "it needs a 'vector' view, such as OneHotView(attributes.values())"
    GameOptions.in_world(world, {})
    json.dumps(dict(world.options))


def _splits(world: World) -> Problems:
    items, sizes = {}, np.array([*world.attributes.values(), *world.extra_columns])
    for name in dict.fromkeys([*world.splits, "train", "test", "all"]):
        if not world.split(name).size:
            yield f"the {name} split is empty"
            return
        rows = items[name] = sample_of(world.split(name))
        if rows.ndim != 2 or rows.shape[1] != len(sizes):
            yield f"the {name} split's items have shape {rows.shape}, not [item, {len(sizes)}]"
            return
        if (outside := (rows < 0) | (rows >= sizes)).any():
            row, column = np.argwhere(outside)[0]
            attribute = list(world.attributes)[column]
            yield f"the item {rows[row]} has a {attribute} outside 0 to {sizes[column] - 1}"
            return
        if row_ids(rows).max() + 1 < len(rows):
            yield f"the {name} split lists an item twice"
        if not np.array_equal(rows, sample_of(world.split(name))):
            yield f"the {name} split is different each time: it must follow from a seed"
    if (leaked := shared_rows(items["train"], items["test"])).any():
        example = items["test"][leaked][0]
        yield f"{leaked.sum()} test items are in the train split too, such as {example}"
    if isinstance(world.split("all"), ListedSplit):
        for name in ("train", "test"):
            if not shared_rows(items["all"], items[name]).all():
                yield f"the 'all' split lacks items of the {name} split"


def _views(world: World) -> Problems:
    train, test = (sample_of(world.split(name)) for name in ("train", "test"))
    for name, view in world.views.items():
        yield from (f"the {name!r} view {x}" for x in _guarded("fails", _view, view, train, test))


def _view(view: View, train: np.ndarray, test: np.ndarray) -> Problems:
    if not _PARTS.get(view.kind, set()) <= view.parts.keys():
        yield f"is of kind {view.kind!r}, so it needs the parts {sorted(_PARTS[view.kind])}"
    count = max(2, _SHOWN_BYTES // 2 // view.item_bytes)
    seen, unseen = (rows[:: -(-len(rows) // count)] for rows in (train, test))
    rows = np.concatenate([seen, unseen])
    shown = view(rows)
    if shown.keys() != view.parts.keys():
        yield f"gives the parts {list(shown)}, but declares {list(view.parts)}"
        return
    for name, box in view.parts.items():
        part, shape = shown[name], (len(rows), *box.shape)
        if (part.shape, part.dtype) != (shape, box.dtype):
            yield f"gives {name} as {part.dtype} {part.shape}, not {box.dtype} {shape}"
            return
        if not ((box.low <= part) & (part <= box.high)).all():
            yield f"gives {name} values that are NaN or outside its Box"

    def agrees(again: dict[str, Any], index: Any) -> bool:
        return all(np.array_equal(to_numpy(again[x]), part[index]) for x, part in shown.items())

    if not agrees(view(rows[1::-1]), np.s_[1::-1]):
        yield "shows an item differently each time, or depending on the rest of the batch"
        return
    if not agrees(view(rows[None, :2]), np.s_[None, :2]):
        yield "must take rows with any number of batch axes"
    if importlib.util.find_spec("torch"):
        yield from _guarded("fails on torch tensors", _on_torch, view, rows, agrees)

    numbers: dict[bytes, int] = {}
    contents = (b"".join(part[i].tobytes() for part in shown.values()) for i in range(len(rows)))
    looks = np.array([numbers.setdefault(content, len(numbers)) for content in contents])
    claimed = row_ids(view.appearance(rows))
    if len(numbers) == 1:
        yield "shows every item the same"
    elif row_ids(np.stack([looks, claimed], axis=1)).max() != looks.max():
        yield "shows different items alike, and its appearance() does not say so"
    if (leaked := np.isin(looks[len(seen) :], looks[: len(seen)])).any():
        yield f"shows the test item {unseen[leaked][0]} just like a training item"


def _on_torch(view: View, rows: np.ndarray, agrees: Callable[[Any, Any], bool]) -> Problems:
    import torch

    shown = view(torch.as_tensor(rows[:2]))
    if not all(isinstance(x, torch.Tensor) for x in shown.values()) or not agrees(shown, np.s_[:2]):
        yield "must give tensors with the same values for torch rows, as the baselines need"


def _play(world: World) -> Problems:
    yield from _guarded("it cannot be copied to another process", _copy, world)
    for task in world.tasks:
        options: dict[str, Any] = {
            "task": task,
            "n_candidates": 2 if task == "discriminate" else None,
        }
        if task != world.defaults.get("task", "reconstruct"):  # the usual view need not suit it
            options["observation"] = "vector"
        yield from _guarded(f"task={task!r}", _round, world, options)


def _copy(world: World) -> Problems:
    cloudpickle.dumps(world)
    yield from ()


def _round(world: World, options: dict[str, Any]) -> Problems:
    env = parallel_env(world, render_mode="ansi", **options)
    observations, _ = env.reset(seed=0)
    while env.agents:
        if not all(env.observation_space(x).contains(observations[x]) for x in env.agents):
            yield "an observation is outside its space"
        observations = env.step({x: env.action_space(x).sample() for x in env.agents})[0]
    env.render()
