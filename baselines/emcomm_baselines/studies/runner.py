"""Running a study to its table and figure."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import torch

from emcomm_baselines import supplied
from emcomm_baselines.config import EXECUTION, TrainConfig
from emcomm_baselines.runs import RunFolder
from emcomm_baselines.studies.executors import run_locally, run_on_slurm, usable_cores
from emcomm_baselines.studies.jobs import Job, most_seconds, unfinished_jobs
from emcomm_baselines.studies.measures import curve_names, measure_names
from emcomm_baselines.studies.study import Plan, Study
from emcomm_baselines.training.loop import Callback
from emcomm_envs import checks, noise
from emcomm_envs.contents import digest
from emcomm_envs.storage import to_json

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class StudyResult:
    table: "pd.DataFrame"
    files: list[Path]
    failures: dict[str, str]
    """What went wrong, by run folder."""
    runs: "pd.DataFrame"
    """A row for each run."""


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
    callbacks: Sequence[Callback] = (),
    say: Callable[[str], None] = print,
) -> StudyResult:
    """Train whatever runs are missing, then write the table and the figure.

    `changes` go to every run. `slurm` holds submitit's parameters, and may be empty. Without
    `train`, the runs that have already finished are tabled. `callbacks` are as in `train`, and
    each row also has its `condition`. They run in this process, or on Slurm in the job's.
    """
    from emcomm_baselines.studies.figures import draw_study
    from emcomm_baselines.studies.statistics import run_table, summarise, write_runs, write_tables

    study, root = study.at_scale(scale), Path(out).absolute()
    count = study.seeds if seeds is None else checks.whole_number("seeds", seeds, most=10_000)
    first = study.first_seed if first_seed is None else first_seed
    first = checks.whole_number("first_seed", first, 0, noise.MAX_SEED)
    TrainConfig().look_again()
    planned = partial(study.plan, root, range(first, first + count), changes or {})
    plan = planned()
    _require_known_figures(study, plan)
    runs = [run for condition in plan.values() for run in condition]
    on_cuda = _uses_cuda(runs[0].device, slurm)
    if workers is None:
        workers = 1 if on_cuda else usable_cores()
    checks.whole_number("workers", workers)

    pending = unfinished_jobs(runs, on_cuda)
    cost = timedelta(seconds=round(most_seconds(pending, on_cuda, measure=slurm is None)))
    n_left = sum(map(len, pending))
    say(
        f"{study.name}, {scale} scale: {len(plan)} conditions × {count} seeds. {n_left} runs are "
        f"left: roughly {cost} of {'GPU' if on_cuda else 'one core'}, less if they stop early"
    )
    failures: dict[str, str] = {}
    for taught in (False, True) if train else ():  # teachers before their pupils
        if taught and any(run.teacher for run in runs):  # filed by what their teachers learned
            plan |= {label: again for label, again in planned().items() if again[0].teacher}
            runs = [run for condition in plan.values() for run in condition]
            pending = unfinished_jobs(runs, on_cuda)
        jobs = [job for job in pending if (job[0].teacher is not None) == taught]
        listening = partial(_listening, plan, callbacks)
        if slurm is None:
            outcomes = run_locally(jobs, workers, listening)
        else:
            outcomes = run_on_slurm(jobs, root / "slurm", slurm, on_cuda, listening)
        for job, problem in outcomes:
            n_left -= len(job)
            unended = [run.folder for run in job if RunFolder(run.folder).result_of(run) is None]
            failures |= {str(folder): problem or "it did not finish" for folder in unended}
            problem = problem or (_diverged(job) and f"{len(_diverged(job))} diverged") or "done"
            say(f"{job[0].folder.parent.name}: {problem} ({n_left} runs left)")
    failures |= dict.fromkeys(_diverged(runs), "it diverged: try a lower learning_rate")

    each = run_table(study, plan)
    table = summarise(study, plan, each)
    root.mkdir(parents=True, exist_ok=True)
    changed = {k: supplied.stored_name(v) for k, v in (changes or {}).items() if k not in EXECUTION}
    listed = ", ".join(f"{name}={to_json(value)}" for name, value in sorted(changed.items()))
    settings = f"Seeds {first} to {first + count - 1}" + (f", with {listed}." if listed else ".")
    settings += f" Adjusted p: {study.adjust}, over the whole table." * (study.adjust != "none")
    stem = root / "-".join([study.name, scale, *[digest([listed])[:6]] * bool(listed)])
    files = [
        *write_tables(study, table, stem, settings),
        *draw_study(study, plan, table, each, stem),
    ]
    return StudyResult(table, [*files, write_runs(each, stem)], failures, each)


def _listening(plan: Plan, callbacks: Sequence[Callback], job: Job) -> Callback:
    label = next(label for label, runs in plan.items() if any(run is job[0] for run in runs))

    def tell(seed: int, row: dict[str, Any]) -> None:
        for callback in callbacks:
            callback(seed, row | {"condition": label})

    return tell


def _diverged(runs: list[TrainConfig]) -> list[str]:
    results = {str(run.folder): RunFolder(run.folder).result() for run in runs}
    return [folder for folder, result in results.items() if result and result["diverged"]]


def _require_known_figures(study: Study, plan: Plan) -> None:
    measures: dict[str, None] = {}
    curves: dict[str, None] = {}
    for config, *_ in plan.values():
        try:
            game = config.game()
        except (ValueError, TypeError, OSError):
            continue  # its runs fail at once, and say why then
        measures |= dict.fromkeys(measure_names(config, game))
        curves |= dict.fromkeys(curve_names(config, game))
    for kind, wanted, known in (
        ("measure", [x for x in study.measures if isinstance(x, str)], measures),
        ("curve", study.curves, curves),
    ):
        for name in wanted if known else ():
            checks.one_of(kind, name, known)


def _uses_cuda(device: str | None, slurm: Mapping[str, Any] | None) -> bool:
    if device is None:
        return slurm is None and torch.cuda.is_available()
    return device.startswith("cuda")
