"""Scores of a language, as plain functions of meanings and messages."""

from emcomm_envs.metrics.disentanglement import bosdis, posdis
from emcomm_envs.metrics.inputs import UndefinedScoreWarning
from emcomm_envs.metrics.topographic import topsim

__all__ = ["UndefinedScoreWarning", "bosdis", "posdis", "topsim"]
