"""Every interface at three sizes, with peak memory: `python -m benchmarks.sizes [WORD...]`."""

import subprocess
import sys
import tempfile
import time
import tracemalloc
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np

import emcomm_envs
from benchmarks.envs import parallel_round, rules_round, torchrl_round, vector_round
from benchmarks.timing import print_table, seconds
from emcomm_envs import metrics

SIZES = {
    "small": {"vocab_size": 10, "message_length": 5, "n_listeners": 2, "n_candidates": 2},
    "usual": {"vocab_size": 100, "message_length": 5, "n_listeners": 50, "n_candidates": 20},
    "ten times": {
        "vocab_size": 1000,
        "message_length": 50,
        "n_listeners": 500,
        "n_candidates": 200,
    },
}
ITEMS = {"small": 1_000, "usual": 10_000, "ten times": 100_000}
COPIES = {"small": 256, "usual": 16, "ten times": 1}
Work = Callable[[], object]


def _aec(options: dict[str, Any]) -> Work:
    env = emcomm_envs.aec_env(**options)
    actions = {agent: env.action_space(agent).sample() for agent in env.possible_agents}

    def play() -> None:
        env.reset()
        for agent in env.agent_iter():
            env.step(None if env.last()[2] else actions[agent])

    return play


def _gymnasium(env: Any) -> Work:
    action = env.action_space.sample()
    return lambda: (env.reset(), env.step(action))


def interfaces(size: str) -> Iterator[tuple[str, Work, int]]:
    """A label, work, and how many rounds that work plays."""
    from emcomm_envs.integrations.sb3 import SharedPolicyVecEnv
    from emcomm_envs.integrations.torchrl import TorchRLEnv

    options, copies = SIZES[size] | {"task": "discriminate", "group_size": 2}, COPIES[size]
    make = partial(emcomm_envs.parallel_env, **options)
    yield "rules", rules_round(emcomm_envs.Game.create(**options), 8 * copies), 8 * copies
    yield "PettingZoo parallel", parallel_round(make()), 1
    yield "PettingZoo parallel, recorded", parallel_round(emcomm_envs.RecordMessages(make())), 1
    yield "PettingZoo parallel, graph-edge", parallel_round(make("grid")), 1
    yield "PettingZoo AEC", _aec(options), 1
    for role in ("speaker", "listener"):
        name = f"emcomm/attributes-{role}-v0"
        yield f"Gymnasium, {role}", _gymnasium(gymnasium.make(name, **options)), 1
        yield (
            f"Gymnasium vector, {role}",
            _gymnasium(gymnasium.make_vec(name, copies, **options)),
            copies,
        )
    yield "SB3, shared policy", vector_round(SharedPolicyVecEnv(copies, **options), copies), copies
    yield "TorchRL", torchrl_round(TorchRLEnv(copies, **options)), copies


def language(size: str) -> tuple[np.ndarray, np.ndarray]:
    random, count, options = np.random.default_rng(0), ITEMS[size], SIZES[size]
    messages = random.integers(options["vocab_size"], size=(count, options["message_length"]))
    return random.integers(10, size=(count, 4)), messages


def scores(size: str) -> Iterator[tuple[str, Work, int]]:
    meanings, messages = language(size)
    alone = ("message_entropy", "length_frequency_correlation", "word_boundaries")
    beliefs = np.full((len(messages), 5), 0.2)
    special: dict[str, tuple[Any, ...]] = {
        **dict.fromkeys(alone, (messages, 0)),
        "speaker_agreement": ([messages, messages[::-1]],),
        "scramble_resistance": (lambda _: beliefs, messages, meanings[:, 0] % 5),
        "positive_listening": (lambda _: beliefs, messages),
    }
    for name in sorted(set(metrics.__all__) - {"UndefinedScoreWarning", "topsim"}):
        yield name, partial(getattr(metrics, name), *special.get(name, (meanings, messages))), 1


def measure(work: Work, rounds: int) -> str:
    taken = seconds(work, budget=0, least=1)
    if taken < 0.3:
        repeats = 1 + int(0.002 / taken)
        taken = seconds(lambda: [work() is None for _ in range(repeats)], budget=0.2) / repeats
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return f"{duration(taken / rounds)}, {peak / 1e6:,.1f} MB"


def duration(taken: float) -> str:
    unit, name = next((u for u in ((1, "s"), (1e-3, "ms")) if taken >= u[0]), (1e-6, "µs"))
    return f"{taken / unit:.3g} {name}"


def command(*arguments: object) -> str:
    """As a whole process."""
    program = (
        "import sys, atexit; from benchmarks.timing import peak_megabytes;"
        "atexit.register(lambda: print(peak_megabytes()));"
        "from emcomm_baselines.cli import main; sys.exit(main())"
    )
    start = time.perf_counter()
    ended = subprocess.run(
        [sys.executable, "-c", program, *map(str, arguments)], capture_output=True, check=True
    )
    return f"{duration(time.perf_counter() - start)}, {float(ended.stdout.split()[-1]):,.0f} MB"


def commands() -> Iterator[list[str]]:
    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder, f"{i}.csv") for i in range(4)]
        for size, file in zip(SIZES, files, strict=False):
            emcomm_envs.Corpus(*language(size)).save(file)
        for name in ("score", "report"):
            yield [f"`emcomm {name}`", *(command(name, file) for file in files[:3])]
        random = np.random.default_rng(0)
        emcomm_envs.Corpus(*(random.integers(10, size=(10**6, n)) for n in (6, 8))).save(files[3])
        yield ["`emcomm score`, a million rows", "", "", command("score", files[3])]
        first_step = "train", "quick", "--max-steps", 1, "--device", "cpu", "--out", f"{folder}/run"
        yield ["`emcomm train quick --max-steps 1`", "", command(*first_step), ""]
    for name in ("train", "score", "report", "study", "embed", "download"):
        yield [f"`emcomm {name} --help`", "", command(name, "--help"), ""]


def across_sizes(part: Callable[[str], Iterator[tuple[str, Work, int]]]) -> Iterator[list[str]]:
    for cases in zip(*map(part, SIZES), strict=True):
        yield [cases[0][0], *(measure(work, rounds) for _, work, rounds in cases)]


if __name__ == "__main__":
    warnings.simplefilter("ignore", metrics.UndefinedScoreWarning)
    parts = {
        "interfaces": across_sizes(interfaces),
        "scores": across_sizes(scores),
        "commands": commands(),
    }
    print_table(("What", *SIZES), (row for name in sys.argv[1:] or parts for row in parts[name]))
