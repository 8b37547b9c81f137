"""A bounded, mergeable store of finished rounds that any adapter can feed."""

import re
import time
import warnings
from collections.abc import Iterable
from typing import Any

import numpy as np

from emcomm_envs import checks
from emcomm_envs.arrays import Array, to_numpy
from emcomm_envs.game import Game, Round
from emcomm_envs.game.dialogue import Dialogue
from emcomm_envs.language.corpus import Corpus
from emcomm_envs.language.rounds import Rounds, language_scores
from emcomm_envs.metrics import UndefinedScoreWarning

_PENDING_ROUNDS = 1024
_DEFAULT_WINDOW = 100_000
_DEFAULT_BYTES = 2**27

_Timed = tuple[np.ndarray, Rounds]
"""Rounds and the time of each, which orders the rounds of several recorders."""


class Recorder:
    """Keeps the last `window` rounds, and the latest round of each of the last `max_items` items.

    By default these are 100,000 and a million, or as many as fit in 128 MiB each.
    """

    def __init__(self, game: Game, window: int | None = None, max_items: int | None = None) -> None:
        self.game = game
        listeners, length = game.audience.size, game.channel.message_length
        speakers, answer_sizes = game.population.size, game.task.answer_sizes
        sizes = [*game.world.attributes.values(), *game.world.extra_columns]
        columns = {  # of `Rounds`: how many values each can take, and how many it holds
            "items": (max(sizes), len(sizes)),
            "said": (game.channel.vocab_size, speakers * length),
            "answers": (max(answer_sizes), listeners * len(answer_sizes)),
        }
        if not game.hears_alike:
            columns["heard"] = game.channel.vocab_size, listeners * length
        if speakers > 1:
            columns["sources"] = speakers, listeners
        if isinstance(task := game.task, Dialogue):
            columns["asked"] = task.listener_vocab_size, listeners * task.n_turns
            columns["needs"] = len(sizes), listeners * task.n_needed
        if game.cast:
            columns["cast"] = game.cast.size, 1 + listeners
        types = {name: np.min_scalar_type(-size) for name, (size, _) in columns.items()}
        self._dtypes = types | {"correct": np.dtype(bool), "rewards": np.dtype(np.float32)}
        round_bytes = (
            8 + 6 * listeners + sum(n * types[x].itemsize for x, (_, n) in columns.items())
        )
        fitting = max(_DEFAULT_BYTES // round_bytes, 1)
        window = min(_DEFAULT_WINDOW, fitting) if window is None else window
        max_items = min(1_000_000, fitting) if max_items is None else max_items
        self.window = checks.whole_number("window", window)
        self.max_items = checks.whole_number("max_items", max_items)
        self.clear()

    def clear(self) -> None:
        self.n_rounds = 0
        """How many rounds were ever recorded."""
        self._pending: list[tuple[Any, ...]] = []
        self._fresh: list[_Timed] = []
        self._n_fresh = 0
        self._recent: list[_Timed] = []
        self._latest: list[_Timed] = []

    def add_round(self, round: Round) -> None:
        self.n_rounds += 1
        self._pending.append((time.time_ns(), _columns(round)))
        if len(self._pending) >= _PENDING_ROUNDS:
            self._flush()

    def add_batch(self, rounds: Round) -> None:
        self._flush()
        self.n_rounds += len(rounds.said)
        self._store(np.full(len(rounds.said), time.time_ns()), _columns(rounds))

    def _flush(self) -> None:
        if self._pending:
            times, rounds = zip(*self._pending, strict=True)
            self._pending = []
            self._store(np.array(times), zip(*rounds, strict=True))

    def _store(self, times: np.ndarray, columns: Iterable[Any]) -> None:
        named = dict(zip(Rounds._fields, columns, strict=True))
        kept_columns = {name: to_numpy(named[name]).astype(t) for name, t in self._dtypes.items()}
        # Judged here, where it costs one call for many rounds.
        succeeded = kept_columns["correct"]
        if self.game.groups.largest > 1:
            succeeded = self.game.groups.verdict(succeeded, to_numpy(named["succeeded"]))
        self._fresh.append((times, Rounds(**kept_columns, succeeded=succeeded)))
        self._n_fresh += len(times)
        # Waiting for as many rounds as are kept makes compaction cost a constant for each round.
        kept = max((len(times) for times, _ in self._latest), default=0)
        if self._n_fresh >= max(self.window, kept, _PENDING_ROUNDS) or len(self._fresh) >= 4096:
            self._compact()

    def _compact(self) -> None:
        if not self._fresh:
            return
        fresh, self._fresh, self._n_fresh = _joined(self._fresh), [], 0
        self._recent = [_last(_joined([*self._recent, fresh]), self.window)]
        self._latest = [_last(_latest_of_each(_joined([*self._latest, fresh])), self.max_items)]

    def _settled(self) -> "Recorder":
        self._flush()
        self._compact()
        return self

    def rounds(self, window: int | None = None) -> Rounds:
        """The latest round of each item, in item order; or the last `window` rounds as played."""
        if not self._settled().n_rounds:
            raise ValueError("no round has been recorded yet")
        if window is None:
            latest = self._latest[0][1]
            return latest.at(np.argsort(latest.situations()))
        if checks.whole_number("window", window) > self.window:
            raise ValueError(
                f"only the last {self.window:,} rounds are kept: record with window={window}"
            )
        return _last(self._recent[0], window)[1]

    def corpus(self, window: int | None = None, speaker: int | None = None) -> Corpus:
        """What a speaker said. Its number is needed where there are several."""
        return self._as_often_as_played(self.rounds(window).corpus(self.game, speaker), window)

    def heard(self, window: int | None = None, listener: int = 0) -> Corpus:
        """What reached a listener, with −1 for an erased symbol."""
        heard = self.rounds(window).corpus_heard(self.game, listener)
        return self._as_often_as_played(heard, window)

    def _as_often_as_played(self, corpus: Corpus, window: int | None) -> Corpus:
        return corpus.weighted_by(self.game) if window is None else corpus

    def scores(self, window: int | None = None) -> dict[str, float]:
        """Success and the language's scores, over the rounds that `rounds` returns."""
        rounds = played = self.rounds(window)
        if self.game.options.zipf and window is None:
            # Counting each item once would pit rare targets against common distractors.
            played = self.rounds(self.window)
        language = language_scores(corpora := rounds.corpora(self.game)) | self.game.task.scores(
            rounds
        )
        figures, first = played.success(self.game), max(corpora, key=len)
        beside = {
            "success_by_chance": figures["no_channel_accuracy"],
            "topsim_shuffled": first.shuffled_topsim(),
        }
        return figures | language | beside | {"n_items": len(rounds.items)}

    def summary(self, window: int | None = None) -> str:
        """The main scores in one line, each beside what chance gives."""
        with warnings.catch_warnings(action="ignore", category=UndefinedScoreWarning):
            scores = self.scores(window)
        return (
            f"reward {scores['reward']:.2f}, success {scores['success']:.2f} "
            f"(chance {scores['success_by_chance']:.2g}), "
            f"TopSim {scores['topsim']:.2f} (shuffled {scores['topsim_shuffled']:z.2f})"
        )

    @staticmethod
    def merged(recorders: Iterable["Recorder"]) -> "Recorder":
        """One recorder with the rounds of several copies of a game, in the order of play."""
        parts = [recorder._settled() for recorder in recorders]
        # A function's address differs between processes.
        games = {
            re.sub(
                " at 0x\\w+", "", repr((r.game.world.options, r.game.options, r.game.split_name))
            )
            for r in parts
        }
        if len(games) != 1:
            raise ValueError("merging needs one or more recorders of the same game and split")
        whole = Recorder(parts[0].game, parts[0].window, parts[0].max_items)
        whole.n_rounds = sum(part.n_rounds for part in parts)
        if whole.n_rounds:
            recent = _in_order([timed for part in parts for timed in part._recent])
            latest = _in_order([timed for part in parts for timed in part._latest])
            whole._recent = [_last(recent, whole.window)]
            whole._latest = [_last(_latest_of_each(latest), whole.max_items)]
        return whole


def _columns(round: Round) -> tuple[Array, ...]:
    """In the order of the fields of `Rounds`, with the groups in the place of their success."""
    deal, outcome = round.deal, round.outcome
    return (
        deal.targets,
        round.said,
        round.answers,
        outcome.correct,
        outcome.rewarded,
        deal.groups,
        round.heard,
        deal.sources,
        round.asked,
        deal.needs,
        deal.cast,
    )


def _joined(batches: list[_Timed]) -> _Timed:
    times, rounds = zip(*batches, strict=True)
    return np.concatenate(times), Rounds.joined(rounds)


def _picked(timed: _Timed, index: np.ndarray) -> _Timed:
    return timed[0][index], timed[1].at(index)


def _in_order(batches: list[_Timed]) -> _Timed:
    timed = _joined(batches)
    return _picked(timed, np.argsort(timed[0], kind="stable"))


def _last(timed: _Timed, count: int) -> _Timed:
    return _picked(timed, np.arange(len(timed[0]))[-count:])


def _latest_of_each(timed: _Timed) -> _Timed:
    ids = timed[1].situations()
    last = np.zeros(ids.max() + 1, np.int64)
    np.maximum.at(last, ids, np.arange(len(ids)))
    return _picked(timed, np.sort(last))
