"""One round of any game: deal → speak → channel → guess → score."""

import inspect
from collections.abc import Iterator
from typing import Any, NamedTuple, Self

import numpy as np

from emcomm_envs import checks, noise
from emcomm_envs.arrays import Array, namespace
from emcomm_envs.game.audience import Audience
from emcomm_envs.game.channel import Channel
from emcomm_envs.game.discrimination import Discriminate
from emcomm_envs.game.options import GAME_OPTIONS, GameOptions
from emcomm_envs.game.tasks import Reconstruct, Task
from emcomm_envs.worlds import WORLDS, World

MAX_SURVEYED = 100_000
"""Larger splits are evaluated on a fixed sample of this many items."""


class Deal(NamedTuple):
    """All that chance decides in a batch of rounds. `...` are the batch's axes."""

    targets: Array
    """`[..., attribute]`"""
    groups: Array
    """`[..., listener]`"""
    solutions: Array
    """`[..., listener or 1, answer entry]`"""
    candidates: Array | None
    """`[..., listener, candidate, attribute]`, in discrimination."""

    def at(self, index: Any) -> "Deal":
        candidates = None if self.candidates is None else self.candidates[index]
        return Deal(self.targets[index], self.groups[index], self.solutions[index], candidates)


class Outcome(NamedTuple):
    correct: Array
    """`[..., listener]`: whether the listener itself was right."""
    rewarded: Array
    """`[..., listener]`: whether its whole group was."""

    @property
    def speaker_reward(self) -> Array:
        xp = namespace(self.rewarded)
        return xp.mean(xp.astype(self.rewarded, xp.float32), axis=-1)


class Game:
    """The rules, as stateless functions of NumPy arrays or torch tensors with any batch axes."""

    def __init__(self, world: World, options: GameOptions, split: str = "train") -> None:
        self.world = world
        self.options = options.with_defaults(world)
        self.split_name = checks.one_of("split", split, world.splits)
        self.split = world.split(split)
        if not self.split.size:
            raise ValueError(f"the {split} split is empty: raise the fraction that is held out")
        chosen: Any = self.options
        self.view = world.views[checks.one_of("observation", chosen.observation, world.views)]
        self.channel = Channel(chosen.vocab_size, chosen.message_length, chosen.eos)
        self.audience = Audience(world, self.options)
        self.task = self._task(chosen)

    def _task(self, chosen: Any) -> Task:
        if checks.one_of("task", chosen.task, self.world.tasks) == "discriminate":
            return Discriminate(
                self.world, self.split, self.audience, self.options, self.split_name
            )
        for name in ("n_candidates", "distractors"):
            if getattr(chosen, name) is not None:
                raise ValueError(f"{name} has no meaning unless task='discriminate'")
        return Reconstruct(self.world, chosen.observation, self.split, self.audience)

    @classmethod
    def create(
        cls, world: str | World = "attributes", split: str = "train", **options: Any
    ) -> Self:
        """Build a game from one flat set of world and game options."""
        shared = {name: options.pop(name) for name in GAME_OPTIONS if name in options}
        if isinstance(world, World):
            checks.known_options(options, GAME_OPTIONS)
        else:
            kind = WORLDS[checks.one_of("world", world, WORLDS)]
            known = [*inspect.signature(kind).parameters, *GAME_OPTIONS, "split"]
            checks.known_options(options, known)
            world = kind(**options)
        return cls(world, GameOptions(**shared), split)

    def on_split(self, split: str) -> "Game":
        return self if split == self.split_name else Game(self.world, self.options, split)

    def deal(self, seed: Array | int, rounds: Array) -> Deal:
        """The rounds with these numbers. They depend on nothing but the seed and the number."""
        return self.deal_keys(noise.round_keys(seed, rounds))

    def deal_keys(self, keys: Array, tickets: Array | None = None, shared: bool = False) -> Deal:
        """With `shared`, the rounds along the last axis have one set of candidates between them,
        in which each round's target takes the place of its solution."""
        tickets = self.split.draw(keys) if tickets is None else tickets
        targets = self.split.rows(tickets)
        if shared and isinstance(self.task, Discriminate):
            solutions, candidates = self.task.pose_shared(keys, tickets)
        else:
            solutions, candidates = self.task.pose(keys, tickets, targets)
        return Deal(targets, self.audience.draw_groups(keys), solutions, candidates)

    def survey(
        self, block: int, limit: int = MAX_SURVEYED, seed: int = 0, shared: bool = False
    ) -> Iterator[Deal]:
        """One round for each item of the split, `block` rounds at a time."""
        tickets = self.split.survey(limit)
        # Negative round numbers never come up in play.
        keys = noise.round_keys(seed, -1 - np.arange(len(tickets)))
        for start in range(0, len(tickets), block):
            yield self.deal_keys(
                keys[start : start + block], tickets[start : start + block], shared
            )

    def score(self, deal: Deal, answers: Array) -> Outcome:
        """Judge `answers[..., listener, entry]`."""
        correct = self.task.correct(answers, deal.solutions)
        return Outcome(correct, self.audience.worst_in_group(correct, deal.groups))
