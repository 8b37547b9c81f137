"""Compiling a training step: how much of it, when that pays, and keeping the result right."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Literal

import torch
from torch import Tensor

from emcomm_baselines.agents.gates import LARGE
from emcomm_baselines.config import TrainConfig
from emcomm_baselines.training.team import Team

Scope = Literal["whole", "gates"]

_STEPS_THAT_PAY = {"cuda": 10_000, "gates": 1_000, "whole": 8_000}
_TOLERANCE = 1e-3


def is_large(config: TrainConfig) -> bool:
    return config.batch_size * config.hidden_size >= LARGE


def scope(config: TrainConfig, team: Team, device: torch.device, precision: str) -> Scope:
    """A CPU gains from compiling a whole step only where its operations are many and tiny."""
    if device.type == "cuda":
        return "whole"
    pixels = any("image" in team.design.shapes_seen(role) for role in (False, True))
    small = not is_large(config) and not pixels
    traceable = config.all_built_in and config.part("estimator").passes == 1
    return "whole" if small and traceable and precision == "float32" else "gates"


def pays(config: TrainConfig, team: Team, device: torch.device, precision: str, steps: int) -> bool:
    """Whether a run of so many steps wins back the time that compiling takes."""
    if device.type == "cuda":
        return steps * len(team.seeds) >= _STEPS_THAT_PAY["cuda"]
    if scope(config, team, device, precision) == "whole":
        return team.design.view == "graph" and steps >= _STEPS_THAT_PAY["whole"]
    # In float32 a large step spends its time on products, which compiling leaves as they are.
    return precision == "bfloat16" and is_large(config) and steps >= _STEPS_THAT_PAY["gates"]


def compiled(function: Any, device: torch.device) -> Callable[..., Any]:
    # A CPU's kernels are too short to call from Python.
    options: Any = {"cpp_wrapper": True, "cpp.threads": 1} if device.type == "cpu" else None
    return torch.compile(function, fullgraph=True, dynamic=False, options=options)


@contextmanager
def one_thread() -> Iterator[None]:
    """A second thread takes longer to wake than a small step's kernels take to run."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


@contextmanager
def safe_vectorising() -> Iterator[None]:
    """Keep torch's CPU compiler from vectorising a sum along any but its last output axis.

    It then stores whole vectors past the end of a short axis, over other values (seen in 2.13).
    """
    from torch._inductor.codegen.cpp import TilingSelect

    chooser: Any = TilingSelect
    usual = chooser._select_tiling_indices

    def safe(self: Any, bodies: Any, sizes: Any, lanes: int) -> list[int]:
        axes = usual(self, bodies, sizes, lanes)
        kept, summed = max(sizes, key=lambda pair: len(pair[1]))
        outer = axes and summed and axes[0] % (len(kept) + len(summed)) < len(kept) - 1
        return [] if outer else axes

    chooser._select_tiling_indices = safe
    try:
        yield
    finally:
        chooser._select_tiling_indices = usual


def agree(first: Sequence[Tensor], second: Sequence[Tensor]) -> bool:
    """Whether two sets of gradients differ by no more than rounding."""
    floor = max(x.norm().item() for x in first) / 10  # for those that are nothing but rounding
    pairs = zip(first, second, strict=True)
    return all((x - y).norm() <= _TOLERANCE * (x.norm() + floor) for x, y in pairs)
