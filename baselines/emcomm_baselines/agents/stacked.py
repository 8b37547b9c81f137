"""Layers that hold many independent copies of their weights, one for each agent and seed.

Weights and inputs alike have the copies on their first axis, so one batched product serves all.
"""

import platform
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.utils.checkpoint import checkpoint

Fill = Callable[[Tensor, torch.Generator], Tensor]

_HAS_ONEDNN = torch.backends.mkldnn.is_available() and platform.machine() in ("x86_64", "AMD64")
_HAS_BFLOAT16 = _HAS_ONEDNN and torch.ops.mkldnn._is_mkldnn_bf16_supported()
_ONEDNN_MIN_WORK = 2**22
_THIN = 4


def uniform(bound: float) -> Fill:
    return lambda blank, generator: blank.uniform_(-bound, bound, generator=generator)


def normal(deviation: float) -> Fill:
    return lambda blank, generator: blank.normal_(0, deviation, generator=generator)


def constant(value: float) -> Fill:
    return lambda blank, generator: blank.fill_(value)


class Stacked(nn.Module):
    """A module that knows how each of its tensors starts, so that one copy can start afresh."""

    def __init__(self, copies: int) -> None:
        super().__init__()
        self.copies = copies
        self.fills: dict[str, Fill] = {}

    def add(self, name: str, shape: tuple[int, ...], fill: Fill, trained: bool = True) -> None:
        blank = torch.zeros(self.copies, *shape)
        if trained:
            self.register_parameter(name, nn.Parameter(blank))
        else:
            self.register_buffer(name, blank)
        self.fills[name] = fill

    def refill(self, copy: int, generator: torch.Generator) -> None:
        for name, fill in self.fills.items():
            tensor = getattr(self, name)[copy]
            tensor.copy_(fill(torch.empty(tensor.shape), generator))

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any: ...  # whatever `add` registers


@torch.no_grad()
def initialise(module: nn.Module, copy: int, seed: int) -> None:
    """Draw one copy's weights. They depend on the seed alone, not on the device or other copies."""
    generator = torch.Generator().manual_seed(seed)
    for layer in module.modules():
        if isinstance(layer, Stacked):
            layer.refill(copy, generator)


def copy_by_copy(module: nn.Module, *inputs: Any, remembered: int, **how: Any) -> Tensor:
    """`module(*inputs)`, one copy at a time: on a CPU, large activations then stay in cache.

    Past the first `remembered` copies, activations are computed again for the backward pass.
    """
    named = [*module.named_parameters(), *module.named_buffers()]
    pieces = {name: tensor.split(1) for name, tensor in named}

    def part(value: Any, i: int) -> Any:
        if isinstance(value, dict):
            return {name: tensor[i : i + 1] for name, tensor in value.items()}
        return None if value is None else value[i : i + 1]

    def call(i: int) -> Tensor:
        weights = {name: piece[i] for name, piece in pieces.items()}
        return torch.func.functional_call(module, weights, tuple(part(x, i) for x in inputs), how)

    stateful = any(True for _ in module.buffers())  # batch norm would count its batch twice
    outputs = [
        call(i) if i < remembered or stateful else checkpoint(call, i, use_reentrant=False)
        for i in range(len(inputs[0]))
    ]
    return torch.cat(outputs)


def eager_on_cpu(tensor: Tensor) -> bool:
    return tensor.device.type == "cpu" and not torch.compiler.is_compiling()


def compiled_on_cpu(tensor: Tensor) -> bool:
    return tensor.device.type == "cpu" and torch.compiler.is_compiling()


def compiled_on_gpu(tensor: Tensor) -> bool:
    return tensor.device.type != "cpu" and torch.compiler.is_compiling()


def matmul(x: Tensor, y: Tensor) -> Tensor:
    """`x @ y`. A thin one is spelt out for a compiler, which fuses it with its neighbours."""
    if compiled_on_cpu(x) and min(y.shape[-2:]) <= _THIN:
        if y.shape[-2] <= _THIN:
            pairs = zip(x.unbind(-1), y.unbind(-2), strict=True)
            terms = [a[..., None] * b[..., None, :] for a, b in pairs]
            return sum(terms[1:], terms[0])
        return (x[..., None, :] * y.mT[..., None, :, :]).sum(-1)
    return x @ y


def for_products(x: Tensor) -> Tensor:
    """In the precision of autocast, which does not reach into our own autograd functions."""
    return x.bfloat16() if x.is_cpu and torch.is_autocast_enabled("cpu") else x


