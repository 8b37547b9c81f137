"""What a study measures: the figures that a run will have, and their values once it has run."""

import math
import warnings
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from emcomm_baselines.config import TrainConfig
from emcomm_baselines.runs import RunFolder
from emcomm_baselines.training.schedule import validates
from emcomm_envs import Game
from emcomm_envs.language.scorecard import one_score, score_names
from emcomm_envs.metrics import UndefinedScoreWarning
from emcomm_envs.worlds import WORLDS, World, label_of

type Measure = str | Callable[[RunFolder], float]
_SHARES = (
    *("accuracy", "success", "posdis", "bosdis", "converged", "diverged", "curve_area"),
    *("context_independence", "concept_best_matching", "ambiguity", "synonymy", "topsim_p"),
)

_OF_LANGUAGES = ("topsim", "posdis", "bosdis")
_ALWAYS = (
    *("train_accuracy", "train_success", "test_accuracy", "test_partial_accuracy", "test_success"),
    *("no_channel_accuracy", "partial_no_channel_accuracy", "train_no_channel_accuracy"),
    *("train_reward", "test_reward", "seconds"),
)


def _scoring(game: Game) -> tuple[type[World], np.ndarray, bool]:
    """The world that scores the game's languages, an item, and whether it has categories."""
    world, item = WORLDS.get(label_of(game.world), World), game.split.rows(game.split.survey(1))
    return world, item, world.comparable(item, game.world.options)[1] == "hamming"


def _evaluated(game: Game) -> list[str]:
    world, item, categorical = _scoring(game)
    language = list(_OF_LANGUAGES if categorical else _OF_LANGUAGES[:1])
    names = [*_ALWAYS, *language, *(f"topsim/{x}" for x in world.scripts(item, game.world.options))]
    if game.n_voices > 1:
        names += [
            "speaker_agreement",
            *(f"speaker_{i}/{x}" for i in range(game.n_voices) for x in language),
        ]
    names += game.task.figures
    return names + ["validation_accuracy"] * validates(game)


def result_names(config: TrainConfig, game: Game) -> list[str]:
    """The numbers in `result.json`. Without noise, a noiseless figure is the usual one."""
    return [
        *_evaluated(game),
        *("scramble_resistance", "converged", "diverged", "steps", "epochs", "seed"),
        *("noiseless_train_accuracy", "noiseless_test_accuracy", "topsim_error", "topsim_items"),
        *["best_step"] * validates(game),
        *["curve_area"] * (config.teacher is not None),
    ]


def curve_names(config: TrainConfig, game: Game) -> list[str]:
    """The numbers in `metrics.jsonl`."""
    own = config.part("estimator").figures
    return [*_evaluated(game), "step", "epoch", "loss", *own]


def measure_names(config: TrainConfig, game: Game) -> list[str]:
    """Those of `result.json`, and the other scores of `emcomm score`."""
    return [*result_names(config, game), *score_names(game.world.attributes, _scoring(game)[2])]


def name_of(measure: Measure) -> str:
    named = getattr(measure, "func", measure)
    return named if isinstance(named, str) else getattr(named, "__name__", type(named).__name__)


def bounds_of(name: str) -> tuple[float, float]:
    if name.rpartition("/")[2].endswith(_SHARES):
        return 0, 1
    if name.endswith(("topsim", "_correlation")) or name.startswith("topsim/"):
        return -1, 1
    counts = ("mean_length", "message_entropy", "entropy", "steps", "epochs", "seconds")
    return 0 if name in counts else -math.inf, math.inf


def measured(run: RunFolder, result: dict[str, Any], measures: Iterable[Measure]) -> dict[str, Any]:
    """The result, with the measures that it lacks. A language's score is the speakers' mean."""
    values, languages = dict(result), None
    for measure in () if result["diverged"] else measures:
        name = name_of(measure)
        if callable(measure):
            values[name] = None if (found := measure(run)) is None else float(found)
        elif name in values or name.removeprefix("noiseless_") in values:
            values.setdefault(name, values.get(name.removeprefix("noiseless_")))
        elif name in score_names([name.partition("/")[2]], categorical=True):
            languages = languages or run.languages()
            with warnings.catch_warnings(action="ignore", category=UndefinedScoreWarning):
                values[name] = float(np.mean([one_score(one, name) for one in languages]))
    return values
