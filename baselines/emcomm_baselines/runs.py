"""A run's folder: its configuration, log, checkpoint and result. Reading needs no torch."""

import json
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from emcomm_baselines.config import MODULES, TrainConfig
from emcomm_baselines.migration import upgraded
from emcomm_baselines.supplied import restored
from emcomm_envs import Game
from emcomm_envs.storage import naming, parse_json, parse_versioned, to_json, write_atomically

CONFIG_VERSION, RESULT_VERSION = 2, 1


class RunFolder:
    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path)
        self.config_file = self.path / "config.json"
        self.checkpoint_file = self.path / "checkpoint.safetensors"
        self.metrics_file = self.path / "metrics.jsonl"
        self.language_file = self.path / "language.csv"
        self.result_file = self.path / "result.json"

    def language_file_of(self, speaker: int) -> Path:
        return self.path / f"language-{speaker}.csv" if speaker else self.language_file

    def _stored(self) -> dict[str, Any]:
        if not self.config_file.is_file():
            raise FileNotFoundError(f"{self.path} is not a run folder: it has no config.json")
        stored: dict[str, Any] = {"fingerprints": {}} | _read(self.config_file, CONFIG_VERSION)
        return upgraded(stored) if stored["format_version"] == 1 else stored

    def config(self, supplied: Iterable[Any] = ()) -> TrainConfig:
        """`supplied` holds any world and modules of the user's own that the run was made with."""
        stored, supplied = self._stored(), list(supplied)
        del stored["format_version"], stored["fingerprints"]
        stored |= {x: restored(stored[x], supplied) for x in ("world", *MODULES) if x in stored}
        try:
            return TrainConfig(**stored, out=self.path)
        except TypeError as error:
            raise ValueError(f"{self.config_file} is not this release's: {error}") from None

    def finished_game(self, supplied: Iterable[Any] = ()) -> Game:
        """The game that the agents learned, for them to play again."""
        config = self.config(supplied)
        if (result := self.result()) is None or result["diverged"]:
            raise ValueError(f"{self.path} is not a finished run")
        game = config.game()
        if config.fingerprints.get("world") != self._stored()["fingerprints"].get("world"):
            raise ValueError(f"the world's items or pictures have changed since {self.path} ran")
        return game

    def require_free_for(self, config: TrainConfig) -> None:
        """Refuse a folder that holds anything but this same run."""
        if self.config_file.exists():
            stored = self.config().identity() | {"fingerprints": self._stored()["fingerprints"]}
            theirs, ours = (json.loads(to_json(one)) for one in (stored, config.identity()))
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
        _write(self.config_file, config.stored(), CONFIG_VERSION)

    def remove_leftovers(self) -> None:
        """Of writes that a crash cut short."""
        for path in self.path.glob(".*.partial"):
            path.unlink()

    def result(self) -> dict[str, Any] | None:
        """What the run ended with, or `None` if it has not ended."""
        return _read(self.result_file, RESULT_VERSION) if self.result_file.exists() else None

    def write_result(self, result: dict[str, Any]) -> None:
        _write(self.result_file, result, RESULT_VERSION)

    def metrics(self) -> list[dict[str, Any]]:
        """One row for each evaluation. A last line cut short by a crash is not one."""
        text = self.metrics_file.read_bytes() if self.metrics_file.exists() else b""
        lines = enumerate(text.split(b"\n")[:-1], 1)
        return [parse_json(line, f"line {i} of {self.metrics_file}") for i, line in lines]

    def append_metrics(self, row: dict[str, Any]) -> None:
        with naming(self.metrics_file), self.metrics_file.open("a", encoding="utf-8") as file:
            file.write(to_json(row) + "\n")

    def drop_metrics_after(self, step: int) -> None:
        kept = [to_json(row) + "\n" for row in self.metrics() if row["step"] <= step]
        write_atomically(self.metrics_file, "".join(kept))


def _read(path: Path, newest: int) -> dict[str, Any]:
    return parse_versioned(path.read_bytes(), path, newest)


def _write(path: Path, content: dict[str, Any], version: int) -> None:
    write_atomically(path, to_json({"format_version": version} | content, indent=2) + "\n")
