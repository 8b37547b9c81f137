"""One round of any game: deal → speak → channel → guess → score."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple, Self

import numpy as np

from emcomm_envs import checks, noise
from emcomm_envs.arrays import Array, Table, namespace
from emcomm_envs.game.audience import Audience
from emcomm_envs.game.channel import Channel
from emcomm_envs.game.discrimination import Discriminate
from emcomm_envs.game.frequencies import by_zipf
from emcomm_envs.game.groups import Groups
from emcomm_envs.game.options import GAME_OPTIONS, GameOptions
from emcomm_envs.game.population import Population
from emcomm_envs.game.tasks import Reconstruct, Task
from emcomm_envs.worlds import World, make_world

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
    sources: Array | None = None
    """`[..., listener]`: the speaker that each hears, where there are several."""
    shuffles: Array | None = None
    """`[..., listener, position]`: what symbols are sorted by, under permutation noise."""
    changes: Array | None = None
    """`[..., listener, position]`: how far along the vocabulary a symbol moves, or `ERASED`."""

    def at(self, index: Any) -> "Deal":
        return Deal._make([None if part is None else part[index] for part in self])


class Outcome(NamedTuple):
    correct: Array
    """`[..., listener]`: whether the listener itself was right."""
    rewarded: Array
    """`[..., listener]`: whether its group was."""
    weights: Table | None = None

    @property
    def speaker_reward(self) -> Array:
        """The listeners' weighted mean: a lone speaker's reward before any `length_cost`."""
        return mean_over_listeners(self.rewarded, self.weights)


def mean_over_listeners(values: Array, weights: Table | None) -> Array:
    xp = namespace(values)
    values = xp.astype(values, xp.float32) if values.dtype == xp.bool else values
    return xp.mean(values if weights is None else values * weights.like(values), axis=-1)


class Game:
    """The rules, as stateless functions of NumPy arrays or torch tensors with any batch axes."""

    def __init__(self, world: World, options: GameOptions, split: str = "train") -> None:
        self.world = world
        self.options = options = options.with_defaults(world)
        self.split_name = checks.one_of("split", split, world.splits)
        self.split = world.split(split)
        if not self.split.size:
            raise ValueError(f"the {split} split is empty: raise the fraction that is held out")
        if checks.real_number("zipf", options.zipf, 0, 10):
            self.split = by_zipf(world, self.split, options.zipf)
        self.view = self.listener_view = world.view(options.observation)
        """How speakers see the target, and how listeners see their candidates."""
        if options.listener_observation is not None:
            self.listener_view = world.view(options.listener_observation)
        self.channel = Channel(options)
        self.audience = Audience(world, options)
        self.groups = Groups(self.audience.size, options)
        self.population = Population(
            options.n_speakers, self.audience.size, options.communication_graph
        )
        self.speakers = [f"speaker_{i}" for i in range(self.population.size)]
        self.listeners = [f"listener_{i}" for i in range(self.audience.size)]
        self.hears_alike = self.population.size == 1 and not self.channel.noisy
        """Whether every listener always hears the same."""
        self.task = self._task()

    def _task(self) -> Task:
        options, world = self.options, self.world
        if checks.one_of("task", options.task, world.tasks) == "discriminate":
            views = dict.fromkeys([self.view, self.listener_view])
            return Discriminate(
                world, self.split, self.audience, options, self.split_name, [*views]
            )
        for name in ("n_candidates", "distractors", "listener_observation"):
            if getattr(options, name) is not None:
                raise ValueError(f"{name} has no meaning unless task='discriminate'")
        return Reconstruct(world, str(options.observation), self.split, self.audience)

    @classmethod
    def create(
        cls, world: str | World | type[World] = "attributes", split: str = "train", **options: Any
    ) -> Self:
        """Build a game from one flat set of world and game options."""
        shared = {name: options.pop(name) for name in GAME_OPTIONS if name in options}
        built = make_world(world, options, [*GAME_OPTIONS, "split"])
        return cls(built, GameOptions(**shared), split)

    def first_difference(self, other: "Game") -> str | None:
        """In the items, their split or the messages: what keeps agents from changing games."""

        def essentials(game: Game) -> dict[str, Any]:
            channel = {x: getattr(game.channel, x) for x in ("vocab_size", "message_length", "eos")}
            world = game.world
            return {"world": world.name, **world.options, "attributes": world.attributes, **channel}

        ours, theirs = essentials(self), essentials(other)
        name = next((x for x in ours | theirs if ours.get(x) != theirs.get(x)), None)
        return name and f"{name}={ours.get(name)!r} against {theirs.get(name)!r}"

    def on_split(self, split: str) -> "Game":
        return self if split == self.split_name else Game(self.world, self.options, split)

    def for_evaluation(self, split: str) -> "Game":
        """Every item is a target once there, so skewed distractors would give it away."""
        if self.options.zipf:
            return Game(self.world, replace(self.options, zipf=0), split)
        return self.on_split(split)

    def deal(self, seed: Array | int, rounds: Array, abreast: int = 1) -> Deal:
        """The rounds with these numbers. They depend on nothing but the seed and the number.

        Where `abreast` rounds are played side by side, they count as one towards `group_rounds`.
        """
        lasting = self.groups.lasting_keys(seed, rounds, abreast)
        return self.deal_keys(noise.round_keys(seed, rounds), group_keys=lasting)

    def deal_keys(
        self,
        keys: Array,
        tickets: Array | None = None,
        shared: bool = False,
        group_keys: Array | None = None,
    ) -> Deal:
        """With `shared`, the rounds along the last axis have one set of candidates between them,
        in which each round's target takes the place of its solution."""
        tickets = self.split.draw(keys) if tickets is None else tickets
        targets = self.split.rows(tickets)
        if shared and isinstance(self.task, Discriminate):
            solutions, candidates = self.task.pose_shared(keys, tickets)
        else:
            solutions, candidates = self.task.pose(keys, tickets, targets)
        groups = self.groups.draw(keys if group_keys is None else group_keys)
        sources = self.population.draw_sources(keys)
        shuffles, changes = self.channel.draw_noise(keys, self.audience.size)
        return Deal(targets, groups, solutions, candidates, sources, shuffles, changes)

    def survey(
        self, block: int, limit: int = MAX_SURVEYED, seed: int = 0, shared: bool = False
    ) -> Iterator[Deal]:
        """One round for each item of the split, `block` rounds at a time."""
        game = self.for_evaluation(self.split_name)
        tickets = game.split.survey(limit)
        # Negative round numbers never come up in play.
        keys = noise.round_keys(seed, -1 - np.arange(len(tickets)))
        for start in range(0, len(tickets), block):
            yield game.deal_keys(
                keys[start : start + block], tickets[start : start + block], shared
            )

    def hear(self, deal: Deal, said: Array) -> Array:
        """From `said[..., speaker, position]` to `[..., listener or 1, position]`."""
        sent = self.channel.transmit(said)
        if self.hears_alike:
            return sent
        routed = self.population.route(sent, deal.sources)
        return self.channel.disturb(routed, deal.shuffles, deal.changes)

    def score(self, deal: Deal, answers: Array) -> Outcome:
        """Judge `answers[..., listener, entry]`."""
        correct = self.task.correct(answers, deal.solutions)
        return Outcome(correct, self.groups.verdict(correct, deal.groups), self.audience.weights)

    def audience_means(self, deal: Deal, rewards: Array) -> Array:
        """`[..., speaker]`: the weighted mean of `rewards` among the listeners that heard each
        speaker, or 0 if none did."""
        weights = self.audience.weights
        if deal.sources is None:
            return mean_over_listeners(rewards, weights)[..., None]
        audiences = self.population.audiences(deal.sources)
        share = mean_over_listeners(audiences, weights)
        return mean_over_listeners(audiences * rewards[..., None, :], weights) / (
            share + (share == 0)
        )

    def speaker_rewards(self, deal: Deal, rewards: Array, said: Array) -> Array:
        """`[..., speaker]`: each speaker's audience's mean, less the cost of what it said."""
        xp, earned = namespace(rewards), self.audience_means(deal, rewards)
        if not self.channel.length_cost:
            return earned
        lengths = xp.astype(self.channel.spoken(said).sum(-1), earned.dtype)
        return earned - self.channel.length_cost * lengths
