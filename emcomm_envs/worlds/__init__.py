"""Worlds: the items, how they look, and how they are split."""

from emcomm_envs.worlds.attributes import AttributesWorld
from emcomm_envs.worlds.base import World
from emcomm_envs.worlds.features import FeaturesWorld
from emcomm_envs.worlds.grid import GridWorld
from emcomm_envs.worlds.scenes import ScenesWorld
from emcomm_envs.worlds.shapes3d import Shapes3dWorld

_BUILT_IN = (AttributesWorld, GridWorld, ScenesWorld, Shapes3dWorld, FeaturesWorld)
WORLDS: dict[str, type[World]] = {world.name: world for world in _BUILT_IN}

__all__ = [
    "WORLDS",
    "AttributesWorld",
    "FeaturesWorld",
    "GridWorld",
    "ScenesWorld",
    "Shapes3dWorld",
    "World",
]
