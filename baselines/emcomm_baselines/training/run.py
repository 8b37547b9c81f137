"""One seed's run while it is being written."""

import shutil
import warnings
from contextlib import ExitStack
from typing import Any

from filelock import FileLock, Timeout
from torch.utils.tensorboard import SummaryWriter

from emcomm_baselines import filing, migration
from emcomm_baselines.checkpoints import Checkpoint
from emcomm_baselines.config import TrainConfig
from emcomm_baselines.runs import RunFolder
from emcomm_baselines.training.schedule import Schedule
from emcomm_envs.storage import naming


class Run:
    """Holds the folder's lock until `cleanup` closes, and picks up from its checkpoint."""

    def __init__(self, config: TrainConfig, schedule: Schedule, cleanup: ExitStack) -> None:
        self.config, self._last_step = config, schedule.last_step
        self.folder = folder = RunFolder(config.folder)
        folder.require_free_for(config)
        folder.path.mkdir(parents=True, exist_ok=True)
        try:
            cleanup.enter_context(FileLock(folder.path / ".lock", timeout=0))
        except Timeout:
            raise BlockingIOError(f"another process is training in {folder.path}") from None
        folder.require_free_for(config)  # another run may have come and gone before the lock
        self.result = folder.result_of(config)
        self.step, self.seconds = 0, 0.0
        """The step is that of the last checkpoint."""
        if self.result is not None:
            return
        folder.remove_leftovers()
        if not folder.checkpoint_file.exists():
            if (ended := folder.result()) is not None:
                folder.reopen(ended["steps"])
            self._take_over_a_shorter_run()
        if folder.checkpoint_file.exists():
            self._pick_up()
        folder.result_file.unlink(missing_ok=True)  # of a run that diverged
        folder.write_config(config)
        # A longer run would not have evaluated where a shorter one ended.
        logged = (row for row in folder.metrics() if row["step"] <= self.step)
        folder.write_metrics([row for row in logged if schedule.evaluates_at(row["step"])])
        board = SummaryWriter(str(folder.path / "tensorboard"), purge_step=self.step + 1)
        self._board = cleanup.enter_context(board)

    def _take_over_a_shorter_run(self) -> None:
        """It stays as it is, in its own folder."""
        ends = {run: run.result() or {} for run in filing.shorter_runs(self.config)}
        usable = [
            run for run, x in ends.items() if not x["diverged"] and x["steps"] <= self._last_step
        ]
        if not usable:
            return
        source, folder = max(usable, key=lambda run: ends[run]["steps"]), self.folder
        if not source.checkpoint_file.exists():
            return
        checkpoint = Checkpoint.load(source.checkpoint_file)
        if checkpoint.has_last_weights:
            folder.write_config(self.config)
            folder.write_metrics(source.metrics())
            for name in ("kept", "tensorboard"):
                if (source.path / name).is_dir():
                    shutil.copytree(source.path / name, folder.path / name, dirs_exist_ok=True)
            checkpoint.save(folder.checkpoint_file)

    def _pick_up(self) -> None:
        folder, result = self.folder, self.folder.result()
        checkpoint = Checkpoint.load(folder.checkpoint_file)
        if checkpoint.step > self._last_step:
            raise FileExistsError(
                f"{folder.path} has trained for {checkpoint.step:,} steps, past this run's "
                f"{self._last_step:,}: choose another folder with --out"
            )
        if result is not None and not result["diverged"]:
            if fault := migration.correction_due(result, self.config):
                warnings.warn(f"scoring {folder.path} again, because {fault}", stacklevel=2)
            folder.reopen(checkpoint.step)
            if checkpoint.step < self._last_step and not checkpoint.has_last_weights:
                warnings.warn(
                    f"{folder.path} kept only its best weights, so it starts again", stacklevel=2
                )
                folder.checkpoint_file.unlink()
                return
        self.step, self.seconds = checkpoint.step, checkpoint.seconds
        self._check_log()

    def _check_log(self) -> None:
        every, file = self.config.eval_every, self.folder.metrics_file
        logged = {row["step"] for row in self.folder.metrics()}
        lost = [step for step in range(every, self.step + 1, every) if step not in logged]
        # A last step between two evaluations has a row too.
        if self.step == self._last_step and self.step not in logged:
            lost.append(self.step)
        if lost and self.config.teacher is not None:  # curve_area needs every row
            warnings.warn(f"{file} has lost rows, so this run starts again", stacklevel=2)
            self.step, self.seconds = 0, 0.0
        elif lost:
            warnings.warn(f"{file} has lost rows from step {lost[0]}", stacklevel=2)

    def log(self, row: dict[str, Any]) -> None:
        self.folder.append_metrics(row)
        with naming(self.folder.path / "tensorboard"):
            for name, value in row.items():
                if name != "step" and value == value:  # NaN would blank the chart
                    self._board.add_scalar(name, value, row["step"])

    def save(self, checkpoint: Checkpoint) -> None:
        checkpoint.save(self.folder.checkpoint_file)
        self.step = checkpoint.step

    def finish(self, result: dict[str, Any]) -> None:
        with naming(self.folder.path / "tensorboard"):
            self._board.flush()
        self.folder.write_result(result)
        self.result = self.folder.result()
