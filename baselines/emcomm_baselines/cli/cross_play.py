"""`emcomm cross-play RUN...`"""

from dataclasses import dataclass
from pathlib import Path

import tyro

import emcomm_baselines
from emcomm_baselines.supplied import from_file
from emcomm_envs.cli.display import print_table
from emcomm_envs.language.writing import as_text
from emcomm_envs.storage import write_atomically


@dataclass(frozen=True)
class Arguments:
    """Play every speaker of these runs with every listener of them."""

    runs: tyro.conf.Positional[tuple[str, ...]]
    """Run folders, or folders of seed-N runs."""
    split: str = "test"
    out: Path | None = None
    """A new CSV file for the table."""
    supplied: tuple[str, ...] = ()
    """The world and modules of your own that the runs used, each as FILE.py:NAME."""


def run(arguments: list[str]) -> None:
    asked = tyro.cli(Arguments, args=arguments, prog="emcomm cross-play")
    if asked.out is not None and asked.out.exists():
        raise FileExistsError(f"{asked.out} exists: choose another name with --out")
    runs = [one for run in map(Path, asked.runs) for one in sorted(run.glob("seed-*")) or [run]]
    table = emcomm_baselines.cross_play(runs, asked.split, supplied=map(from_file, asked.supplied))
    print_table(list(table), table.values.tolist())
    for together, pairs in table.groupby("trained_together")["accuracy"]:
        who = "trained together" if together else "never met"
        print(f"{len(pairs)} pairs that {who}: mean accuracy {pairs.mean():.3f}")
    if asked.out is not None:
        write_atomically(asked.out, table.map(as_text).to_csv(index=False, lineterminator="\n"))
