"""Sharing the seeds of `emcomm train --seeds` among processes, where one keeps one core busy."""

import logging
from collections.abc import Sequence
from typing import Any

import torch

from emcomm_baselines.config import TrainConfig
from emcomm_baselines.studies.executors import run_locally
from emcomm_baselines.studies.jobs import Job
from emcomm_baselines.training.compiling import is_large
from emcomm_baselines.training.learner import Learner
from emcomm_baselines.training.loop import Callback, Glimpse, Progress, runs_of, train_seeds
from emcomm_baselines.training.schedule import Schedule

_log = logging.getLogger(__name__)


def shares(runs: list[TrainConfig]) -> list[Job]:
    """The runs for each process."""
    config, count = runs[0], min(len(runs), torch.get_num_threads())
    cheap_to_ask = not is_large(config) and config.imitate is None
    if count > 1 and cheap_to_ask and Learner(config, config.game(), [0]).single_threaded:
        return [runs[i::count] for i in range(count)]
    return [runs]


def train_spread(
    config: TrainConfig,
    seeds: range,
    progress: Progress,
    callbacks: Sequence[Callback],
    glimpse: Glimpse,
) -> list[dict[str, Any]]:
    """As `train_seeds`. From other processes, progress comes only with each evaluation."""
    jobs = shares(runs_of(config, seeds))
    last, reached = Schedule(config, config.game()).last_step, {}

    def tell(seed: int, row: dict[str, Any]) -> None:
        reached[seed] = row["step"]
        glimpse(row)
        for callback in callbacks:
            callback(seed, row)
        progress(min(reached.values()), last, row)

    if len(jobs) > 1:
        _log.info(
            f"In {len(jobs)} processes, which first compile the step for up to a minute or so"
        )
        for _ in run_locally(jobs, len(jobs), lambda job: tell):
            pass
    # This reads the finished runs. Whatever stopped another stops it again here, with its message.
    return train_seeds(config, seeds, progress, callbacks, glimpse)
