"""Shapes on a grid."""

from emcomm_envs.worlds.grid.scripts import item_script
from emcomm_envs.worlds.grid.world import GridWorld

__all__ = ["GridWorld", "item_script"]
