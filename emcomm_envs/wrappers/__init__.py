"""Wrappers around the PettingZoo envs."""

from emcomm_envs.wrappers.flat import FlatObservations
from emcomm_envs.wrappers.record import RecordMessages
from emcomm_envs.wrappers.symbol_per_step import SymbolPerStep
from emcomm_envs.wrappers.uniform import UniformSpaces

__all__ = ["FlatObservations", "RecordMessages", "SymbolPerStep", "UniformSpaces"]
