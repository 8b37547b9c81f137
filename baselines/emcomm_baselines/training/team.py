"""The speakers and the listeners of several independent seeds, as one model."""

import itertools
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from emcomm_baselines.agents.architecture import MODULES, Architecture
from emcomm_baselines.agents.gates import LARGE, fuses
from emcomm_baselines.agents.listener import Listener
from emcomm_baselines.agents.speaker import Choose, build_speaker
from emcomm_baselines.agents.stacked import copy_by_copy, eager_on_cpu, for_products, initialise
from emcomm_baselines.training.batches import Batch
from emcomm_envs import Game, noise
from emcomm_envs.settings import Settings
from emcomm_envs.worlds.views import View

_REMEMBERED_BYTES = 2**30
"""Of listeners' activations on a CPU."""


def architecture(config: Settings, game: Game) -> Architecture:
    return Architecture(
        view=game.view.kind,
        part_shapes=_shapes(game.view),
        vocab_size=game.channel.vocab_size,
        message_length=game.channel.message_length,
        eos=game.channel.eos,
        answer_sizes=list(game.task.answer_sizes),
        n_candidates=game.task.n_candidates,
        hidden_size=config.hidden_size,
        listener_hidden_size=config.listener_hidden_size or config.hidden_size,
        speaker_embedding=config.speaker_embedding,
        listener_embedding=config.listener_embedding,
        item_embedding=config.item_embedding,
        informed_speaker=config.informed_speaker,
        cnn=config.cnn,
        relaxed=config.part("estimator").soft,
        taught=config.teacher is not None,
        listener_part_shapes=_shapes(game.listener_view),
        padded=game.view.padded or game.listener_view.padded,
        speaker_network=config.speaker_network,
        listener_network=config.listener_network,
        encoder=config.encoder,
        n_layers=config.n_layers,
        appended_symbol=config.values.get("appended_symbol", False),
        own_options={name: config.set_for(name) for name in MODULES if config.set_for(name)},
    )


def _shapes(view: View) -> dict[str, list[int]]:
    return {name: list(part.shape) for name, part in view.parts.items()}


def for_each(tensor: Tensor, n_agents: int) -> Tensor:
    """`[seed, ...]` to `[seed × agent, ...]`."""
    if n_agents == 1:
        return tensor
    return tensor[:, None].expand(-1, n_agents, *tensor.shape[1:]).flatten(0, 1)


class Team(nn.Module):
    def __init__(self, config: Settings, game: Game, seeds: list[int]) -> None:
        super().__init__()
        self.game, self.seeds = game, seeds
        self._sharing = config.shared_candidates
        self.n_speakers, self.n_listeners = game.population.size, game.audience.size
        self.design = architecture(config, game)
        self.speaker = build_speaker(len(seeds) * self.n_speakers, self.design)
        blanks = game.channel.erases
        self.listeners = Listener(len(seeds) * self.n_listeners, self.design, blanks)
        for copy, (seed, speaker) in enumerate(itertools.product(seeds, range(self.n_speakers))):
            # Negative steps never come up for listeners.
            initialise(self.speaker, copy, weight_seed(seed, agent=0, step=-speaker))
        for listener in range(self.n_listeners):
            self.start_listener(listener, step=0)

    def start_listener(self, listener: int, step: int) -> None:
        """Give one listener of every seed the weights of a newcomer at this step."""
        for i, seed in enumerate(self.seeds):
            copy = i * self.n_listeners + listener
            initialise(self.listeners, copy, weight_seed(seed, 1 + listener, step))

    def by_listener(self, heard: Tensor) -> Tensor:
        """`[seed, round, listener or 1, ...]` to `[seed × listener, round, ...]`."""
        if self.n_listeners == 1:
            return heard.squeeze(2)
        each = heard.transpose(1, 2)
        return each.expand(-1, self.n_listeners, *each.shape[2:]).flatten(0, 1)

    def by_speaker(self, tensor: Tensor) -> Tensor:
        """`[seed × speaker, round, ...]` to `[seed, round, speaker, ...]`."""
        if self.n_speakers == 1:
            return tensor.unsqueeze(2)
        return tensor.unflatten(0, (-1, self.n_speakers)).transpose(1, 2)

    def by_round(self, logits: Tensor) -> Tensor:
        """`[seed × listener, round, ending, ...]` to `[ending, seed, round, listener, ...]`."""
        return logits.unflatten(0, (-1, self.n_listeners)).permute(3, 0, 2, 1, 4, 5)

    def speak(self, batch: Batch, choose: Choose) -> tuple[Tensor, Tensor]:
        """Messages and their logits, `[seed, round, speaker, position, ...]`."""
        if batch.taught is None:
            view = {name: for_each(x, self.n_speakers) for name, x in batch.targets.items()}
            slots = None if batch.slots is None else for_each(batch.slots, self.n_speakers)
            messages, logits = self.speaker(view, choose, slots)
        else:  # flat logits with no weights behind them leave the speaker nothing to learn
            messages = batch.taught
            logits = batch.speaker_noise.new_zeros((*messages.shape, self.design.vocab_size))
        return self.by_speaker(messages), self.by_speaker(logits)

    def hear(self, heard: Tensor, batch: Batch, every_position: bool = False) -> Tensor:
        own = (batch.targets, batch.deal.solutions) if self._sharing else None
        return self.listen(heard, batch.candidates, own, every_position)

    def listen(
        self,
        heard: Tensor,
        candidates: dict[str, Tensor] | None,
        own: tuple[dict[str, Tensor], Tensor] | None = None,
        every_position: bool = False,
    ) -> Tensor:
        """Log probabilities `[ending, seed, round, listener, entry, value]`.

        Where rounds share their candidates, `own` holds each one's target and its place among them.
        """
        inputs: list[Any] = [self.by_listener(heard), candidates]
        if own is not None:
            inputs.append({name: for_each(part, self.n_listeners) for name, part in own[0].items()})
            inputs.append(own[1][..., 0].transpose(1, 2).flatten(0, 1))
        how = {"every_position": every_position}
        units = heard.shape[1] * self.design.listener_hidden_size
        pixels = "image" in self.design.shapes_seen(by_listener=True)
        if len(inputs[0]) > 1 and eager_on_cpu(heard) and (units >= LARGE or pixels):
            kept = 10 if fuses(units) else 20  # for each unit, at the paper's size
            size = kept * units * for_products(torch.empty(0)).itemsize
            logits = copy_by_copy(
                self.listeners, *inputs, remembered=_REMEMBERED_BYTES // size, **how
            )
            return self.by_round(logits.log_softmax(-1))
        return self.by_round(self.listeners(*inputs, **how).log_softmax(-1))

    def log_probability(self, log_probs: Tensor, answers: Tensor) -> Tensor:
        """Of the scored entries of each listener's answer, `[..., listener]`."""
        chosen = log_probs.gather(-1, answers.expand(log_probs.shape[:-1])[..., None])[..., 0]
        return torch.where(self.game.task.scored.like(answers), chosen, 0).sum(-1)

    def cross_entropy(self, log_probs: Tensor, solutions: Tensor) -> Tensor:
        """Each listener's mean over the entries that it cares about."""
        n_scored = self.game.task.scored.like(solutions).sum(-1)
        return -self.log_probability(log_probs, solutions) / n_scored


def weight_seed(seed: int, agent: int, step: int) -> int:
    keys = noise.round_keys(seed, np.array([step]))
    return int(noise.integers(keys, noise.WEIGHTS, agent + 1)[0, agent])
