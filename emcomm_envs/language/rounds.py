"""Finished rounds, and how well they went."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from emcomm_envs.game import Game


class Rounds(NamedTuple):
    """Each field has one row for each round."""

    items: np.ndarray
    messages: np.ndarray
    """As spoken, with anything after EOS."""
    answers: np.ndarray
    """`[round, listener, entry]`"""
    correct: np.ndarray
    """`[round, listener]`: whether the listener itself was right."""
    rewards: np.ndarray
    """`[round, listener]`: whether its whole group was. The speaker earned their mean."""

    def at(self, index: Any) -> "Rounds":
        return Rounds(*(column[index] for column in self))

    @staticmethod
    def joined(batches: Sequence["Rounds"]) -> "Rounds":
        return Rounds(*map(np.concatenate, zip(*batches, strict=True)))

    def success(self, game: Game) -> dict[str, float]:
        """The mean reward, and accuracies, which ignore groups. NaN where no listener counts."""
        accuracy = self.correct.mean(axis=0)
        full = game.audience.cares.all(axis=1)
        return {
            "success": float(self.rewards.mean()),
            "accuracy": float(accuracy.mean()),
            "full_interest_accuracy": float(accuracy[full].mean()) if full.any() else math.nan,
            "partial_interest_accuracy": math.nan if full.all() else float(accuracy[~full].mean()),
            "no_channel_accuracy": float(game.task.no_channel_accuracy().mean()),
        }
