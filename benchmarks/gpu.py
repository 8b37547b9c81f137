"""Training steps on a GPU, beside plain PyTorch: `python -m benchmarks.gpu`."""

import multiprocessing
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from typing import Any

import torch

from benchmarks.timing import print_table, seconds
from benchmarks.training import our_step, product_flops
from emcomm_baselines import preset
from tests.plain import plain_step

CASES = {
    **{f"attributes, N={n}": (preset("attributes", n_listeners=n), 1) for n in (1, 10, 50)},
    "grid, graph-edge, five seeds": (preset("grid"), 5),
}


def device_seconds(step: Callable[[], object]) -> float:
    def several() -> None:
        for _ in range(5):
            step()
        torch.cuda.synchronize()

    return seconds(several, budget=0.5) / 5


def _ours(label: str, all_compiled: Any, turn: Any) -> float:
    step = our_step(*CASES[label])
    step()
    all_compiled.wait(timeout=400)
    with turn:
        return device_seconds(step)


def steps() -> Iterator[list[str]]:
    # The cases compile side by side, then take turns on the device.
    context = multiprocessing.get_context("spawn")
    with context.Manager() as manager, ProcessPoolExecutor(len(CASES), context) as pool:
        shared = manager.Barrier(len(CASES)), manager.Lock()
        futures = [pool.submit(_ours, label, *shared) for label in CASES]
        times = [future.result() for future in futures]
    square = torch.randn(8192, 8192, device="cuda", dtype=torch.bfloat16)
    rate = 2 * 8192**3 / device_seconds(lambda: square @ square)
    for (label, (config, n_seeds)), ours in zip(CASES.items(), times, strict=True):
        plain = n_seeds * device_seconds(plain_step(config, "cuda"))
        limit = f"{product_flops(config) / rate * 1e3:.2f}" if config.world == "attributes" else ""
        yield [label, f"{ours * 1e3:.2f}", f"{plain * 1e3:.1f}", f"{plain / ours:.1f}×", limit]
    torch.cuda.empty_cache()


def whole_runs() -> Iterator[list[str]]:
    flags = "train attributes --n-listeners 2 --group-size 2 --stop-accuracy None --out".split()
    with tempfile.TemporaryDirectory() as folder:
        environment = os.environ | {"TORCHINDUCTOR_CACHE_DIR": f"{folder}/cache"}
        for cache in ("empty", "filled"):
            start = time.perf_counter()
            command = [sys.executable, "-m", "emcomm_baselines.cli", *flags, f"{folder}/{cache}"]
            subprocess.run(command, env=environment, check=True, capture_output=True)
            yield [cache, f"{time.perf_counter() - start:.0f}"]


if __name__ == "__main__":
    if not torch.cuda.is_available():
        sys.exit("this benchmark needs a CUDA device, and torch sees none")
    print(f"{torch.cuda.get_device_name()}, torch {torch.__version__}")
    print_table(("Step", "Ours, ms", "Plain PyTorch, ms", "Ratio", "Products alone, ms"), steps())
    print_table(("Compiler's cache", "6,000 epochs with two listeners, s"), whole_runs())
