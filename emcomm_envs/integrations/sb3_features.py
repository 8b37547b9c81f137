"""Stable-Baselines3 features extractors for graphs, images and dialogues."""

from typing import Any

import torch
from gymnasium.spaces import Box, Dict
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from torch import Tensor, nn

from emcomm_envs.envs.graphs import unflatten_graphs

_ITEM_PARTS = ("nodes", "node_mask", "adjacency", "edge_features", "image")


class _GraphNetwork(nn.Module):
    """Two GATv2 layers from PyTorch Geometric, then a sum over nodes."""

    def __init__(self, example: dict[str, Tensor], size: int) -> None:
        from torch_geometric.nn import GATv2Conv

        super().__init__()
        graphs = unflatten_graphs(example)
        labels = graphs["edge_features"].shape[-1] if "edge_features" in graphs else None
        widths = (graphs["nodes"].shape[-1], size)
        self.layers = nn.ModuleList(
            GATv2Conv(n, size, edge_dim=labels, residual=True) for n in widths
        )

    def forward(self, parts: dict[str, Tensor]) -> Tensor:
        graphs = unflatten_graphs(parts)
        mask, nodes = graphs["node_mask"], graphs["nodes"].flatten(0, 1)
        graph, source, target = graphs["adjacency"].nonzero().T
        edges = torch.stack([source, target]) + graph * mask.shape[1]
        labels = (
            graphs["edge_features"][graph, source, target] if "edge_features" in graphs else None
        )
        for layer in self.layers:
            nodes = layer(nodes, edges, labels).tanh()
        return (nodes.unflatten(0, mask.shape) * mask[..., None]).sum(1)


class _ImageNetwork(nn.Module):
    def __init__(self, example: dict[str, Tensor], size: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            *(nn.AdaptiveAvgPool2d(20), nn.Conv2d(example["image"].shape[1], 16, 4, 4), nn.Tanh()),
            *(nn.Flatten(), nn.Linear(16 * 5 * 5, size), nn.Tanh()),
        )

    def forward(self, parts: dict[str, Tensor]) -> Tensor:
        side = parts["image"].shape[-1]  # candidates are squares, one above the other
        return self.layers(
            1 - parts["image"].unflatten(2, (-1, side)).transpose(1, 2).flatten(0, 1)
        )


_NETWORKS: dict[str, Any] = {"nodes": _GraphNetwork, "image": _ImageNetwork}


class _RoleFeatures(nn.Module):
    def __init__(self, example: dict[str, Tensor], size: int) -> None:
        super().__init__()
        self.size = size
        networks = [kind(example, size) for name, kind in _NETWORKS.items() if name in example]
        self.items = networks[0] if networks else None
        self.second_view = networks[1] if len(networks) > 1 else None
        hears = self.items is not None and "message" in example
        self.message = nn.Linear(example["message"].shape[1], size) if hears else None

    def forward(self, parts: dict[str, Tensor]) -> Tensor:
        features = [part for name, part in parts.items() if name not in _ITEM_PARTS]
        if self.items is None:
            return torch.cat(features, dim=1)
        items = self.items(parts) + (self.second_view(parts) if self.second_view else 0)
        items = items.view(len(features[0]), -1, self.size)
        if self.message is None:
            return torch.cat([*features, items.flatten(1)], dim=1)
        # A listener gets how well each candidate fits, which a plain network finds only slowly.
        fits = (items @ self.message(parts["message"])[..., None])[..., 0]
        plain = [parts["message"], parts["vector"]] if "vector" in parts else []
        return torch.cat([parts["turn"], fits - fits.mean(1, keepdim=True), *plain], dim=1)


class ItemFeatures(BaseFeaturesExtractor):
    """Encodes each graph with a GNN, or each image with a CNN, shared by all candidates."""

    def __init__(self, observation_space: Dict, size: int = 32) -> None:
        if not isinstance(observation_space, Dict):
            raise ValueError("ItemFeatures is for graph and image views: use MlpPolicy for vectors")
        super().__init__(observation_space, features_dim=1)
        example = {
            name: torch.zeros(1, *box.shape or ()) for name, box in observation_space.items()
        }
        self._prefixes = ("speaker_", "listener_") if "agent" in example else ("",)
        self.roles = nn.ModuleList(_RoleFeatures(parts, size) for parts in self._by_role(example))
        self._features_dim = self(example).shape[1]

    def _by_role(self, observations: dict[str, Tensor]) -> list[dict[str, Tensor]]:
        return [
            {
                name.removeprefix(prefix): observations[name]
                for name in sorted(observations)
                if name.startswith(prefix)
            }
            for prefix in self._prefixes
        ]

    def forward(self, observations: dict[str, Tensor]) -> Tensor:
        pairs = zip(self.roles, self._by_role(observations), strict=True)
        numbers = [observations["agent"]] if "agent" in observations else []
        return torch.cat([*numbers, *(role(parts) for role, parts in pairs)], dim=1)


class DialogueFeatures(BaseFeaturesExtractor):
    """A tanh layer whose units are gated by the `context`: what an agent is asked, or needs.

    Without the gate every question starts out with the same reply, and asking does not pay.
    """

    def __init__(self, observation_space: Box, context: slice, size: int = 200) -> None:
        super().__init__(observation_space, size)
        self._context, self.layer = context, nn.Linear(observation_space.shape[0], size)
        self.gate = nn.Linear(context.stop - context.start, size, bias=False)
        nn.init.normal_(self.gate.weight)

    def forward(self, observations: Tensor) -> Tensor:
        return self.layer(observations).tanh() * self.gate(observations[:, self._context])


@torch.no_grad()
def start_by_fit(policy: Any) -> None:
    """A listener whose head reads `ItemFeatures` directly starts by picking what fits best.

    From random weights, it would first have to learn which feature goes with which candidate.
    """
    features, head = policy.features_extractor, policy.action_net
    hears = isinstance(features, ItemFeatures) and features.roles[0].message is not None
    if hears and head.in_features == 1 + head.out_features == features.features_dim:
        head.weight.copy_(torch.eye(head.in_features)[1:])
