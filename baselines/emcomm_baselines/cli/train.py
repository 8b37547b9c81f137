"""`emcomm train PRESET`"""

import json
import sys
from dataclasses import dataclass, fields
from typing import Annotated, Any

import numpy as np
import tyro

import emcomm_baselines
from emcomm_baselines import PRESETS, RunFolder, TrainConfig, preset
from emcomm_baselines.cli.display import print_table, progress_bar, shown
from emcomm_baselines.config import MODULES
from emcomm_baselines.supplied import from_file
from emcomm_envs import Corpus

_LIVE = {"train": "train_accuracy", "test": "test_accuracy", "topsim": "topsim"}
_JSON = (
    *("interests", "communication_graph", "group_size", "group_rounds", "listener_weights"),
    *("n_entities", "hold_out", "learning_rates", "success_weight"),
)


@dataclass(frozen=True, kw_only=True)
class Arguments(TrainConfig):
    """Train a speaker and listeners. The same command resumes a run."""

    interests: str = "full"
    """full, partial, mixed, or a JSON list for each listener, such as '[[0, 1], [2]]'."""
    communication_graph: str | None = None
    """Who hears whom, as JSON: a row for each speaker, such as '[[1, 1, 0], [0, 1, 1]]'."""
    group_size: str = "1"  # type: ignore[assignment]
    """Listeners are rewarded as a group. A JSON list, such as '[1, 3]', gives each group's size."""
    group_rounds: str = "1"  # type: ignore[assignment]
    """How many steps groups last, or fixed. With 1, every round has its own."""
    listener_weights: str | None = None  # type: ignore[assignment]
    """How much each listener counts in a speaker's reward, such as '[3, 1]'."""
    world: str = "attributes"
    """A built-in world, or your own as FILE.py:NAME."""
    n_entities: str | None = None  # type: ignore[assignment]
    """Entities on the grid: a number, or the fewest and the most, such as '[1, 3]'."""
    hold_out: str | None = None
    """Test on whole combinations: pairs, or a JSON list of attributes or of the combinations."""
    speaker_network: str = "gru"
    """gru, lstm, transformer, or your own module as FILE.py:NAME."""
    listener_network: str = "gru"
    """gru, lstm, transformer, or your own module as FILE.py:NAME."""
    encoder: str | None = None
    """Your own module for encoding items, as FILE.py:NAME."""
    learning_rates: str | None = None  # type: ignore[assignment]
    """Rates that differ from --learning-rate, such as '{"speakers": 0.01, "listener_1": 0}'."""
    success_weight: str = "1.0"  # type: ignore[assignment]
    """REINFORCE: the weight of success in the training rewards, or standardised in each batch."""
    capture: Annotated[bool | None, tyro.conf.DisallowNone] = None
    """Replay the step as a CUDA graph (default: on CUDA, for our own GRU and LSTM agents)."""
    out: str | None = None
    """The run's folder (default: one under runs/, named after the configuration)."""
    eos: Annotated[bool | None, tyro.conf.DisallowNone] = None
    """Whether symbol 0 ends a message."""
    replicate_authors: Annotated[bool | None, tyro.conf.DisallowNone] = None
    """Restore the split, distractors, leaf wiring and scoring of the grid paper's code."""
    strict: Annotated[bool | None, tyro.conf.DisallowNone] = None
    """Stop at a table's columns and cells that look like bookkeeping or damage (default: yes)."""
    compile: Annotated[bool | None, tyro.conf.DisallowNone] = None
    """Fuse the step with torch.compile (default: in long runs that gain from it)."""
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
    start = {field.name: getattr(preset(name), field.name) for field in fields(TrainConfig)}
    start.update({x: str(start[x]) for x in _JSON if start[x] is not None})
    default = Arguments(**start)
    parsed = tyro.cli(Arguments, default=default, args=flags, prog=f"emcomm train {name}")
    values = {field.name: getattr(parsed, field.name) for field in fields(TrainConfig)}
    values |= {option: _from_json(option, values[option]) for option in _JSON}
    config = TrainConfig(**values | {x: from_file(values[x]) for x in ("world", *MODULES)})
    if parsed.seeds is None:
        _train_one(config)
    else:
        _train_many(config, range(config.seed, config.seed + parsed.seeds))


def _from_json(option: str, text: str | None) -> Any:
    """A bare word stands for itself."""
    try:
        return text if text is None or text.isalpha() else json.loads(text)
    except json.JSONDecodeError as error:
        raise ValueError(f"{option} is not a word, a number or JSON: {error}") from None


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
