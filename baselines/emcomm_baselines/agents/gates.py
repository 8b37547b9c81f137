"""One step of a GRU's or an LSTM's gates, and the two faster forms of the GRU's for a CPU."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import Any, NamedTuple

import torch
from torch import Tensor

from emcomm_baselines.agents.stacked import (
    add_rows,
    eager_on_cpu,
    for_products,
    one_hot,
    product,
    take_rows,
)

LARGE = 2**17
"""Rows × units from which a CPU's gates are limited by memory, and worth fusing."""
_FUSING = ContextVar("fusing", default=False)


class Input(NamedTuple):
    """The gates' input term, `rows @ weight`, left unmultiplied because it is wide."""

    rows: Tensor
    weight: Tensor


class Lookup(NamedTuple):
    """The same as rows of a short table, which fused gates read in place."""

    symbols: Tensor
    table: Tensor


@contextmanager
def fusing(on: bool) -> Iterator[None]:
    """Compile large GRU gates on a CPU, which needs a C++ compiler."""
    token = _FUSING.set(on)
    try:
        yield
    finally:
        _FUSING.reset(token)


def fuses(activations: int) -> bool:
    return not torch.compiler.is_compiling() and _FUSING.get() and activations >= LARGE


def inherited(recurrent: Tensor, state: Tensor, parents: Tensor | None) -> tuple[Tensor, ...]:
    """Each row's recurrent term and state, where rows share those of their `parents`."""
    if parents is None:
        return recurrent, state
    # In full precision, because the gradient sums over many rows.
    wide = torch.promote_types(state.dtype, torch.float32)
    return tuple(take_rows(x.to(wide), parents).to(x.dtype) for x in (recurrent, state))


def lstm_step(symbol: Input, recurrent: Tensor, state: Tensor, parents: Tensor | None) -> Tensor:
    """The gates are in the order input, forget, output and new."""
    recurrent, state = inherited(recurrent, state, parents)
    size = state.shape[-1] // 2
    gates, new = torch.baddbmm(recurrent, *symbol).split([3 * size, size], dim=-1)
    admit, keep, show = gates.sigmoid().chunk(3, dim=-1)
    memory = torch.addcmul(keep * state[..., size:], admit, new.tanh())
    return torch.cat([show * memory.tanh(), memory], dim=-1)


def gru_step(
    symbol: Input | Lookup, recurrent: Tensor, state: Tensor, parents: Tensor | None
) -> Tensor:
    if isinstance(symbol, Lookup):
        return _FusedGates.apply(*symbol, recurrent, for_products(state), parents)
    recurrent, state = inherited(recurrent, state, parents)
    if eager_on_cpu(state):
        return _InPlaceGates.apply(*map(for_products, (*symbol, recurrent, state)))
    return _gru(*product(*symbol).chunk(3, dim=-1), *recurrent.chunk(3, dim=-1), state)


def _gru(*terms: Tensor) -> Tensor:
    reset_in, update_in, new_in, reset, update, new, state = terms
    # tanh(x) = 2·sigmoid(2x) − 1, which is quicker, and as exact in a kernel's float32.
    candidate = new_in + torch.sigmoid(reset_in + reset) * new
    fused = state.is_cpu and torch.compiler.is_compiling()
    candidate = 2 * torch.sigmoid(2 * candidate) - 1 if fused else candidate.tanh()
    return candidate + torch.sigmoid(update_in + update) * (state - candidate)


def _terms(
    symbols: Tensor, table: Tensor, recurrent: Tensor, state: Tensor, parents: Tensor | None
) -> tuple[Tensor, ...]:
    recurrent, state = inherited(recurrent, state, parents)
    return *take_rows(table, symbols).chunk(3, dim=-1), *recurrent.chunk(3, dim=-1), state


def _forward(*inputs: Any) -> Tensor:
    return _gru(*_terms(*inputs))


def _backward(grad: Tensor, *inputs: Any) -> tuple[Tensor, Tensor, Tensor]:
    _, _, new_in, *recurrent, state = torch.func.vjp(_gru, *_terms(*inputs))[1](grad)
    return new_in, torch.cat(recurrent, dim=-1), state


@cache
def _compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    return torch.compile(function, dynamic=False)


class _FusedGates(torch.autograd.Function):
    """One pass over memory each way. It keeps only its inputs, and computes the gates again."""

    @staticmethod
    def forward(ctx: Any, *inputs: Any) -> Tensor:
        ctx.save_for_backward(*inputs)
        return _compiled(_forward)(*(x if x is None else x.detach() for x in inputs))

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        inputs: list[Any] = [x if x is None else x.detach() for x in ctx.saved_tensors]
        symbols, table, _, state, parents = inputs
        new_in, recurrent, grad_state = _compiled(_backward)(grad.contiguous(), *inputs)
        # The input's gradient is the recurrent term's, but for the last gate.
        hot = one_hot(symbols, table.shape[1]).to(new_in.dtype).mT
        grad_table, last = hot @ recurrent, hot @ new_in
        grad_table[..., -state.shape[-1] :] = last
        if parents is not None:
            recurrent, grad_state = (
                add_rows(x, parents, state.shape[1]) for x in (recurrent, grad_state)
            )
        return None, grad_table, recurrent, grad_state, None


class _InPlaceGates(torch.autograd.Function):
    """Without a compiler: `_gru` with a third of its memory traffic."""

    @staticmethod
    def forward(ctx: Any, rows: Tensor, weight: Tensor, gates: Tensor, state: Tensor) -> Tensor:
        size = state.shape[-1]
        gates = gates.data  # overwritten here and again by `backward`, behind autograd's back
        gates[..., : 2 * size].baddbmm_(rows, weight[..., : 2 * size]).sigmoid_()
        reset, update, new = gates.chunk(3, dim=-1)
        candidate = torch.bmm(rows, weight[..., 2 * size :]).addcmul_(reset, new)
        candidate.copy_(candidate.float().tanh_())  # bfloat16's own tanh is several times slower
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
