"""Running a study to its table and figure."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Any

import emcomm_baselines
from emcomm_baselines.runs import RunFolder
from emcomm_baselines.studies.executors import run_locally, run_on_slurm, usable_cores
from emcomm_baselines.studies.jobs import most_seconds, unfinished_jobs
from emcomm_baselines.studies.study import Study
from emcomm_envs import checks, noise

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class StudyResult:
    table: "pd.DataFrame"
    files: list[Path]
    failures: dict[str, str]
    """What went wrong, by run folder."""


def run_study(
    study: Study,
    scale: str = "small",
    out: str | os.PathLike[str] = "studies",
    *,
    seeds: int | None = None,
    first_seed: int | None = None,
    changes: Mapping[str, Any] | None = None,
    workers: int | None = None,
    slurm: Mapping[str, Any] | None = None,
    train: bool = True,
    say: Callable[[str], None] = print,
) -> StudyResult:
    """Train whatever runs are missing, then write the table and the figure.

    `changes` go to every run. `slurm` holds submitit's parameters, and may be empty. Without
    `train`, the runs that have already finished are tabled.
    """
    from emcomm_baselines.studies.figures import draw_study
    from emcomm_baselines.studies.statistics import summarise, write_tables

    study, root = study.at_scale(scale), Path(out).absolute()
    count = study.seeds if seeds is None else checks.whole_number("seeds", seeds, most=10_000)
    first = study.first_seed if first_seed is None else first_seed
    first = checks.whole_number("first_seed", first, 0, noise.MAX_SEED)
    plan = study.plan(root, range(first, first + count), changes or {})
    runs = [run for condition in plan.values() for run in condition]
    on_cuda = _uses_cuda(runs[0].device, slurm)
    if workers is None:
        workers = 1 if on_cuda else usable_cores()
    checks.whole_number("workers", workers)

    pending = unfinished_jobs(runs, on_cuda)
    cost = timedelta(seconds=round(sum(most_seconds(job, on_cuda) for job in pending)))
    n_left = sum(map(len, pending))
    say(
        f"{study.name}, {scale} scale: {len(plan)} conditions × {count} seeds. {n_left} runs are "
        f"left: roughly {cost} of {'GPU' if on_cuda else 'one core'}, less if they stop early"
    )
    failures: dict[str, str] = {}
    for taught in (False, True) if train else ():  # teachers before their pupils
        jobs = [job for job in pending if (job[0].teacher is not None) == taught]
        if slurm is None:
            outcomes = run_locally(jobs, workers)
        else:
            outcomes = run_on_slurm(
                jobs, root / "slurm", {"gpus_per_node": int(on_cuda) or None, **slurm}
            )
        for job, problem in outcomes:
            n_left -= len(job)
            unended = [run.folder for run in job if RunFolder(run.folder).result() is None]
            failures |= {str(folder): problem or "it did not finish" for folder in unended}
            say(f"{job[0].folder.parent.name}: {problem or 'done'} ({n_left} runs left)")

    table = summarise(study, plan)
    root.mkdir(parents=True, exist_ok=True)
    stem = root / f"{study.name}-{scale}"
    files = [*write_tables(study, table, stem), draw_study(study, plan, table, stem)]
    return StudyResult(table, files, failures)


def _uses_cuda(device: str | None, slurm: Mapping[str, Any] | None) -> bool:
    emcomm_baselines.train  # noqa: B018 - says what to install if torch is missing
    import torch

    if device is None:
        return slurm is None and torch.cuda.is_available()
    return device.startswith("cuda")
