"""`emcomm train PRESET`"""

import argparse
import logging
import sys
from typing import TYPE_CHECKING, Any

import numpy as np

import emcomm_baselines
from emcomm_baselines.cli import flags
from emcomm_baselines.cli.watching import Watcher, duration, in_words
from emcomm_baselines.supplied import stored_name
from emcomm_envs import checks
from emcomm_envs.arrays import row_ids
from emcomm_envs.cli.display import print_table, progress_bar, shown
from emcomm_envs.options import PLACEHOLDER

if TYPE_CHECKING:
    from emcomm_baselines import TrainConfig

_ABOUT = (
    "Train a speaker and listeners. The same command resumes a run. Lists are JSON, and a class or "
    "function of your own is FILE.py:NAME. The options shown are those of the chosen parts."
)


def run(arguments: list[str]) -> None:
    if not arguments or arguments[0].startswith("-"):
        usage = f"usage: emcomm train {{{','.join(emcomm_baselines.PRESETS)}}} [--help] [options]"
        if arguments[:1] not in (["-h"], ["--help"]):
            raise ValueError(f"name a preset first\n{usage}")
        print(usage)
        return
    if not {"-h", "--help"} & set(arguments):
        _say(f"Training {arguments[0]}. Loading PyTorch...")
    config, n_seeds = _read(arguments[0], flags.normalised(arguments[1:]))
    if n_seeds is None:
        _train_one(config)
    else:
        _train_many(config, range(config.seed, config.seed + n_seeds))


def _read(name: str, words: list[str]) -> tuple["TrainConfig", int | None]:
    """The flags that choose parts come first, because the parts bring the other flags."""
    preset, built_in = emcomm_baselines.preset, emcomm_baselines.TrainConfig.built_in()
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


def _watched(train: Any, config: "TrainConfig", *seeds: range) -> Any:
    from emcomm_baselines.devices import resolve_device

    game, folder = config.game(), config.seeds_folder if seeds else config.folder
    estimator, task = (
        str(stored_name(x)).removeprefix(PLACEHOLDER) for x in (config.estimator, game.options.task)
    )
    which = f"seeds {seeds[0].start} to {seeds[0].stop - 1}" if seeds else f"seed {config.seed}"
    device = resolve_device(config.device)
    _say(f"{game.objects.name} world, task {task}, {estimator}, {which}, on {device}")
    _say(f"Saving in {folder}")
    log = logging.getLogger("emcomm_baselines")
    with progress_bar() as update:
        watcher, handler = Watcher(update, several=bool(seeds)), logging.StreamHandler()
        log.setLevel(logging.INFO)
        log.addHandler(handler)
        try:
            return train(config, *seeds, watcher, [watcher.evaluated], glimpse=watcher.glimpse)
        finally:
            log.removeHandler(handler)


def _say(text: str) -> None:
    print(shown(text), file=sys.stderr, flush=True)


def _train_one(config: "TrainConfig") -> None:
    try:
        result = _watched(emcomm_baselines.train, config)
    except emcomm_baselines.DivergedError as error:
        sys.exit(f"error: {error}")
    verdict = "Converged" if result["converged"] else "Stopped without converging"
    print(f"{verdict} after {result['steps']:,} steps and {duration(result['seconds'])}.\n")
    print_table(("", "value", "by guessing"), in_words(result))
    print()
    run = emcomm_baselines.RunFolder(config.folder)
    if rounds := run.some_rounds()[:8]:
        print_table(list(rounds[0]), (list(row.values()) for row in rounds))
    else:
        language = run.language()
        # Neighbouring items first, where any structure shows.
        firsts = np.unique(row_ids(language.meanings), return_index=True)[1]
        rows = np.unique([*range(4), *np.linspace(0, len(firsts) - 1, 5).astype(int)])
        sample, world = language.take(firsts[rows[rows < len(firsts)]]), config.game().world
        messages = (" ".join(map(str, message)) for message in sample.messages)
        print_table(
            ("item", "message"), zip(map(world.describe, sample.meanings), messages, strict=True)
        )
    print(f"\nSaved in {config.folder}. Every figure is in its result.json.")


def _train_many(config: "TrainConfig", seeds: range) -> None:
    from emcomm_baselines.cli.spreading import train_spread

    results = _watched(train_spread, config, seeds)
    names = ["seed", "train_accuracy", "test_accuracy", "no_channel_accuracy", "topsim", "steps"]
    names = [
        x
        for x in (*names, "converged", "diverged")
        if any(one.get(x) is not None for one in results)
    ]
    print_table(names, ([result.get(name) for name in names] for result in results))
    print(f"\nSaved in {config.seeds_folder}")
    if any(result["diverged"] for result in results):
        sys.exit("error: some seeds diverged. Try a lower learning_rate")
