"""Every speaker of some runs with every listener of them, although most never met."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from emcomm_baselines.policies import load_listeners, load_speakers
from emcomm_baselines.runs import RunFolder
from emcomm_envs import Game, checks
from emcomm_envs.contents import digest_of
from emcomm_envs.envs.observations import Observer, part_of
from emcomm_envs.worlds.splits import MAX_SURVEYED

_BLOCK_BYTES = 2**24


def cross_play(
    runs: Sequence[str | os.PathLike[str]],
    split: str = "test",
    *,
    max_items: int = MAX_SURVEYED,
    supplied: Iterable[Any] = (),
) -> pd.DataFrame:
    """Greedy accuracy for each pair of a speaker and a listener, on each item of `split` once.

    Each agent keeps its own run's view, and each listener its interests, candidates and noise.
    """
    if isinstance(runs, str | os.PathLike) or not runs:
        raise ValueError("runs must be a list of one or more run folders")
    checks.whole_number("max_items", max_items)
    folders, supplied = {str(Path(run)): RunFolder(run) for run in runs}, list(supplied)
    firsts: dict[str, str] = {}
    for name, folder in folders.items():  # one run counts once, however it was reached or copied
        firsts.setdefault(_contents(folder.checkpoint_file), name)
    folders = {name: folders[name] for name in firsts.values()}
    games = {
        name: run.finished_game(supplied).for_evaluation(split) for name, run in folders.items()
    }
    for name, game in games.items():
        if game.has_questions or game.cast:
            raise ValueError(f"cross-play needs fixed roles and one message, unlike {name}")
    (first, reference), *others = games.items()
    for name, game in others:
        if (difference := reference.first_difference(game)) is not None:
            raise ValueError(f"{first} and {name} cannot play together: {difference}")
    languages = {
        (name, i): np.concatenate([speaker(view) for view in _targets(game, max_items)])
        for name, game in games.items()
        if folders[name].config().teacher is None
        for i, speaker in enumerate(load_speakers(name, supplied))
    }
    rows = []
    for name, game in games.items():
        listeners = load_listeners(name, supplied)
        chances = game.task.no_channel_accuracy()
        accuracies = _accuracies(game, listeners, list(languages.values()), max_items)
        for (run, i), row in zip(languages, accuracies, strict=True):
            taught = _taught_by(folders[name], folders[run], i)
            rows += [
                (run, f"speaker_{i}", name, f"listener_{j}", accuracy, chances[j])
                + (taught or (run == name and bool(game.population.chances[i, j])),)
                for j, accuracy in enumerate(row)
            ]
    columns = ["speaker_run", "speaker", "listener_run", "listener", "accuracy"]
    return pd.DataFrame(rows, columns=[*columns, "no_channel_accuracy", "trained_together"])


def _contents(path: Path) -> str:
    return digest_of([path]) or str(path)


def _taught_by(pupil: RunFolder, run: RunFolder, speaker: int) -> bool:
    """A pupil's own language file repeats its teacher's, wherever that has gone since."""
    if (teacher := pupil.config().teacher) is None:
        return False
    source = RunFolder(teacher).language_file if Path(teacher).is_dir() else Path(teacher)
    return _contents(run.language_file_of(speaker)) in map(_contents, (source, pupil.language_file))


def _block(observer: Observer) -> int:
    return max(1, min(_BLOCK_BYTES // observer.round_bytes, 4096))


def _targets(game: Game, max_items: int) -> Iterable[Any]:
    observer = Observer(game)
    return map(observer.speaker, game.survey(_block(observer), max_items))


def _accuracies(
    game: Game, listeners: list[Any], languages: list[np.ndarray], max_items: int
) -> np.ndarray:
    """`[speaker, listener]`"""
    observer, right, done = Observer(game), np.zeros((len(languages), len(listeners))), 0
    for deal in game.survey(_block(observer), max_items):
        seen, count = observer.listeners(deal), len(deal.targets)
        for i, language in enumerate(languages):
            said = language[done : done + count, None]
            observer.write_message(seen, game.hear(deal._replace(sources=None), said))
            answers = [listen(part_of(seen, np.s_[:, j])) for j, listen in enumerate(listeners)]
            stacked = np.stack(answers, axis=1).reshape(count, len(listeners), -1)
            right[i] += game.task.correct(stacked, deal.solutions).sum(axis=0)
        done += count
    return right / done
