"""`emcomm train PRESET`"""

import json
import sys
from dataclasses import dataclass, fields, replace
from typing import Annotated, Any

import numpy as np
import tyro

import emcomm_baselines
from emcomm_baselines import PRESETS, RunFolder, TrainConfig, preset
from emcomm_baselines.cli.display import print_table, progress_bar, shown
from emcomm_envs import Corpus

_LIVE = {"train": "train_accuracy", "test": "test_accuracy", "topsim": "topsim"}


@dataclass(frozen=True, kw_only=True)
class Arguments(TrainConfig):
    """Train a speaker and listeners. The same command resumes a run."""

    interests: str = "full"
    """full, partial, mixed, or a JSON list for each listener, such as '[[0, 1], [2]]'."""
    out: str | None = None
    """The run's folder (default: one under runs/, named after the configuration)."""
    eos: Annotated[bool | None, tyro.conf.DisallowNone] = None
    """Whether symbol 0 ends a message."""
    replicate_authors: Annotated[bool | None, tyro.conf.DisallowNone] = None
    """Restore the split, distractors, leaf wiring and scoring of the grid paper's code."""
    compile: Annotated[bool | None, tyro.conf.DisallowNone] = None
    """Fuse the step with torch.compile (default: on CUDA, from 10,000 steps in all)."""
    seeds: int | None = None
    """Train this many seeds at once, counting up from --seed, each in a seed-N folder."""

    def __post_init__(self) -> None:
        """The configuration that is built from these checks them, with plainer messages."""


def run(arguments: list[str]) -> None:
    if not arguments or arguments[0].startswith("-"):
        usage = f"usage: emcomm train {{{','.join(PRESETS)}}} [--help] [options]"
        if arguments[:1] not in (["-h"], ["--help"]):
            raise ValueError(f"name a preset first\n{usage}")
        print(usage)
        return
    name, *flags = arguments
    default = Arguments(**vars(preset(name)))
    parsed = tyro.cli(Arguments, default=default, args=flags, prog=f"emcomm train {name}")
    values = {field.name: getattr(parsed, field.name) for field in fields(TrainConfig)}
    config = replace(TrainConfig(**values), interests=_interests(parsed.interests))
    if parsed.seeds is None:
        _train_one(config)
    else:
        _train_many(config, range(config.seed, config.seed + parsed.seeds))


def _interests(text: str) -> Any:
    try:
        return json.loads(text) if text.lstrip().startswith("[") else text
    except json.JSONDecodeError as error:
        raise ValueError(f'interests is not JSON such as [[0, 1], ["shapes"]]: {error}') from None


def _note(row: dict[str, Any]) -> str:
    return "  ".join(f"{label} {shown(row[key])}" for label, key in _LIVE.items() if key in row)


def _train_one(config: TrainConfig) -> None:
    train = emcomm_baselines.train
    try:
        with progress_bar() as update:
            result = train(config, lambda step, last, row: update(step, last, _note(row)))
    except emcomm_baselines.DivergedError as error:
        sys.exit(f"error: {error}")
    print_table(("score", "value"), [x for x in result.items() if x[0] != "format_version"])
    world, language = config.game().world, Corpus.load(RunFolder(config.folder).language_file)
    # Neighbouring items first, where any structure shows.
    rows = np.unique([*range(4), *np.linspace(0, len(language) - 1, 5).astype(int)])
    sample = language.take(rows[rows < len(language)])
    print()
    print_table(
        ("item", "message"),
        zip(
            map(world.describe, sample.meanings),
            (" ".join(map(str, m)) for m in sample.messages),
            strict=True,
        ),
    )
    print(f"\nSaved in {config.folder}")


def _train_many(config: TrainConfig, seeds: range) -> None:
    train_seeds = emcomm_baselines.train_seeds
    with progress_bar() as update:
        results = train_seeds(config, seeds, lambda step, last, row: update(step, last, _note(row)))
    names = ("seed", *_LIVE.values(), "steps", "converged", "diverged")
    print_table(names, ([result[name] for name in names] for result in results))
    print(f"\nSaved in {config.seeds_folder}")
    if any(result["diverged"] for result in results):
        sys.exit("error: some seeds diverged. Try a lower learning_rate")
