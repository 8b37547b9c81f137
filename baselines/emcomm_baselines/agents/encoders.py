"""From a view of items, `[copy, item, ...]`, to one vector for each."""

from typing import Any

from torch import Tensor, nn

from emcomm_baselines.agents.architecture import Architecture
from emcomm_baselines.agents.graph_encoder import GraphEncoder
from emcomm_baselines.agents.image_encoder import CNNS, ImageEncoder
from emcomm_baselines.agents.stacked import BatchNorm, Linear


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


class Informed(nn.Module):
    """The two 1×1 convolutions that the multi-entity paper's code puts after the encoder."""

    def __init__(self, copies: int, encoder: Any, width: int) -> None:
        super().__init__()
        self.size = encoder.size
        self.encoder = encoder
        self.mix = nn.Sequential(
            *(Linear(copies, 1, width, bias=False), BatchNorm(copies, width), nn.Tanh()),
            *(Linear(copies, width, 1, bias=False), BatchNorm(copies, 1), nn.Tanh()),
        )

    def forward(self, view: dict[str, Tensor]) -> Tensor:
        return self.mix(self.encoder(view)[..., None]).squeeze(-1)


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
