"""Trained agents as greedy policies for the PettingZoo envs."""

import math
import os
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from emcomm_baselines.agents.architecture import Architecture
from emcomm_baselines.agents.listener import Listener
from emcomm_baselines.agents.speaker import Speaker
from emcomm_baselines.checkpoints import Checkpoint
from emcomm_baselines.runs import RunFolder
from emcomm_envs import checks
from emcomm_envs.envs.observations import Observation


class _Policy:
    def __init__(self, design: Architecture, network: nn.Module, hears: bool) -> None:
        self.design = design
        self.network = network.eval().requires_grad_(False)
        self._n_items = design.n_candidates if hears else 1
        self._sizes = {"turn": 1}
        if hears:
            self._sizes["message"] = design.message_length * design.vocab_size
        for name, shape in design.part_shapes.items() if self._n_items else ():
            self._sizes[name] = self._n_items * math.prod(shape)

    def _parts(self, observation: Observation) -> tuple[tuple[int, ...], dict[str, Tensor]]:
        """The observation's batch axes, and its parts as `[1, row, ...]`."""
        sizes = self._sizes
        if isinstance(observation, dict):
            parts = {name: torch.as_tensor(part) for name, part in observation.items()}
        else:
            flat = torch.as_tensor(observation, dtype=torch.float32)
            fits = flat.shape[-1:] == (sum(sizes.values()),)
            pieces = flat.split(list(sizes.values()), -1) if fits else ()
            parts = dict(zip(sizes, pieces, strict=False))
        batch = tuple(parts["turn"].shape[:-1]) if "turn" in parts else ()
        found = {name: part.numel() // math.prod(batch) for name, part in parts.items()}
        if found != sizes:
            raise ValueError(
                f"this agent was trained on observations with parts of sizes {sizes}: give it "
                "its own role's observation from an env with the run's env_options"
            )
        shapes = self.design.part_shapes | {
            "turn": [],
            "message": [self.design.message_length, self.design.vocab_size],
        }
        return batch, {name: part.reshape(1, -1, *shapes[name]) for name, part in parts.items()}


class SpeakerPolicy(_Policy):
    def __call__(self, observation: Observation) -> np.ndarray:
        """The message for one observation, or for a batch of them."""
        batch, parts = self._parts(observation)
        return self.network(parts)[0].reshape(*batch, -1).numpy()


class ListenerPolicy(_Policy):
    def probabilities(self, observation: Observation) -> np.ndarray:
        """Over candidates `[..., candidate]`, or over values `[..., attribute, value]`."""
        batch, parts = self._parts(observation)
        logits = self.network(parts["message"].argmax(-1), parts)[0, :, 0]
        logits = logits[:, 0] if self.design.n_candidates else logits
        return logits.softmax(-1).reshape((*batch, *logits.shape[1:])).numpy()

    def __call__(self, observation: Observation) -> Any:
        """The answer for one observation, or for a batch of them."""
        return self.probabilities(observation).argmax(-1)


def _checkpoint(run: str | os.PathLike[str]) -> Checkpoint:
    return Checkpoint.load(RunFolder(run).checkpoint_file if Path(run).is_dir() else Path(run))


def _weights(checkpoint: Checkpoint, agent: str, copy: int) -> dict[str, Tensor]:
    return {
        name.removeprefix(agent): tensor[copy : copy + 1]
        for name, tensor in checkpoint.tensors.items()
        if name.startswith(agent)
    }


def load_speaker(run: str | os.PathLike[str]) -> SpeakerPolicy:
    """From a run folder, or from its checkpoint file alone."""
    checkpoint = _checkpoint(run)
    if checkpoint.architecture.taught:
        raise ValueError(f"{run} trained only listeners: load the speaker of its teacher")
    network = Speaker(1, checkpoint.architecture)
    network.load_state_dict(_weights(checkpoint, "speaker.", 0))
    return SpeakerPolicy(checkpoint.architecture, network, hears=False)


def load_listeners(run: str | os.PathLike[str]) -> list[ListenerPolicy]:
    """Every listener of a run, in order."""
    checkpoint, policies = _checkpoint(run), []
    for copy in range(len(checkpoint.tensors["listeners.head.weight"])):
        network = Listener(1, checkpoint.architecture)
        network.load_state_dict(_weights(checkpoint, "listeners.", copy))
        policies.append(ListenerPolicy(checkpoint.architecture, network, hears=True))
    return policies


def load_listener(run: str | os.PathLike[str], index: int = 0) -> ListenerPolicy:
    listeners = load_listeners(run)
    return listeners[checks.whole_number("index", index, 0, len(listeners) - 1)]
