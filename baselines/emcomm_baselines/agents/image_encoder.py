"""The papers' two-layer convolutional encoders."""

import math
from typing import NamedTuple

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


CNNS = {
    "multi-entity": Design((2, 4), 3, (2, 4), batch_norm=True),
    "one-to-many": Design((8, 8), 8, (2, 2), batch_norm=False),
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
        kernel, copies = self._kernel, len(self.weight)
        weight = self.weight.flatten(0, 1).flatten(2)[:, None] @ self._shifts.like(images)
        weight = weight.flatten(0, 1).unflatten(-1, (kernel + 1, kernel + 1))
        bias = self.bias.reshape(-1, 1).expand(-1, 4).flatten()
        before, odd = (kernel - 1) // 2, 1 - kernel % 2
        if images.requires_grad:  # a strided convolution's input gradient is several times slower
            images = F.pixel_unshuffle(F.pad(images, (before, before + 2 * odd) * 2), 2)
            weight = F.pixel_unshuffle(F.pad(weight, (0, odd) * 2), 2)
            maps = F.conv2d(images, weight, bias, groups=copies)
        else:
            images = F.pad(images, (0, 1, 0, 1)) if odd else images
            maps = F.conv2d(images, weight, bias, 2, before, groups=copies)
        maps = maps.unflatten(1, (-1, 4))
        if self.norm is not None:
            maps = self.norm.over_channels(maps)
        maps = _largest(maps)
        maps = F.max_pool2d(maps, self._pool // 2) if self._pool > 2 else maps
        return maps if self.norm is None else maps.relu()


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

    def forward(self, view: dict[str, Tensor]) -> Tensor:
        pixels = view["image"]
        if eager_on_cpu(pixels) and self.blocks[0].norm is None:  # a few at a time stay in cache
            return torch.cat([self._encode(few) for few in pixels.split(128, dim=1)], dim=1)
        return self._encode(pixels)

    def _encode(self, pixels: Tensor) -> Tensor:
        copies, count = pixels.shape[:2]
        pixels = pixels.permute(1, 0, 4, 2, 3).flatten(1, 2)
        images = pixels.to(torch.float32, memory_format=torch.contiguous_format).div_(255)
        if self.blocks[0].norm is None:
            images = images.sub_(0.5).mul_(4)
        return self.blocks(images).reshape(count, copies, self.size).transpose(0, 1)
