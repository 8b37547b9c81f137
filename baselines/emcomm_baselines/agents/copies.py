"""An ordinary PyTorch module, as a stack of independent copies."""

from collections.abc import Callable
from functools import partial
from typing import Any, Self

import torch
from torch import Tensor, nn

from emcomm_baselines.agents.stacked import Stacked


class Copies(Stacked):
    """Holds every copy's weights, and lends each set in turn to one instance of the module."""

    def __init__(self, copies: int, kind: Any, *arguments: Any) -> None:
        super().__init__(copies)
        if not callable(kind):
            raise TypeError(f"expected a subclass of torch.nn.Module, not {kind!r}")
        self.kind, self._arguments = kind, arguments
        self._instance = [self._fresh(0)]  # in a list, so that its own weights are not registered
        for name, tensor in _tensors(self._instance[0]).items():
            stack = tensor.detach().new_zeros((copies, *tensor.shape))
            if tensor.requires_grad:
                self.register_parameter(name, nn.Parameter(stack))
            else:
                self.register_buffer(name, stack)
        self._names = {name: name[1:].replace("/", ".") for name in _tensors(self._instance[0])}

    def _fresh(self, seed: int) -> nn.Module:
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(seed)
            module = self.kind(*self._arguments)
        if not isinstance(module, nn.Module):
            raise TypeError(f"expected a subclass of torch.nn.Module, not {self.kind!r}")
        return module

    def refill(self, copy: int, generator: torch.Generator) -> None:
        fresh = self._fresh(int(torch.randint(2**62, (), generator=generator)))
        for name, tensor in _tensors(fresh).items():
            getattr(self, name)[copy] = tensor

    def train(self, mode: bool = True) -> Self:
        self._instance[0].train(mode)
        return super().train(mode)

    def each(self, count: int) -> list[Callable[..., Any]]:
        """A function for each of the `count` copies that are in place."""
        stacks = {own: getattr(self, name).unbind() for name, own in self._names.items()}
        return [
            partial(self._call, {name: stack[i] for name, stack in stacks.items()})
            for i in range(count)
        ]

    def _call(self, weights: dict[str, Tensor], *inputs: Any) -> Any:
        return torch.func.functional_call(self._instance[0], weights, inputs)

    def checked(self, output: Any, shape: tuple[int, ...], axes: str) -> Tensor:
        if not isinstance(output, Tensor) or output.shape != shape:
            found = list(output.shape) if isinstance(output, Tensor) else type(output).__name__
            name = type(getattr(self._instance[0], "module", self._instance[0])).__name__
            raise ValueError(f"{name} must give {axes} = {list(shape)}, not {found}")
        return output


def _tensors(module: nn.Module) -> dict[str, Tensor]:
    named = [*module.named_parameters(), *module.named_buffers()]
    # A registered name can have no dot, and must not hide an attribute of the stack.
    return {f"/{name.replace('.', '/')}": tensor for name, tensor in named}
