"""What `emcomm train` says while it trains, and when it has."""

import math
import time
from collections.abc import Callable, Iterator, Mapping
from datetime import timedelta
from typing import Any

_IN_WORDS = {
    "train_accuracy": ("Right on training items", "train_no_channel_accuracy"),
    "test_accuracy": ("Right on held-out items", "no_channel_accuracy"),
    "test_partial_accuracy": ("Held out, with partial interests", "partial_no_channel_accuracy"),
    "noiseless_test_accuracy": ("Held out, on a clean channel", ""),
    "validation_accuracy": ("Right on validation items", ""),
    "test_success": ("Whole group right, held out", ""),
    "test_reward": ("Reward, held out", ""),
    "topsim": ("TopSim: similar items, similar messages", ""),
    "posdis": ("PosDis: a position for each attribute", ""),
    "bosdis": ("BosDis: a symbol for each attribute", ""),
    "speaker_agreement": ("How alike the speakers' languages are", ""),
    "reply_on_question": ("Bits in a reply that follow the questions", ""),
    "curve_area": ("Mean accuracy over the lesson", ""),
}
_REPEATS = {"test_success": "test_accuracy", "test_reward": "test_success"}


def in_words(result: Mapping[str, Any]) -> Iterator[tuple[str, str, str]]:
    """The main figures that a run has, each with the best that guessing gives."""
    for name, (label, chance) in _IN_WORDS.items():
        value, other = result.get(name), result.get(_REPEATS.get(name, ""))
        if value is not None and not (other is not None and math.isclose(value, other)):
            yield (
                label,
                f"{value:z.3f}",
                f"{result[chance]:.2g}" if result.get(chance) else "",
            )


def duration(seconds: float) -> str:
    return str(timedelta(seconds=round(seconds)))


class Watcher:
    """Turns steps, their figures and evaluations into one line."""

    def __init__(self, show: Callable[[int, int, str], None], several: bool) -> None:
        self._show, self._several = show, several
        self._start: tuple[int, float] | None = None
        self._figures = self._evaluation = ""

    def __call__(self, step: int, last: int, _: object) -> None:
        first, began = self._start = self._start or (step, time.monotonic())
        left = (time.monotonic() - began) / max(step - first, 1) * (last - step)
        parts = f"at most {duration(left)} left" * (step > first), self._figures, self._evaluation
        self._show(step, last, ", ".join(filter(None, parts)))

    def glimpse(self, figures: Mapping[str, float]) -> None:
        self._figures = ", ".join(
            f"{x} {figures[x]:.3g}" for x in ("loss", "reward") if x in figures
        )

    def evaluated(self, seed: int, row: Mapping[str, Any]) -> None:
        parts = [
            f"right {row['train_accuracy']:.3f} (chance {row['train_no_channel_accuracy']:.2g})"
        ]
        for label, name in (("held out", "test_accuracy"), ("TopSim", "topsim")):
            parts += [] if math.isnan(row[name]) else [f"{label} {row[name]:z.3f}"]
        self._evaluation = f"seed {seed} " * self._several + ", ".join(parts)
