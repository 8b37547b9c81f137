"""A GRU or an LSTM over symbols, with the arithmetic of torch's cells behind an embedding."""

from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

from emcomm_baselines.agents.stacked import (
    Fill,
    Linear,
    Stacked,
    eager_on_cpu,
    one_hot,
    product,
    take_rows,
    uniform,
)

GATES = {"gru": 3, "lstm": 4}


class Input(NamedTuple):
    """The gates' input term, `rows @ weight`, left unmultiplied because it is wide."""

    rows: Tensor
    weight: Tensor


class Recurrent(Stacked):
    def __init__(
        self,
        copies: int,
        kind: str,
        vocab_size: int,
        embedding_size: int,
        hidden_size: int,
        embed: Fill,
    ) -> None:
        super().__init__(copies)
        start, gates = uniform(hidden_size**-0.5), GATES[kind]
        self.kind = kind
        self.add("embedding", (vocab_size, embedding_size), embed)
        self.add("input_weight", (embedding_size, gates * hidden_size), start)
        self.add("input_bias", (1, gates * hidden_size), start)
        self.add("hidden_weight", (hidden_size, gates * hidden_size), start)
        self.add("hidden_bias", (1, gates * hidden_size), start)


class Cell:
    """The weights, laid out once for all the steps of a message.

    An LSTM's state is its output and its memory, end to end.
    """

    def __init__(self, weights: Recurrent, blanks: bool = False) -> None:
        """With `blanks`, one more symbol stands for an erased one, and is embedded as zeros."""
        # Tensor cores want round sizes. Units with no weights stay at zero and change nothing.
        self._idle = -weights.hidden_weight.shape[1] % 16 if torch.compiler.is_compiling() else 0
        self.width = weights.hidden_weight.shape[1] + self._idle
        self._has_memory = weights.kind == "lstm"
        self._gates = GATES[weights.kind]
        self._input_weight = self._widened(
            torch.cat([weights.input_weight, weights.input_bias], dim=1)
        )
        self._hidden_weight = self._widened(weights.hidden_weight, more_rows=self._idle)
        self._hidden_bias = self._widened(weights.hidden_bias)
        embedding = F.pad(weights.embedding, (0, 0, 0, 1)) if blanks else weights.embedding
        self._table = F.pad(embedding, (0, 1), value=1)  # the 1 picks up the bias
        self._size, width = self._table.shape[1:]
        self._projected = self._table @ self._input_weight if self._size <= width else None

    def _widened(self, weight: Tensor, more_rows: int = 0) -> Tensor:
        if not self._idle:
            return weight
        return F.pad(
            weight.unflatten(-1, (self._gates, -1)), (0, self._idle, 0, 0, 0, more_rows)
        ).flatten(2)

    def symbols(self, symbols: Tensor) -> Input:
        """For symbols, or distributions over them, by the cheapest route."""
        if symbols.is_floating_point():
            return Input(product(symbols, self._table), self._input_weight)
        if self._size > 128:
            return Input(take_rows(self._table, symbols), self._input_weight)
        # A product with one-hot rows has a faster gradient than a lookup in a short table.
        hot = one_hot(symbols, self._size).to(self._table.dtype)
        return self.symbols(hot) if self._projected is None else Input(hot, self._projected)

    def constant(self, embedded: Tensor, rows: int) -> Input:
        """For the same embedding in every row."""
        weight = F.pad(embedded, (0, 1), value=1) @ self._input_weight
        return Input(weight.new_ones((len(weight), rows, 1)), weight)

    def state_of(self, output: Tensor) -> Tensor:
        """With an empty memory."""
        return F.pad(output, (0, self.width)) if self._has_memory else output

    def output(self, state: Tensor) -> Tensor:
        return state[..., : self.width] if self._has_memory else state

    def recur(self, state: Tensor) -> Tensor:
        """The gates' recurrent term."""
        return product(self.output(state), self._hidden_weight, self._hidden_bias)

    def start_from(self, features: Tensor, layer: Linear) -> tuple[Tensor, Tensor]:
        """The recurrent term and the state, when the output is `layer(features)`."""
        weight, bias = layer.weight, layer.bias
        if self._idle:
            weight, bias = F.pad(weight, (0, self._idle)), F.pad(bias, (0, self._idle))
        state = self.state_of(product(features, weight, bias))
        if 2 * features.shape[2] < self.width < features.shape[1]:
            # Narrow features reach the gates more cheaply through the product of the two layers.
            return product(features, weight @ self._hidden_weight, self.recur(bias)), state
        return self.recur(state), state

    def step(self, symbol: Input, recurrent: Tensor, state: Tensor) -> Tensor:
        """The next state. May overwrite `recurrent`."""
        return (_lstm_step if self._has_memory else _gru_step)(symbol, recurrent, state)


