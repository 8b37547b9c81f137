"""Finished rounds, and how well they went."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from emcomm_envs import checks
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
        count = self.said.shape[1]
        if speaker is None and count > 1:
            raise ValueError(f"there are {count} speakers: choose one with speaker=0, 1, …")
        number = checks.whole_number("speaker", speaker or 0, 0, count - 1)
        return Corpus.of_game(game, self.items.astype(np.int64), self.said[:, number])

    def corpora(self, game: Game) -> list[Corpus]:
        return [self.corpus(game, speaker) for speaker in range(self.said.shape[1])]

    def corpus_heard(self, game: Game, listener: int) -> Corpus:
        number = checks.whole_number("listener", listener, 0, self.correct.shape[1] - 1)
        heard = (
            game.channel.transmit(self.messages) if self.heard is None else self.heard[:, number]
        )
        return Corpus.of_game(game, self.items.astype(np.int64), heard)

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
    """Of speakers that described the same items: their mean scores, and then each one's own."""
    each = [corpus.scores() for corpus in corpora]
    if len(each) == 1:
        return each[0]
    scores = {name: float(np.mean([one[name] for one in each])) for name in each[0]}
    scores["speaker_agreement"] = speaker_agreement([corpus.said for corpus in corpora])
    for i, one in enumerate(each):
        scores |= {f"speaker_{i}/{x}": one[x] for x in ("topsim", "posdis", "bosdis") if x in one}
    return scores
