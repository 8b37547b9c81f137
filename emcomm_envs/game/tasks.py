"""What a listener answers, and when it is right.

An answer is a row of integers: one for each attribute, or a single candidate number.
"""

import math
from abc import ABC, abstractmethod

import numpy as np
from gymnasium.spaces import MultiDiscrete, Space

from emcomm_envs.arrays import Array, Table, row_ids
from emcomm_envs.game.audience import Audience
from emcomm_envs.worlds import World
from emcomm_envs.worlds.splits import ListedSplit, Split


class Task(ABC):
    answer_sizes: tuple[int, ...]
    """How many values each entry of an answer can take."""
    n_candidates = 0

    def __init__(self, scored: np.ndarray) -> None:
        self.scored = Table(scored)
        """`[listener, entry]`: which entries of each listener's answer count."""
        self._all_scored = bool(scored.all())

    @abstractmethod
    def pose(self, keys: Array, tickets: Array, targets: Array) -> tuple[Array, Array | None]:
        """The right answers `[..., listener or 1, entry]`, and the candidates if there are any."""

    @abstractmethod
    def action_space(self) -> Space: ...

    @abstractmethod
    def no_channel_accuracy(self) -> np.ndarray:
        """Each listener's best accuracy when it hears nothing."""

    def correct(self, answers: Array, solutions: Array) -> Array:
        right = answers == solutions
        if not self._all_scored:
            right |= ~self.scored.like(answers)
        return right.all(-1)


class Reconstruct(Task):
    def __init__(self, world: World, observation: str, split: Split, audience: Audience) -> None:
        super().__init__(audience.cares)
        self.answer_sizes = tuple(world.attributes.values())
        self._split = split
        self._interests = audience.interests
        if isinstance(split, ListedSplit):
            _require_visible(world, observation, audience.cares.max(axis=0))

    def pose(self, keys: Array, tickets: Array, targets: Array) -> tuple[Array, None]:
        return targets[..., None, :], None

    def action_space(self) -> Space:
        return MultiDiscrete(list(self.answer_sizes))

    def no_channel_accuracy(self) -> np.ndarray:
        best = {interest: self._commonest_share(interest) for interest in set(self._interests)}
        return np.array([best[interest] for interest in self._interests])

    def _commonest_share(self, interest: tuple[int, ...]) -> float:
        if isinstance(self._split, ListedSplit):
            counts = np.bincount(row_ids(self._split.items.host[:, interest]))
            return float(counts.max() / self._split.size)
        return 1 / min(math.prod(self.answer_sizes[i] for i in interest), self._split.size)


def _require_visible(world: World, observation: str, needed: np.ndarray) -> None:
    everything = world.split("all")
    assert isinstance(everything, ListedSplit)
    items = everything.items.host
    appearance = world.views[observation].appearance(items)
    if appearance is items:
        return
    looks = row_ids(appearance)
    twins = np.empty(len(items), np.int64)
    twins[looks] = np.arange(len(items))
    hidden = (items != items[twins[looks]]).any(axis=0) & needed
    if hidden.any():
        names = ", ".join(np.array(list(world.attributes))[hidden])
        raise ValueError(
            f"observation={observation!r} does not show {names}, so no listener can reconstruct "
            "that: change the observation, the interests or the task"
        )
