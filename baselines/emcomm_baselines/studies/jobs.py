"""Jobs: the runs that one process trains together, and what they will roughly cost."""

import math
import time
import timeit
import warnings
from collections.abc import Sequence

import torch

from emcomm_baselines.config import TrainConfig
from emcomm_baselines.devices import has_bfloat16
from emcomm_baselines.runs import RunFolder
from emcomm_baselines.training.compiling import one_thread
from emcomm_baselines.training.learner import Learner
from emcomm_baselines.training.loop import Callback, train_planned
from emcomm_baselines.training.schedule import Schedule
from emcomm_envs.own_code import explained

Job = list[TrainConfig]

_SMALL_ACTIVATIONS = 2**14
_MOST_ACTIVATIONS = 2**28
_LONGEST_TIMED_STEP, _WORTH_TIMING = 1.0, 30.0


def unfinished_jobs(runs: list[TrainConfig], on_cuda: bool) -> list[Job]:
    """Seeds of one configuration go together where that is faster than one after another."""
    alike: dict[str, dict[int, TrainConfig]] = {}
    for run in runs:
        if RunFolder(run.folder).result_of(run) is None:
            alike.setdefault(run.condition(), {})[run.seed] = run
    jobs = []
    for by_seed in alike.values():
        seeds = list(by_seed.values())
        activations = seeds[0].batch_size * seeds[0].hidden_size
        size = len(seeds) if activations <= _SMALL_ACTIVATIONS else 1
        if on_cuda:
            size = max(1, _MOST_ACTIVATIONS // (activations * (seeds[0].n_listeners or 5)))
        jobs += [seeds[start : start + size] for start in range(0, len(seeds), size)]
    return jobs


def most_seconds(jobs: list[Job], on_cuda: bool, measure: bool) -> float:
    """On one core or one GPU, if no run stops early.

    With `measure`, the longest of the jobs whose steps are short is timed, and sets the scale.
    """
    costs = [_steps_and_seconds(job, on_cuda) for job in jobs]
    total = sum(steps * seconds for steps, seconds in costs)
    short = [i for i, (_, seconds) in enumerate(costs) if 0 < seconds < _LONGEST_TIMED_STEP]
    if on_cuda or not (measure and short and total > _WORTH_TIMING):
        return total
    longest = max(short, key=lambda i: math.prod(costs[i]))
    try:
        return total * _timed_step(jobs[longest]) / costs[longest][1]
    except Exception:  # it fails again when it trains, and says why then
        return total


def _timed_step(job: Job) -> float:
    config = job[0].changed(compile=False)
    with one_thread(), warnings.catch_warnings(action="ignore"):
        learner = Learner(config, config.game(), [run.seed for run in job])
        return min(timeit.repeat(learner.step, number=1, repeat=4, timer=time.process_time))


def _steps_and_seconds(job: Job, on_cuda: bool) -> tuple[int, float]:
    """The seconds are for one step, from a count of its arithmetic."""
    config = job[0]
    try:
        game = config.game()
    except (ValueError, TypeError, OSError):
        return 0, 0  # it fails at once, and says why then
    length, listeners = game.channel.message_length, game.audience.size
    listener_size = config.listener_hidden_size or config.hidden_size
    recurrent = length * (
        game.population.size * config.hidden_size**2 + listeners * listener_size**2 / 2
    )
    items = 1 + listeners * min(game.task.n_candidates, 20)
    values = sum(part.low.size for part in game.view.parts.values())
    work = len(job) * config.batch_size * (40 * recurrent + 2000 * items * values)
    halved = config.precision == "bfloat16" and has_bfloat16(torch.device("cpu"))
    per_step = 1e-3 + work / 2e14 if on_cuda else 2e-3 + work / (3e11 if halved else 1.5e11)
    return Schedule(config, game).last_step, per_step


def run_job(job: Job, callbacks: Sequence[Callback] = ()) -> str | None:
    """Train the job's runs, waiting for any that another process holds. Returns what went wrong."""
    while True:
        try:
            train_planned(job, None, callbacks)
        except BlockingIOError:
            time.sleep(1)
        except Exception as error:  # whatever it was, the other jobs go on
            return explained(error) or f"{type(error).__name__}: {error}"
        else:
            return None
