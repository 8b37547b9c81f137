"""Gumbel-softmax as in Akkerman, Le and Alhama, *The Emergence of Compositional Languages in
Multi-entity Referential Games* (section 3.3)."""

from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch import Tensor, nn

from emcomm_baselines.estimators.base import Estimator, Figures, Played
from emcomm_baselines.training.team import Team
from emcomm_envs import EOS, Game, option
from emcomm_envs.settings import Settings

_MIN_TEMPERATURE = 0.01


def ending_chances(messages: Tensor) -> Tensor:
    """`[position, ...]`: the chance that a soft message's last symbol is there."""
    going_on = [torch.ones_like(messages[..., 0, EOS])]
    for stays in (1 - messages[..., :-1, EOS]).unbind(-1):  # cumprod's gradient reads the host
        going_on.append(going_on[-1] * stays)
    reached = torch.stack(going_on)
    return reached - torch.cat([reached[1:], torch.zeros_like(reached[:1])])


class Gumbel(Estimator):
    """Messages are relaxed samples, so the listeners' cross entropy reaches the speaker."""

    soft = True
    figures: tuple[str, ...] = ("temperature",)

    temperature: float | Callable[..., Any] = option(1.0, "The starting temperature.", least=0)
    train_temperature: bool = option(True, "Learn the temperature, unless it has a schedule.")
    straight_through: bool = option(
        False, "Send hard symbols in training, with the soft ones' gradient."
    )

    def __init__(self, config: Settings, team: Team) -> None:
        super().__init__(config, team)
        fixed = "temperature" in self._schedules
        start = torch.full(
            (len(team.seeds) * team.n_voices, 1, 1), 1.0 if fixed else config.temperature
        )
        del self.temperature
        self.register_parameter(
            "temperature", nn.Parameter(start, self.train_temperature and not fixed)
        )

    def begin(self, played: Played) -> None:
        temperature: Any = self.temperature
        if "temperature" in self._schedules:
            temperature = temperature * self.now("temperature", played)
        played.notes["gumbels"] = -(-played.batch.speaker_noise.log()).log()
        played.notes["temperature"] = temperature.clamp(min=_MIN_TEMPERATURE)

    def choose_symbols(self, logits: Tensor, position: int, played: Played) -> Tensor:
        noisy = logits + played.notes["gumbels"][:, :, position]
        soft = (noisy / played.notes["temperature"]).softmax(-1)
        if not self.straight_through:
            return soft
        hard = torch.zeros_like(soft).scatter(-1, soft.argmax(-1, keepdim=True), 1.0)
        return hard + (soft - soft.detach())

    def cross_entropy(self, played: Played) -> Tensor:
        """`[seed, round, listener]`: with the length's cost, as expected over where it may end."""
        losses = played.cross_entropies
        if not played.game.channel.eos or played.batch.taught is not None:
            return losses[-1]
        if played.game.channel.length_cost or "length_cost" in self._schedules:
            lengths = torch.arange(1, len(losses) + 1, device=losses.device).view(-1, 1, 1, 1)
            losses = losses + self.now("length_cost", played) * lengths
        return (losses * ending_chances(played.heard)).sum(0)

    def loss(self, played: Played) -> Figures:
        # A group is as good as its deciding member. Summing over it would ignore `group_size`.
        fit = played.game.groups.verdict(-self.cross_entropy(played), played.deal.groups)
        if (weights := played.game.audience.weights) is not None:
            fit = fit * weights.like(fit)
        temperatures = played.notes["temperature"].detach().view(len(fit), -1)
        return {"loss": -fit.mean((1, 2)), "temperature": temperatures.mean(1)}

    @classmethod
    def idle_options(cls, config: Settings, game: Game) -> Iterator[tuple[str, str]]:
        if not config.temperature:
            raise ValueError("temperature must be above 0")
        if cls.loss is Gumbel.loss:
            yield "reward", "on Gumbel-softmax, which learns from the cross entropy alone"
        if game.groups.largest == game.audience.size and game.population.size == 1:
            yield "listener_weights", "on Gumbel-softmax where all listeners share one loss"
        if callable(config.temperature):
            yield "train_temperature", "on a temperature that has a schedule"
        for name in Gumbel.declared if config.teacher is not None else ():
            yield name, "with a teacher"
