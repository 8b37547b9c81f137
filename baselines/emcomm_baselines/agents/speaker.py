"""A GRU speaker whose first state is a linear function of the encoded target."""

from collections.abc import Callable

import torch
from torch import Tensor

from emcomm_baselines.agents.architecture import Architecture
from emcomm_baselines.agents.encoders import Informed, build_encoder
from emcomm_baselines.agents.gru import GRU, Cell, next_state
from emcomm_baselines.agents.stacked import Fill, Linear, Stacked, normal, take_rows, uniform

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

    def forward(
        self, view: dict[str, Tensor], choose: Choose = greedy, slots: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        """The message `[copy, round, position]` (`[..., symbol]` if soft) and its logits.

        With `slots`, `view` shows each item once, and they say which is each round's.
        """
        cell = Cell(self.gru)
        recurrent, state = cell.start_from(self.encoder(view), self.initial)
        if slots is not None:
            recurrent, state = take_rows(recurrent.float(), slots), take_rows(state.float(), slots)
        previous = cell.constant(self.start, state.shape[1])
        symbols, logits = [], []
        for position in range(self.message_length):
            state = next_state(previous, recurrent, state)
            logits.append(self.output(state).to(self.start.dtype))
            symbols.append(choose(logits[-1], position))
            if position + 1 < self.message_length:
                previous, recurrent = cell.symbols(symbols[-1]), cell.recur(state)
        return torch.stack(symbols, dim=2), torch.stack(logits, dim=2)
