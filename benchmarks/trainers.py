"""What the trainers' examples learn, on seeds that nothing was tuned on, and how long they take.

`python -m benchmarks.trainers NAME...`, where a name is `ppo` or an example's. RLlib's and
BenchMARL's need their own environments, which `make trainers` makes.
"""

import cProfile
import importlib
import pstats
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import torch

SEEDS = (101, 102, 103)

Trained = Callable[[dict[str, Any], int], tuple[float, float, float]]
"""From changes to the game and a seed to train success, held-out success, and chance there."""


def baseline(changes: dict[str, Any], seed: int) -> tuple[float, float, float]:
    from emcomm_baselines import preset, train

    with tempfile.TemporaryDirectory() as out:
        result = train(preset("ppo", **changes, seed=seed, out=out))
    return result["train_success"], result["test_success"], result["no_channel_accuracy"]


def example(name: str) -> Trained:
    def trained(changes: dict[str, Any], seed: int) -> tuple[float, float, float]:
        if name == "rllib_ppo":  # driven by hand, so that Ray never starts
            by_hand = importlib.import_module("tests.integrations.test_rllib")
            module = importlib.import_module("examples.rllib_ppo")
            iterations = module.ITERATIONS // (9 if changes else 1)  # profiled, it is very slow
            played = by_hand.trained(module.GAME | changes, iterations, seed)
        else:
            module = importlib.import_module(f"examples.{name}")
            quiet = {} if name == "benchmarl_ippo" else {"report": None}
            played = module.main(module.GAME | changes, seed=seed, **quiet)
        return played["train"].success, played["test"].success, played["test"].no_channel_accuracy

    return trained


def share_of_ours(profile: cProfile.Profile) -> float:
    """The time inside our envs' steps and resets, less the partners' policies that they call."""
    rows = pstats.Stats(profile).stats  # type: ignore[attr-defined]
    entries = ("step_wait", "_step", "_reset", "step", "reset")
    files = ("integrations/sb3.py", "integrations/torchrl.py", "envs/parallel.py")
    inside = sum(x[3] for (f, _, name), x in rows.items() if f.endswith(files) and name in entries)
    partners = sum(
        x[3] for (f, _, name), x in rows.items() if f.endswith("seat.py") and name == "_play"
    )
    return (inside - partners) / sum(x[2] for x in rows.values())


def row(name: str) -> str:
    trained, start = baseline if name == "ppo" else example(name), time.process_time()
    seeds = SEEDS if name != "rllib_ppo" else (104, 105, 106)  # its length was chosen on SEEDS
    figures = np.array([trained({}, seed) for seed in seeds])
    seconds = (time.process_time() - start) / len(SEEDS)
    with cProfile.Profile() as profile:
        muted = trained({"vocab_size": 1}, SEEDS[0])[1]
    train, test, chance = figures.mean(axis=0)
    each = ", ".join(f"{x:.2f}" for x in figures[:, 1])
    ours = "" if name == "ppo" else f"{share_of_ours(profile):.0%}"
    scores = f"{train:.2f} | {test:.2f} ({each}) | {muted:.2f} | {chance:.3f}"
    return f"| {name} | {scores} | {seconds:.0f} s | {ours} |"


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    print("| | Train | Held out | Muted | No channel | One core | In the env |")
    for one in sys.argv[1:]:
        print(row(one), flush=True)
