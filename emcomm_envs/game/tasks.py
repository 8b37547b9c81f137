"""What a listener answers, and when it is right.

An answer is a row of integers: one for each attribute, or a single candidate number.
"""

from abc import ABC, abstractmethod
from functools import cached_property

import numpy as np
from gymnasium.spaces import MultiDiscrete, Space

from emcomm_envs.arrays import Array, Table, row_ids
from emcomm_envs.game.audience import Audience
from emcomm_envs.worlds import World
from emcomm_envs.worlds.splits import ListedSplit, Split
from emcomm_envs.worlds.views import View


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
        hidden = _hidden(world, world.view(observation)) & audience.cares.max(axis=0)
        if hidden.any():
            names = ", ".join(np.array(list(world.attributes))[hidden])
            raise ValueError(
                f"observation={observation!r} does not show {names}, so no listener can "
                "reconstruct that: change the observation, the interests or the task"
            )

    def pose(self, keys: Array, tickets: Array, targets: Array) -> tuple[Array, None]:
        return targets[..., None, :], None

    def action_space(self) -> Space:
        return MultiDiscrete(list(self.answer_sizes))

    @cached_property
    def _best_guesses(self) -> dict[tuple[int, ...], float]:
        return {one: self._split.commonest_share(one) for one in set(self._interests)}

    def no_channel_accuracy(self) -> np.ndarray:
        return np.array([self._best_guesses[interest] for interest in self._interests])


def _hidden(world: World, view: View) -> np.ndarray:
    """For each attribute, whether items that look the same can differ in it."""
    everything, columns = world.split("all"), np.arange(len(world.attributes))
    if not isinstance(everything, ListedSplit):
        return np.isin(columns, view.hides)
    items = everything.items.host
    appearance = view.appearance(items)
    if appearance is items:
        return columns < 0
    looks = row_ids(appearance)
    twins = np.empty(len(items), np.int64)
    twins[looks] = np.arange(len(items))
    return (items != items[twins[looks]]).any(axis=0)
