"""Checkpoints: safetensors files, which hold no code."""

from dataclasses import dataclass
from pathlib import Path

import safetensors
import safetensors.torch
from torch import Tensor

from emcomm_baselines.agents.architecture import Architecture
from emcomm_baselines.supplied import stored_name
from emcomm_envs.storage import parse_versioned, to_json, write_atomically

FORMAT_VERSION = 3
_RENAMED = {f"estimator.{x}_advantage": f"estimator.{x}_baseline" for x in ("speaker", "listener")}
"""Since version 2. Architectures of earlier versions lack fields whose defaults suit them."""


@dataclass(frozen=True)
class Checkpoint:
    tensors: dict[str, Tensor]
    architecture: Architecture
    step: int
    """With the seed, this is the whole random state."""
    seconds: float

    @property
    def has_last_weights(self) -> bool:
        """Of a finished run. Up to version 2, one with validation items kept only its best."""
        return "best.score" not in self.tensors or "last.best.score" in self.tensors

    def save(self, path: Path) -> None:
        about = {
            "format_version": FORMAT_VERSION,
            "architecture": {k: stored_name(v) for k, v in vars(self.architecture).items()},
            "step": self.step,
            "seconds": self.seconds,
        }
        tensors = {name: t.to("cpu", copy=True).contiguous() for name, t in self.tensors.items()}
        write_atomically(path, safetensors.torch.save(tensors, {"emcomm": to_json(about)}))

    @staticmethod
    def load(path: Path) -> "Checkpoint":
        if not path.is_file():
            raise FileNotFoundError(f"there is no checkpoint at {path}")
        try:
            with safetensors.safe_open(path, "pt") as file:
                text = (file.metadata() or {}).get("emcomm", "{}")
                # Copied, because Windows cannot replace a file that is still mapped.
                tensors = {name: file.get_tensor(name).clone() for name in file.keys()}  # noqa: SIM118
        except safetensors.SafetensorError as error:
            raise ValueError(f"{path} is damaged or is not a checkpoint: {error}") from None
        about = parse_versioned(text, path, FORMAT_VERSION, ("architecture", "step", "seconds"))
        for old, new in _RENAMED.items() if about["format_version"] < 3 else ():
            tensors = {name.replace(old, new): tensor for name, tensor in tensors.items()}
        design = Architecture(**about["architecture"])
        return Checkpoint(tensors, design, about["step"], about["seconds"])
