"""What a listener answers, and when it is right.

An answer is a row of integers: one for each attribute, or a single candidate number.
"""

import math
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from gymnasium.spaces import MultiDiscrete, Space

from emcomm_envs import checks
from emcomm_envs.arrays import Array, Table, arange, namespace, row_ids
from emcomm_envs.game.round import Answer, Deal, Round, Speak, Turn
from emcomm_envs.options import Part
from emcomm_envs.settings import Settings
from emcomm_envs.worlds import World
from emcomm_envs.worlds.splits import ListedSplit, combinations, sample_of
from emcomm_envs.worlds.views import View

if TYPE_CHECKING:
    from emcomm_envs.game.rules import Game
    from emcomm_envs.language.rounds import Rounds

_MOST_GUESSES = 4096


class Task(Part):
    """What listeners must answer. For a task of your own, override `solution`."""

    answer_sizes: tuple[int, ...] = ()
    """How many values each entry of an answer can take. In a listed world it may be left out."""
    n_candidates = 0
    script: tuple[Turn, ...] = (Speak(), Answer())
    """The turns of a round, in order."""
    n_shown, n_marked = 1, 0
    """How many items a speaker sees. Of several, the first `n_marked` are what it must convey."""
    n_variants = 1
    """How many rounds an evaluation plays with each item."""
    figures: tuple[str, ...] = ()
    """The names of its `scores`."""
    world_defaults: dict[str, Any] = {}
    """Options of the attributes world whose default differs in this task."""

    @classmethod
    def defaults(cls, options: Settings) -> dict[str, Any]:
        """Game options whose default differs in this task."""
        return {}

    @classmethod
    def topics(cls, world: World) -> World:
        """What rounds are about, where that is not the world's items."""
        return world

    def __init__(self, game: "Game") -> None:
        self.take(game.options)
        self.world, self._split, self._n_listeners = game.world, game.split, game.audience.size
        scored = self._prepare(game)
        self.scored = Table(scored)
        """`[listener, entry]`: which entries of each listener's answer count."""
        self._all_scored = bool(scored.all())

    def solution(self, items: Array) -> Array:
        """The right answer `[..., entry]` for items `[..., attribute]`, as integers from 0."""
        raise TypeError(f"{type(self).__name__} needs a method solution(self, items)")

    def correct(self, answers: Array, solutions: Array) -> Array:
        """Whether each answer `[..., listener, entry]` is right, `[..., listener]`."""
        right = answers == solutions
        if not self._all_scored:
            right |= ~self.scored.like(answers)
        # The ufunc itself, because for a single round its wrapper costs as much again.
        return np.logical_and.reduce(right, -1) if type(right) is np.ndarray else right.all(-1)

    def share_right(self, answers: Array, solutions: Array) -> Array:
        """Of the entries that count. An answer that is `correct` is wholly right."""
        xp, scored = namespace(answers), self.scored.like(answers)
        share = ((answers == solutions) & scored).sum(-1) / scored.sum(-1)
        return xp.where(self.correct(answers, solutions), xp.ones_like(share), share)

    def _prepare(self, game: "Game") -> np.ndarray:
        """Settle `answer_sizes`, and give `scored`."""
        name, everything = type(self).__name__, game.world.split("all")
        if not game.audience.cares.all():
            raise checks.NoEffect("interests", f"on the task {name}")
        items = sample_of(everything)
        found = np.asarray(self.solution(items))
        if found.ndim != 2 or len(found) != len(items) or found.dtype.kind not in "iub":
            raise ValueError(
                f"{name}.solution must give integers [..., entry], and for items of shape "
                f"{items.shape} gives {found.dtype} {found.shape}"
            )
        if not (self.answer_sizes or isinstance(everything, ListedSplit)):
            raise ValueError(f"{name} needs answer_sizes in a world too large to list")
        self.answer_sizes = sizes = tuple(self.answer_sizes or (found.max(axis=0) + 1).tolist())
        if found.shape[1] != len(sizes) or found.min() < 0 or (found >= sizes).any():
            raise ValueError(f"{name}.solution must give values from 0 to below {sizes}")
        return np.ones((game.audience.size, len(sizes)), bool)

    def pose(self, keys: Array, tickets: Array, targets: Array) -> tuple[Array, Array | None]:
        """The right answers `[..., listener or 1, entry]`, and the candidates if there are any."""
        xp = namespace(targets)
        return xp.astype(self.solution(targets), xp.int64, copy=False)[..., None, :], None

    def elaborate(self, deal: Deal, keys: Array, variants: Array | None) -> Deal:
        """Whatever else chance decides. In an evaluation, `variants` count the rounds."""
        return deal

    def action_sizes(self, game: "Game", role: str) -> tuple[int, ...]:
        """How many values each entry of a role's action can take."""
        channel = game.channel
        return (
            (channel.vocab_size,) * channel.message_length
            if role == "speaker"
            else self.answer_sizes
        )

    def action_space(self, game: "Game", role: str) -> Space:
        return MultiDiscrete(list(self.action_sizes(game, role)))

    def context_sizes(self, role: str) -> dict[str, int]:
        """Further parts of a role's observation, with their lengths."""
        return {"marked": self.n_shown} if self.n_marked and role == "speaker" else {}

    def context(self, round: Round, role: str) -> dict[str, Array]:
        """Those parts as they now stand, `[..., entry]` or `[..., listener, entry]`."""
        return {"marked": arange(self.n_shown, round.deal.groups) < self.n_marked}

    def hidden_state(self, round: Round) -> list[Array]:
        """What a centralised critic sees beyond the target and messages, each `[..., entry]`."""
        return []

    def answer_for(self, meant: np.ndarray, deal: Deal) -> np.ndarray:
        """A scripted listener's answers, given what it understood, `[round, listener, column]`."""
        return self.solution(meant).astype(np.int64)

    def meanings(self, rounds: "Rounds") -> np.ndarray | None:
        """What messages are scored against, where that is not the items."""
        return None

    def scores(self, rounds: "Rounds") -> dict[str, float]:
        return {}

    def no_channel_accuracy(self) -> np.ndarray:
        """Each listener's best accuracy when it hears nothing."""
        return np.full(self._n_listeners, self._best_guess)

    @cached_property
    def _best_guess(self) -> float:
        items = sample_of(self._split)
        weights = getattr(self._split, "weights", np.ones(len(items)))
        found = np.asarray(self.solution(items), np.int64)
        kinds = row_ids(found)
        shares = np.bincount(kinds, weights) / weights.sum()
        if type(self).correct is Task.correct:
            return float(shares.max())
        guesses = solutions = found[np.unique(kinds, return_index=True)[1]]
        if math.prod(self.answer_sizes) <= _MOST_GUESSES:  # the best may be no item's solution
            guesses = combinations(self.answer_sizes)
        right = (
            self.correct(np.broadcast_to(guess, solutions.shape)[:, None], solutions[:, None])
            for guess in guesses[:: -(-len(guesses) // _MOST_GUESSES)]
        )
        return float(max(shares @ one[:, 0] for one in right))


class Reconstruct(Task):
    """Each listener names the values of the attributes that it cares about."""

    def solution(self, items: Array) -> Array:
        return items[..., : len(self.answer_sizes)]

    def _prepare(self, game: "Game") -> np.ndarray:
        world, audience = game.world, game.audience
        self.answer_sizes = tuple(world.attributes.values())
        self._interests = audience.interests
        require_shown(game)
        return audience.cares

    @cached_property
    def _best_guesses(self) -> dict[tuple[int, ...], float]:
        return {one: self._split.commonest_share(one) for one in set(self._interests)}

    def no_channel_accuracy(self) -> np.ndarray:
        return np.array([self._best_guesses[interest] for interest in self._interests])


def require_shown(game: "Game") -> None:
    world = game.objects
    cared_for = game.audience.cares.max(axis=0) if world is game.world else True
    if (hidden := _hidden(world, game.view) & cared_for).any():
        names = ", ".join(np.array(list(world.attributes))[hidden])
        raise ValueError(
            f"observation={game.options.observation!r} does not show {names}, so no listener "
            "can reconstruct that: change the observation, the interests or the task"
        )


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
    return (items != items[twins[looks]]).any(axis=0)[columns]
