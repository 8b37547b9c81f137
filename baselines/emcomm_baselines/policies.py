"""Trained agents as greedy policies for the PettingZoo envs."""

import math
import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from emcomm_baselines.agents.architecture import MODULES, Architecture
from emcomm_baselines.agents.listener import build_listener
from emcomm_baselines.agents.speaker import build_speaker
from emcomm_baselines.checkpoints import Checkpoint
from emcomm_baselines.runs import RunFolder
from emcomm_baselines.supplied import restored
from emcomm_envs import checks
from emcomm_envs.envs.observations import Observation
from emcomm_envs.game.channel import ERASED


class _Policy:
    def __init__(self, design: Architecture, network: nn.Module, hears: bool) -> None:
        self.design = design
        self.network: Any = network.eval().requires_grad_(False)
        self._n_items = design.n_candidates if hears else design.n_shown
        self._sizes = {"turn": 1}
        if hears:
            self._sizes["message"] = design.message_length * design.vocab_size
        self._context = design.contexts.get("listener" if hears else "speaker", {})
        self._sizes |= self._context
        self._shapes = design.shapes_seen(hears)
        for name, shape in self._shapes.items() if self._n_items else ():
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
        shapes = (
            self._shapes
            | {name: [size] for name, size in self._context.items()}
            | {
                "turn": [],
                "message": [self.design.message_length, self.design.vocab_size],
            }
        )
        return batch, {name: part.reshape(1, -1, *shapes[name]) for name, part in parts.items()}


def _likeliest(logits: Iterable[Tensor], batch: tuple[int, ...]) -> np.ndarray:
    return torch.stack([x.argmax(-1) for x in logits], dim=-1).reshape(*batch, -1).numpy()


class SpeakerPolicy(_Policy):
    def __call__(self, observation: Observation) -> np.ndarray:
        """The message for one observation, or for a batch of them."""
        batch, parts = self._parts(observation)
        if self.design.action_sizes:
            logits = self.network(self.network.encoder(parts), [*map(parts.get, self._context)])
            return _likeliest(logits, batch)
        return self.network(parts)[0].reshape(*batch, -1).numpy()


class ListenerPolicy(_Policy):
    def probabilities(self, observation: Observation) -> np.ndarray:
        """Over candidates `[..., candidate]`, or over values `[..., attribute, value]`."""
        if self.design.action_sizes:
            raise ValueError("a listener in a dialogue gives actions only")
        batch, parts = self._parts(observation)
        strongest, symbols = parts["message"].max(-1)
        logits = self.network(torch.where(strongest > 0, symbols, ERASED), parts)[0, :, 0]
        logits = logits[:, 0] if self.design.compares and logits.shape[1] == 1 else logits
        return logits.softmax(-1).reshape((*batch, *logits.shape[1:])).numpy()

    def __call__(self, observation: Observation) -> Any:
        """The answer for one observation, or for a batch of them."""
        if not self.design.action_sizes:
            return self.probabilities(observation).argmax(-1)
        batch, parts = self._parts(observation)
        return _likeliest(
            self.network(parts["message"].flatten(2), [*map(parts.get, self._context)]), batch
        )


class AgentPolicy:
    """One of `n_agents`, which speaks or listens as its observation says."""

    def __init__(self, speaker: SpeakerPolicy, listener: ListenerPolicy) -> None:
        self.speaker, self.listener = speaker, listener

    def __call__(self, observation: Observation) -> np.ndarray:
        """A message followed by an answer, of which the env reads the one that is due."""
        if isinstance(observation, dict):
            seen: Any = [
                {k.removeprefix(role): x for k, x in observation.items() if k.startswith(role)}
                for role in ("speaker_", "listener_")
            ]
        else:
            start = self.speaker.design.n_seats
            seen = np.split(observation[..., start:], [sum(self.speaker._sizes.values())], axis=-1)
        message = self.speaker(seen[0])
        return np.concatenate(
            [message, self.listener(seen[1]).reshape(*message.shape[:-1], -1)], -1
        )


Run = str | os.PathLike[str]
"""A run folder, or its checkpoint file alone."""


def _load(run: Run, supplied: Iterable[Any], role: str) -> tuple[Architecture, list[dict]]:
    """The architecture, and the weights of each agent of one role."""
    checkpoint = Checkpoint.load(
        RunFolder(run).checkpoint_file if Path(run).is_dir() else Path(run)
    )
    design, supplied = checkpoint.architecture, list(supplied)
    modules = {name: restored(getattr(design, name), supplied) for name in MODULES}
    options = {
        module: {name: restored(value, supplied) for name, value in values.items()}
        for module, values in design.own_options.items()
    }
    design = replace(design, **modules, own_options=options)
    stacks = {
        name.removeprefix(role): tensor.split(1)
        for name, tensor in checkpoint.tensors.items()
        if name.startswith(role)
    }
    return design, [
        dict(zip(stacks, one, strict=True)) for one in zip(*stacks.values(), strict=True)
    ]


def _holding(network: nn.Module, weights: dict[str, Tensor]) -> nn.Module:
    try:
        network.load_state_dict(weights)
    except RuntimeError as error:
        raise ValueError(f"the module has changed since the run: {error}") from None
    return network


def load_speakers(run: Run, supplied: Iterable[Any] = ()) -> list[SpeakerPolicy]:
    """Every speaker of a run, in order. `supplied` holds any modules of the user's own."""
    design, agents = _load(run, supplied, "speaker.")
    if design.taught:
        raise ValueError(f"{run} trained only listeners: load the speaker of its teacher")
    networks = (_holding(build_speaker(1, design), weights) for weights in agents)
    return [SpeakerPolicy(design, network, hears=False) for network in networks]


def load_listeners(run: Run, supplied: Iterable[Any] = ()) -> list[ListenerPolicy]:
    """Every listener of a run, in order. `supplied` holds any modules of the user's own."""
    design, agents = _load(run, supplied, "listeners.")
    networks = (_holding(build_listener(1, design, blanks=True), weights) for weights in agents)
    return [ListenerPolicy(design, network, hears=True) for network in networks]


def load_agents(run: Run, supplied: Iterable[Any] = ()) -> list[AgentPolicy]:
    """Every agent of a run with `n_agents`, in order."""
    speakers = load_speakers(run, supplied := list(supplied))
    if not speakers[0].design.n_seats:
        raise ValueError(f"{run} has fixed roles: use load_speakers and load_listeners")
    return list(map(AgentPolicy, speakers, load_listeners(run, supplied)))


def load_speaker(run: Run, index: int | None = None, supplied: Iterable[Any] = ()) -> SpeakerPolicy:
    """One speaker. Its `index` is needed where there are several."""
    speakers = load_speakers(run, supplied)
    if index is None and len(speakers) > 1:
        raise ValueError(f"{run} has {len(speakers)} speakers: pass index=, or use load_speakers")
    return speakers[checks.whole_number("index", index or 0, 0, len(speakers) - 1)]


def load_listener(run: Run, index: int = 0, supplied: Iterable[Any] = ()) -> ListenerPolicy:
    """One listener."""
    listeners = load_listeners(run, supplied)
    return listeners[checks.whole_number("index", index, 0, len(listeners) - 1)]
