"""A listener, which names attribute values or scores candidates by a dot product."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from emcomm_baselines.agents.architecture import Architecture
from emcomm_baselines.agents.copies import Copies
from emcomm_baselines.agents.encoders import build_encoder
from emcomm_baselines.agents.feedforward import MessageReader, Responder
from emcomm_baselines.agents.gates import Input
from emcomm_baselines.agents.networks import TransformerListener
from emcomm_baselines.agents.recurrent import GATES, Cell, Recurrent
from emcomm_baselines.agents.speaker import embedding_start
from emcomm_baselines.agents.stacked import Linear, one_hot, product, take_rows
from emcomm_envs.game.channel import EOS


class Listener(nn.Module):
    def __init__(self, copies: int, design: Architecture, blanks: bool) -> None:
        """`blanks`: whether symbols may be erased. Soft ones then have a last value for that."""
        super().__init__()
        self.design, self._blanks = design, blanks
        hidden = design.listener_hidden_size
        self.network = None
        chosen = design.listener_network
        if chosen in GATES:
            sizes = design.vocab_size, design.listener_embedding, hidden
            self.add_module(chosen, Recurrent(copies, chosen, *sizes, embedding_start(design)))
        elif chosen == "mlp":
            self.reader = MessageReader(copies, design)
        else:
            kind = (
                TransformerListener if chosen == "transformer" else design.maker("listener_network")
            )
            self.network = Copies(copies, kind, design.sizes(by_listener=True))
        self.encoder: Any = (
            build_encoder(copies, design, by_listener=True) if design.n_candidates else None
        )
        n_logits = len(design.answer_sizes) * max(design.answer_sizes)
        self.head = Linear(copies, hidden, self.encoder.size if self.encoder else n_logits)

    def forward(
        self,
        messages: Tensor,
        candidates: dict[str, Tensor] | None,
        targets: dict[str, Tensor] | None = None,
        places: Tensor | None = None,
        every_position: bool = False,
    ) -> Tensor:
        """Logits `[copy, round, ending, entry, value]`.

        Hard messages have one ending. Soft ones that may end early have one for each position,
        as all have with `every_position`.
        The parts of `candidates` are `[copy, round × candidate, ...]`. With `places`, they are one
        set for all rounds, in which each round puts its target at its place.
        """
        states = self.read(messages, every_position)
        if self.encoder is None:
            return self.answer(states, None)
        if places is None:
            return self.answer(states, self.encoder(candidates).unflatten(1, (states.shape[1], -1)))
        assert candidates is not None
        assert targets is not None
        # Encoded together, so that batch statistics do not single the targets out.
        both = {name: torch.cat([part, targets[name]], dim=1) for name, part in candidates.items()}
        pool, own = self.encoder(both).split([self.design.n_candidates, states.shape[1]], dim=1)
        queries = self.head(states)
        logits = product(queries.flatten(1, 2), pool.mT).unflatten(1, queries.shape[1:3])
        is_target = places[..., None, None] == torch.arange(pool.shape[1], device=places.device)
        logits = torch.where(is_target, (queries * own[:, :, None]).sum(-1, keepdim=True), logits)
        return logits.to(self.head.weight.dtype).unsqueeze(-2)

    def read(self, messages: Tensor, every_position: bool = False) -> Tensor:
        """States `[copy, round, ending, hidden]`."""
        if self.design.appended_symbol:
            messages = F.pad(messages, (0, 1))
        if self.design.listener_network == "mlp":
            return self.reader(messages, every_position)
        if self.network is not None:
            return self._read_by_module(self.network, messages, every_position)
        if messages.is_floating_point():
            return self._read_soft(messages, every_position or self.design.eos)
        return self._read_hard(messages, every_position)

    def answer(self, states: Tensor, candidates: Tensor | None) -> Tensor:
        output = self.head(states)
        if candidates is not None:
            fits = (output @ candidates.mT).to(self.head.weight.dtype)
            labels = len(self.design.answer_sizes) > 1  # each candidate is in or out
            return F.pad(fits[..., None], (1, 0)) if labels else fits.unsqueeze(-2)
        sizes = self.design.answer_sizes
        logits = output.to(self.head.weight.dtype).unflatten(-1, (len(sizes), max(sizes)))
        if min(sizes) == max(sizes):
            return logits
        values = torch.arange(max(sizes), device=logits.device)
        return logits.masked_fill(torch.stack([values >= size for size in sizes]), -1e30)

    def _cell(self) -> Cell:
        return Cell(getattr(self, self.design.listener_network), self._blanks)

    def _read_by_module(self, network: Copies, messages: Tensor, every: bool) -> Tensor:
        hot, axes = one_hot(messages, self.design.vocab_size), "[round, position, hidden_size]"
        shape = (*hot.shape[1:3], self.design.listener_hidden_size)
        reads, soft, eos = network.each(len(hot)), messages.is_floating_point(), self.design.eos
        last = (messages[..., :-1] != EOS).sum(-1, keepdim=True) if eos and not soft else None
        if network.kind is TransformerListener and not (every or (soft and eos)):
            ends = [None] * len(reads) if last is None else last[..., 0].unbind()
            calls = zip(reads, hot.unbind(), ends, strict=True)
            return torch.stack([read(one, False, end) for read, one, end in calls])
        pairs = zip(reads, hot.unbind(), strict=True)
        states = torch.stack([network.checked(read(one), shape, axes) for read, one in pairs])
        if last is None:
            return states if every or eos else states[:, :, -1:]
        places = torch.arange(shape[1], device=last.device).minimum(last) if every else last
        return states.take_along_dim(places[..., None], dim=2)

    def _read_soft(self, messages: Tensor, every: bool) -> Tensor:
        copies, rounds, length, _ = messages.shape
        cell = self._cell()
        rows, weight = cell.symbols(messages.flatten(1, 2))
        states = [cell.state_of(rows.new_zeros((copies, rounds, cell.width)))]
        for symbol in rows.unflatten(1, (rounds, length)).unbind(2):
            states.append(cell.step(Input(symbol, weight), cell.recur(states[-1]), states[-1]))
        return cell.output(torch.stack(states[1:] if every else states[-1:], dim=2))

    def _read_hard(self, messages: Tensor, every: bool) -> Tensor:
        """A state depends on the prefix alone, and short prefixes are fewer than the rounds.

        So the first levels of the prefix tree are computed whole, and each round then picks up
        from its own prefix. Every shape is fixed, which suits a GPU too.
        """
        copies, rounds, length = messages.shape
        size, cell = self.design.vocab_size + self._blanks, self._cell()
        messages = messages % size if self._blanks else messages
        depth = sum(size**level <= rounds for level in range(1, length + 1))
        states = []
        prefixes = torch.zeros_like(messages[..., 0])
        for position in range(depth):
            prefixes = prefixes * size + messages[..., position]

        state = cell.state_of(self.head.weight.new_zeros((copies, 1, cell.width)))
        for position in range(length):
            recurrent = cell.recur(state)
            if position < depth:
                nodes = torch.arange(size ** (position + 1), device=messages.device)
                parents, symbols = (x.expand(copies, -1) for x in (nodes // size, nodes % size))
                before = parents % size
            else:
                parents, symbols = prefixes, messages[..., position]
                before = messages[..., position - 1]
            shared = parents if position <= depth else None
            updated = cell.step(cell.symbols(symbols), recurrent, state, shared)
            if self.design.eos and position > 0:
                ended = state if shared is None else take_rows(state, shared)
                updated = torch.where(before[..., None] == EOS, ended, updated)
            state = updated
            if every or position + 1 == length:
                whole = position < depth
                own = (
                    take_rows(state, prefixes // size ** (depth - position - 1)) if whole else state
                )
                states.append(cell.output(own))
        return torch.stack(states, dim=2) if every else states[0][:, :, None]


def build_listener(copies: int, design: Architecture, blanks: bool) -> Any:
    return (
        Responder(copies, design, "listener")
        if design.action_sizes
        else Listener(copies, design, blanks)
    )
