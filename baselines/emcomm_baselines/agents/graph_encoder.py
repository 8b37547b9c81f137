"""Two-layer GCN and GATv2 encoders on dense graphs, equal to PyTorch Geometric's layers.

Graphs of a few nodes run far faster as dense arrays than as edge lists.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from emcomm_baselines.agents.stacked import (
    BatchNorm,
    Fill,
    Linear,
    Stacked,
    constant,
    matmul,
    normal,
    uniform,
)

_NODE_EMBEDDING = 52


def _glorot(n_in: int, n_out: int) -> Fill:
    return uniform((6 / (n_in + n_out)) ** 0.5)


class GCNLayer(Stacked):
    def __init__(self, copies: int, n_in: int, n_out: int) -> None:
        super().__init__(copies)
        self.linear = Linear(copies, n_in, n_out, bias=False, fill=_glorot(n_in, n_out))
        self.add("bias", (1, 1, n_out), constant(0))

    @staticmethod
    def wiring(graphs: dict[str, Tensor]) -> Tensor:
        """`[..., target, source]` weights, with self-loops and symmetric normalisation."""
        edges = graphs["adjacency"].mT + torch.diag_embed(graphs["node_mask"])
        scale = edges.sum(-1, keepdim=True).clamp(min=1).rsqrt()
        return edges * scale * scale.mT

    def forward(self, nodes: Tensor, wiring: Tensor, embed: Linear | None = None) -> Tensor:
        return matmul(wiring, self.linear(nodes, after=embed)) + self.bias


class GATv2Layer(Stacked):
    def __init__(self, copies: int, n_in: int, n_out: int, edge_size: int) -> None:
        super().__init__(copies)
        self.ends = Linear(copies, n_in, 2 * n_out, fill=_glorot(n_in, n_out))  # source, target
        self.edge = Linear(copies, edge_size, n_out, bias=False, fill=_glorot(edge_size, n_out))
        self.attention = Linear(copies, n_out, 1, bias=False, fill=_glorot(1, n_out))
        self.add("bias", (1, 1, n_out), constant(0))

    @staticmethod
    def wiring(graphs: dict[str, Tensor]) -> tuple[Tensor, Tensor]:
        """`[..., source, target]` features and log masks. A self-loop has the mean in-edge."""
        edges, features = graphs["adjacency"], graphs["edge_features"]
        loops = torch.eye(edges.shape[-1], device=edges.device)
        incoming = edges.sum(-2, keepdim=True).clamp(min=1)[..., None]
        features = features + loops[..., None] * features.sum(-3, keepdim=True) / incoming
        return features, (edges + loops).log()[..., None]

    def forward(
        self, nodes: Tensor, wiring: tuple[Tensor, Tensor], embed: Linear | None = None
    ) -> Tensor:
        features, mask = wiring
        sources, targets = self.ends(nodes, after=embed).chunk(2, dim=-1)
        sources = sources.unsqueeze(-2)
        pairs = F.leaky_relu(self.edge(features) + sources + targets.unsqueeze(-3), 0.2)
        weights = (self.attention(pairs) + mask).softmax(dim=-3)
        return (weights * sources).sum(-3) + self.bias


class GraphEncoder(nn.Module):
    """As in the multi-entity paper's code: GATv2 where edges have features, and GCN elsewhere."""

    def __init__(
        self, copies: int, part_shapes: dict[str, list[int]], size: int, padded: bool
    ) -> None:
        super().__init__()
        self.size, self._padded = size, padded
        n_features = part_shapes["nodes"][-1]
        widths = [(_NODE_EMBEDDING, max(size // 2, 1)), (max(size // 2, 1), size)]
        layers: list[GCNLayer] | list[GATv2Layer]
        if "edge_features" in part_shapes:
            self.embed = Linear(copies, n_features, _NODE_EMBEDDING, bias=False, fill=normal(1))
            layers = [GATv2Layer(copies, *w, part_shapes["edge_features"][-1]) for w in widths]
        else:
            self.embed = Linear(copies, n_features, _NODE_EMBEDDING)
            layers = [GCNLayer(copies, *w) for w in widths]
        self._wiring = layers[0].wiring
        self.layers = nn.ModuleList(layers)
        self.norms = nn.ModuleList(BatchNorm(copies, width) for _, width in widths)
        self.gate = Linear(copies, size, 1)

    def forward(self, graphs: dict[str, Tensor]) -> Tensor:
        wiring, nodes = self._wiring(graphs), graphs["nodes"]
        present = graphs["node_mask"] if self._padded else None
        for layer, norm, embed in zip(self.layers, self.norms, (self.embed, None), strict=True):
            nodes = F.leaky_relu(norm(layer(nodes, wiring, embed), present))
        weights = (self.gate(nodes) + graphs["node_mask"].log()[..., None]).softmax(dim=-2)
        return (weights * nodes).sum(-2)
