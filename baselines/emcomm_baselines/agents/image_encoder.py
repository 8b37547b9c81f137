"""The papers' two-layer convolutional encoders."""

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from emcomm_baselines.agents.stacked import BatchNorm, Stacked, uniform


class Design(NamedTuple):
    channels: tuple[int, int]
    kernel: int
    pools: tuple[int, int]
    batch_norm: bool


CNNS = {
    "multi-entity": Design((2, 4), 3, (2, 4), batch_norm=True),
    "one-to-many": Design((8, 8), 8, (2, 2), batch_norm=False),
}


class ConvBlock(Stacked):
    """Convolution with same padding, batch norm if asked for, ReLU and max pooling."""

    def __init__(self, copies: int, n_in: int, n_out: int, pool: int, design: Design) -> None:
        super().__init__(copies)
        start = uniform((n_in * design.kernel**2) ** -0.5)
        self.add("weight", (n_out, n_in, design.kernel, design.kernel), start)
        self.add("bias", (n_out,), start)
        self.norm = BatchNorm(copies, n_out) if design.batch_norm else None
        self._pool = pool

    def forward(self, images: Tensor) -> Tensor:
        weight, bias = self.weight.flatten(0, 1), self.bias.flatten()
        images = F.conv2d(images, weight, bias, padding="same", groups=len(self.weight))
        if self.norm is not None:
            images = self.norm.over_channels(images)
        return F.max_pool2d(images, self._pool).relu()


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
        copies, count = view["image"].shape[:2]
        images = view["image"].permute(1, 0, 4, 2, 3).flatten(1, 2).to(torch.float32) / 255
        return self.blocks(images).reshape(count, copies, self.size).transpose(0, 1)
