"""Gumbel-softmax as in Akkerman, Le and Alhama, *The Emergence of Compositional Languages in
Multi-entity Referential Games* (section 3.3)."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from emcomm_baselines.config import TrainConfig
from emcomm_baselines.training.batches import Batch
from emcomm_baselines.training.team import Team
from emcomm_envs.game.channel import EOS

_MIN_TEMPERATURE = 0.01


def ending_chances(messages: Tensor) -> Tensor:
    """`[position, seed, round]`: the chance that a soft message's last symbol is there."""
    going_on = [torch.ones_like(messages[..., 0, EOS])]
    for stays in (1 - messages[..., :-1, EOS]).unbind(-1):  # cumprod's gradient reads the host
        going_on.append(going_on[-1] * stays)
    reached = torch.stack(going_on)
    return reached - F.pad(reached[1:], (0, 0, 0, 0, 0, 1))


class Gumbel(nn.Module):
    def __init__(self, config: TrainConfig, team: Team) -> None:
        super().__init__()
        self.config = config
        start = torch.full((len(team.seeds), 1, 1), config.temperature)
        self.temperature = nn.Parameter(start, requires_grad=config.train_temperature)

    def forget_listener(self, listener: int) -> None:
        """Nothing here belongs to a listener."""

    def forward(self, team: Team, batch: Batch) -> dict[str, Tensor]:
        """The loss and other figures, one value for each seed."""
        config, game, deal = self.config, team.game, batch.deal
        gumbels = -(-batch.speaker_noise.log()).log()
        temperature = self.temperature.clamp(min=_MIN_TEMPERATURE)

        def speak(logits: Tensor, position: int) -> Tensor:
            soft = ((logits + gumbels[:, :, position]) / temperature).softmax(-1)
            if not config.straight_through:
                return soft
            hard = torch.zeros_like(soft).scatter(-1, soft.argmax(-1, keepdim=True), 1.0)
            return hard + (soft - soft.detach())

        messages, _ = team.speak(batch, speak)
        if batch.taught is not None:
            messages = game.channel.transmit(messages)
        cross_entropy = team.cross_entropy(team.hear(messages, batch), deal.solutions)
        if game.channel.eos and batch.taught is None:
            if config.length_cost:
                lengths = torch.arange(1, len(cross_entropy) + 1, device=messages.device)
                cross_entropy = cross_entropy + config.length_cost * lengths.view(-1, 1, 1, 1)
            cross_entropy = cross_entropy * ending_chances(messages)[..., None]
        # A group is as good as its worst member. Summing over it would ignore `group_size`.
        fit = game.audience.worst_in_group(-cross_entropy.sum(0), deal.groups)
        return {"loss": -fit.mean((1, 2)), "temperature": temperature.detach().flatten()}
