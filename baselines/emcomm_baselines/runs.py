"""A run's folder: the configuration that it holds, and writing to it."""

import shutil
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import emcomm_baselines
from emcomm_baselines import migration
from emcomm_baselines.supplied import restored
from emcomm_envs import Game, __version__
from emcomm_envs.contents import relocated
from emcomm_envs.run_files import CONFIG_VERSION, RESULT_VERSION, RunFiles
from emcomm_envs.storage import naming, to_json, write_atomically

if TYPE_CHECKING:
    from emcomm_baselines.config import TrainConfig

STOPPING_POINT = ("epochs", "max_steps")
_ABOUT = ("format_version", "version", "fingerprints")


class RunFolder(RunFiles):
    """A run of the baselines on disk."""

    def stored(self) -> dict[str, Any]:
        """`config.json`, with its options spelt as they are today."""
        return migration.upgraded({"fingerprints": {}} | super().stored())

    def is_readable(self) -> bool:
        try:
            self.stored()
        except (ValueError, OSError):
            return False
        return True

    def config(self, supplied: Iterable[Any] = ()) -> "TrainConfig":
        """`supplied` holds the user's own classes and functions that the run was made with."""
        stored, supplied = self.stored(), list(supplied)
        options = {
            name: restored(value, supplied, stored["fingerprints"].get(name))
            for name, value in stored.items()
            if name not in _ABOUT
        }
        declared = emcomm_baselines.TrainConfig({}, options).declared
        for name in options.keys() & declared.keys():
            if declared[name].names_a_file and isinstance(options[name], str):
                options[name] = relocated(options[name], self.config_file)
        if stored["format_version"] < 3:
            options = migration.without_unread(options, self.config_file)
        return emcomm_baselines.TrainConfig({"out": self.path}, options)

    def finished_game(self, supplied: Iterable[Any] = ()) -> Game:
        """The game that the agents learned, for them to play again."""
        config = self.config(supplied)
        if (result := self.result()) is None or result["diverged"]:
            raise ValueError(f"{self.path} is not a finished run")
        game = config.game()
        of_the_game = {*config.env_options, *config.set_for("world"), "data"}
        if changed := sorted(of_the_game & self._changed_contents(config, surely=True)):
            raise ValueError(
                f"the contents of {' and '.join(changed)} have changed since {self.path} ran"
            )
        return game

    def _changed_contents(self, config: "TrainConfig", surely: bool = False) -> set[str]:
        stored = self.stored()
        if stored["format_version"] < 3:
            return migration.changed_contents(stored, self.config_file, config, surely)
        theirs, ours = stored["fingerprints"], config.fingerprints
        return {name for name in theirs | ours if theirs.get(name) != ours.get(name)}

    def differences(self, config: "TrainConfig") -> dict[str, str]:
        """By option, how the run that is stored here differs from this one."""
        stored = self.stored()
        if stored["format_version"] < 3:
            stored = migration.without_unread(stored, self.config_file)
        theirs, ours = (config.without_paths(x) for x in (stored, config.stored()))
        changes = {k: f"{k}={theirs[k]!r}, not {v!r}" for k, v in ours.items() if theirs[k] != v}
        if changes.keys() - {"seed", *STOPPING_POINT}:
            return changes
        return changes | {x: f"the contents of {x} differ" for x in self._changed_contents(config)}

    def require_free_for(self, config: "TrainConfig") -> None:
        """Refuse a folder that holds anything but this same run, however far it was to go.

        One that failed before it logged or saved anything holds nothing to lose.
        """
        if self.config_file.exists():
            if not (self.checkpoint_file.exists() or self.result_file.exists() or self.metrics()):
                return
            if changes := [
                v for k, v in self.differences(config).items() if k not in STOPPING_POINT
            ]:
                raise FileExistsError(
                    f"{self.path} holds another configuration ({'; '.join(changes)}): "
                    "choose another folder with --out"
                )
        elif self.path.exists() and any(not p.name.startswith(".") for p in self.path.iterdir()):
            raise FileExistsError(
                f"{self.path} is not empty and holds no run: choose another folder with --out"
            )

    def result_of(self, config: "TrainConfig") -> dict[str, Any] | None:
        """The result, if it is this very run's and no later release has corrected its figures."""
        if (result := self.result()) is None or self.differences(config):
            return None
        return None if migration.correction_due(result, config) else result

    def write_config(self, config: "TrainConfig") -> None:
        content = config.stored() | {"fingerprints": config.fingerprints}
        _write(self.config_file, content, CONFIG_VERSION)

    def write_result(self, result: dict[str, Any]) -> None:
        _write(self.result_file, result, RESULT_VERSION)

    def write_rounds(self, rows: list[dict[str, str]]) -> None:
        _write(self.rounds_file, {"rounds": rows}, 1)

    def reopen(self, step: int) -> None:
        """Set a finished run's ending aside among the kept steps, so that it can go on."""
        kept = self.kept_at(step)
        kept.path.mkdir(parents=True, exist_ok=True)
        languages = list(self.path.glob("language*.csv*"))
        for file in (self.config_file, self.checkpoint_file, self.result_file, *languages):
            if file.exists():
                shutil.copy2(file, kept.path)
        for file in (self.result_file, *languages):
            file.unlink()

    def remove_leftovers(self) -> None:
        """Of writes that a crash cut short."""
        for path in self.path.glob(".*.partial"):
            path.unlink()

    def append_metrics(self, row: dict[str, Any]) -> None:
        with naming(self.metrics_file), self.metrics_file.open("a", encoding="utf-8") as file:
            file.write(to_json(row) + "\n")

    def write_metrics(self, rows: list[dict[str, Any]]) -> None:
        write_atomically(self.metrics_file, "".join(to_json(row) + "\n" for row in rows))


def _write(path: Path, content: dict[str, Any], version: int) -> None:
    about = {"format_version": version, "version": __version__}
    write_atomically(path, to_json(about | content, indent=2) + "\n")
