"""The state of a round, and the turns that move it on. Every env plays its rounds through these."""

from typing import TYPE_CHECKING, Any, NamedTuple

from emcomm_envs.arrays import Array, Table, namespace, to_numpy

if TYPE_CHECKING:
    from emcomm_envs.game.rules import Game

NO_ROUND = "the round is over or has not begun: call reset() before step()"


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
    draws: Array | None = None
    """`[..., listener, position]`: uniform numbers, for a channel of the user's own."""
    shown: Array | None = None
    """`[..., item, attribute]`: what a speaker sees, where that is more than the target."""
    needs: Array = None
    """`[..., listener, entry]`: the attributes that each must name, in a dialogue."""
    cast: Array = None
    """`[..., seat]`: which of `n_agents` speaks, and then which sits in each listener's seat."""

    def at(self, index: Any) -> "Deal":
        return Deal._make([None if part is None else part[index] for part in self])

    def without_noise(self) -> "Deal":
        return self._replace(shuffles=None, changes=None, draws=None)


class Outcome(NamedTuple):
    correct: Array
    """`[..., listener]`: whether the listener itself was right."""
    rewarded: Array
    """`[..., listener]`: what it earns, by its group. By default 1 if the whole group was right."""
    weights: Table | None = None

    @property
    def speaker_reward(self) -> Array:
        """The listeners' weighted mean: a lone speaker's reward before any `length_cost`."""
        return mean_over_listeners(self.rewarded, self.weights)


def mean_over_listeners(values: Array, weights: Table | None) -> Array:
    xp = namespace(values)
    values = xp.astype(values, xp.float32) if values.dtype == xp.bool else values
    return xp.mean(values if weights is None else values * weights.like(values), axis=-1)


class Round:
    """One round, or a batch of them with the axes `...`. What has not happened yet is `None`."""

    said: Array = None
    """`[..., speaker, position]`"""
    heard: Array = None
    """`[..., listener or 1, position]`"""
    asked: Array = None
    """`[..., listener, turn]`, in a dialogue."""
    answers: Array = None
    """`[..., listener, entry]`"""
    correct: Array = None
    """`[..., listener]`: whether each listener itself was right."""
    outcome: Any = None

    def __init__(self, game: "Game", deal: Deal) -> None:
        self.game, self.deal = game, deal
        self.turn: Turn | None = game.script[0]
        """Whose move it is, or `None` once the round is over."""
        self.history: list[Array] = []
        """The actions of each turn so far."""

    def act(self, actions: Array) -> None:
        """Play the turn, with `[..., agent, entry]` for the agents whose turn it is."""
        if self.turn is None:
            raise RuntimeError(NO_ROUND)
        self.turn.play(self, actions)
        self.history.append(actions)
        script, played = self.game.script, len(self.history)
        self.turn = script[played] if played < len(script) else None

    def at(self, index: Any) -> "Round":
        """Some rounds of a batch, as NumPy arrays."""
        parts = (x if x is None else to_numpy(x) for x in self.deal.at(index))
        picked = Round(self.game, Deal._make(parts))
        for actions in self.history:
            picked.act(to_numpy(actions[index]))
        return picked

    def speaker_rewards(self) -> Array:
        return self.game.speaker_rewards(self.deal, self.outcome.rewarded, self.said)


class Turn:
    """One line of a game's script: the role that acts, and what its actions do."""

    role: str

    def play(self, round: Round, actions: Array) -> None:
        raise NotImplementedError


class Speak(Turn):
    role = "speaker"

    def play(self, round: Round, actions: Array) -> None:
        round.heard, round.said = round.game.hear(round.deal, actions), actions


class Answer(Turn):
    role = "listener"

    def play(self, round: Round, actions: Array) -> None:
        outcome = round.game.judge(round.deal, actions, round.said, round.heard, round.asked)
        round.answers, round.correct, round.outcome = actions, outcome.correct, outcome
