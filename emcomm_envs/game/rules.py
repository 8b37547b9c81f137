"""A game: its parts, and the rules that join them. Deal → speak → channel → answer → score."""

from collections.abc import Iterator
from functools import lru_cache, partial
from typing import Any, Self

import numpy as np

from emcomm_envs import checks, noise
from emcomm_envs.arrays import Array, as_float, namespace
from emcomm_envs.game import rewards
from emcomm_envs.game.audience import Audience
from emcomm_envs.game.cast import Cast
from emcomm_envs.game.channel import Channel
from emcomm_envs.game.discrimination import Discriminate
from emcomm_envs.game.frequencies import by_zipf
from emcomm_envs.game.groups import Groups
from emcomm_envs.game.options import TASKS, GameOptions
from emcomm_envs.game.population import Population
from emcomm_envs.game.round import Deal, Outcome, Round, Turn, mean_over_listeners
from emcomm_envs.game.tasks import Task
from emcomm_envs.options import options_of
from emcomm_envs.worlds import World, make_world, world_class
from emcomm_envs.worlds.splits import MAX_SURVEYED


class Game:
    """The rules, as stateless functions of NumPy arrays or torch tensors with any batch axes."""

    def __init__(self, world: World, options: GameOptions, split: str = "train") -> None:
        self.options = options = GameOptions.in_world(world, dict(options.given))
        kind = _subclass(options, "task", Task)
        self.objects = objects = world
        """The world whose items agents see."""
        self.world = world = _topics(kind, world)
        """The world whose items rounds are about. It is the same, except in the concept game."""
        self.split_name = checks.one_of("split", split, world.splits)
        self.split = world.split(split)
        if not self.split.size:
            raise ValueError(f"the {split} split is empty: raise the fraction that is held out")
        if options.zipf:
            self.split = by_zipf(world, self.split, options.zipf)
        self.view = self.listener_view = objects.view(options.observation)
        """How speakers see the target, and how listeners see their candidates."""
        if options.listener_observation is not None:
            self.listener_view = objects.view(options.listener_observation)
        self.channel: Channel = _subclass(options, "channel", Channel)(options)
        self.audience = Audience(world, options)
        self.groups = Groups(self.audience.size, options)
        self.cast = None if options.n_agents is None else Cast(options, self.audience.size)
        if options.self_play and not self.cast:
            raise checks.NoEffect("self_play", "without n_agents")
        graph = None if self.cast else options.communication_graph
        self.population = Population(options.n_speakers, self.audience.size, graph)
        self.speakers = [f"speaker_{i}" for i in range(self.population.size)]
        self.listeners = [f"listener_{i}" for i in range(self.audience.size)]
        self.n_voices = self.cast.size if self.cast else self.population.size
        self.n_ears = self.cast.size if self.cast else self.audience.size
        """How many agents ever speak, and ever listen."""
        self.hears_alike = self.population.size == 1 and not self.channel.noisy
        """Whether every listener always hears the same."""
        if isinstance(options.task, str):
            with_attributes = ("dialogue", "concepts") * ("reconstruct" in objects.tasks)
            checks.one_of("task", options.task, (*objects.tasks, *with_attributes))
        self.task: Task = kind(self)
        if objects.different_pictures and not isinstance(self.task, Discriminate):
            raise checks.NoEffect("different_pictures", "unless task='discriminate'")
        self.script: tuple[Turn, ...] = self.task.script
        self.has_questions = len(self.script) > 2
        """Whether listeners speak too, as in a dialogue."""
        self.n_variants = self.task.n_variants * (self.cast.size if self.cast else 1)
        """How many rounds an evaluation plays with each item: each need, say, or each speaker."""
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
        task = TASKS.get(options["task"], options["task"]) if "task" in options else None
        preferred = getattr(task, "world_defaults", {}) if world == "attributes" else {}
        if isinstance(its_own.get("hold_out"), list):  # it may leave test_fraction no meaning
            preferred = {k: v for k, v in preferred.items() if k != "test_fraction"}
        built = make_world(world, preferred | its_own)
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
        return type(self)(self.objects, options, split)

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
        variants: Array | None = None,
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
        shuffles, changes, draws = self.channel.draw_noise(keys, self.audience.size)
        cast = self.cast.draw(keys, variants) if self.cast else None
        deal = Deal(
            targets, groups, solutions, candidates, sources, shuffles, changes, draws, cast=cast
        )
        return self.task.elaborate(deal, keys, variants)

    def survey(
        self, block: int, limit: int = MAX_SURVEYED, seed: int = 0, shared: bool = False
    ) -> Iterator[Deal]:
        """`n_variants` rounds for each item of the split, `block` rounds at a time."""
        game = self.for_evaluation(self.split_name)
        tickets = game.surveyed(limit)
        # Negative round numbers never come up in play.
        keys = noise.round_keys(seed, -1 - np.arange(len(tickets)))
        for start in range(0, len(tickets), block):
            some = np.arange(start, min(start + block, len(tickets)))
            variants = some if self.n_variants > 1 else None
            yield game.deal_keys(keys[some], tickets[some], shared, variants=variants)

    def surveyed(self, limit: int) -> np.ndarray:
        """A ticket for each round of a survey of up to `limit` items."""
        limit = min(limit, max(MAX_SURVEYED, limit) // self.n_variants)
        return self.split.survey(max(1, limit)).repeat(self.n_variants, axis=0)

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

    def score(
        self,
        deal: Deal,
        answers: Array,
        said: Array = None,
        heard: Array = None,
        asked: Array = None,
    ) -> Outcome:
        """Judge `answers[..., listener, entry]`. Give the messages if the reward reads them."""
        earned = correct = self.task.correct(answers, deal.solutions)
        if self._reward is not None:
            round = Round(self, deal)
            round.said, round.asked, round.answers, round.correct = said, asked, answers, correct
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

    def judge(
        self, deal: Deal, answers: Array, said: Array, heard: Array, asked: Array = None
    ) -> Outcome:
        """`score`, which is told the messages only where a reward may read them."""
        if self._reward is None:
            return self.score(deal, answers)
        return self.score(deal, answers, said, heard, asked)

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


def _topics(kind: Any, world: World) -> World:
    return world if kind.topics.__func__ is Task.topics.__func__ else _derived(kind, world)  # type: ignore[attr-defined]


@lru_cache(maxsize=2)
def _derived(kind: Any, world: World) -> World:
    """Once for all of a world's splits."""
    return kind.topics(world)


def _subclass(options: GameOptions, name: str, base: type) -> Any:
    if not (isinstance(kind := options.part(name), type) and issubclass(kind, base)):
        raise TypeError(f"{name} must be a name or a subclass of {base.__name__}, not {kind!r}")
    return kind
