"""What a listener earns by itself in a finished round. Its group then earns the least of those."""

from typing import Any

from emcomm_envs.arrays import Array


def success(round: Any) -> Array:
    """1 for a wholly right answer."""
    return round.correct


def partial(round: Any) -> Array:
    """The share of its answer that is right."""
    return round.game.task.share_right(round.answers, round.deal.solutions)


REWARDS = {"success": success, "partial": partial}
