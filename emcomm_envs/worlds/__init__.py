"""Worlds: the items, how they look, and how they are split."""

from collections.abc import Mapping
from typing import Any

from emcomm_envs import checks
from emcomm_envs.worlds.attributes import AttributesWorld
from emcomm_envs.worlds.base import World
from emcomm_envs.worlds.features import FeaturesWorld
from emcomm_envs.worlds.grid import GridWorld
from emcomm_envs.worlds.listed import ListedWorld
from emcomm_envs.worlds.pictures import PicturesWorld
from emcomm_envs.worlds.scenes import ScenesWorld
from emcomm_envs.worlds.shapes3d import Shapes3dWorld
from emcomm_envs.worlds.table import TableWorld

_BUILT_IN = (
    AttributesWorld,
    GridWorld,
    ScenesWorld,
    Shapes3dWorld,
    FeaturesWorld,
    TableWorld,
    PicturesWorld,
)
WORLDS: dict[str, type[World]] = {world.name: world for world in _BUILT_IN}

__all__ = [
    "WORLDS",
    "AttributesWorld",
    "FeaturesWorld",
    "GridWorld",
    "ListedWorld",
    "PicturesWorld",
    "ScenesWorld",
    "Shapes3dWorld",
    "TableWorld",
    "World",
    "make_world",
]


def world_class(world: Any) -> type[World]:
    """From a name or a class."""
    own = isinstance(world, type) and issubclass(world, World)
    return world if own else WORLDS[checks.one_of("world", world, WORLDS)]


def make_world(world: Any, options: Mapping[str, Any]) -> World:
    """From a name, a class or a world."""
    return world if isinstance(world, World) else world_class(world)(**options)


def label_of(world: World) -> str:
    """Its name, unless that would pass a user's world off as one of ours."""
    return world.name if isinstance(world, WORLDS.get(world.name, World)) else f"own {world.name}"
