"""PPO (Schulman, Wolski, Dhariwal, Radford and Klimov), from the env's rewards alone."""

import copy
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch import Tensor

from emcomm_baselines.agents.feedforward import Perceptron
from emcomm_baselines.agents.stacked import initialise
from emcomm_baselines.estimators.advantage import standardised
from emcomm_baselines.estimators.base import Estimator, Figures, Played
from emcomm_baselines.training.batches import Batch
from emcomm_baselines.training.team import Team, for_each, weight_seed
from emcomm_envs import Game, option
from emcomm_envs.game.round import mean_over_listeners
from emcomm_envs.settings import Settings

_VALUE_UNITS = 64


class PPO(Estimator):
    """Each agent's turns count as one action. Its critic sees the target, which no action moves."""

    figures: tuple[str, ...] = ("reward", "entropy", "value_error")

    passes: int = option(2, "How many updates each batch is used for.", least=1, most=100)
    clip_range: float = option(0.2, "How far the odds of an action may move in a batch.", least=0)
    entropy_weight: float | Callable[..., Any] = option(
        0.5, "The bonus for the speaker's mean entropy for each symbol.", least=0
    )
    listener_entropy_weight: float | Callable[..., Any] = option(
        0.4, "The bonus for a listener's mean entropy for each choice.", least=0
    )
    kl_weight: float | Callable[..., Any] = option(
        0.0, "The cost of each agent's divergence from a slow copy of itself.", least=0
    )
    slow_rate: float = option(0.01, "How fast that copy follows, at each step.", least=0, most=1)

    def __init__(self, config: Settings, team: Team) -> None:
        super().__init__(config, team)
        n_in = team.game.world.views["vector"].parts["vector"].shape[0]
        for name, count in (("speaker_value", team.n_voices), ("listener_value", team.n_ears)):
            self.add_module(
                name, critic := Perceptron(len(team.seeds) * count, n_in, _VALUE_UNITS, 1, 1)
            )
            for i in range(len(team.seeds) * count):
                initialise(critic, i, weight_seed(team.seeds[i // count], 1 + i % count, step=-1))
        self._team = [team]  # in a list, so that it is not saved twice
        self._first: Played | None = None
        self.slow = None
        if self.kl_weight:
            self.slow = copy.deepcopy(team, {id(team.game): team.game}).requires_grad_(False)

    def play(self, team: Team, batch: Batch, like: Played | None = None) -> Played:
        """After the first pass, agents are made to repeat what they did in it."""
        played = super().play(team, batch, self._first)
        self._first = self._first or played
        return played

    def loss(self, played: Played) -> Figures:
        first, team, cast = self._first or played, played.team, played.deal.cast
        seen = played.game.world.views["vector"](played.deal.targets)["vector"]
        speakers = team.by_speaker(
            self.get_submodule("speaker_value")(for_each(seen, team.n_voices)), cast
        )
        listeners = self.get_submodule("listener_value")(for_each(seen, team.n_ears))
        values = torch.cat(
            [speakers[..., 0], team.by_round(listeners[..., None, None], cast)[0, ..., 0, 0]], -1
        )
        rewards = torch.cat([self.speaker_rewards(first, first.rewards), first.rewards], dim=-1)
        weights = torch.ones_like(rewards)
        if played.audible is not None:  # a speaker learns from the rounds in which it was heard
            weights[..., : team.n_speakers] = played.audible
        advantages = first.notes.setdefault(
            "advantages", standardised(rewards - values.detach(), weights)
        )

        ratios = (self.log_probs(played) - self.log_probs(first).detach()).exp()
        clipped = ratios.clamp(1 - self.clip_range, 1 + self.clip_range)
        gain = torch.minimum(ratios * advantages, clipped * advantages)
        entropy = played.entropies.sum(-1) / played.spoken.sum(-1)
        bonuses = (
            self.now("entropy_weight", played) * entropy,
            self.now("listener_entropy_weight", played) * played.listener_entropy,
        )
        errors = (rewards - values).square()
        losses = errors / 2 - gain - torch.cat(bonuses, dim=-1)
        if self.slow is not None:
            losses = losses + self.now("kl_weight", played) * self.divergence(played)
        return {
            "loss": (losses * weights).sum(-1).mean(1),
            "reward": mean_over_listeners(first.rewards, played.game.audience.weights).mean(1),
            "entropy": entropy.detach().mean((1, 2)),
            "value_error": errors.detach().mean((1, 2)),
        }

    def log_probs(self, played: Played) -> Tensor:
        """`[seed, round, agent]`, speakers first: of all that each did."""
        listeners = played.answer_log_probs + played.question_log_probs
        return torch.cat([played.log_probs.sum(-1), listeners], dim=-1)

    def divergence(self, played: Played) -> Tensor:
        """`[seed, round, agent]`: KL from the slow copy, summed over symbols or entries."""
        assert self.slow is not None
        with torch.no_grad():
            slow = super().play(self.slow, played.batch, played)

        def between(ours: Tensor, theirs: Tensor, counted: Tensor) -> Tensor:
            return ((ours.exp() * (ours - theirs)).sum(-1) * counted).sum(-1)

        speakers = between(played.symbol_log_probs, slow.symbol_log_probs, played.spoken)
        scored = played.game.task.scored.like(speakers)
        return torch.cat([speakers, between(played.beliefs[-1], slow.beliefs[-1], scored)], dim=-1)

    @torch.no_grad()
    def after_step(self) -> None:
        self._first = None
        if self.slow is not None:
            torch._foreach_lerp_(
                [*self.slow.parameters()], [*self._team[0].parameters()], self.slow_rate
            )

    @classmethod
    def idle_options(cls, config: Settings, game: Game) -> Iterator[tuple[str, str]]:
        if config.kl_weight and config.resets != "none":
            raise ValueError("kl_weight would hold a newcomer to the agent that it replaced")
        if not config.kl_weight:
            yield "slow_rate", "when kl_weight is 0"
        if game.groups.largest == game.audience.size:
            yield "listener_weights", "on PPO where all listeners share one reward"
        if config.passes == 1:
            yield "clip_range", "when passes is 1"
        if config.teacher is not None:
            yield "entropy_weight", "with a teacher"
