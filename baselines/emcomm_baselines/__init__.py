"""Reference baselines for emcomm-envs. Names are imported on first use, because torch is slow."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from emcomm_baselines.config import TrainConfig as TrainConfig
    from emcomm_baselines.crossplay import cross_play as cross_play
    from emcomm_baselines.estimators import PPO as PPO
    from emcomm_baselines.estimators import Estimator as Estimator
    from emcomm_baselines.estimators import Gumbel as Gumbel
    from emcomm_baselines.estimators import Played as Played
    from emcomm_baselines.estimators import Reinforce as Reinforce
    from emcomm_baselines.policies import load_agents as load_agents
    from emcomm_baselines.policies import load_listener as load_listener
    from emcomm_baselines.policies import load_listeners as load_listeners
    from emcomm_baselines.policies import load_speaker as load_speaker
    from emcomm_baselines.policies import load_speakers as load_speakers
    from emcomm_baselines.presets import PRESETS as PRESETS
    from emcomm_baselines.presets import preset as preset
    from emcomm_baselines.runs import RunFolder as RunFolder
    from emcomm_baselines.training.loop import DivergedError as DivergedError
    from emcomm_baselines.training.loop import train as train
    from emcomm_baselines.training.loop import train_seeds as train_seeds
    from emcomm_baselines.training.loop import train_together as train_together
    from emcomm_baselines.training.optimiser import Optimiser as Optimiser

_NAMES = {
    "config": ("TrainConfig",),
    "crossplay": ("cross_play",),
    "estimators": ("PPO", "Estimator", "Gumbel", "Played", "Reinforce"),
    "policies": ("load_agents", "load_listener", "load_listeners", "load_speaker", "load_speakers"),
    "presets": ("PRESETS", "preset"),
    "runs": ("RunFolder",),
    "training.loop": ("DivergedError", "train", "train_seeds", "train_together"),
    "training.optimiser": ("Optimiser",),
}
_MODULES = {name: module for module, names in _NAMES.items() for name in names}
__all__ = list(_MODULES)

_EXTRA = ("torch", "safetensors", "tensorboard", "filelock")


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    try:
        return getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)
    except ModuleNotFoundError as error:
        if error.name not in _EXTRA:
            raise
        raise ModuleNotFoundError(
            f"{error.name} is missing. Install emcomm-envs[baselines] the way you installed "
            'this package; in a checkout: pip install ".[baselines]"',
            name=error.name,
        ) from None
