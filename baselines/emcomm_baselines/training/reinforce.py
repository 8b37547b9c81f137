"""REINFORCE as in Lee, *One-to-Many Communication and Compositionality* (appendix B)."""

import torch
from torch import Tensor, nn

from emcomm_baselines.config import TrainConfig
from emcomm_baselines.training.batches import Batch
from emcomm_baselines.training.team import Team


def sample(probabilities: Tensor, uniform: Tensor) -> Tensor:
    """Invert the cumulative distribution over the last axis."""
    cumulative = probabilities.cumsum(-1)
    return (cumulative < uniform * cumulative[..., -1:]).sum(-1)


class Advantage(nn.Module):
    """Rewards `[seed, round, agent]` less each agent's baseline."""

    mean: Tensor
    count: Tensor

    def __init__(self, n_seeds: int, n_agents: int, running: bool, standardised: bool) -> None:
        super().__init__()
        self._running, self._standardised = running, standardised
        self.register_buffer("mean", torch.zeros(n_seeds, 1, n_agents))
        self.register_buffer("count", torch.zeros(n_seeds, 1, n_agents))

    def forward(self, rewards: Tensor) -> Tensor:
        rewards = rewards.detach()
        batch_mean = rewards.mean(1, keepdim=True)
        advantage = rewards - (self.mean if self._running else batch_mean)
        self.count.add_(1)
        self.mean.add_((batch_mean - self.mean) / self.count)
        if not self._standardised:
            return advantage
        # Equal rewards say nothing about which action was better, and have no scale.
        deviation = rewards.std(1, keepdim=True)
        return torch.where(deviation > 1e-6, advantage / deviation, 0)


class Reinforce(nn.Module):
    def __init__(self, config: TrainConfig, team: Team) -> None:
        super().__init__()
        self.config = config
        n_seeds, running = len(team.seeds), config.baseline == "running"
        self.speaker_advantage = Advantage(n_seeds, 1, running, config.advantage == "standardised")
        self.listener_advantage = Advantage(
            n_seeds, team.n_listeners, running, config.listener_advantage == "standardised"
        )

    def forget_listener(self, listener: int) -> None:
        self.listener_advantage.mean[..., listener] = 0
        self.listener_advantage.count[..., listener] = 0

    def forward(self, team: Team, batch: Batch) -> dict[str, Tensor]:
        """The loss and other figures, one value for each seed."""
        config, game, deal = self.config, team.game, batch.deal

        def speak(logits: Tensor, position: int) -> Tensor:
            return sample(logits.detach().softmax(-1), batch.speaker_noise[:, :, position])

        messages, logits = team.speak(batch, speak)
        symbol_log_probs = logits.log_softmax(-1)
        spoken = game.channel.spoken(messages)
        length = spoken.sum(-1)
        said = (symbol_log_probs.gather(-1, messages[..., None])[..., 0] * spoken).sum(-1)
        entropy = -((symbol_log_probs.exp() * symbol_log_probs).sum(-1) * spoken).sum(-1) / length

        log_probs = team.hear(game.channel.transmit(messages), batch)[0]
        if config.listener_answers == "sampled":
            answers = sample(log_probs.detach().exp(), batch.listener_noise[..., None])
        else:
            answers = log_probs.argmax(-1)
        outcome = game.score(deal, answers)
        cross_entropy = team.cross_entropy(log_probs, deal.solutions)

        fit = -cross_entropy.detach()
        if config.group_cross_entropy:
            fit = game.audience.worst_in_group(fit, deal.groups)
        rewards = outcome.rewarded + config.cross_entropy_weight * fit
        speaker_reward = rewards.mean(-1) - config.length_cost * length

        advantage = self.speaker_advantage(speaker_reward[..., None])[..., 0]
        speaker_loss = -advantage * said - config.entropy_weight * entropy
        listener_loss = config.cross_entropy_weight * cross_entropy
        if config.listener_answers == "sampled":
            answered = team.log_probability(log_probs, answers)
            listener_loss = listener_loss - self.listener_advantage(rewards) * answered
        return {
            "loss": (speaker_loss + listener_loss.sum(-1)).mean(1),
            "reward": outcome.speaker_reward.mean(1),
            "entropy": entropy.detach().mean(1),
        }
