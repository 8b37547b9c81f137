"""REINFORCE as in Lee, *One-to-Many Communication and Compositionality* (appendix B),
computed as EGG, on which that paper was built, computes it."""

import warnings

import torch
from torch import Tensor, nn

from emcomm_baselines.config import TrainConfig
from emcomm_baselines.training.batches import Batch
from emcomm_baselines.training.team import Team
from emcomm_envs import Game
from emcomm_envs.game.channel import EOS
from emcomm_envs.game.round import mean_over_listeners


def sample(probabilities: Tensor, uniform: Tensor) -> Tensor:
    """Invert the cumulative distribution over the last axis."""
    cumulative = probabilities.cumsum(-1)
    return (cumulative < uniform * cumulative[..., -1:]).sum(-1)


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


def _warn_if_noise_pays(config: TrainConfig, game: Game) -> None:
    """Until there are successes, a raw reward pays only for information and for entropy."""
    information = config.cross_entropy_weight * (1 / game.task.scored.host.sum(-1)).mean()
    entropy = config.entropy_weight / (game.channel.message_length + config.appended_symbol)
    as_written = config.advantage == "raw" and config.success_weight == 1 and not config.teacher
    if as_written and entropy >= information - 1e-9:
        warnings.warn(
            f"a nat of entropy earns the speaker {entropy:.3f} and a nat of information "
            f"{information:.3f}, so it may never learn: lower entropy_weight, or raise "
            "cross_entropy_weight",
            stacklevel=2,
        )


class Reinforce(nn.Module):
    def __init__(self, config: TrainConfig, team: Team) -> None:
        super().__init__()
        self.config = config
        _warn_if_noise_pays(config, team.game)
        n_seeds, running = len(team.seeds), config.baseline == "running"
        self.speaker_advantage = Advantage(n_seeds, team.n_speakers, running, config.advantage)
        self.listener_advantage = Advantage(
            n_seeds, team.n_listeners, running, config.listener_advantage
        )

    def update_baselines(self) -> None:
        self.speaker_advantage.update()
        if self.config.listener_answers == "sampled":
            self.listener_advantage.update()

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
        if config.appended_symbol:  # it is certain, so it adds to the length and not to the entropy
            length = length + ((messages != EOS).all(-1) if game.channel.eos else 1)
        said = (symbol_log_probs.gather(-1, messages[..., None])[..., 0] * spoken).sum(-1)
        entropy = -((symbol_log_probs.exp() * symbol_log_probs).sum(-1) * spoken).sum(-1) / length

        log_probs = team.hear(game.hear(deal, messages), batch)[0]
        if config.listener_answers == "sampled":
            answers = sample(log_probs.detach().exp(), batch.listener_noise[..., None])
        else:
            answers = log_probs.argmax(-1)
        outcome = game.score(deal, answers)
        cross_entropy = team.cross_entropy(log_probs, deal.solutions)

        fit = -cross_entropy.detach()
        if config.group_cross_entropy:
            fit = game.groups.verdict(fit, deal.groups)
        fit = config.cross_entropy_weight * fit

        weights = None
        if deal.sources is not None:  # a speaker learns from the rounds in which someone heard it
            heard = game.population.audiences(deal.sources).any(-1).float()
            weights = heard / heard.mean(1, keepdim=True).clamp(min=1e-9)
        success = outcome.rewarded.to(fit.dtype)
        if config.success_weight == "standardised":
            rewards = standardised(success) + fit
            earned = standardised(game.audience_means(deal, success), weights)
            earned = earned + game.speaker_rewards(deal, fit, messages)
        else:
            rewards = config.success_weight * success + fit
            earned = game.speaker_rewards(deal, rewards, messages)
        speaker_loss = (
            -self.speaker_advantage(earned, weights) * said - config.entropy_weight * entropy
        )
        speaker_loss = speaker_loss if weights is None else speaker_loss * weights
        listener_loss = config.cross_entropy_weight * cross_entropy
        if config.listener_answers == "sampled":
            answered = team.log_probability(log_probs, answers)
            listener_loss = listener_loss - self.listener_advantage(rewards) * answered
        return {
            "loss": (speaker_loss.sum(-1) + listener_loss.sum(-1)).mean(1),
            "reward": mean_over_listeners(success, outcome.weights).mean(1),
            "entropy": entropy.detach().mean((1, 2)),
        }
