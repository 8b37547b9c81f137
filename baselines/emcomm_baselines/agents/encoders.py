"""From a view of items, `[copy, item, ...]`, to one vector for each."""

from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from emcomm_baselines.agents.architecture import Architecture
from emcomm_baselines.agents.copies import Copies
from emcomm_baselines.agents.graph_encoder import GraphEncoder
from emcomm_baselines.agents.image_encoder import CNNS, ImageEncoder
from emcomm_baselines.agents.pyg import PyGEncoder, is_pyg
from emcomm_baselines.agents.stacked import BatchNorm, Linear, Stacked, constant, product, uniform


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
        lines = product(x - mean, 2 * slope, 2 * self.shift)
        mixed = product(lines.sigmoid_(), 2 * self.gather.mT, -self.gather.sum(-1, keepdim=True))
        return self.norm(mixed).tanh().view(encoded.shape)


class Prototypes(nn.Module):
    """For a speaker that sees several items: the mean of the marked ones, beside the others'."""

    def __init__(self, copies: int, encoder: Any, design: Architecture) -> None:
        super().__init__()
        self.size, self._counts = (
            2 * design.hidden_size,
            (design.n_marked, design.n_shown - design.n_marked),
        )
        self.encoder, self.linear = encoder, Linear(copies, encoder.size, design.hidden_size)

    def forward(self, view: dict[str, Tensor]) -> Tensor:
        each = self.linear(self.encoder(view)).relu().unflatten(1, (-1, sum(self._counts)))
        means = torch.cat([x.mean(2) for x in each.split(self._counts, dim=2)], dim=-1)
        return F.layer_norm(means, means.shape[-1:])


class JointEncoder(nn.Module):
    def __init__(self, encoders: list[Any]) -> None:
        super().__init__()
        self.size = sum(encoder.size for encoder in encoders)
        self.encoders = nn.ModuleList(encoders)

    def forward(self, view: dict[str, Tensor]) -> Tensor:
        return torch.cat([encoder(view) for encoder in self.encoders], dim=-1)


class OwnEncoder(Copies):
    """The user's module, from a view's parts `[item, ...]` to `[item, size]`."""

    def __init__(self, copies: int, kind: Any, shapes: dict[str, list[int]], size: int) -> None:
        super().__init__(copies, kind, shapes, size)
        self.size, self._parts = size, list(shapes)

    def forward(self, view: dict[str, Tensor]) -> Tensor:
        copies, count = view[self._parts[0]].shape[:2]
        calls = enumerate(self.each(copies))
        encoded = [encode({name: view[name][i] for name in self._parts}) for i, encode in calls]
        return torch.stack([self.checked(x, (count, self.size), "[item, size]") for x in encoded])


def build_encoder(copies: int, design: Architecture, by_listener: bool) -> Any:
    """For a listener or an informed speaker, the output has `item_embedding` entries; otherwise
    whatever the view gives."""
    shapes, size = design.shapes_seen(by_listener), design.item_embedding
    if design.encoder is not None:
        kind = design.maker("encoder")
        kind = partial(PyGEncoder, kind, design.n_layers) if is_pyg(kind) else kind
        return OwnEncoder(copies, kind, shapes, size)
    encoders: list[Any] = []
    if "nodes" in shapes:
        encoders.append(GraphEncoder(copies, shapes, size, design.padded))
    if "image" in shapes:
        encoders.append(ImageEncoder(copies, shapes["image"], CNNS[design.cnn]))
    if "vector" in shapes:
        encoders.append(VectorEncoder(shapes["vector"][0]))
    if not encoders:
        raise ValueError(f"no built-in encoder reads a view with {list(shapes)}: pass encoder=")
    encoder = encoders[0] if len(encoders) == 1 else JointEncoder(encoders)
    embed = (by_listener or design.informed_speaker) and not isinstance(encoder, GraphEncoder)
    return Projected(copies, encoder, size) if embed else encoder
