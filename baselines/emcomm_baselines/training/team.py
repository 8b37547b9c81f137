"""The speakers and the listeners of several independent seeds, as one model."""

import itertools
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from emcomm_baselines.agents.architecture import MODULES, Architecture
from emcomm_baselines.agents.gates import LARGE, fuses
from emcomm_baselines.agents.listener import build_listener
from emcomm_baselines.agents.recurrent import GATES
from emcomm_baselines.agents.speaker import Choose, build_speaker
from emcomm_baselines.agents.stacked import copy_by_copy, eager_on_cpu, for_products, initialise
from emcomm_baselines.training.batches import Batch
from emcomm_envs import Game, Round, noise
from emcomm_envs.game import Deal
from emcomm_envs.settings import Settings
from emcomm_envs.worlds.views import View

_REMEMBERED_BYTES = 2**30
"""Of listeners' activations on a CPU."""


def architecture(config: Settings, game: Game) -> Architecture:
    roles, task = ("speaker", "listener"), game.task
    talks = game.has_questions
    if talks and (
        {config.speaker_network, config.listener_network} != {"mlp"}
        or config.part("estimator").soft
    ):
        raise ValueError(
            "a dialogue trains with hard symbols and mlp networks: use the dialogue preset"
        )
    if game.cast and config.speaker_network not in GATES:
        raise ValueError("n_agents needs a gru or an lstm, which both roles then share")
    design = Architecture(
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
        appended_symbol=config.values.get("appended_symbol", False) and not talks,
        n_shown=task.n_shown,
        n_marked=task.n_marked,
        contexts={role: task.context_sizes(role) for role in roles},
        action_sizes={x: list(task.action_sizes(game, x)) for x in roles} if talks else None,
        own_options={name: config.set_for(name) for name in MODULES if config.set_for(name)},
    )
    if not game.cast:
        return design
    return replace(
        design,
        n_seats=1 + game.audience.size,
        listener_network=design.speaker_network,
        listener_hidden_size=design.hidden_size,
        listener_embedding=design.speaker_embedding,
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
        self.n_voices, self.n_ears = game.n_voices, game.n_ears
        self.design = architecture(config, game)
        self.speaker: Any = build_speaker(len(seeds) * self.n_voices, self.design)
        self.listeners = build_listener(len(seeds) * self.n_ears, self.design, game.channel.erases)
        if game.cast:
            self._share_weights()
        self.start_speakers(step=0)
        for listener in range(self.n_ears):
            self.start_listener(listener, step=0)

    def _share_weights(self) -> None:
        """An agent speaks and listens with one recurrent network, and one encoder of its view."""
        kind = self.design.speaker_network
        self.listeners.add_module(kind, self.speaker.get_submodule(kind))
        if self.listeners.encoder is not None and self.game.listener_view is self.game.view:
            _holder(self.listeners).encoder = _holder(self.speaker).encoder

    def start_speakers(self, step: int) -> None:
        """Give every speaker the weights of a newcomer at this step."""
        for copy, (seed, speaker) in enumerate(itertools.product(self.seeds, range(self.n_voices))):
            # Negative steps never come up for listeners.
            initialise(self.speaker, copy, weight_seed(seed, 0, -speaker - step * self.n_voices))

    def start_listener(self, listener: int, step: int) -> None:
        """Give one listener of every seed the weights of a newcomer at this step."""
        for i, seed in enumerate(self.seeds):
            copy = i * self.n_ears + listener
            initialise(self.listeners, copy, weight_seed(seed, 1 + listener, step))

    def by_listener(self, heard: Tensor, cast: Tensor | None = None) -> Tensor:
        """`[seed, round, listener or 1, ...]` to `[seed × listener, round, ...]`."""
        if cast is not None and self.game.cast and heard.shape[2] > 1:
            heard = _picked(heard, self.game.cast.seats(cast), dim=2)
        if self.n_ears == 1:
            return heard.squeeze(2)
        each = heard.transpose(1, 2)
        return each.expand(-1, self.n_ears, *each.shape[2:]).flatten(0, 1)

    def by_speaker(self, tensor: Tensor, cast: Tensor | None = None) -> Tensor:
        """`[seed × speaker, round, ...]` to `[seed, round, speaker, ...]`."""
        if self.n_voices == 1:
            return tensor.unsqueeze(2)
        each = tensor.unflatten(0, (-1, self.n_voices)).transpose(1, 2)
        return each if cast is None else _picked(each, cast[..., :1], dim=2)

    def by_round(self, logits: Tensor, cast: Tensor | None = None) -> Tensor:
        """`[seed × listener, round, ending, ...]` to `[ending, seed, round, listener, ...]`."""
        each = logits.unflatten(0, (-1, self.n_ears)).permute(3, 0, 2, 1, 4, 5)
        return each if cast is None else _picked(each, cast[None, ..., 1:], dim=3)

    def forcing(self, messages: Tensor) -> Choose:
        """Makes speakers say `[seed, round, speaker, position]`."""
        each = messages.transpose(1, 2).expand(-1, self.n_voices, -1, -1).flatten(0, 1)
        return lambda logits, position: each[..., position]

    def converse(
        self, deal: Deal, targets: dict[str, Tensor], say: Choose, ask: Choose
    ) -> tuple[Round, Tensor, Tensor, Tensor]:
        """Play a dialogue up to its answers. With the round come the logits of the replies and of
        the questions, each `[seed, round, agent, position, symbol]`, and the beliefs."""
        round, task, encoded = Round(self.game, deal), self.game.task, self.speaker.encoder(targets)
        replies: list[Tensor] = []
        questions: list[Tensor] = []
        nothing = deal.targets.new_full(
            (*deal.targets.shape[:2], 1, self.design.message_length), -1
        )
        for turn in self.game.script:
            context = list(task.context(round, turn.role).values())
            if turn.role == "speaker":
                reply = self.speaker(encoded, context)
                symbols = [say(logits, len(replies) + i) for i, logits in enumerate(reply)]
                replies += reply
                round.act(torch.stack(symbols, dim=-1)[:, :, None])
                continue
            heard = self.game.channel.one_hot(nothing if round.heard is None else round.heard)
            question, *answer = self.listeners(
                self.by_listener(heard), [*map(self.by_listener, context)]
            )
            if turn is not self.game.script[-1]:
                questions.append(question.unflatten(0, (-1, self.n_ears)).transpose(1, 2))
                round.act(ask(questions[-1], len(questions) - 1)[..., None])
        beliefs = self.by_round(torch.stack(answer, dim=2)[:, :, None].log_softmax(-1))
        return round, torch.stack(replies, 2)[:, :, None], torch.stack(questions, 3), beliefs

    def speak(self, batch: Batch, choose: Choose) -> tuple[Tensor, Tensor]:
        """Messages and their logits, `[seed, round, speaker, position, ...]`."""
        if batch.taught is None:
            view = {name: for_each(x, self.n_voices) for name, x in batch.targets.items()}
            slots = None if batch.slots is None else for_each(batch.slots, self.n_voices)
            messages, logits = self.speaker(view, choose, slots)
        else:  # flat logits with no weights behind them leave the speaker nothing to learn
            messages = batch.taught
            logits = batch.speaker_noise.new_zeros((*messages.shape, self.design.vocab_size))
        return self.by_speaker(messages, batch.deal.cast), self.by_speaker(logits, batch.deal.cast)

    def hear(self, heard: Tensor, batch: Batch, every_position: bool = False) -> Tensor:
        own = (batch.targets, batch.deal.solutions) if self._sharing else None
        return self.listen(heard, batch.candidates, own, every_position, batch.deal.cast)

    def listen(
        self,
        heard: Tensor,
        candidates: dict[str, Tensor] | None,
        own: tuple[dict[str, Tensor], Tensor] | None = None,
        every_position: bool = False,
        cast: Tensor | None = None,
    ) -> Tensor:
        """Log probabilities `[ending, seed, round, listener, entry, value]`.

        Where rounds share their candidates, `own` holds each one's target and its place among them.
        """
        inputs: list[Any] = [self.by_listener(heard, cast), candidates]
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
            return self.by_round(logits.log_softmax(-1), cast)
        return self.by_round(self.listeners(*inputs, **how).log_softmax(-1), cast)

    def log_probability(self, log_probs: Tensor, answers: Tensor) -> Tensor:
        """Of the scored entries of each listener's answer, `[..., listener]`."""
        chosen = log_probs.gather(-1, answers.expand(log_probs.shape[:-1])[..., None])[..., 0]
        return torch.where(self.game.task.scored.like(answers), chosen, 0).sum(-1)

    def cross_entropy(self, log_probs: Tensor, solutions: Tensor) -> Tensor:
        """Each listener's mean over the entries that it cares about."""
        n_scored = self.game.task.scored.like(solutions).sum(-1)
        return -self.log_probability(log_probs, solutions) / n_scored


def _picked(tensor: Tensor, agents: Tensor, dim: int) -> Tensor:
    return tensor.take_along_dim(
        agents.view(*agents.shape, *[1] * (tensor.ndim - agents.ndim)), dim
    )


def _holder(module: Any) -> Any:
    """The module that holds the innermost encoder."""
    return _holder(module.encoder) if hasattr(module.encoder, "encoder") else module


def weight_seed(seed: int, agent: int, step: int) -> int:
    keys = noise.round_keys(seed, np.array([step]))
    return int(noise.integers(keys, noise.WEIGHTS, agent + 1)[0, agent])
