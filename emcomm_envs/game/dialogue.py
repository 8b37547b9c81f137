"""Dialogue, after Kottur, Moura, Lee and Batra, *Natural Language Does Not Emerge 'Naturally' in
Multi-Agent Dialog*: only a listener knows which attributes it needs, so it must ask."""

import itertools
import math
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from emcomm_envs import checks, noise
from emcomm_envs.arrays import Array, Table, arange, namespace, one_hot
from emcomm_envs.game.channel import ERASED
from emcomm_envs.game.round import Answer, Deal, Round, Turn
from emcomm_envs.game.tasks import Task, require_shown
from emcomm_envs.metrics.information import conditional_information
from emcomm_envs.options import option
from emcomm_envs.settings import Settings

if TYPE_CHECKING:
    from emcomm_envs.game.rules import Game
    from emcomm_envs.language.rounds import Rounds

_MOST_NEEDS, _MOST_SURVEYED_NEEDS = 10_000, 60


class Ask(Turn):
    role = "listener"

    def play(self, round: Round, actions: Array) -> None:
        before = [] if round.asked is None else [round.asked]
        round.asked = namespace(actions).concat([*before, actions[..., :1]], axis=-1)


class Reply(Turn):
    """The replies, end to end, are the round's message. What is yet to come is heard as blank."""

    role = "speaker"

    def play(self, round: Round, actions: Array) -> None:
        xp, length = namespace(actions), round.game.channel.message_length
        said = xp.concat([actions] if round.said is None else [round.said, actions], axis=-1)
        heard = round.game.hear(round.deal, _padded(said, length, 0))
        round.heard = xp.where(arange(length, said) < said.shape[-1], heard, ERASED)
        round.said = said


class Conclude(Answer):
    def play(self, round: Round, actions: Array) -> None:
        super().play(round, actions[..., 1:])


def _padded(symbols: Array, length: int, filler: int) -> Array:
    if symbols.shape[-1] == length:
        return symbols
    xp, shape = namespace(symbols), (*symbols.shape[:-1], length - symbols.shape[-1])
    more = xp.full(shape, filler, dtype=symbols.dtype, device=symbols.device)
    return xp.concat([symbols, more], axis=-1)


