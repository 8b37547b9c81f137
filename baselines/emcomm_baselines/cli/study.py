"""`emcomm study NAME`"""

import sys
from dataclasses import dataclass, replace
from typing import Any, Literal

import tyro

from emcomm_baselines.cli.flags import value_of
from emcomm_baselines.studies import STUDIES, Study, run_study
from emcomm_envs import checks
from emcomm_envs.cli.display import print_table


@dataclass(frozen=True)
class Arguments:
    """Run a study and write its table and figure. The same command resumes it."""

    name: tyro.conf.Positional[str | None] = None
    """A built-in study, or a TOML file, or a Study as FILE.py:NAME."""
    list: bool = False
    """Name the built-in studies."""
    scale: Literal["small", "paper"] = "small"
    seeds: int | None = None
    """How many seeds (default: the study's own number)."""
    first_seed: int | None = None
    """Seeds count up from here (default: the study's own)."""
    adjust: Literal["holm", "bonferroni", "fdr"] | None = None
    """Add p adjusted for all the comparisons in the table."""
    out: str = "studies"
    device: str | None = None
    """A torch device (default: cuda if there is one, else cpu)."""
    set: tuple[str, ...] = ()
    """Training options for every run, such as max_steps=100 data=features.npz."""
    workers: int | None = None
    """Processes at once (default: one for each core, or one on a GPU)."""
    slurm: tuple[str, ...] | None = None
    """Run on Slurm, with any of submitit's parameters, such as partition=gpu time=120."""
    train: bool = True
    """With --no-train, only state the cost and table the runs that have finished."""


def _assignments(words: tuple[str, ...]) -> dict[str, Any]:
    values = {}
    for word in words:
        name, equals, text = word.partition("=")
        if not equals:
            raise ValueError(f"expected name=value, not {word!r}")
        values[name.replace("-", "_")] = value_of(name, text)
    return values


def run(arguments: list[str]) -> None:
    asked = tyro.cli(Arguments, args=arguments, prog="emcomm study")
    if asked.list or asked.name is None:
        print_table(("study", "what it is"), ((s.name, s.description) for s in STUDIES.values()))
        return
    if asked.name.lower().endswith(".toml"):
        study = Study.from_toml(asked.name)
    elif ".py:" in asked.name:
        if not isinstance(study := value_of("study", asked.name), Study):
            raise TypeError(f"{asked.name} is not a Study")
    else:
        study = STUDIES[checks.one_of("study", asked.name, STUDIES)]
    result = run_study(
        replace(study, adjust=asked.adjust or study.adjust),
        asked.scale,
        asked.out,
        seeds=asked.seeds,
        first_seed=asked.first_seed,
        changes=_assignments(asked.set) | ({"device": asked.device} if asked.device else {}),
        workers=asked.workers,
        slurm=None if asked.slurm is None else _assignments(asked.slurm),
        train=asked.train,
        say=lambda text: print(text, file=sys.stderr),
    )
    print(result.files[1].read_text(encoding="utf-8"))
    print("Wrote", *result.files, sep="\n  ")
    if result.failures:
        lines = (f"  {folder}: {problem}" for folder, problem in result.failures.items())
        sys.exit(
            "\n".join(
                [
                    f"error: {len(result.failures)} runs failed or diverged, and are left out:",
                    *lines,
                ]
            )
        )
