"""Worlds: the items, how they look, and how they are split."""

from emcomm_envs.worlds.attributes import AttributesWorld
from emcomm_envs.worlds.base import World
from emcomm_envs.worlds.grid import GridWorld

WORLDS: dict[str, type[World]] = {world.name: world for world in (AttributesWorld, GridWorld)}

__all__ = ["WORLDS", "AttributesWorld", "GridWorld", "World"]
