"""The figures that a run will have, known before it trains."""

from emcomm_baselines.config import TrainConfig
from emcomm_baselines.training.schedule import validates
from emcomm_envs import Game
from emcomm_envs.worlds import WORLDS, World

_OF_LANGUAGES = ("topsim", "posdis", "bosdis")
_ALWAYS = (
    *("train_accuracy", "train_success", "test_accuracy", "test_partial_accuracy", "test_success"),
    *("no_channel_accuracy", "partial_no_channel_accuracy", "train_no_channel_accuracy"),
    "seconds",
)


def _evaluated(game: Game) -> list[str]:
    world, item = WORLDS.get(game.world.name, World), game.split.rows(game.split.survey(1))
    categorical = world.comparable(item, game.world.options)[1] == "hamming"
    language = list(_OF_LANGUAGES if categorical else _OF_LANGUAGES[:1])
    names = [*_ALWAYS, *language, *(f"topsim/{x}" for x in world.scripts(item, game.world.options))]
    if len(game.speakers) > 1:
        names += ["speaker_agreement", *(f"{who}/{x}" for who in game.speakers for x in language)]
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
    own = ["temperature"] if config.estimator == "gumbel" else ["reward", "entropy"]
    return [*_evaluated(game), "step", "epoch", "loss", *own]
