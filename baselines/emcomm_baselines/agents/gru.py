"""A GRU over symbols, with the arithmetic of `torch.nn.GRUCell` behind an embedding."""

from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

from emcomm_baselines.agents.stacked import (
    Fill,
    Stacked,
    eager_on_cpu,
    product,
    take_rows,
    uniform,
)


class Input(NamedTuple):
    """The gates' input term, `rows @ weight`, left unmultiplied because it is wide."""

    rows: Tensor
    weight: Tensor


class Vocabulary:
    """Turns symbols, or distributions over them, into an `Input` by the cheaper route."""

    def __init__(self, embedding: Tensor, weight: Tensor) -> None:
        self.weight = weight
        self._table = F.pad(embedding, (0, 1), value=1)  # the 1 picks up the bias
        self._size = embedding.shape[1]
        self._projected = self._table @ weight if self._size <= weight.shape[1] else None

    def __call__(self, symbols: Tensor) -> Input:
        if symbols.is_floating_point():
            return Input(torch.bmm(symbols, self._table), self.weight)
        if self._size > 128:
            return Input(take_rows(self._table, symbols), self.weight)
        # A product with one-hot rows has a faster gradient than a lookup in a short table.
        every = torch.arange(self._size, device=symbols.device)
        hot = (symbols[..., None] == every).to(self._table.dtype)
        return self(hot) if self._projected is None else Input(hot, self._projected)


class GRU(Stacked):
    def __init__(
        self, copies: int, vocab_size: int, embedding_size: int, hidden_size: int, embed: Fill
    ) -> None:
        super().__init__(copies)
        self.hidden_size = hidden_size
        start = uniform(hidden_size**-0.5)
        self.add("embedding", (vocab_size, embedding_size), embed)
        self.add("input_weight", (embedding_size, 3 * hidden_size), start)
        self.add("input_bias", (1, 3 * hidden_size), start)
        self.add("hidden_weight", (hidden_size, 3 * hidden_size), start)
        self.add("hidden_bias", (1, 3 * hidden_size), start)

    def vocabulary(self) -> Vocabulary:
        return Vocabulary(self.embedding, torch.cat([self.input_weight, self.input_bias], dim=1))

    def recur(self, state: Tensor) -> Tensor:
        """The gates' recurrent term."""
        return product(state, self.hidden_weight, self.hidden_bias)


def next_state(symbol: Input, recurrent: Tensor, state: Tensor) -> Tensor:
    """One step. May overwrite `recurrent`."""
    if eager_on_cpu(state):
        return _InPlaceGates.apply(*symbol, recurrent, state)
    reset_in, update_in, new_in = torch.bmm(*symbol).chunk(3, dim=-1)
    reset, update, new = recurrent.chunk(3, dim=-1)
    candidate = torch.tanh(new_in + torch.sigmoid(reset_in + reset) * new)
    return candidate + torch.sigmoid(update_in + update) * (state - candidate)


class _InPlaceGates(torch.autograd.Function):
    """`next_state` with a third of the memory traffic, which is what limits it on a CPU."""

    @staticmethod
    def forward(ctx: Any, rows: Tensor, weight: Tensor, gates: Tensor, state: Tensor) -> Tensor:
        size = state.shape[-1]
        gates = gates.data  # overwritten here and again by `backward`, behind autograd's back
        gates[..., : 2 * size].baddbmm_(rows, weight[..., : 2 * size]).sigmoid_()
        reset, update, new = gates.chunk(3, dim=-1)
        candidate = torch.bmm(rows, weight[..., 2 * size :]).addcmul_(reset, new).tanh_()
        ctx.save_for_backward(rows, weight, gates, state, candidate)
        return torch.lerp(candidate, state, update)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:  # type: ignore[override]
        rows, weight, gates, state, candidate = ctx.saved_tensors
        size, aten = state.shape[-1], torch.ops.aten
        reset, update, new = gates.chunk(3, dim=-1)
        grad_state = grad * update
        grad_new = grad - grad_state
        aten.tanh_backward.grad_input(grad_new, candidate, grad_input=grad_new)
        scratch = torch.sub(state, candidate, out=candidate).mul_(grad)
        aten.sigmoid_backward.grad_input(scratch, update, grad_input=update)
        torch.mul(grad_new, new, out=scratch)
        torch.mul(grad_new, reset, out=new)
        aten.sigmoid_backward.grad_input(scratch, reset, grad_input=reset)
        grad_both = gates[..., : 2 * size]
        grad_weight = torch.cat([rows.mT @ grad_both, rows.mT @ grad_new], dim=-1)
        grad_rows = None
        if ctx.needs_input_grad[0]:
            grad_rows = torch.bmm(grad_both, weight[..., : 2 * size].mT)
            grad_rows.baddbmm_(grad_new, weight[..., 2 * size :].mT)
        return grad_rows, grad_weight, gates, grad_state
