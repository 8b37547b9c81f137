"""Runs of earlier releases: how their options are spelt today, and whether they still hold."""

import os
from collections.abc import Iterator
from pathlib import Path
from types import CodeType
from typing import TYPE_CHECKING, Any

import numpy as np

from emcomm_envs import World
from emcomm_envs.contents import digest, files_in, relocated
from emcomm_envs.storage import to_json
from emcomm_envs.worlds.feature_files import open_arrays
from emcomm_envs.worlds.splits import ListedSplit

if TYPE_CHECKING:
    from emcomm_baselines.config import TrainConfig

_ADVANTAGES = ("advantage", "listener_advantage")
_PAPERS_LOSS = {"advantage": "raw", "appended_symbol": True}
_FIRST_LOSS = {"advantage": "scaled", "appended_symbol": False}


def upgraded(stored: dict[str, Any]) -> dict[str, Any]:
    """Format 1 appended no symbol, and its standardised advantage is today's scaled one.

    Its features world trained on a tenth of the classes, however few they were, and its table
    world had fewer doubts.
    """
    if stored["format_version"] > 1:
        return stored
    renamed = {name: "scaled" for name in _ADVANTAGES if stored.get(name) == "standardised"}
    options = stored | renamed | {"appended_symbol": False}
    if stored.get("world") == "table":
        options["strict"] = False
    if stored.get("world") == "features" and stored.get("class_fraction") is None:
        options["class_fraction"] = "paper"
    return _swapped_under_gumbel(options, _FIRST_LOSS, _PAPERS_LOSS)


def as_filed(options: dict[str, Any], defaults: dict[str, Any]) -> dict[str, Any]:
    """What names a run's folder: the options that differ from format 1's defaults, in its words.

    So neither a new option nor a new default gives an old run's folder to another run.
    """
    options, defaults = (
        _swapped_under_gumbel(options, _PAPERS_LOSS, _FIRST_LOSS),
        defaults | _FIRST_LOSS,
    )
    changes = {name: value for name, value in options.items() if value != defaults[name]}
    if options["world"] == "features" and options["class_fraction"] in (None, "paper"):
        changes.pop("class_fraction", None)
        changes |= {} if options["class_fraction"] else {"class_fraction": "by count"}
    words = {"scaled": "standardised", "standardised": "centred"}
    return changes | {x: words.get(changes[x], changes[x]) for x in _ADVANTAGES if x in changes}


def _swapped_under_gumbel(
    options: dict[str, Any], old: dict[str, Any], new: dict[str, Any]
) -> dict[str, Any]:
    """Gumbel-softmax reads neither option, so its runs are the same under both defaults."""
    unread = options.get("estimator") == "gumbel" and old.items() <= options.items()
    return options | new if unread else options


def without_unread(options: dict[str, Any], written: Path) -> dict[str, Any]:
    """Formats 1 and 2 could hold these options where they had no effect, which games now refuse."""
    unread = ["hold_out"] * (options.get("test_fraction") == 0)
    if options.get("world") == "features":
        data = Path(relocated(options.get("data") or ".", written))
        given = options.get("validation_fraction") is not None and data.is_file()
        unread += ["distractors"] * (options.get("distractors") == "hard")
        unread += ["validation_fraction"] * (given and "split" in open_arrays(data))
    return options | dict.fromkeys(unread)


def correction_due(result: dict[str, Any], config: "TrainConfig") -> str | None:
    """What a later release found to be wrong in a result, which must then be worked out anew."""
    if result["diverged"] or "train_no_channel_accuracy" in result:  # from 0.3.0 on
        return None
    game = config.game()
    if not isinstance(game.split, ListedSplit):
        return "too few items were scored"
    if len(np.unique(game.audience.cares.all(axis=1))) > 1:
        return "no_channel_accuracy was for other listeners than test_accuracy"
    return None


def changed_contents(
    stored: dict[str, Any], written: Path, config: "TrainConfig", surely: bool
) -> set[str]:
    """The options whose files or code may differ from those of a run in format 1 or 2.

    Those formats have fingerprints of tables, worlds and classes only. Any other file counts as the
    same if it is where it was and is older than the run, and a class if it closes over nothing.
    With `surely`, only what is known to differ is named.
    """
    theirs, changed, doubtful = stored["fingerprints"], set(), set()
    for name, paths in config.files().items():
        if name == "data" and config.world == "table" and paths[0].is_file():
            changed |= {name} if digest([paths[0].read_bytes()]) != theirs.get("world") else set()
            paths = paths[1:]
        elif stored.get(name):
            places = relocated(stored[name], written), getattr(config, name) or ""
            doubtful |= {name} if len(set(map(os.path.realpath, places))) > 1 else set()
        if any(x.stat().st_mtime > written.stat().st_mtime for _, x in files_in(paths)):
            doubtful.add(name)
    for name, part in config.own_parts.items():
        if name == "world":
            found = _world_fingerprint(config.env_options["world"])
        else:
            members = list(_members(part)) if isinstance(part, type) else []
            found = digest(piece for member in members for piece in _contents(member))
            free = {
                x for one in members if hasattr(one, "__code__") for x in one.__code__.co_freevars
            }
            doubtful |= {name} if free - {"__class__"} else set()
        changed |= {name} if found != theirs.get(name) else set()
    return changed if surely else changed | doubtful


def _world_fingerprint(world: World) -> str:
    pieces: list[Any] = [dict(world.attributes), to_json(world.options), dict(world.defaults)]
    for name in world.splits:
        if (split := world.split(name)).size:
            items = split.rows(split.survey(min(10_000, int(split.radices.host[0]))))
            width = sum(view.item_bytes for view in world.views.values())
            some = items[:: -(-len(items) * width // 2**23)]
            parts = [part for view in world.views.values() for part in view(some).values()]
            pieces += [split.size, *(array.tobytes() for array in (items, *parts))]
    return digest(pieces)


def _members(kind: type) -> Iterator[Any]:
    for base in kind.__mro__:
        if base.__module__.split(".")[0] not in ("builtins", "abc", "torch", "emcomm_envs"):
            members = sorted(vars(base).items())
            yield from (
                getattr(x, "__func__", x) for k, x in members if k[:2] != "__" or callable(x)
            )


def _contents(value: Any) -> Iterator[Any]:
    if hasattr(value, "__code__"):
        yield from _contents((value.__code__, value.__defaults__))
    elif isinstance(value, CodeType):
        yield from (value.co_code, value.co_names, *_contents(value.co_consts))
    elif isinstance(value, tuple | list):
        yield from (piece for item in value for piece in _contents(item))
    elif isinstance(value, str | int | float):
        yield value
