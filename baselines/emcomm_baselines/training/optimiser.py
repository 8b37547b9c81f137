"""Adam with a separate state for each copy of an agent, so that one can start afresh."""

import torch
from torch import Tensor, nn
from torch.optim.adam import adam

_ALIGNMENT = 64  # floats: matrix kernels want each weight on a 256-byte boundary


class StackedAdam:
    """Moves the parameters into one buffer with a row for each copy, which one kernel updates."""

    def __init__(self, parameters: dict[str, nn.Parameter], learning_rates: list[float]) -> None:
        """One learning rate for each copy."""
        self.parameters = list(parameters.values())
        first = self.parameters[0]
        widths = [-(-p[0].numel() // _ALIGNMENT) * _ALIGNMENT for p in self.parameters]
        self.values, grads, self._mean, self._square = first.new_zeros(4, len(first), sum(widths))
        self._steps = first.new_zeros(len(first))
        buffers = (self.values, grads, self._mean, self._square, self._steps)
        self._rows: dict[float, list[list[Tensor]]] = {}
        for copy, rate in enumerate(learning_rates):
            for rows, buffer in zip(
                self._rows.setdefault(rate, [[] for _ in buffers]), buffers, strict=True
            ):
                rows.append(buffer[copy])

        def views(buffer: Tensor) -> list[Tensor]:
            pieces = zip(buffer.split(widths, dim=1), self.parameters, strict=True)
            return [piece[:, : p[0].numel()].view(p.shape) for piece, p in pieces]

        for parameter, view in zip(self.parameters, views(self.values), strict=True):
            parameter.data = view.copy_(parameter.data)
        self._grads = views(grads)
        self.state = {"steps": self._steps}
        for kind, buffer in (("mean", self._mean), ("square", self._square)):
            names = (f"{kind}.{name}" for name in parameters)
            self.state |= dict(zip(names, views(buffer), strict=True))

    @torch.no_grad()
    def step(self, grads: tuple[Tensor, ...]) -> None:
        torch._foreach_copy_(self._grads, grads)
        for rate, (values, gradients, means, squares, steps) in self._rows.items():
            adam(
                *(values, gradients, means, squares, [], steps),
                fused=True,
                capturable=self.values.is_cuda,
                amsgrad=False,
                beta1=0.9,
                beta2=0.999,
                lr=rate,
                weight_decay=0.0,
                eps=1e-8,
                maximize=False,
            )

    def forget(self, copies: slice) -> None:
        for buffer in (self._mean, self._square, self._steps):
            buffer[copies] = 0
