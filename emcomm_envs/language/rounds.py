"""Finished rounds, and how well they went."""

import math
from collections.abc import Sequence
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from emcomm_envs import checks
from emcomm_envs.arrays import row_ids
from emcomm_envs.game import Game
from emcomm_envs.language.corpus import Corpus
from emcomm_envs.metrics import speaker_agreement


class Rounds(NamedTuple):
    """Each field has one row for each round."""

    items: np.ndarray
    said: np.ndarray
    """`[round, speaker, position]`, as spoken, with anything after EOS."""
    answers: np.ndarray
    """`[round, listener, entry]`"""
    correct: np.ndarray
    """`[round, listener]`: whether the listener itself was right."""
    rewards: np.ndarray
    """`[round, listener]`: what it earned."""
    succeeded: np.ndarray
    """`[round, listener]`: whether its group was right."""
    heard: np.ndarray | None = None
    """`[round, listener, position]`, with −1 for an erased symbol; `None` if all hear alike."""
    sources: np.ndarray | None = None
    """`[round, listener]`: the speaker that each heard, if there are several."""
    asked: np.ndarray | None = None
    """`[round, listener, turn]`: the questions, in a dialogue."""
    needs: np.ndarray | None = None
    """`[round, listener, entry]`: the attributes that each had to name, in a dialogue."""
    cast: np.ndarray | None = None
    """`[round, seat]`: which of `n_agents` spoke, and then which listened."""

    def situations(self) -> np.ndarray:
        """A number for each round, shared by those with the same item, needs and speaking agent."""
        speakers = None if self.cast is None else self.cast[:, :1]
        parts = (x for x in (self.items, self.needs, speakers) if x is not None)
        return row_ids(np.hstack([x.reshape(len(x), -1) for x in parts]))

    @property
    def messages(self) -> np.ndarray:
        """`[round, position]`: what a lone speaker said."""
        if self.said.shape[1] > 1:
            raise ValueError("there are several speakers: their messages are in `said`")
        return self.said[:, 0]

    def at(self, index: Any) -> "Rounds":
        return Rounds._make(None if column is None else column[index] for column in self)

    @staticmethod
    def joined(batches: Sequence["Rounds"]) -> "Rounds":
        columns = zip(*batches, strict=True)
        return Rounds._make(None if x[0] is None else np.concatenate(x) for x in columns)

    def corpus(self, game: Game, speaker: int | None = None) -> Corpus:
        count = game.n_voices
        if speaker is None and count > 1:
            raise ValueError(f"there are {count} speakers: choose one with speaker=0, 1, …")
        number = checks.whole_number("speaker", speaker or 0, 0, count - 1)
        if self.cast is None:
            return self._of(game, self.said[:, number])
        own = self.at(self.cast[:, 0] == number)
        return own._of(game, own.said[:, 0])

    def _of(self, game: Game, messages: np.ndarray) -> Corpus:
        if (meanings := game.task.meanings(self)) is None:
            return Corpus.of_game(game, self.items.astype(np.int64), messages)
        details: dict[str, Any] = {"vocab_size": game.channel.vocab_size, "split": game.split_name}
        return Corpus(meanings, messages, attribute_names=list(game.world.attributes), **details)

    def corpora(self, game: Game) -> list[Corpus]:
        return [self.corpus(game, speaker) for speaker in range(game.n_voices)]

    def corpus_heard(self, game: Game, listener: int) -> Corpus:
        number = checks.whole_number("listener", listener, 0, self.correct.shape[1] - 1)
        heard = (
            game.channel.transmit(self.messages) if self.heard is None else self.heard[:, number]
        )
        return self._of(game, heard)

    def success(self, game: Game) -> dict[str, float]:
        """Success, reward, and accuracies, which ignore groups. NaN where no listener counts."""
        accuracy, weights = self.correct.mean(axis=0), game.audience.weights
        full, chance = game.audience.cares.all(axis=1), game.task.no_channel_accuracy()

        def among(values: np.ndarray, listeners: Any) -> float:
            return float(values[listeners].mean()) if listeners.any() else math.nan

        def weighted(values: np.ndarray) -> float:
            return float((values * (1 if weights is None else weights.host)).mean(dtype=float))

        return {
            "success": weighted(self.succeeded),
            "reward": weighted(self.rewards),
            "accuracy": float(accuracy.mean()),
            "full_interest_accuracy": among(accuracy, full),
            "partial_interest_accuracy": among(accuracy, ~full),
            "no_channel_accuracy": float(chance.mean()),
            "full_interest_no_channel_accuracy": among(chance, full),
            "partial_interest_no_channel_accuracy": among(chance, ~full),
        }


def language_scores(corpora: Sequence[Corpus]) -> dict[str, float]:
    """Of one or more speakers: their mean scores, and then each one's own."""
    each = [corpus.scores() if len(corpus) else {} for corpus in corpora]
    if len(each) == 1:
        return each[0]
    scores = {
        name: float(np.mean([one[name] for one in each if name in one]))
        for name in max(each, key=len)
    }
    scores["speaker_agreement"] = _agreement(corpora)
    for i, one in enumerate(each):
        scores |= {f"speaker_{i}/{x}": one[x] for x in ("topsim", "posdis", "bosdis") if x in one}
    return scores


def _agreement(corpora: Sequence[Corpus]) -> float:
    """Where speakers described different items, each pair is compared on those that it shares."""
    if all(np.array_equal(one.meanings, corpora[0].meanings) for one in corpora):
        return speaker_agreement([corpus.said for corpus in corpora])
    found = []
    for pair in combinations(filter(len, corpora), 2):
        ids = np.split(row_ids(np.concatenate([one.meanings for one in pair])), [len(pair[0])])
        _, *places = np.intersect1d(ids[0], ids[1], return_indices=True)
        if len(places[0]):
            found.append(
                speaker_agreement([x.said.take(rows) for x, rows in zip(pair, places, strict=True)])
            )
    return float(np.mean(found)) if found else math.nan
