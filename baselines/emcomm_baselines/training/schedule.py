"""What depends on the step: when a run evaluates, resets and ends, and options that change."""

import inspect
import math
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, Literal

from emcomm_envs import Game
from emcomm_envs.options import Part, option
from emcomm_envs.settings import Settings
from emcomm_envs.worlds.splits import MAX_SURVEYED, ListedSplit


class ScheduleOptions(Part):
    epochs: int = option(
        6000, "An epoch is as many steps as one pass over the training items takes.", least=1
    )
    max_steps: int | None = option(None, "Stop here at the latest.", least=1)
    stop_accuracy: float | None = option(
        0.99, "Stop at this greedy train accuracy; None runs every epoch.", least=0, most=1
    )
    eval_every: int = option(100, "Steps between evaluations.", least=1)
    eval_items: int = option(
        10_000, "The most items of a split that those play. The final one plays all.", least=1
    )
    keep_every: int | None = option(
        None, "Steps between the checkpoints and languages that are kept for good.", least=1
    )
    resets: Literal["none", "simultaneous", "staggered", "generations"] = option(
        "none", "Iterated learning: replace the listeners together or in turn, or everyone."
    )
    reset_every: int = option(200, "Epochs between two resets of the same listener.", least=1)
    imitate: str | Path | None = option(None, "A corpus that the first agents learn, supervised.")
    imitation_steps: int = option(1200, "Steps of a supervised phase.", least=0)
    imitation_batch: int = option(1, "Messages in each of those steps.", least=1)
    imitation_pairs: int = option(
        100, "How many of the old speaker's messages a new one hears.", least=1
    )
    frozen_steps: int = option(
        0, "Steps in which only a generation's new listeners learn.", least=0
    )


def validates(game: Game) -> bool:
    """Whether runs end with their best weights on validation items, instead of their last."""
    return "validation" in game.world.splits and game.world.split("validation").size > 0


def steps_per_epoch(config: Settings, game: Game) -> int:
    n_items = game.split.size if isinstance(game.split, ListedSplit) else MAX_SURVEYED
    return math.ceil(n_items / config.batch_size)


class Schedule:
    """A function of the step alone, so a resumed run keeps it."""

    def __init__(self, config: Settings, game: Game) -> None:
        self._config = config
        self._n_listeners = game.audience.size
        self.steps_per_epoch = steps_per_epoch(config, game)
        self._period = config.reset_every * self.steps_per_epoch
        self.last_step = config.epochs * self.steps_per_epoch
        if config.max_steps is not None:
            self.last_step = min(self.last_step, config.max_steps)
        # Stopping at the first good generation would leave nothing for later ones to do.
        self.stop_accuracy = config.stop_accuracy if config.resets == "none" else None
        if validates(game) or config.teacher is not None:  # the whole curve counts
            self.stop_accuracy = None

    def evaluates_at(self, step: int) -> bool:
        return step % self._config.eval_every == 0 or step == self.last_step

    def keeps_at(self, step: int) -> bool:
        return self._config.keep_every is not None and step % self._config.keep_every == 0

    def resets_after(self, step: int) -> list[int]:
        """The listeners that are replaced once `step` steps are done."""
        if self._config.resets == "none" or step == 0:
            return []
        period, count = self._period, self._n_listeners
        if self._config.resets != "staggered":
            return list(range(count)) if step % period == 0 else []
        return [i for i in range(count) if (step - (i + 1) * period // count) % period == 0]

    def freezes_speakers(self, step: int) -> bool:
        """Whether only listeners learn, once `step` steps are done."""
        return step >= self._period and step % self._period < self._config.frozen_steps

    def idle_options(self) -> Iterator[tuple[str, str]]:
        config, ending = self._config, f"when the run ends at step {self.last_step:,}"
        if config.resets == "none":
            yield "reset_every", "without resets"
        elif not any(map(self.resets_after, range(min(self.last_step, self._period + 1)))):
            yield "resets", f"{ending}, before the first reset: lower reset_every"
        if config.frozen_steps >= self._period and config.resets == "generations":
            raise ValueError(f"frozen_steps must be below a generation's {self._period:,} steps")
        for name in ("imitation_pairs", "frozen_steps") * (config.resets != "generations"):
            yield name, "unless resets='generations'"
        if config.resets != "generations" and config.imitate is None:
            yield from (
                (name, "without generations or imitate")
                for name in ("imitation_steps", "imitation_batch")
            )
        for name in ("imitate", "imitation_pairs", "imitation_batch") * (
            not config.imitation_steps
        ):
            yield name, "when imitation_steps is 0"
        if (config.keep_every or 0) > self.last_step:
            yield "keep_every", ending


class Scheduled:
    """An option that is a function. Its parameters ask for `step`, `epoch` or `accuracy`."""

    def __init__(self, name: str, function: Callable[..., Any]) -> None:
        self._name, self._function = name, function
        parameters = inspect.signature(function).parameters.values()
        self._wants = [x.name for x in parameters if x.default is x.empty]
        if len(self._wants) == 1 and self._wants[0] not in ("epoch", "accuracy"):
            self._wants = ["step"]
        if not set(self._wants) <= {"step", "epoch", "accuracy"}:
            raise TypeError(f"the schedule of {name} can ask only for step, epoch and accuracy")

    def __call__(self, step: Any, steps_per_epoch: int, played: Any = None) -> Any:
        known = {"step": step, "epoch": step / steps_per_epoch}
        if "accuracy" in self._wants:
            if not hasattr(played, "beliefs"):
                raise TypeError(f"the schedule of {self._name} cannot follow the accuracy")
            known["accuracy"] = played.accuracy
        return self._function(*[known[name] for name in self._wants])
