"""Agents without recurrence: they see a whole message, or a whole dialogue, at once."""

from typing import Any

import torch
from torch import Tensor, nn

from emcomm_baselines.agents.architecture import Architecture
from emcomm_baselines.agents.stacked import Linear, normal, one_hot
from emcomm_envs import EOS


class Perceptron(nn.Sequential):
    """`n_layers` tanh layers, and then a linear one if there is an `n_out`."""

    def __init__(self, copies: int, n_in: int, size: int, n_layers: int, n_out: int = 0) -> None:
        widths = [n_in] + [size] * (n_layers - 1)
        layers = [x for width in widths for x in (Linear(copies, width, size), nn.Tanh())]
        super().__init__(*layers, *[Linear(copies, size, n_out)] * bool(n_out))


class MessageReader(nn.Module):
    """From messages to states `[copy, round, ending, hidden]`."""

    def __init__(self, copies: int, design: Architecture) -> None:
        super().__init__()
        self._design, sizes = design, design.sizes(by_listener=True)
        n_in = sizes.message_length * sizes.vocab_size
        self.layers = Perceptron(copies, n_in, sizes.hidden_size, sizes.n_layers)

    def forward(self, messages: Tensor, every_position: bool) -> Tensor:
        hot, soft = one_hot(messages, self._design.vocab_size), messages.is_floating_point()
        if self._design.eos and not soft:
            ends = (messages == EOS) * 1
            hot = hot * (ends.cumsum(-1) == ends)[..., None]
        hot = hot[:, :, None]
        if every_position or (soft and self._design.eos):
            hot = hot * hot.new_ones(hot.shape[3], hot.shape[3]).tril()[..., None]
        return self.layers(hot.flatten(3))


class Responder(nn.Module):
    """An agent in a dialogue: from all that it has seen so far to logits for its next action.

    What it was asked, or needs, gates its hidden units. Were it merely added, every question would
    start out with the same reply, and asking would not pay.
    """

    def __init__(self, copies: int, design: Architecture, role: str, encoder: Any = None) -> None:
        super().__init__()
        assert design.action_sizes is not None
        self.encoder, self._sizes = encoder, design.action_sizes[role]
        n_context = sum(design.contexts[role].values())
        n_in = encoder.size if encoder else design.message_length * design.vocab_size
        size = design.hidden_size if encoder else design.listener_hidden_size
        self.layers = Perceptron(copies, n_in + n_context, size, design.n_layers)
        self.gate = Linear(copies, n_context, size, bias=False, fill=normal(1))
        self.output = Linear(copies, size, sum(self._sizes))

    def forward(self, content: Tensor, context: list[Tensor]) -> tuple[Tensor, ...]:
        """From the target or the replies, and the task's own parts, each `[copy, round, entry]`,
        to `[copy, round, value]` for each entry of the action."""
        known = torch.cat(context, dim=-1).float()
        hidden = self.layers(torch.cat([content.float(), known], dim=-1)) * self.gate(known)
        return self.output(hidden).float().split(self._sizes, dim=-1)
