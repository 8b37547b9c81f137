"""The figures that a run logs along the way and ends with."""

import math
import warnings
from typing import Any

import numpy as np
import torch

from emcomm_baselines.config import TrainConfig
from emcomm_baselines.training.examiner import Examiner
from emcomm_baselines.training.team import Team
from emcomm_envs import Corpus, Game
from emcomm_envs.language.rounds import Rounds, language_scores
from emcomm_envs.metrics import UndefinedScoreWarning

_LOGGED_ITEMS = 1_000


class ReportCard:
    def __init__(
        self, config: TrainConfig, game: Game, max_items: int, device: torch.device
    ) -> None:
        self._examiners = {
            split: Examiner(config, game.for_evaluation(split), max_items, device)
            for split in game.world.splits
            if split != "all" and game.world.split(split).size
        }

    def __call__(self, team: Team, noisy: bool = True) -> list[dict[str, Rounds]]:
        """For each seed, its greedy rounds on each split."""
        played = [examiner(team, noisy) for examiner in self._examiners.values()]
        return [dict(zip(self._examiners, one, strict=True)) for one in zip(*played, strict=True)]

    def success(self, rounds: dict[str, Rounds]) -> dict[str, float]:
        figures = {split: rounds[split].success(e.game) for split, e in self._examiners.items()}
        train, test = figures["train"], figures.get("test", {})
        validation = (
            {"validation_accuracy": figures["validation"]["accuracy"]}
            if "validation" in figures
            else {}
        )
        shown = test or train
        chance = shown["full_interest_no_channel_accuracy"]
        own = self._examiners["train"].game.task.scores(rounds["train"])
        return (
            validation
            | own
            | {
                "train_accuracy": train["accuracy"],
                "train_success": train["success"],
                # Generalisation counts only the listeners that care about every attribute.
                "test_accuracy": test.get("full_interest_accuracy", math.nan),
                "test_partial_accuracy": test.get("partial_interest_accuracy", math.nan),
                "test_success": test.get("success", math.nan),
                "no_channel_accuracy": shown["no_channel_accuracy"]
                if math.isnan(chance)
                else chance,
                "partial_no_channel_accuracy": shown["partial_interest_no_channel_accuracy"],
                "train_no_channel_accuracy": train["no_channel_accuracy"],
                "train_reward": train["reward"],
                "test_reward": test.get("reward", math.nan),
            }
        )

    def scramble_resistance(self, team: Team, played: list[dict[str, Rounds]]) -> list[float]:
        split = "test" if "test" in self._examiners else "train"
        with warnings.catch_warnings(action="ignore", category=UndefinedScoreWarning):
            return self._examiners[split].scramble_resistance(team, [one[split] for one in played])

    def without_noise(self, team: Team) -> list[dict[str, float]]:
        """For each seed, how the same agents do on a clean channel."""
        names = ("train_accuracy", "test_accuracy")
        figures = map(self.success, self(team, noisy=False))
        return [{f"noiseless_{name}": one[name] for name in names} for one in figures]

    def languages(self, rounds: dict[str, Rounds]) -> list[Corpus]:
        """One for each speaker."""
        game = self._examiners["train"].game
        split = game.world.language_split if "test" in rounds else "all"
        spoken = Rounds.joined(list(rounds.values())) if split == "all" else rounds[split]
        corpora = spoken.at(np.lexsort(spoken.items.T[::-1])).corpora(game)
        for corpus in corpora:
            corpus.split = split
        return corpora

    def progress(self, rounds: dict[str, Rounds]) -> dict[str, Any]:
        """Success, and the language's scores on a fixed sample of its items."""
        languages = self.languages(rounds)
        sample = np.random.default_rng(0).permutation(len(languages[0]))[:_LOGGED_ITEMS]
        with warnings.catch_warnings(action="ignore", category=UndefinedScoreWarning):
            return self.success(rounds) | language_scores([one.take(sample) for one in languages])
