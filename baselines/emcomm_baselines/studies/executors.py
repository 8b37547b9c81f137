"""Where jobs run: in processes on this machine, or on a Slurm cluster."""

import os
import subprocess
import sys
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path
from typing import Any

import cloudpickle

from emcomm_baselines.studies.jobs import Job, run_job

Outcomes = Iterator[tuple[Job, str | None]]
"""Each job as it ends, with what went wrong."""


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def run_locally(jobs: list[Job], workers: int) -> Outcomes:
    if workers == 1:
        yield from ((job, run_job(job)) for job in jobs)
        return
    threads = str(max(1, usable_cores() // max(1, min(workers, len(jobs)))))
    environment = os.environ | {"OMP_NUM_THREADS": threads, "MKL_NUM_THREADS": threads}
    environment["PYTHONPATH"] = os.pathsep.join(sys.path)  # wherever the user's classes came from

    def in_own_process(job: Job) -> tuple[Job, str | None]:
        """A process for each job, so that one killed for its memory takes no other with it."""
        command = [sys.executable, "-m", "emcomm_baselines.studies.worker"]
        ended = subprocess.run(
            command, input=cloudpickle.dumps(job), env=environment, capture_output=True, check=False
        )
        if not ended.returncode:
            return job, None
        last_words = ended.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        return job, last_words if ended.returncode > 0 else f"killed by signal {-ended.returncode}"

    pool = ThreadPoolExecutor(workers)
    try:
        yield from (
            f.result() for f in as_completed([pool.submit(in_own_process, j) for j in jobs])
        )
    finally:
        pool.shutdown(cancel_futures=True)


def run_on_slurm(jobs: list[Job], logs: Path, parameters: Mapping[str, Any]) -> Outcomes:
    try:
        import submitit
    except ModuleNotFoundError:
        raise ModuleNotFoundError("--slurm needs submitit, from the slurm extra") from None
    if submitit.SlurmExecutor.affinity() < 0:
        raise FileNotFoundError("--slurm needs Slurm's commands (srun, sbatch) on the PATH")
    executor = submitit.SlurmExecutor(logs)
    executor.update_parameters(**{"job_name": "emcomm", "time": 24 * 60, **parameters})
    for job, handle in zip(jobs, executor.map_array(run_job, jobs) if jobs else [], strict=True):
        try:
            yield job, handle.result()
        except submitit.core.utils.UncompletedJobError as error:
            yield job, f"Slurm job {handle.job_id}: {str(error).strip().splitlines()[0]}"
