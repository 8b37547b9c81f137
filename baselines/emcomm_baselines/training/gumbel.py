"""Gumbel-softmax as in Akkerman, Le and Alhama, *The Emergence of Compositional Languages in
Multi-entity Referential Games* (section 3.3)."""

import torch
from torch import Tensor, nn

from emcomm_baselines.config import TrainConfig
from emcomm_baselines.training.batches import Batch
from emcomm_baselines.training.team import Team
from emcomm_envs.game import Deal, Game
from emcomm_envs.game.channel import EOS

_MIN_TEMPERATURE = 0.01


def ending_chances(messages: Tensor) -> Tensor:
    """`[position, ...]`: the chance that a soft message's last symbol is there."""
    going_on = [torch.ones_like(messages[..., 0, EOS])]
    for stays in (1 - messages[..., :-1, EOS]).unbind(-1):  # cumprod's gradient reads the host
        going_on.append(going_on[-1] * stays)
    reached = torch.stack(going_on)
    return reached - torch.cat([reached[1:], torch.zeros_like(reached[:1])])


def hear_softly(game: Game, deal: Deal, said: Tensor) -> Tensor:
    """`Game.hear` for distributions over symbols: each symbol's share goes where it would."""
    channel, heard = game.channel, said
    if deal.sources is not None:
        heard = said.take_along_dim(deal.sources[..., None, None], dim=2)
    if deal.shuffles is not None:
        order = channel.order(channel.transmit(heard.argmax(-1)), deal.shuffles)
        heard = heard.take_along_dim(order[..., None], dim=-2)
    if deal.changes is None:
        return heard
    symbols = torch.arange(channel.vocab_size, device=said.device)
    width = channel.vocab_size + bool(channel.erasure)
    places = channel.changed(symbols, deal.changes[..., None]) % width
    blank = heard.new_zeros((*places.shape[:-1], width))
    return blank.scatter_add(-1, places, heard.expand(places.shape))


class Gumbel(nn.Module):
    def __init__(self, config: TrainConfig, team: Team) -> None:
        super().__init__()
        self.config = config
        start = torch.full((len(team.seeds) * team.n_speakers, 1, 1), config.temperature)
        self.temperature = nn.Parameter(start, requires_grad=config.train_temperature)

    def update_baselines(self) -> None:
        """There are none."""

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

        said, _ = team.speak(batch, speak)
        heard = hear_softly(game, deal, said) if batch.taught is None else game.hear(deal, said)
        cross_entropy = team.cross_entropy(team.hear(heard, batch), deal.solutions)
        if game.channel.eos and batch.taught is None:
            if config.length_cost:
                lengths = torch.arange(1, len(cross_entropy) + 1, device=said.device)
                cross_entropy = cross_entropy + config.length_cost * lengths.view(-1, 1, 1, 1)
            cross_entropy = cross_entropy * ending_chances(heard)
        # A group is as good as its deciding member. Summing over it would ignore `group_size`.
        fit = game.groups.verdict(-cross_entropy.sum(0), deal.groups)
        if game.audience.weights is not None:
            fit = fit * game.audience.weights.like(fit)
        temperatures = temperature.detach().view(-1, team.n_speakers)
        return {"loss": -fit.mean((1, 2)), "temperature": temperatures.mean(1)}
