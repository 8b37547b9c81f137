"""Optimisers with a separate state for each copy of an agent, so that one can start afresh."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.optim.adam import adam
from torch.optim.rmsprop import rmsprop
from torch.optim.sgd import sgd

from emcomm_envs.options import Part, option
from emcomm_envs.settings import Settings

_ALIGNMENT = 64  # floats: matrix kernels want each weight on a 256-byte boundary

Rows = list[Tensor]
"""A flat tensor for each agent."""


class Optimiser(Part):
    """Moves the parameters into one buffer with a row for each agent. Override `update`."""

    slots: tuple[str, ...] = ()
    """The names of what it remembers about each weight. They start at 0."""

    weight_decay: float = option(0.0, "Pulls each weight towards 0, as in torch.optim.", least=0)
    max_grad_norm: float | None = option(
        None, "Each agent's gradient is scaled down to this length at most.", least=1e-12
    )

    def __init__(
        self, config: Settings, parameters: dict[str, nn.Parameter], rates: list[Any]
    ) -> None:
        """One learning rate for each copy, where `None` stands for that of each step."""
        self.take(config)
        self.parameters = list(parameters.values())
        first = self.parameters[0]
        widths = [-(-p[0].numel() // _ALIGNMENT) * _ALIGNMENT for p in self.parameters]
        shape = 2 + len(self.slots), len(first), sum(widths)
        self.values, self._gradients, *memory = first.new_zeros(shape)
        self._memory = [first.new_zeros(len(first)), *memory]
        self._rows: dict[Any, list[Rows]] = {}
        for rate in dict.fromkeys(rates):
            copies = [copy for copy, own in enumerate(rates) if own == rate]
            buffers = self.values, self._gradients, *self._memory
            self._rows[rate] = [[buffer[copy] for copy in copies] for buffer in buffers]

        def views(buffer: Tensor) -> list[Tensor]:
            pieces = zip(buffer.split(widths, dim=1), self.parameters, strict=True)
            return [piece[:, : p[0].numel()].view(p.shape) for piece, p in pieces]

        for parameter, view in zip(self.parameters, views(self.values), strict=True):
            parameter.data = view.copy_(parameter.data)
        self._grads = views(self._gradients)
        self.state = {"steps": self._memory[0]}
        for slot, buffer in zip(self.slots, memory, strict=True):
            names = (f"{slot}.{name}" for name in parameters)
            self.state |= dict(zip(names, views(buffer), strict=True))

    def update(self, rate: float, values: Rows, grads: Rows, steps: Rows, *slots: Rows) -> None:
        """Change `values` and the `slots` in place. `steps` is free for counting updates."""
        raise NotImplementedError

    @torch.no_grad()
    def step(self, grads: tuple[Tensor, ...], usual_rate: float) -> None:
        torch._foreach_copy_(self._grads, grads)
        if self.max_grad_norm is not None:
            norms = self._gradients.norm(dim=1, keepdim=True)
            self._gradients.mul_((self.max_grad_norm / (norms + 1e-6)).clamp(max=1))
        for rate, rows in self._rows.items():
            self.update(usual_rate if rate is None else rate, *rows)

    def forget(self, copies: slice) -> None:
        for buffer in self._memory:
            buffer[copies] = 0


class Adam(Optimiser):
    slots = ("mean", "square")
    decoupled = False

    def update(self, rate: float, values: Rows, grads: Rows, steps: Rows, *slots: Rows) -> None:
        adam(
            *(values, grads, slots[0], slots[1], [], steps),
            fused=True,
            capturable=self.values.is_cuda,
            decoupled_weight_decay=self.decoupled,
            amsgrad=False,
            beta1=0.9,
            beta2=0.999,
            lr=rate,
            weight_decay=self.weight_decay,
            eps=1e-8,
            maximize=False,
        )


class AdamW(Adam):
    weight_decay = 0.01
    decoupled = True


class SGD(Optimiser):
    slots: tuple[str, ...] = ("velocity",)
    momentum: float = option(0.0, "The share of the last update that is kept.", least=0, most=1)

    def update(self, rate: float, values: Rows, grads: Rows, steps: Rows, *slots: Rows) -> None:
        sgd(
            values,
            grads,
            [*slots[0]],
            lr=rate,
            weight_decay=self.weight_decay,
            momentum=self.momentum,
            dampening=0,
            nesterov=False,
            maximize=False,
        )


class RMSprop(SGD):
    slots = ("velocity", "square")

    def update(self, rate: float, values: Rows, grads: Rows, steps: Rows, *slots: Rows) -> None:
        rmsprop(
            *(values, grads, slots[1], [], slots[0], steps),
            capturable=self.values.is_cuda,
            lr=rate,
            weight_decay=self.weight_decay,
            momentum=self.momentum,
            alpha=0.99,
            eps=1e-8,
            centered=False,
        )


OPTIMISERS = {"adam": Adam, "adamw": AdamW, "sgd": SGD, "rmsprop": RMSprop}
