"""When a run ends, and when its listeners start afresh."""

import math

from emcomm_baselines.config import TrainConfig
from emcomm_envs import Game
from emcomm_envs.game.round import MAX_SURVEYED
from emcomm_envs.worlds.splits import ListedSplit


def validates(game: Game) -> bool:
    """Whether runs end with their best weights on validation items, instead of their last."""
    return "validation" in game.world.splits and game.world.split("validation").size > 0


class Schedule:
    """A function of the step alone, so a resumed run keeps it."""

    def __init__(self, config: TrainConfig, game: Game) -> None:
        self._config = config
        self._n_listeners = game.audience.size
        n_items = game.split.size if isinstance(game.split, ListedSplit) else MAX_SURVEYED
        self.steps_per_epoch = math.ceil(n_items / config.batch_size)
        self.last_step = config.epochs * self.steps_per_epoch
        if config.max_steps is not None:
            self.last_step = min(self.last_step, config.max_steps)
        # Stopping at the first good generation would leave nothing for later ones to do.
        self.stop_accuracy = config.stop_accuracy if config.resets == "none" else None
        if validates(game) or config.teacher is not None:  # the whole curve counts
            self.stop_accuracy = None

    def evaluates_at(self, step: int) -> bool:
        return step % self._config.eval_every == 0 or step == self.last_step

    def resets_after(self, step: int) -> list[int]:
        """The listeners that are replaced once `step` steps are done."""
        if self._config.resets == "none" or step == 0:
            return []
        period, count = self._config.reset_every * self.steps_per_epoch, self._n_listeners
        if self._config.resets == "simultaneous":
            return list(range(count)) if step % period == 0 else []
        return [i for i in range(count) if (step - (i + 1) * period // count) % period == 0]
