"""From a view of items, `[copy, item, ...]`, to one vector for each."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from emcomm_baselines.agents.architecture import Architecture
from emcomm_baselines.agents.graph_encoder import GraphEncoder
from emcomm_baselines.agents.image_encoder import CNNS, ImageEncoder
from emcomm_baselines.agents.stacked import BatchNorm, Linear, Stacked, constant, uniform


class VectorEncoder(nn.Module):
    def __init__(self, size: int) -> None:
        super().__init__()
        self.size = size

    def forward(self, view: dict[str, Tensor]) -> Tensor:
        return view["vector"]


class Projected(nn.Module):
    def __init__(self, copies: int, encoder: Any, size: int) -> None:
        super().__init__()
        self.size = size
        self.encoder = encoder
        self.linear = Linear(copies, encoder.size, size)

    def forward(self, view: dict[str, Tensor]) -> Tensor:
        return self.linear(self.encoder(view))


class Informed(Stacked):
    """What the multi-entity paper's code puts after the speaker's encoder: a 1×1 convolution to
    `width` channels and one back, each followed by batch norm and tanh."""

    def __init__(self, copies: int, encoder: Any, width: int) -> None:
        super().__init__(copies)
        self.size = encoder.size
        self.encoder = encoder
        self.add("spread", (1, width), uniform(1))
        self.add("scale", (1, width), constant(1))
        self.add("shift", (1, width), constant(0))
        self.add("running", (1, 2), lambda blank, _: blank.copy_(torch.arange(2)), trained=False)
        self.add("gather", (1, width), uniform(width**-0.5))
        self.norm = BatchNorm(copies, 1)

    def forward(self, view: dict[str, Tensor]) -> Tensor:
        encoded = self.encoder(view).to(self.spread.dtype)
        x = encoded.flatten(1)[..., None]
        # Every channel is a multiple of x, so its batch statistics follow from those of x.
        if self.training:
            variance, mean = torch.var_mean(x, dim=1, correction=0, keepdim=True)
            self.running.lerp_(torch.cat([mean, variance], dim=-1).detach(), 0.1)
        else:
            mean, variance = self.running.chunk(2, dim=-1)
        slope = self.scale * self.spread * torch.rsqrt(self.spread.square() * variance + 1e-5)
        # tanh(y) = 2·sigmoid(2y) − 1, which a CPU computes several times faster.
        lines = torch.bmm(
            2 * torch.cat([slope, self.shift], dim=1).mT, F.pad(x - mean, (0, 1), value=1).mT
        )
        mixed = torch.baddbmm(
            -self.gather.sum(-1, keepdim=True), self.gather, lines.sigmoid_(), alpha=2
        )
        return self.norm(mixed.mT).tanh().view(encoded.shape)


def build_encoder(copies: int, design: Architecture, embed: bool) -> Any:
    """With `embed`, the output has `item_embedding` entries; without, whatever the view gives."""
    if design.view == "graph":
        return GraphEncoder(copies, design.part_shapes, design.item_embedding)
    encoder: nn.Module
    if design.view == "image":
        encoder = ImageEncoder(copies, design.part_shapes["image"], CNNS[design.cnn])
    else:
        encoder = VectorEncoder(design.part_shapes["vector"][0])
    return Projected(copies, encoder, design.item_embedding) if embed else encoder
