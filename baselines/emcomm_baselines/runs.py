"""A run's folder: its configuration, log, checkpoint and result. Reading needs no torch."""

import json
import os
from dataclasses import asdict
from pathlib import Path
from typing import Any

from emcomm_baselines.config import TrainConfig
from emcomm_envs.storage import parse_versioned, to_json, write_atomically

FORMAT_VERSION = 1


class RunFolder:
    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path)
        self.config_file = self.path / "config.json"
        self.checkpoint_file = self.path / "checkpoint.safetensors"
        self.metrics_file = self.path / "metrics.jsonl"
        self.language_file = self.path / "language.csv"
        self.result_file = self.path / "result.json"

    def config(self) -> TrainConfig:
        if not self.config_file.is_file():
            raise FileNotFoundError(f"{self.path} is not a run folder: it has no config.json")
        stored = _read(self.config_file)
        del stored["format_version"]
        try:
            return TrainConfig(**stored, out=self.path)
        except TypeError as error:
            raise ValueError(f"{self.config_file} is not this release's: {error}") from None

    def require_free_for(self, config: TrainConfig) -> None:
        """Refuse a folder that holds anything but this same run."""
        if self.config_file.exists():
            theirs, ours = (json.loads(to_json(c.identity())) for c in (self.config(), config))
            changes = [f"{k}={theirs[k]!r}, not {v!r}" for k, v in ours.items() if theirs[k] != v]
            if changes:
                raise FileExistsError(
                    f"{self.path} holds another configuration ({'; '.join(changes)}): "
                    "choose another folder with --out"
                )
        elif self.path.exists() and any(not p.name.startswith(".") for p in self.path.iterdir()):
            raise FileExistsError(
                f"{self.path} is not empty and holds no run: choose another folder with --out"
            )

    def write_config(self, config: TrainConfig) -> None:
        _write(self.config_file, {k: v for k, v in asdict(config).items() if k != "out"})

    def remove_leftovers(self) -> None:
        """Of writes that a crash cut short."""
        for path in self.path.glob(".*.partial"):
            path.unlink()

    def result(self) -> dict[str, Any] | None:
        """What the run ended with, or `None` if it has not ended."""
        return _read(self.result_file) if self.result_file.exists() else None

    def write_result(self, result: dict[str, Any]) -> None:
        _write(self.result_file, result)

    def metrics(self) -> list[dict[str, Any]]:
        """One row for each evaluation. A last line cut short by a crash is not one."""
        text = self.metrics_file.read_text(encoding="utf-8") if self.metrics_file.exists() else ""
        return [json.loads(line) for line in text.split("\n")[:-1]]

    def append_metrics(self, row: dict[str, Any]) -> None:
        with self.metrics_file.open("a", encoding="utf-8") as file:
            file.write(to_json(row) + "\n")

    def drop_metrics_after(self, step: int) -> None:
        kept = [to_json(row) + "\n" for row in self.metrics() if row["step"] <= step]
        write_atomically(self.metrics_file, "".join(kept))


def _read(path: Path) -> dict[str, Any]:
    return parse_versioned(path.read_text(encoding="utf-8"), path, FORMAT_VERSION)


def _write(path: Path, content: dict[str, Any]) -> None:
    write_atomically(path, to_json({"format_version": FORMAT_VERSION} | content, indent=2) + "\n")
