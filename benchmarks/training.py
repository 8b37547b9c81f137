"""Training steps on a CPU, beside plain PyTorch: `python -m benchmarks.training [PART...]`."""

import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import torch

from benchmarks.timing import in_own_process, peak_megabytes, print_table, seconds
from emcomm_baselines import TrainConfig, preset
from emcomm_baselines.agents.stacked import product
from emcomm_baselines.studies.one_to_many import PAPER_PIXELS
from emcomm_baselines.training.learner import Learner
from tests.plain import plain_step


def our_step(config: TrainConfig, n_seeds: int = 1) -> Callable[[], None]:
    return Learner(config, config.game(), list(range(n_seeds))).step


def product_flops(config: TrainConfig) -> float:
    """In the recurrent products that remain after the prefix tree, forward and backward."""
    rounds, hidden = config.batch_size, config.hidden_size
    rows = 4 * rounds + (config.n_listeners or 1) * (10 + 100 + 1000 + 2 * rounds)
    return 3 * 2 * rows * hidden * 3 * hidden


def product_seconds(config: TrainConfig) -> float:
    """What those would take on this CPU, at the rate of one large product."""
    dtype = getattr(torch, config.precision)
    x, weight = (torch.randn(1, *shape, dtype=dtype) for shape in ((5120, 500), (500, 1500)))
    return product_flops(config) * seconds(partial(product, x, weight)) / (2 * 5120 * 500 * 1500)


def _timed(make: Callable[..., Callable[[], None]], *arguments: object) -> tuple[float, float]:
    return seconds(make(*arguments), least=2), peak_megabytes()


def timed(make: Callable[..., Callable[[], None]], *arguments: object) -> tuple[float, float]:
    """Seconds for a step and peak megabytes, with nothing left over from other measurements."""
    return in_own_process(_timed, make, *arguments)


def versus_plain(label: str, config: TrainConfig, pieces: int = 1) -> list[str]:
    config = replace(config, device="cpu")
    (ours, memory), (plain, _) = timed(our_step, config), timed(plain_step, config, "cpu", pieces)
    return [
        label,
        f"{ours * 1e3:,.1f}",
        f"{memory:,.0f}",
        f"{plain * 1e3:,.1f}",
        f"{plain / ours:.1f}×",
    ]


def reinforce() -> Iterator[list[str]]:
    for count in (1, 10, 50):
        config = preset("attributes", n_listeners=count)
        yield versus_plain(f"attributes, N={count}", config, pieces=max(1, count // 10))


def pixels() -> Iterator[list[str]]:
    yield versus_plain("scenes", preset("scenes", **PAPER_PIXELS))


def features() -> Iterator[list[str]]:
    with tempfile.TemporaryDirectory() as folder:
        np.save(
            data := Path(folder, "f.npy"),
            np.random.default_rng(0).random((20_000, 2048), np.float32),
        )
        config = preset("features", data=str(data), n_listeners=10, device="cpu")
        # Plain PyTorch holds every candidate's features: 82 MB for each round.
        yield versus_plain("features, N=10, batch 128", replace(config, batch_size=128))
        ours, memory = timed(our_step, config)
        yield [
            "features, N=10, batch 2,048",
            f"{ours * 1e3:,.1f}",
            f"{memory:,.0f}",
            "does not fit",
            "",
        ]


PARTS = {part.__name__: part for part in (reinforce, pixels, features)}

if __name__ == "__main__":
    rows = (row for name in sys.argv[1:] or PARTS for row in PARTS[name]())
    print_table(("Step", "Ours, ms", "Peak MB", "Plain PyTorch, ms", "Ratio"), rows)
