"""Worlds: the items, how they look, and how they are split."""

import inspect
from collections.abc import Collection, Mapping
from typing import Any

from emcomm_envs import checks
from emcomm_envs.worlds.attributes import AttributesWorld
from emcomm_envs.worlds.base import World
from emcomm_envs.worlds.features import FeaturesWorld
from emcomm_envs.worlds.grid import GridWorld
from emcomm_envs.worlds.listed import ListedWorld
from emcomm_envs.worlds.scenes import ScenesWorld
from emcomm_envs.worlds.shapes3d import Shapes3dWorld
from emcomm_envs.worlds.table import TableWorld

_BUILT_IN = (AttributesWorld, GridWorld, ScenesWorld, Shapes3dWorld, FeaturesWorld, TableWorld)
WORLDS: dict[str, type[World]] = {world.name: world for world in _BUILT_IN}

__all__ = [
    "WORLDS",
    "AttributesWorld",
    "FeaturesWorld",
    "GridWorld",
    "ListedWorld",
    "ScenesWorld",
    "Shapes3dWorld",
    "TableWorld",
    "World",
    "make_world",
]


def make_world(world: Any, options: Mapping[str, Any], elsewhere: Collection[str] = ()) -> World:
    """From a name, a class or a world. `elsewhere` are other options that the caller takes."""
    if isinstance(world, World):
        checks.known_options(options, elsewhere)
        return world
    own = isinstance(world, type) and issubclass(world, World)
    kind = world if own else WORLDS[checks.one_of("world", world, WORLDS)]
    checks.known_options(options, [*inspect.signature(kind).parameters, *elsewhere])
    return kind(**options)
