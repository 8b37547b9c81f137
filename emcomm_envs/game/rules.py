"""A game: its parts, and the rules that join them. Deal → speak → channel → answer → score."""

from collections.abc import Iterator
from functools import partial
from typing import Any, Self

import numpy as np

from emcomm_envs import checks, noise
from emcomm_envs.arrays import Array, as_float, namespace
from emcomm_envs.game import rewards
from emcomm_envs.game.audience import Audience
from emcomm_envs.game.channel import Channel
from emcomm_envs.game.discrimination import Discriminate
from emcomm_envs.game.frequencies import by_zipf
from emcomm_envs.game.groups import Groups
from emcomm_envs.game.options import GameOptions
from emcomm_envs.game.population import Population
from emcomm_envs.game.round import Answer, Deal, Outcome, Round, Speak, Turn, mean_over_listeners
from emcomm_envs.game.tasks import Task
from emcomm_envs.options import options_of
from emcomm_envs.worlds import World, make_world, world_class
from emcomm_envs.worlds.splits import MAX_SURVEYED


class Game:
    """The rules, as stateless functions of NumPy arrays or torch tensors with any batch axes."""

    script: tuple[Turn, ...] = (Speak(), Answer())
    """The turns of a round, in order."""

    def __init__(self, world: World, options: GameOptions, split: str = "train") -> None:
        self.world = world
        self.options = options = GameOptions.in_world(world, dict(options.given))
        self.split_name = checks.one_of("split", split, world.splits)
        self.split = world.split(split)
        if not self.split.size:
            raise ValueError(f"the {split} split is empty: raise the fraction that is held out")
        if options.zipf:
            self.split = by_zipf(world, self.split, options.zipf)
        self.view = self.listener_view = world.view(options.observation)
        """How speakers see the target, and how listeners see their candidates."""
        if options.listener_observation is not None:
            self.listener_view = world.view(options.listener_observation)
        self.channel: Channel = _subclass(options, "channel", Channel)(options)
        self.audience = Audience(world, options)
        self.groups = Groups(self.audience.size, options)
        self.population = Population(
            options.n_speakers, self.audience.size, options.communication_graph
        )
        self.speakers = [f"speaker_{i}" for i in range(self.population.size)]
        self.listeners = [f"listener_{i}" for i in range(self.audience.size)]
        self.hears_alike = self.population.size == 1 and not self.channel.noisy
        """Whether every listener always hears the same."""
        if isinstance(options.task, str):
            checks.one_of("task", options.task, world.tasks)
        self.task: Task = _subclass(options, "task", Task)(self)
        reward = options.part("reward")
        if not callable(reward):
            raise TypeError(f"reward must be a name or a function of the round, not {reward!r}")
        if reward is rewards.partial and self.task.scored.host.sum(-1).max() == 1:
            raise checks.NoEffect("reward", "as 'partial' where an answer has only one entry")
        self.reads_rounds = reward not in rewards.REWARDS.values()
        """Whether the reward is the user's, which may read all of a round."""
        self._reward = None
        if reward is not rewards.success:
            self._reward = partial(reward, **options.set_for("reward"))

    @classmethod
    def create(
        cls, world: str | World | type[World] = "attributes", split: str = "train", **options: Any
    ) -> Self:
        """Build a game from one flat set of options, for the world and for the game's parts."""
        declared = {} if isinstance(world, World) else options_of(world_class(world))
        of_world = [name for name in declared if name not in GameOptions.built_in()]
        its_own = {name: options.pop(name) for name in of_world if name in options}
        built = make_world(world, its_own)
        try:
            chosen = GameOptions.in_world(built, options)
        except checks.UnknownOption as error:
            raise checks.UnknownOption(error.name, [*of_world, *error.known, "split"]) from None
        shared = {name: value for name, value in its_own.items() if name in chosen.declared}
        return cls(
            built, GameOptions.in_world(built, options | shared) if shared else chosen, split
        )

    def first_difference(self, other: "Game") -> str | None:
        """In the items, their split or the messages: what keeps agents from changing games."""

        def essentials(game: Game) -> dict[str, Any]:
            channel = {x: getattr(game.channel, x) for x in ("vocab_size", "message_length", "eos")}
            world = game.world
            return {
                "world": world.name,
                **world.essence(),
                "attributes": world.attributes,
            } | channel

        ours, theirs = essentials(self), essentials(other)
        name = next((x for x in ours | theirs if ours.get(x) != theirs.get(x)), None)
        return name and f"{name}={ours.get(name)!r} against {theirs.get(name)!r}"

    def on_split(self, split: str) -> Self:
        return self if split == self.split_name else self._rebuilt(self.options, split)

    def for_evaluation(self, split: str) -> Self:
        """Every item is a target once there, so skewed distractors would give it away."""
        if self.options.zipf:
            return self._rebuilt(self.options.changed(zipf=0), split)
        return self.on_split(split)

    def _rebuilt(self, options: GameOptions, split: str) -> Self:
        return type(self)(self.world, options, split)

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
        disturbances = self.channel.draw_noise(keys, self.audience.size)
        return Deal(targets, groups, solutions, candidates, sources, *disturbances)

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
        return self.channel.disturb(routed, deal)

    def hear_softly(self, deal: Deal, said: Array) -> Array:
        """`hear` for tensors of distributions over symbols, `[..., speaker, position, symbol]`."""
        if deal.sources is not None:
            said = said.take_along_dim(deal.sources[..., None, None], dim=-3)
        return self.channel.disturb_softly(said, deal)

    def score(self, deal: Deal, answers: Array, said: Array = None, heard: Array = None) -> Outcome:
        """Judge `answers[..., listener, entry]`. Give the messages if the reward reads them."""
        earned = correct = self.task.correct(answers, deal.solutions)
        if self._reward is not None:
            round = Round(self, deal)
            round.said, round.answers, round.correct = said, answers, correct
            round.heard = self.hear(deal, said) if heard is None and said is not None else heard
            earned = self._reward(round)
            if getattr(earned, "shape", None) != correct.shape:
                raise ValueError(
                    f"the reward must have the shape of round.correct, {tuple(correct.shape)}, "
                    f"and has {tuple(getattr(earned, 'shape', ()))}"
                )
        return Outcome(
            correct, as_float(self.groups.verdict(earned, deal.groups)), self.audience.weights
        )

    def judge(self, deal: Deal, answers: Array, said: Array, heard: Array) -> Outcome:
        """`score`, which is told the messages only where a reward may read them."""
        if self._reward is None:
            return self.score(deal, answers)
        return self.score(deal, answers, said, heard)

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


def _subclass(options: GameOptions, name: str, base: type) -> Any:
    if not (isinstance(kind := options.part(name), type) and issubclass(kind, base)):
        raise TypeError(f"{name} must be a name or a subclass of {base.__name__}, not {kind!r}")
    return kind
