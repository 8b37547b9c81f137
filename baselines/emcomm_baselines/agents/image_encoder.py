"""Two-layer convolutional encoders: the papers', and a compact one of ours."""

import math
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from emcomm_baselines.agents.stacked import BatchNorm, Stacked, eager_on_cpu, uniform
from emcomm_envs.arrays import Table


class Design(NamedTuple):
    channels: tuple[int, int]
    kernel: int
    pools: tuple[int, int]
    batch_norm: bool
    """With ReLU. Without, the pixels are centred and pooling is the only nonlinearity, as the
    one-to-many paper describes it: with a ReLU, its speaker never started to learn."""
    feature_scale: float | None = None
    """The deviation that each feature is normalised to. Hundreds of positive features move a
    speaker's first state so far at each step that it stops exploring."""


CNNS = {
    "multi-entity": Design((2, 4), 3, (2, 4), batch_norm=True),
    "one-to-many": Design((8, 8), 8, (2, 2), batch_norm=False),
    "compact": Design((4, 8), 3, (4, 2), batch_norm=True, feature_scale=0.15),
}


class ConvBlock(Stacked):
    """Convolution with same padding, max pooling, and batch norm with ReLU if asked for.

    Kernels for so few channels leave most of a vector unit idle. So each place in a 2×2 window
    becomes a channel of its own, in the input and the output of one wider convolution.
    """

    def __init__(self, copies: int, n_in: int, n_out: int, pool: int, design: Design) -> None:
        super().__init__(copies)
        kernel = design.kernel
        start = uniform((n_in * kernel**2) ** -0.5)
        self.add("weight", (n_out, n_in, kernel, kernel), start)
        self.add("bias", (n_out,), start)
        self.norm = BatchNorm(copies, n_out) if design.batch_norm else None
        self._pool, self._kernel = pool, kernel
        taps = torch.eye(kernel**2).view(-1, kernel, kernel)
        shifted = [F.pad(taps, (x, 1 - x, y, 1 - y)) for y in range(2) for x in range(2)]
        self._shifts = Table(torch.stack(shifted).flatten(2))

    def forward(self, images: Tensor) -> Tensor:
        norm = self.norm
        if norm is None:
            return self._pooled_again(_largest(self._convolved(images, self.weight, self.bias)))
        # Batch norm keeps or reverses the order of a channel's values. With the reversed channels
        # negated, it can follow the pooling and meet far fewer of them.
        signs = torch.where(norm.weight < 0, -1, 1)
        maps = self._convolved(images, self.weight * signs[..., None, None, None]).to(self.bias)
        if self.training:
            pooled, mean, variance = (_Centred.apply if eager_on_cpu(maps) else _centred)(maps)
            count = maps.numel() // signs.numel()
            norm.remember(mean.view_as(signs) * signs + self.bias, variance, count)
        else:
            mean, variance = (norm.running_mean - self.bias) * signs, norm.running_var
            pooled = maps.amax(2) - mean.view(-1, 1, 1)
        pooled = self._pooled_again(pooled)
        scale = norm.weight * signs * torch.rsqrt(variance.view_as(signs) + 1e-5)
        return torch.addcmul(norm.bias.reshape(-1, 1, 1), pooled, scale.view(-1, 1, 1)).relu_()

    def _pooled_again(self, maps: Tensor) -> Tensor:
        return F.max_pool2d(maps, self._pool // 2) if self._pool > 2 else maps

    def _convolved(self, images: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
        """`[image, channel, place in a 2×2 window, window's row, window's column]`"""
        kernel, copies = self._kernel, len(weight)
        weight = weight.flatten(0, 1).flatten(2)[:, None] @ self._shifts.like(images)
        weight = weight.flatten(0, 1).unflatten(-1, (kernel + 1, kernel + 1))
        bias = None if bias is None else bias.reshape(-1, 1).expand(-1, 4).flatten()
        before, odd = (kernel - 1) // 2, 1 - kernel % 2
        if images.requires_grad:  # a strided convolution's input gradient is several times slower
            images = F.pixel_unshuffle(F.pad(images, (before, before + 2 * odd) * 2), 2)
            weight = F.pixel_unshuffle(F.pad(weight, (0, odd) * 2), 2)
            maps = F.conv2d(images, weight, bias, groups=copies)
        else:
            images = F.pad(images, (0, 1, 0, 1)) if odd else images
            if eager_on_cpu(images) and weight.shape[1] == 1:  # its gradient is ten times as fast
                weight = weight.to(memory_format=torch.channels_last)
            maps = F.conv2d(images, weight, bias, 2, before, groups=copies).contiguous()
        return maps.unflatten(1, (-1, 4))


def _centred(maps: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Each window's maximum less its channel's mean, and the channels' means and variances."""
    variance, mean = torch.var_mean(maps, (0, 2, 3, 4), correction=0)
    return maps.amax(2) - mean[:, None, None], mean, variance


class _Centred(torch.autograd.Function):
    """`_centred` in a few vectorised passes over memory. It overwrites the maps."""

    @staticmethod
    def forward(ctx: Any, maps: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        maps = maps.data
        mean = maps.flatten(2).mean(2).mean(0)
        lengths = torch.linalg.vector_norm(maps.sub_(mean.view(-1, 1, 1, 1)).flatten(3), dim=3)
        pooled = maps.amax(2)
        ctx.save_for_backward(maps, pooled)
        ctx.mark_non_differentiable(mean)
        return pooled, mean, lengths.square().mean((0, 2)) / pooled[0, 0].numel()

    @staticmethod
    def backward(ctx: Any, grad: Tensor, _: Tensor, grad_variance: Tensor) -> Tensor:
        maps, pooled = ctx.saved_tensors
        count, each = maps.numel() // maps.shape[1], (-1, 1, 1, 1)
        won = torch.eq(maps, pooled.unsqueeze(2), out=torch.empty_like(maps))
        shift, slope = grad.sum((2, 3)).sum(0) / -count, 2 * grad_variance / count
        torch.addcmul(shift.view(each), maps, slope.view(each), out=maps)
        return maps.addcmul_(won, grad.unsqueeze(2) / won.sum(2, keepdim=True))


def _largest(maps: Tensor) -> Tensor:
    if not eager_on_cpu(maps):
        return maps.amax(2)
    # The same maximum, through the one kernel that vectorises it together with its gradient.
    count, channels, places, height, width = maps.shape
    columns = maps.reshape(count * channels, 1, places, height * width).permute(0, 3, 1, 2)
    return F.max_pool2d(columns, (1, places)).reshape(count, channels, height, width)


class ImageEncoder(nn.Module):
    def __init__(self, copies: int, shape: list[int], design: Design) -> None:
        super().__init__()
        height, width, colours = shape
        inputs = (colours, design.channels[0])
        sizes = zip(inputs, design.channels, design.pools, strict=True)
        self.blocks = nn.Sequential(*(ConvBlock(copies, *size, design) for size in sizes))
        shrink = math.prod(design.pools)
        self.size = design.channels[1] * (height // shrink) * (width // shrink)
        self._scale = design.feature_scale
        self.norm = BatchNorm(copies, self.size) if self._scale else None

    def forward(self, view: dict[str, Tensor]) -> Tensor:
        pixels = view["image"]
        if eager_on_cpu(pixels) and self.blocks[0].norm is None:  # a few at a time stay in cache
            return torch.cat([self._encode(few) for few in pixels.split(128, dim=1)], dim=1)
        features = self._encode(pixels)
        return features if self.norm is None else self.norm(features) * self._scale

    def _encode(self, pixels: Tensor) -> Tensor:
        copies, count = pixels.shape[:2]
        pixels = pixels.permute(1, 0, 4, 2, 3).flatten(1, 2)
        images = pixels.to(torch.float32, memory_format=torch.contiguous_format).div_(255)
        if self.blocks[0].norm is None:
            images = images.sub_(0.5).mul_(4)
        return self.blocks(images).reshape(count, copies, self.size).transpose(0, 1)