class Dialogue(Task):
    """Listeners ask and the speaker replies, `n_turns` times. Then each names what it needs."""

    world_defaults = {"n_attributes": 3, "n_values": 4, "test_fraction": 0.2}
    figures = ("reply_on_question", "question_on_reply", "answer_on_reply")

    n_turns: int = option(2, "How many questions and replies there are.", least=1, most=100)
    n_needed: int = option(2, "How many attributes a listener needs, in order.", least=1, most=8)
    listener_vocab_size: int = option(3, "Symbols to ask with.", least=1, most=100_000)
    speaker_memory: bool = option(
        False, "Whether the speaker sees the dialogue so far, or only the latest questions."
    )

    @classmethod
    def defaults(cls, options: Settings) -> dict[str, Any]:
        return {"vocab_size": 4, "message_length": options.n_turns, "eos": False}

    def _prepare(self, game: "Game") -> np.ndarray:
        channel, world, n_listeners = game.channel, game.world, game.audience.size
        if channel.eos or channel.permutation or game.population.size > 1 or game.cast:
            raise ValueError("a dialogue has one speaker, fixed roles, no eos and no permutation")
        if channel.message_length % self.n_turns:
            raise ValueError(
                "in a dialogue, message_length counts all of the speaker's replies, so it must be "
                f"a multiple of n_turns={self.n_turns}"
            )
        if self.speaker_memory and self.n_turns == 1:
            raise checks.NoEffect("speaker_memory", "when n_turns is 1")
        interests = game.audience.interests
        if min(map(len, interests)) < self.n_needed:
            raise ValueError(f"each listener must care about n_needed={self.n_needed} attributes")
        count = math.perm(max(map(len, interests)), self.n_needed)
        checks.whole_number("the number of a listener's possible needs", count, most=_MOST_NEEDS)
        require_shown(game)
        self._needs = [list(itertools.permutations(one, self.n_needed)) for one in interests]
        counts = np.array(list(map(len, self._needs)))
        self._all_needs = Table(np.concatenate(self._needs))
        self._counts, self._starts = Table(counts), Table(counts.cumsum() - counts)
        if (every := math.lcm(*counts.tolist())) <= _MOST_SURVEYED_NEEDS:
            self.n_variants = every
        self.script = (*[Ask(), Reply()] * self.n_turns, Conclude())
        self.answer_sizes = (max(world.attributes.values()),) * self.n_needed
        self._channel = channel
        return np.ones((n_listeners, self.n_needed), bool)

    def pose(self, keys: Array, tickets: Array, targets: Array) -> tuple[Array, None]:
        return targets, None  # `elaborate` picks from them

    def elaborate(self, deal: Deal, keys: Array, variants: Array | None) -> Deal:
        xp, lots = namespace(keys), noise.integers(keys, noise.NEEDS, self._n_listeners)
        if variants is not None:  # every need in turn, from a start that is the same for an item
            start = noise.integers(
                noise.round_keys(0, variants // self.n_variants), noise.NEEDS, self._n_listeners
            )
            lots = start % self.n_variants + variants[..., None]
        needs = self._all_needs[self._starts.like(keys) + lots % self._counts.like(keys)]
        solutions = xp.take_along_axis(deal.targets[..., None, :], needs, axis=-1)
        return deal._replace(needs=needs, solutions=solutions)

    def action_sizes(self, game: "Game", role: str) -> tuple[int, ...]:
        if role == "speaker":
            return (game.channel.vocab_size,) * (game.channel.message_length // self.n_turns)
        return self.listener_vocab_size, *self.answer_sizes

    def context_sizes(self, role: str) -> dict[str, int]:
        questions = self.n_turns * self.listener_vocab_size
        if role == "listener":
            return {"needs": self.n_needed * len(self.world.attributes), "asked": questions}
        if not self.speaker_memory:
            return {"asked": self._n_listeners * self.listener_vocab_size}
        said = self._channel.message_length * self._channel.vocab_size
        return {"asked": self._n_listeners * questions, "said": said}

    def context(self, round: Round, role: str) -> dict[str, Array]:
        needs, channel = round.deal.needs, self._channel
        asked = needs[..., :0] if round.asked is None else round.asked
        if role == "speaker" and not self.speaker_memory:
            latest = _padded(asked[..., -1:], 1, ERASED)[..., 0]
            return {"asked": one_hot(latest, self.listener_vocab_size)}
        so_far = one_hot(_padded(asked, self.n_turns, ERASED), self.listener_vocab_size)
        if role == "listener":
            return {"needs": one_hot(needs, len(self.world.attributes)), "asked": so_far}
        said = needs[..., 0, :0] if round.said is None else round.said[..., 0, :]
        return {
            "asked": so_far.reshape((*so_far.shape[:-2], -1)),
            "said": channel.one_hot(_padded(said, channel.message_length, ERASED)),
        }

    def answer_for(self, meant: np.ndarray, deal: Deal) -> np.ndarray:
        return np.take_along_axis(meant, np.asarray(deal.needs), axis=-1)

    def hidden_state(self, round: Round) -> list[Array]:
        parts = self.context(round, "listener").values()
        return [part.reshape((*part.shape[:-2], -1)) for part in parts]

    @cached_property
    def _chances(self) -> np.ndarray:
        kinds = [[tuple(sorted(need)) for need in needs] for needs in self._needs]
        shares = {kind: self._split.commonest_share(kind) for kind in set().union(*kinds)}
        return np.array([np.mean([shares[kind] for kind in one]) for one in kinds])

    def no_channel_accuracy(self) -> np.ndarray:
        return self._chances

    def meanings(self, rounds: "Rounds") -> np.ndarray:
        """The values that were asked for, and −1 for the other attributes."""
        width = len(self.world.attributes)
        needed = (np.asarray(rounds.needs)[..., None] == np.arange(width)).any(axis=(1, 2))
        return np.where(needed, rounds.items[:, :width], -1)

    def scores(self, rounds: "Rounds") -> dict[str, float]:
        """Bits in a turn that come from the other side, beyond what the agent knew and had said."""
        asked, needs, count = np.asarray(rounds.asked), np.asarray(rounds.needs), len(rounds.items)
        step, turns = rounds.said.shape[-1] // self.n_turns, range(self.n_turns)
        replies = [rounds.said[:, 0, t * step : (t + 1) * step] for t in turns]
        questions, answers = [], []
        for i in range(self._n_listeners):
            heard = rounds.said[:, 0] if rounds.heard is None else rounds.heard[:, i]
            for t in turns[1:]:
                known = np.hstack([needs[:, i], asked[:, i, :t]])
                questions.append(
                    conditional_information(asked[:, i, t : t + 1], heard[:, : t * step], known)
                )
            answers.append(conditional_information(rounds.answers[:, i], heard, needs[:, i]))
        replied = [
            conditional_information(
                replies[t],
                asked[..., : t + 1].reshape(count, -1),
                np.hstack([rounds.items, *replies[:t]]) if self.speaker_memory else rounds.items,
            )
            for t in turns
        ]
        bits = replied, questions, answers
        return {name: float(np.mean(x or [0])) for name, x in zip(self.figures, bits, strict=True)}

    def spell(self, needs: np.ndarray, asked: Any, heard: Any) -> str:
        """One listener's dialogue so far."""
        names, step = list(self.world.attributes), self._channel.message_length // self.n_turns
        words = [f"needs {', '.join(names[i] for i in needs)}:"]
        for t, question in enumerate(() if asked is None else asked):
            reply = () if heard is None else heard[t * step : (t + 1) * step]
            words.append(f"{question}? {' '.join('_' if x == ERASED else str(x) for x in reply)}.")
        return " ".join(words)
