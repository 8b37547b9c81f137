"""Wrappers around the PettingZoo envs."""

from emcomm_envs.wrappers.record import RecordMessages

__all__ = ["RecordMessages"]
