"""Reference baselines for emcomm-envs. Only what trains or loads agents imports torch."""

import importlib
from typing import TYPE_CHECKING, Any

from emcomm_baselines.config import TrainConfig
from emcomm_baselines.presets import PRESETS, preset
from emcomm_baselines.runs import RunFolder

if TYPE_CHECKING:
    from emcomm_baselines.crossplay import cross_play
    from emcomm_baselines.policies import load_listener, load_listeners, load_speaker, load_speakers
    from emcomm_baselines.training.loop import DivergedError, train, train_seeds, train_together

__all__ = [
    "PRESETS",
    "DivergedError",
    "RunFolder",
    "TrainConfig",
    "cross_play",
    "load_listener",
    "load_listeners",
    "load_speaker",
    "load_speakers",
    "preset",
    "train",
    "train_seeds",
    "train_together",
]

_EXTRA = ("torch", "safetensors", "tensorboard", "filelock")


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    module = {"load": "policies", "cross": "crossplay"}.get(name.partition("_")[0], "training.loop")
    try:
        return getattr(importlib.import_module(f"{__name__}.{module}"), name)
    except ModuleNotFoundError as error:
        if error.name not in _EXTRA:
            raise
        raise ModuleNotFoundError(
            f"{error.name} is missing. Install emcomm-envs[baselines] the way you installed "
            'this package; in a checkout: pip install ".[baselines]"',
            name=error.name,
        ) from None