def product(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """`x @ weight + bias` for `[copy, row, in]`, `[copy, in, out]` and `[copy, 1, out]`."""
    if (
        eager_on_cpu(x)
        and _HAS_ONEDNN
        and x.dtype != torch.float64
        and (_HAS_BFLOAT16 or not torch.is_autocast_enabled("cpu"))
        and x.shape[1] * x.shape[2] * weight.shape[2] >= _ONEDNN_MIN_WORK
    ):
        return _OneDnnProduct.apply(
            *(y if y is None else for_products(y) for y in (x, weight, bias))
        )
    n_in, n_out = weight.shape[1:]
    more_in, more_out = -n_in % 8, -n_out % 8
    if compiled_on_cpu(x) and min(n_in, n_out) <= _THIN:
        return matmul(x, weight) if bias is None else matmul(x, weight) + bias
    if compiled_on_gpu(x) and x.shape[1] >= 512 and more_in + more_out:
        # Tensor cores want multiples of 8.
        x, weight = F.pad(x, (0, more_in)), F.pad(weight, (0, more_out, 0, more_in))
        output = torch.bmm(x, weight)[..., :n_out]
        return output if bias is None else output + bias.to(output.dtype)
    return torch.bmm(x, weight) if bias is None else torch.baddbmm(bias, x, weight)


def _onednn(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    outputs = [
        torch.ops.mkldnn._linear_pointwise(
            x[i], weight[i].T, None if bias is None else bias[i, 0], "none", [], ""
        )
        for i in range(len(x))
    ]
    return outputs[0][None] if len(outputs) == 1 else torch.stack(outputs)


def _transposed(x: Tensor) -> Tensor:
    return x.unsqueeze(2).permute(0, 3, 1, 2).contiguous().squeeze(-1)  # 4-D copies use every core


class _OneDnnProduct(torch.autograd.Function):
    """The same arithmetic through oneDNN, which on AMD runs at twice the rate of MKL."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        ctx.save_for_backward(x, weight)
        # Detached from the view that `_onednn` returns, so that callers may write into it.
        return _onednn(x, weight, bias).detach()

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        x, weight = ctx.saved_tensors
        needs_x, needs_weight, needs_bias = ctx.needs_input_grad
        grad = grad.contiguous()
        return (
            _onednn(grad, weight.mT) if needs_x else None,
            _onednn(_transposed(x), grad) if needs_weight else None,
            grad.sum(1, keepdim=True) if needs_bias else None,
        )


class Linear(Stacked):
    """Starts as `torch.nn.Linear` does, unless `fill` is given. Acts on the last axis."""

    def __init__(
        self, copies: int, n_in: int, n_out: int, bias: bool = True, fill: Fill | None = None
    ) -> None:
        super().__init__(copies)
        self.add("weight", (n_in, n_out), fill or uniform(n_in**-0.5))
        if bias:
            self.add("bias", (1, n_out), uniform(n_in**-0.5))
        else:
            self.bias: Any = None

    def forward(self, x: Tensor, after: "Linear | None" = None) -> Tensor:
        """`self(x)`, or `self(after(x))` by the product of the two weights."""
        weight, bias = self.weight, self.bias
        if after is not None:
            bias = bias if after.bias is None else product(after.bias, weight, bias)
            weight = torch.bmm(after.weight, weight)
        if x.shape[-1] > weight.shape[1]:  # a recurrent state with idle units
            weight = F.pad(weight, (0, 0, 0, x.shape[-1] - weight.shape[1]))
        if x.ndim == 3:
            return product(x, weight, bias)
        return product(x.flatten(1, -2), weight, bias).unflatten(1, x.shape[1:-1])


class BatchNorm(Stacked):
    """Over the last axis. Each copy has its own statistics, and evaluation uses stored ones."""

    def __init__(self, copies: int, channels: int) -> None:
        super().__init__(copies)
        self.add("weight", (channels,), constant(1))
        self.add("bias", (channels,), constant(0))
        self.add("running_mean", (channels,), constant(0), trained=False)
        self.add("running_var", (channels,), constant(1), trained=False)

    def forward(self, x: Tensor, present: Tensor | None = None) -> Tensor:
        """Rows where `present` is 0 have no say in the statistics."""
        copies, channels = x.shape[0], x.shape[-1]
        if self.training and (present is not None or compiled_on_cpu(x)):
            present = torch.ones_like(x[..., 0]) if present is None else present
            return self._masked(x.flatten(1, -2), present.flatten(1)[..., None]).view(x.shape)
        rows = x if copies == 1 else x.movedim(0, -2)
        tensors = (self.running_mean, self.running_var, self.weight, self.bias)
        mean, variance, weight, bias = (tensor.reshape(-1) for tensor in tensors)
        flat = rows.reshape(-1, copies * channels)
        flat = F.batch_norm(flat, mean, variance, weight, bias, self.training).view(rows.shape)
        return flat if copies == 1 else flat.movedim(-2, 0)

    def _masked(self, x: Tensor, present: Tensor) -> Tensor:
        count = present.sum(1, keepdim=True)
        mean = (x * present).sum(1, keepdim=True) / count
        variance = ((x - mean).square() * present).sum(1, keepdim=True) / count
        self.remember(mean, variance, count)
        scale = self.weight[:, None] * torch.rsqrt(variance + 1e-5)
        return (x - mean) * scale + self.bias[:, None]

    def remember(self, mean: Tensor, variance: Tensor, count: Tensor | int) -> None:
        """Move the stored statistics towards those of a batch of `count` values."""
        unbiased = variance.detach() * count / (count - 1)
        self.running_mean.lerp_(mean.detach().view_as(self.running_mean), 0.1)
        self.running_var.lerp_(unbiased.view_as(self.running_var), 0.1)


def _flat_rows(rows: Tensor, count: int) -> Tensor:
    return (
        rows.flatten(1) + torch.arange(len(rows), device=rows.device)[:, None] * count
    ).flatten()


def take_rows(x: Tensor, rows: Tensor) -> Tensor:
    """`x[copy, rows[copy, ...]]` for every copy."""
    return (
        x.flatten(0, 1).index_select(0, _flat_rows(rows, x.shape[1])).view(*rows.shape, x.shape[-1])
    )


def add_rows(x: Tensor, rows: Tensor, count: int) -> Tensor:
    """The gradient of `take_rows` from `count` rows, summed in float32."""
    places = _flat_rows(rows, count)
    starts = F.pad(places.bincount(minlength=len(x) * count).cumsum(0), (1, -1))
    sums = F.embedding_bag(places.argsort(stable=True), x.flatten(0, 1), starts, mode="sum")
    return sums.view(len(x), count, -1)


def one_hot(symbols: Tensor, size: int) -> Tensor:
    """Soft symbols stay as they are. Anything outside the vocabulary becomes zeros."""
    if symbols.is_floating_point():
        return symbols[..., :size]
    return (symbols[..., None] == torch.arange(size, device=symbols.device)).float()
