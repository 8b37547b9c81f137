"""A GRU speaker whose first state is a linear function of the encoded target."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional as F

from emcomm_baselines.agents.architecture import Architecture
from emcomm_baselines.agents.encoders import Informed, build_encoder
from emcomm_baselines.agents.gru import GRU, Input, next_state
from emcomm_baselines.agents.stacked import Fill, Linear, Stacked, normal, product, uniform

Choose = Callable[[Tensor, int], Tensor]
"""From one position's logits, and that position, to symbols or to distributions over them."""


def greedy(logits: Tensor, position: int) -> Tensor:
    return logits.argmax(-1)


def embedding_start(design: Architecture) -> Fill:
    """As in EGG, which embeds soft symbols with a linear layer and hard ones with a table."""
    return uniform(design.vocab_size**-0.5) if design.relaxed else normal(1)


class Speaker(Stacked):
    def __init__(self, copies: int, design: Architecture) -> None:
        super().__init__(copies)
        self.message_length = design.message_length
        self.encoder = build_encoder(copies, design, embed=design.informed_speaker)
        if design.informed_speaker:
            self.encoder = Informed(copies, self.encoder, design.hidden_size)
        self.initial = Linear(copies, self.encoder.size, design.hidden_size)
        sizes = design.vocab_size, design.speaker_embedding, design.hidden_size
        self.gru = GRU(copies, *sizes, embedding_start(design))
        self.add("start", (1, design.speaker_embedding), normal(0.01))
        self.output = Linear(copies, design.hidden_size, design.vocab_size)

    def forward(self, view: dict[str, Tensor], choose: Choose = greedy) -> tuple[Tensor, Tensor]:
        """The message `[copy, round, position]` (`[..., symbol]` if soft) and its logits."""
        features = self.encoder(view)
        state = self.initial(features)
        if 4 * features.shape[2] < state.shape[2] < features.shape[1]:
            # Narrow features reach the gates more cheaply through the product of the two layers.
            weight = self.initial.weight @ self.gru.hidden_weight
            recurrent = product(features, weight, self.gru.recur(self.initial.bias))
        else:
            recurrent = self.gru.recur(state)
        vocabulary = self.gru.vocabulary()
        start = F.pad(self.start, (0, 1), value=1) @ vocabulary.weight
        previous = Input(state.new_ones((*state.shape[:2], 1)), start)
        symbols, logits = [], []
        for position in range(self.message_length):
            state = next_state(previous, recurrent, state)
            logits.append(self.output(state).to(self.start.dtype))
            symbols.append(choose(logits[-1], position))
            if position + 1 < self.message_length:
                previous, recurrent = vocabulary(symbols[-1]), self.gru.recur(state)
        return torch.stack(symbols, dim=2), torch.stack(logits, dim=2)
