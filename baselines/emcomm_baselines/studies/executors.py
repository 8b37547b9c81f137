"""Where jobs run: in processes on this machine, or on a Slurm cluster."""

import json
import math
import os
import re
import subprocess
import sys
import tempfile
import threading
import warnings
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import suppress
from operator import mul
from pathlib import Path
from typing import Any

import cloudpickle

from emcomm_baselines.studies.jobs import Job, run_job
from emcomm_baselines.training.loop import Callback

_MOST_REQUEUES = 20

Listening = Callable[[Job], Callback]
"""Gives what is told of a job's evaluations."""
Outcomes = Iterator[tuple[Job, str | None]]
"""Each job as it ends, with what went wrong."""


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def run_locally(jobs: list[Job], workers: int, listening: Listening) -> Outcomes:
    if workers == 1:
        yield from ((job, run_job(job, [listening(job)])) for job in jobs)
        return
    threads = str(max(1, usable_cores() // max(1, min(workers, len(jobs)))))
    environment = {"OMP_NUM_THREADS": threads} | os.environ
    environment["PYTHONPATH"] = os.pathsep.join(sys.path)  # wherever the user's classes came from

    one_at_a_time = threading.Lock()

    def in_own_process(job: Job) -> tuple[Job, str | None]:
        """A process for each job, so that one killed for its memory takes no other with it."""
        command = [sys.executable, "-m", "emcomm_baselines.studies.worker"]
        pipes: Any = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
        with (
            tempfile.TemporaryFile() as errors,
            subprocess.Popen(command, env=environment, stderr=errors, **pipes) as one,
        ):
            assert one.stdin is not None
            assert one.stdout is not None
            with suppress(BrokenPipeError):  # it says why it ended, below
                one.stdin.write(cloudpickle.dumps(job))  # left open: the worker ends with it
            for event, told in (json.loads(line) for line in one.stdout if line.endswith(b"\n")):
                if event == "end":
                    return job, told
                with one_at_a_time:
                    if event == "warning":
                        warnings.warn(told, stacklevel=1)
                    else:  # a seed, which was evaluated
                        listening(job)(event, told)
            code = one.wait()
            errors.seek(0)
            last_words = errors.read().decode(errors="replace").strip().rpartition("\n")[2]
        return job, last_words if code > 0 else f"killed by signal {-code}"

    pool = ThreadPoolExecutor(workers)
    try:
        yield from (
            f.result() for f in as_completed([pool.submit(in_own_process, j) for j in jobs])
        )
    finally:
        pool.shutdown(cancel_futures=True)


class _Resumable:
    """submitit requeues a job at its time limit only if it has a `checkpoint` method."""

    def __call__(self, job: Job, callback: Callback) -> str | None:
        return run_job(job, [callback])

    def checkpoint(self, job: Job, callback: Callback) -> Any:
        from submitit.helpers import DelayedSubmission

        return DelayedSubmission(self, job, callback)


def slurm_parameters(given: Mapping[str, Any], on_cuda: bool) -> dict[str, Any]:
    named = [*given, *(given.get("additional_parameters") or ())]
    asks_for_gpus = any(name == "gres" or "gpus" in name for name in named)
    parameters = {"job_name": "emcomm", **given, "time": _minutes(given.get("time", 24 * 60))}
    return parameters | ({"gpus_per_node": 1} if on_cuda and not asks_for_gpus else {})


def _minutes(time: Any) -> int:
    """From any of Slurm's ways to write a time, because submitit does arithmetic on it."""
    found = re.fullmatch(r"(?:(\d+)-)?(\d+(?::\d+){0,2})", str(time))
    if not found:
        raise ValueError(f"time must be minutes, HH:MM:SS or DAYS-HH:MM:SS, not {time!r}")
    days, parts = found[1], [int(part) for part in found[2].split(":")]
    units = (60, 1, 1 / 60) if days or len(parts) == 3 else (1, 1 / 60)
    return 24 * 60 * int(days or 0) + math.ceil(sum(map(mul, parts, units)))


def run_on_slurm(
    jobs: list[Job], logs: Path, given: Mapping[str, Any], on_cuda: bool, listening: Listening
) -> Outcomes:
    try:
        import submitit
    except ModuleNotFoundError:
        raise ModuleNotFoundError("--slurm needs submitit, from the slurm extra") from None
    if submitit.SlurmExecutor.affinity() < 0:
        raise FileNotFoundError("--slurm needs Slurm's commands (srun, sbatch) on the PATH")
    executor = submitit.SlurmExecutor(logs, max_num_timeout=_MOST_REQUEUES)
    executor.update_parameters(**slurm_parameters(given, on_cuda))
    try:
        handles = executor.map_array(_Resumable(), jobs, [*map(listening, jobs)]) if jobs else []
    except submitit.core.utils.FailedJobError as error:
        raise OSError(f"Slurm refused the jobs: {str(error).strip()}") from None
    for job, handle in zip(jobs, handles, strict=True):
        try:
            yield job, handle.result()
        except submitit.core.utils.UncompletedJobError as error:
            yield job, f"Slurm job {handle.job_id}: {str(error).strip().splitlines()[0]}"
