"""Rewards less a baseline."""

import torch
from torch import Tensor, nn


def _batch_mean(values: Tensor, weights: Tensor | None) -> Tensor:
    return (values if weights is None else values * weights).mean(1, keepdim=True)


def _in_deviations(values: Tensor, rewards: Tensor, weights: Tensor | None) -> Tensor:
    if weights is None:
        deviation = rewards.std(1, keepdim=True)
    else:
        deviation = _batch_mean((rewards - _batch_mean(rewards, weights)).square(), weights).sqrt()
    # Equal rewards say nothing about which action was better, and have no scale.
    return torch.where(deviation > 1e-6, values / deviation, 0)


def standardised(rewards: Tensor, weights: Tensor | None = None) -> Tensor:
    """`[seed, round, agent]`, with a mean of 0 and a deviation of 1 over each agent's rounds."""
    return _in_deviations(rewards - _batch_mean(rewards, weights), rewards, weights)


class Advantage(nn.Module):
    """Rewards `[seed, round, agent]` less each agent's baseline."""

    mean: Tensor
    count: Tensor
    latest: Tensor
    took_part: Tensor

    def __init__(self, n_seeds: int, n_agents: int, running: bool, kind: str) -> None:
        super().__init__()
        # Near convergence a running mean lags by hundreds of the batch's deviations.
        self._running, self._raw = running and kind != "standardised", kind == "raw"
        self.register_buffer("mean", torch.zeros(n_seeds, 1, n_agents))
        self.register_buffer("count", torch.zeros(n_seeds, 1, n_agents))
        self.register_buffer("latest", torch.zeros(n_seeds, 1, n_agents), persistent=False)
        self.register_buffer("took_part", torch.ones(n_seeds, 1, n_agents), persistent=False)

    def update(self) -> None:
        """Only after the backward pass, which when compiled may read `mean` again."""
        self.count.add_(self.took_part)
        self.mean.add_(self.took_part * (self.latest - self.mean) / self.count.clamp(min=1))

    def forward(self, rewards: Tensor, weights: Tensor | None = None) -> Tensor:
        """`weights` are 0 in the rounds that an agent had no part in, and have a mean of 1."""
        rewards = rewards.detach()
        batch_mean = _batch_mean(rewards, weights)
        advantage = rewards - (self.mean if self._running else batch_mean)
        self.latest.copy_(batch_mean)
        if weights is not None:
            self.took_part.copy_(weights.amax(1, keepdim=True).sign())
        return advantage if self._raw else _in_deviations(advantage, rewards, weights)
