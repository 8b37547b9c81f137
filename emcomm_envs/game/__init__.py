"""The rules, written once for NumPy and torch. Nothing here knows about PettingZoo."""

from emcomm_envs.game.options import GameOptions
from emcomm_envs.game.round import Deal, Outcome, Round
from emcomm_envs.game.rules import Game

__all__ = ["Deal", "Game", "GameOptions", "Outcome", "Round"]
