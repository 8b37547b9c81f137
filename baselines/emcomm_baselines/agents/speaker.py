"""Speakers: an encoder of the target, then a network that says one symbol after another."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

from emcomm_baselines.agents.architecture import Architecture
from emcomm_baselines.agents.copies import Copies
from emcomm_baselines.agents.encoders import Informed, Prototypes, build_encoder
from emcomm_baselines.agents.feedforward import Perceptron, Responder
from emcomm_baselines.agents.gates import inherited
from emcomm_baselines.agents.networks import TransformerSpeaker
from emcomm_baselines.agents.recurrent import GATES, Cell, Recurrent
from emcomm_baselines.agents.stacked import (
    Fill,
    Linear,
    Stacked,
    normal,
    one_hot,
    take_rows,
    uniform,
)

Choose = Callable[[Tensor, int], Tensor]
"""From one position's logits, and that position, to symbols or to distributions over them."""


def greedy(logits: Tensor, position: int) -> Tensor:
    return logits.argmax(-1)


def embedding_start(design: Architecture) -> Fill:
    """As in EGG, which embeds soft symbols with a linear layer and hard ones with a table."""
    return uniform(design.vocab_size**-0.5) if design.relaxed else normal(1)


def _target_encoder(copies: int, design: Architecture) -> Any:
    encoder = build_encoder(copies, design, by_listener=False)
    encoder = Prototypes(copies, encoder, design) if design.n_marked else encoder
    return Informed(copies, encoder, design.hidden_size) if design.informed_speaker else encoder


class RecurrentSpeaker(Stacked):
    """Its first state is a linear function of the encoded target."""

    def __init__(self, copies: int, design: Architecture) -> None:
        super().__init__(copies)
        self.message_length = design.message_length
        self.encoder = _target_encoder(copies, design)
        self.initial = Linear(copies, self.encoder.size, design.hidden_size)
        sizes = design.vocab_size, design.speaker_embedding, design.hidden_size
        self._kind = design.speaker_network
        self.add_module(self._kind, Recurrent(copies, self._kind, *sizes, embedding_start(design)))
        self.add("start", (1, design.speaker_embedding), normal(0.01))
        self.output = Linear(copies, design.hidden_size, design.vocab_size)

    def forward(
        self, view: dict[str, Tensor], choose: Choose = greedy, slots: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        """The message `[copy, round, position]` (`[..., symbol]` if soft) and its logits.

        With `slots`, `view` shows each item once, and they say which is each round's.
        """
        cell = Cell(getattr(self, self._kind))
        recurrent, state = cell.start_from(self.encoder(view), self.initial)
        recurrent, state = inherited(recurrent, state, slots)
        previous = cell.constant(self.start, state.shape[1])
        symbols, logits = [], []
        for position in range(self.message_length):
            state = cell.step(previous, recurrent, state)
            logits.append(self.output(cell.output(state)).to(self.start.dtype))
            symbols.append(choose(logits[-1], position))
            if position + 1 < self.message_length:
                previous, recurrent = cell.symbols(symbols[-1]), cell.recur(state)
        return torch.stack(symbols, dim=2), torch.stack(logits, dim=2)


class ModuleSpeaker(nn.Module):
    """The same around any module of the form that `networks` describes."""

    def __init__(self, copies: int, design: Architecture) -> None:
        super().__init__()
        self.encoder = _target_encoder(copies, design)
        self._sizes = design.sizes(by_listener=False, n_features=self.encoder.size)
        chosen = design.speaker_network
        kind = TransformerSpeaker if chosen == "transformer" else design.maker("speaker_network")
        self.network = Copies(copies, kind, self._sizes)

    def forward(
        self, view: dict[str, Tensor], choose: Choose = greedy, slots: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        features, vocab_size = self.encoder(view), self._sizes.vocab_size
        features = features if slots is None else take_rows(features, slots)
        shape = (features.shape[1], vocab_size)
        calls, previous = (
            self.network.each(len(features)),
            features.new_zeros(len(features), *shape),
        )
        states: list[Any] = [None] * len(calls)
        symbols, logits = [], []
        for position in range(self._sizes.message_length):
            rows = []
            for i, inputs in enumerate(zip(features.unbind(), previous.unbind(), strict=True)):
                output = calls[i](*inputs, states[i])
                row, states[i] = output if isinstance(output, tuple) else (None, None)
                rows.append(
                    self.network.checked(row, shape, "a state after logits [round, symbol]")
                )
            logits.append(torch.stack(rows).float())
            symbols.append(choose(logits[-1], position))
            previous = one_hot(symbols[-1], vocab_size)
        return torch.stack(symbols, dim=2), torch.stack(logits, dim=2)


class FeedforwardSpeaker(nn.Module):
    """Chooses each symbol from the target alone."""

    def __init__(self, copies: int, design: Architecture) -> None:
        super().__init__()
        self.encoder, self._shape = (
            _target_encoder(copies, design),
            (design.message_length, design.vocab_size),
        )
        self.layers = Perceptron(
            copies,
            self.encoder.size,
            design.hidden_size,
            design.n_layers,
            design.message_length * design.vocab_size,
        )

    def forward(
        self, view: dict[str, Tensor], choose: Choose = greedy, slots: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        logits = self.layers(self.encoder(view)).float()
        logits = (logits if slots is None else take_rows(logits, slots)).unflatten(-1, self._shape)
        return torch.stack([choose(x, i) for i, x in enumerate(logits.unbind(2))], dim=2), logits


def build_speaker(copies: int, design: Architecture) -> nn.Module:
    if design.action_sizes:
        return Responder(copies, design, "speaker", _target_encoder(copies, design))
    if design.speaker_network == "mlp":
        return FeedforwardSpeaker(copies, design)
    return (RecurrentSpeaker if design.speaker_network in GATES else ModuleSpeaker)(copies, design)
