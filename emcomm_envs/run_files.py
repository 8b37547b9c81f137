"""Reading the files of a run of the baselines, which needs no torch."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from emcomm_envs.storage import parse_json, parse_versioned

if TYPE_CHECKING:
    from emcomm_envs.language.corpus import Corpus

CONFIG_VERSION, RESULT_VERSION = 3, 1


class RunFiles:
    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path)
        self.config_file = self.path / "config.json"
        self.checkpoint_file = self.path / "checkpoint.safetensors"
        self.metrics_file = self.path / "metrics.jsonl"
        self.language_file = self.path / "language.csv"
        self.rounds_file = self.path / "rounds.json"
        self.result_file = self.path / "result.json"

    def language_file_of(self, speaker: int) -> Path:
        return self.path / f"language-{speaker}.csv" if speaker else self.language_file

    def stored(self) -> dict[str, Any]:
        if not self.config_file.is_file():
            raise FileNotFoundError(f"{self.path} is not a run folder: it has no config.json")
        return parse_versioned(self.config_file.read_bytes(), self.config_file, CONFIG_VERSION)

    def result(self) -> dict[str, Any] | None:
        """What the run ended with, or `None` if it has not ended."""
        if not self.result_file.exists():
            return None
        return parse_versioned(self.result_file.read_bytes(), self.result_file, RESULT_VERSION)

    def metrics(self) -> list[dict[str, Any]]:
        """One row for each evaluation. A last line cut short by a crash is not one."""
        text = self.metrics_file.read_bytes() if self.metrics_file.exists() else b""
        lines = enumerate(text.split(b"\n")[:-1], 1)
        return [parse_json(line, f"line {i} of {self.metrics_file}") for i, line in lines]

    def language(self, speaker: int = 0) -> "Corpus":
        """What a speaker said in the end."""
        from emcomm_envs.language.corpus import Corpus

        return self.with_frequencies(Corpus.load(self.language_file_of(speaker)))

    def languages(self) -> list["Corpus"]:
        """One for each speaker."""
        return [self.language(i) for i, _ in enumerate(self.path.glob("language*.csv"))]

    def some_rounds(self) -> list[dict[str, str]]:
        """In words, from a game whose language file does not tell the whole story."""
        if not self.rounds_file.exists():
            return []
        return parse_versioned(self.rounds_file.read_bytes(), self.rounds_file, 1, ["rounds"])[
            "rounds"
        ]

    def with_frequencies(self, corpus: "Corpus") -> "Corpus":
        """A language in format 1 lacks them, but its run's options tell them."""
        if corpus.frequencies is not None or not (corpus.world and self.config_file.is_file()):
            return corpus
        return corpus.weighted_by_zipf(self.stored().get("zipf", 0))

    def kept_at(self, step: int) -> Self:
        return type(self)(self.path / "kept" / f"step-{step}")

    def kept(self) -> dict[int, Self]:
        """By step, the earlier checkpoints and languages, each as a folder like this one."""
        names = (x.parent.name.removeprefix("step-") for x in self.path.glob("kept/*/language.csv"))
        return {step: self.kept_at(step) for step in sorted(int(x) for x in names if x.isdigit())}
