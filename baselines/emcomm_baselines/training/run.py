"""One seed's run while it is being written."""

import warnings
from contextlib import ExitStack
from typing import Any

from filelock import FileLock, Timeout
from torch.utils.tensorboard import SummaryWriter

from emcomm_baselines.checkpoints import Checkpoint
from emcomm_baselines.config import TrainConfig
from emcomm_baselines.runs import RunFolder
from emcomm_envs.storage import naming


class Run:
    """Holds the folder's lock until `cleanup` closes, and picks up from its checkpoint."""

    def __init__(self, config: TrainConfig, last_step: int, cleanup: ExitStack) -> None:
        self.config, self._last_step = config, last_step
        self.folder = folder = RunFolder(config.folder)
        folder.require_free_for(config)
        folder.path.mkdir(parents=True, exist_ok=True)
        try:
            cleanup.enter_context(FileLock(folder.path / ".lock", timeout=0))
        except Timeout:
            raise BlockingIOError(f"another process is training in {folder.path}") from None
        folder.require_free_for(config)  # another run may have come and gone before the lock
        self.result = folder.result()
        self.step, self.seconds = 0, 0.0
        """The step is that of the last checkpoint."""
        if self.result is not None:
            return
        folder.remove_leftovers()
        folder.write_config(config)
        if folder.checkpoint_file.exists():
            checkpoint = Checkpoint.load(folder.checkpoint_file)
            self.step, self.seconds = checkpoint.step, checkpoint.seconds
            self._check_log()
        folder.drop_metrics_after(self.step)
        board = SummaryWriter(str(folder.path / "tensorboard"), purge_step=self.step + 1)
        self._board = cleanup.enter_context(board)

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
