from dataclasses import replace

import pytest

from emcomm_baselines import RunFolder, train
from emcomm_baselines.checkpoints import Checkpoint


def broken_and_whole(config, folder, at):
    """The final tensors of a run that is interrupted and resumed, and of an unbroken one."""

    def interrupt(step, *_):
        if step == at:
            raise KeyboardInterrupt

    config = replace(config, checkpoint_seconds=0)
    with pytest.raises(KeyboardInterrupt):
        train(replace(config, out=folder / "broken"), interrupt)
    for name in ("broken", "whole"):
        train(replace(config, out=folder / name))
        yield Checkpoint.load(RunFolder(folder / name).checkpoint_file).tensors