def _lstm_step(symbol: Input, recurrent: Tensor, state: Tensor) -> Tensor:
    """The gates are in the order input, forget, output and new."""
    size = state.shape[-1] // 2
    gates, new = torch.baddbmm(recurrent, *symbol).split([3 * size, size], dim=-1)
    admit, keep, show = gates.sigmoid().chunk(3, dim=-1)
    memory = torch.addcmul(keep * state[..., size:], admit, new.tanh())
    return torch.cat([show * memory.tanh(), memory], dim=-1)


def _gru_step(symbol: Input, recurrent: Tensor, state: Tensor) -> Tensor:
    if eager_on_cpu(state):
        return _InPlaceGates.apply(*symbol, recurrent, state)
    reset_in, update_in, new_in = product(*symbol).chunk(3, dim=-1)
    reset, update, new = recurrent.chunk(3, dim=-1)
    candidate = torch.tanh(new_in + torch.sigmoid(reset_in + reset) * new)
    return candidate + torch.sigmoid(update_in + update) * (state - candidate)


class _InPlaceGates(torch.autograd.Function):
    """`_gru_step` with a third of the memory traffic, which is what limits it on a CPU."""

    @staticmethod
    def forward(ctx: Any, rows: Tensor, weight: Tensor, gates: Tensor, state: Tensor) -> Tensor:
        size = state.shape[-1]
        gates = gates.data  # overwritten here and again by `backward`, behind autograd's back
        gates[..., : 2 * size].baddbmm_(rows, weight[..., : 2 * size]).sigmoid_()
        reset, update, new = gates.chunk(3, dim=-1)
        candidate = torch.bmm(rows, weight[..., 2 * size :]).addcmul_(reset, new).tanh_()
        output = torch.lerp(candidate, state, update)
        ctx.save_for_backward(rows, weight, gates, output, candidate)
        return output

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        rows, weight, gates, output, candidate = ctx.saved_tensors
        size, aten = output.shape[-1], torch.ops.aten
        reset, update, new = gates.chunk(3, dim=-1)
        grad_state = grad * update
        grad_new = grad - grad_state
        # output − candidate = update × (state − candidate), so the old state need not be kept.
        torch.sub(output, candidate, out=update).mul_(grad_new)
        aten.tanh_backward.grad_input(grad_new, candidate, grad_input=grad_new)
        scratch = torch.mul(grad_new, new, out=candidate)
        torch.mul(grad_new, reset, out=new)
        aten.sigmoid_backward.grad_input(scratch, reset, grad_input=reset)
        grad_both = gates[..., : 2 * size]
        grad_weight = torch.cat([rows.mT @ grad_both, rows.mT @ grad_new], dim=-1)
        grad_rows = None
        if ctx.needs_input_grad[0]:
            grad_rows = torch.bmm(grad_both, weight[..., : 2 * size].mT)
            grad_rows.baddbmm_(grad_new, weight[..., 2 * size :].mT)
        return grad_rows, grad_weight, gates, grad_state
