"""A GRU or an LSTM over symbols, with the arithmetic of torch's cells behind an embedding."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

from emcomm_baselines.agents.gates import Input, Lookup, fuses, gru_step, lstm_step
from emcomm_baselines.agents.stacked import (
    Fill,
    Linear,
    Stacked,
    compiled_on_gpu,
    for_products,
    one_hot,
    product,
    take_rows,
    uniform,
)

GATES = {"gru": 3, "lstm": 4}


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
        units = weights.hidden_weight.shape[1]
        self._idle = -units % 16 if compiled_on_gpu(weights.embedding) else 0
        self.width = units + self._idle
        self._has_memory = weights.kind == "lstm"
        self._gates = GATES[weights.kind]
        self._input_weight = self._widened(
            torch.cat([weights.input_weight, weights.input_bias], dim=1)
        )
        self._hidden_weight = for_products(self._widened(weights.hidden_weight, self._idle))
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

    def symbols(self, symbols: Tensor) -> Input | Lookup:
        """For symbols, or distributions over them, by the cheapest route."""
        if symbols.is_floating_point():
            return Input(product(symbols, self._table), self._input_weight)
        if self._size > 128:
            return Input(take_rows(self._table, symbols), self._input_weight)
        if self._looks_up(symbols.shape[1]):
            return Lookup(symbols, self._table @ self._input_weight)
        # A product with one-hot rows has a faster gradient than a lookup in a short table.
        hot = one_hot(symbols, self._size).to(self._table.dtype)
        return self.symbols(hot) if self._projected is None else Input(hot, self._projected)

    def constant(self, embedded: Tensor, rows: int) -> Input | Lookup:
        """For the same embedding in every row."""
        weight = F.pad(embedded, (0, 1), value=1) @ self._input_weight
        if self._looks_up(rows):
            return Lookup(weight.new_zeros((len(weight), rows), dtype=torch.int64), weight)
        return Input(weight.new_ones((len(weight), rows, 1)), weight)

    def _looks_up(self, rows: int) -> bool:
        return not self._has_memory and fuses(rows * self.width)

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

    def step(
        self, symbol: Any, recurrent: Tensor, state: Tensor, parents: Tensor | None = None
    ) -> Tensor:
        """The next state of each row, from its own or its parent's. May overwrite `recurrent`."""
        return (lstm_step if self._has_memory else gru_step)(symbol, recurrent, state, parents)
