"""`emcomm train PRESET`"""

import argparse
import sys
from typing import Any

import numpy as np

import emcomm_baselines
from emcomm_baselines import PRESETS, RunFolder, TrainConfig, preset
from emcomm_baselines.cli import flags
from emcomm_envs import checks
from emcomm_envs.cli.display import print_table, progress_bar, shown

_LIVE = {"train": "train_accuracy", "test": "test_accuracy", "topsim": "topsim"}
_ABOUT = (
    "Train a speaker and listeners. The same command resumes a run. Lists are JSON, and a class or "
    "function of your own is FILE.py:NAME. The options shown are those of the chosen parts."
)


def run(arguments: list[str]) -> None:
    if not arguments or arguments[0].startswith("-"):
        usage = f"usage: emcomm train {{{','.join(PRESETS)}}} [--help] [options]"
        if arguments[:1] not in (["-h"], ["--help"]):
            raise ValueError(f"name a preset first\n{usage}")
        print(usage)
        return
    config, n_seeds = _read(arguments[0], flags.normalised(arguments[1:]))
    if n_seeds is None:
        _train_one(config)
    else:
        _train_many(config, range(config.seed, config.seed + n_seeds))


def _read(name: str, words: list[str]) -> tuple[TrainConfig, int | None]:
    """The flags that choose parts come first, because the parts bring the other flags."""
    built_in = TrainConfig.built_in()
    choosers = {key: one for key, one in built_in.items() if one.parts is not None}
    first = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    flags.add_flags(first, choosers, {})
    parts = flags.parsed(vars(first.parse_known_args(words)[0]), choosers)
    start = preset(name, **parts)

    command = f"emcomm train {name}"
    parser = argparse.ArgumentParser(command, f"{command} [options]", _ABOUT, allow_abbrev=False)
    parser.add_argument(
        "--seeds", type=int, metavar="N", help="Train this many seeds at once, from --seed up."
    )
    for title, declared in start.by_part().items():
        flags.add_flags(parser.add_argument_group(title), declared, start.values)
    if not {"-h", "--help"} & set(words):  # so that each is refused with its reason
        flags.add_flags(parser, {k: v for k, v in built_in.items() if k not in start.declared}, {})
    found, unknown = parser.parse_known_args(words)
    known = [key.replace("_", "-") for key in (*start.declared, "seeds")]
    checks.known_options((x.partition("=")[0].removeprefix("--") for x in unknown), known)
    given = {key: value for key, value in vars(found).items() if key not in (*parts, "seeds")}
    return preset(name, **parts, **flags.parsed(given, built_in | start.declared)), found.seeds


def _note(row: dict[str, Any]) -> str:
    return "  ".join(f"{label} {shown(row[key])}" for label, key in _LIVE.items() if key in row)


def _shown_training(train: Any, *arguments: Any) -> Any:
    notes: dict[int, str] = {}

    def remember(seed: int, row: dict[str, Any]) -> None:
        notes[0] = f"seed {seed}: " * (len(arguments) > 1) + _note(row)

    with progress_bar() as update:
        return train(
            *arguments, lambda step, last, _: update(step, last, notes.get(0, "")), [remember]
        )


def _train_one(config: TrainConfig) -> None:
    try:
        result = _shown_training(emcomm_baselines.train, config)
    except emcomm_baselines.DivergedError as error:
        sys.exit(f"error: {error}")
    print_table(("score", "value"), [x for x in result.items() if "version" not in x[0]])
    world, language = config.game().world, RunFolder(config.folder).language()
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
    results = _shown_training(emcomm_baselines.train_seeds, config, seeds)
    names = ("seed", *_LIVE.values(), "steps", "converged", "diverged")
    print_table(names, ([result[name] for name in names] for result in results))
    print(f"\nSaved in {config.seeds_folder}")
    if any(result["diverged"] for result in results):
        sys.exit("error: some seeds diverged. Try a lower learning_rate")
