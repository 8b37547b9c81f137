"""Worlds: the items, how they look, and how they are split."""

from emcomm_envs.worlds.attributes import AttributesWorld
from emcomm_envs.worlds.base import World

WORLDS: dict[str, type[World]] = {world.name: world for world in (AttributesWorld,)}

__all__ = ["WORLDS", "AttributesWorld", "World"]
