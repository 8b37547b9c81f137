"""REINFORCE as in Lee, *One-to-Many Communication and Compositionality* (appendix B),
computed as EGG, on which that paper was built, computes it."""

import warnings
from collections.abc import Callable, Iterator
from typing import Any, Literal

from torch import Tensor

from emcomm_baselines.estimators.advantage import Advantage, standardised
from emcomm_baselines.estimators.base import Estimator, Figures, Played
from emcomm_baselines.training.team import Team
from emcomm_envs import EOS, Game, option
from emcomm_envs.game.round import mean_over_listeners
from emcomm_envs.settings import Settings

Scaling = Literal["raw", "standardised", "scaled"]


class Reinforce(Estimator):
    """Each agent follows its policy gradient, and listeners also descend their cross entropy."""

    figures: tuple[str, ...] = ("reward", "entropy")

    entropy_weight: float | Callable[..., Any] = option(
        0.5, "γ, the bonus for the speaker's mean entropy for each symbol.", least=0
    )
    question_entropy_weight: float | Callable[..., Any] = option(
        0.5, "In a dialogue, the bonus for a listener's mean entropy for each question.", least=0
    )
    cross_entropy_weight: float | Callable[..., Any] = option(
        0.4, "λ, the weight of the cross entropy in the rewards and the listeners' loss.", least=0
    )
    success_weight: float | Literal["standardised"] | Callable[..., Any] = option(
        1.0, "The weight of the env's reward in training, or standardised in each batch.", least=0
    )
    appended_symbol: bool = option(
        True, "As in EGG, symbol 0 follows each message, and counts in its mean entropy."
    )
    advantage: Scaling = option(
        "raw",
        "The speaker's reward less its baseline (raw), standardised in the batch, or less its "
        "baseline and divided by the batch's deviation (scaled).",
    )
    listener_advantage: Scaling = option("raw", "The same for the listeners.")
    baseline: Literal["running", "batch"] = option(
        "running", "The mean of all past rewards, or of this batch's."
    )
    listener_answers: Literal["sampled", "greedy"] = option(
        "sampled", "How listeners answer in training. Greedy ones learn by cross entropy alone."
    )
    group_cross_entropy: bool = option(
        False, "Rewards use the worst cross entropy in the group instead of each one's own."
    )

    def __init__(self, config: Settings, team: Team) -> None:
        super().__init__(config, team)
        self.appended_symbol, self._talks = team.design.appended_symbol, team.game.has_questions
        n_seeds, running = len(team.seeds), self.baseline == "running"
        self.speaker_baseline = Advantage(n_seeds, team.n_speakers, running, self.advantage)
        self.listener_baseline = Advantage(
            n_seeds, team.n_listeners, running, self.listener_advantage
        )
        if not (config.own_parts.keys() & {"estimator", "reward"} or config.teacher):
            self._warn_if_noise_pays(team.game)

    def loss(self, played: Played) -> Figures:
        cross_entropy = self.cross_entropy(played)
        speakers_earn, listeners_earn = self.rewards(played, cross_entropy.detach())
        entropy = self.entropy(played)
        speakers = self.speaker_loss(played, speakers_earn, entropy)
        listeners = self.listener_loss(played, listeners_earn, cross_entropy)
        return {
            "loss": (speakers.sum(-1) + listeners.sum(-1)).mean(1),
            "reward": mean_over_listeners(played.rewards, played.game.audience.weights).mean(1),
            "entropy": entropy.detach().mean((1, 2)),
        }

    def cross_entropy(self, played: Played) -> Tensor:
        """`[seed, round, listener]`, at the end of the message."""
        return played.cross_entropies[-1]

    def entropy(self, played: Played) -> Tensor:
        """`[seed, round, speaker]`: the mean for each symbol."""
        length = played.spoken.sum(-1)
        if self.appended_symbol:  # it is certain, so it adds to the length and not to the entropy
            length = length + ((played.messages != EOS).all(-1) if played.game.channel.eos else 1)
        return played.entropies.sum(-1) / length

    def rewards(self, played: Played, cross_entropy: Tensor) -> tuple[Tensor, Tensor]:
        """What the speakers and the listeners learn from, each `[seed, round, agent]`."""
        game, fit, success = played.game, -cross_entropy, played.rewards.to(cross_entropy.dtype)
        if self.group_cross_entropy:
            fit = game.groups.verdict(fit, played.deal.groups)
        fit = self.now("cross_entropy_weight", played) * fit
        if self.success_weight == "standardised":
            earned = standardised(game.audience_means(played.deal, success), played.audible)
            return earned + self.speaker_rewards(played, fit), standardised(success) + fit
        rewards = self.now("success_weight", played) * success + fit
        return self.speaker_rewards(played, rewards), rewards

    def speaker_loss(self, played: Played, rewards: Tensor, entropy: Tensor) -> Tensor:
        """A speaker learns from the rounds in which someone heard it."""
        weights = played.audible
        loss = -self.speaker_baseline(rewards, weights) * played.log_probs.sum(-1)
        loss = loss - self.now("entropy_weight", played) * entropy
        return loss if weights is None else loss * weights

    def listener_loss(self, played: Played, rewards: Tensor, cross_entropy: Tensor) -> Tensor:
        loss = self.now("cross_entropy_weight", played) * cross_entropy
        chosen = played.answer_log_probs if self.listener_answers == "sampled" else None
        if played.asked is not None:
            loss = loss - self.now("question_entropy_weight", played) * played.question_entropy
            chosen = played.question_log_probs + (0 if chosen is None else chosen)  # type: ignore[assignment]
        return loss if chosen is None else loss - self.listener_baseline(rewards) * chosen

    def choose_answers(self, played: Played) -> Tensor:
        greedy = self.listener_answers == "greedy"
        return played.beliefs[-1].argmax(-1) if greedy else super().choose_answers(played)

    def after_step(self) -> None:
        self.speaker_baseline.update()
        if self.listener_answers == "sampled" or self._talks:
            self.listener_baseline.update()

    def forget_listener(self, listener: int) -> None:
        self.listener_baseline.mean[..., listener] = 0
        self.listener_baseline.count[..., listener] = 0

    def forget_speakers(self) -> None:
        self.speaker_baseline.mean.zero_()
        self.speaker_baseline.count.zero_()

    @classmethod
    def idle_options(cls, config: Settings, game: Game) -> Iterator[tuple[str, str]]:
        greedy, taught = config.listener_answers == "greedy", config.teacher is not None
        if not (config.success_weight or config.cross_entropy_weight):
            raise ValueError(
                "agents learn nothing when success_weight and cross_entropy_weight are 0"
            )
        if greedy and not config.cross_entropy_weight:
            raise ValueError("greedy listeners learn nothing when cross_entropy_weight is 0")
        if game.groups.largest == 1:
            yield "group_cross_entropy", "in groups of one"
        if not config.cross_entropy_weight:
            yield "group_cross_entropy", "when cross_entropy_weight is 0"
        if not config.success_weight:
            yield "reward", "on training when success_weight is 0"
        if game.has_questions:
            greedy = False  # questions are still sampled
            yield "appended_symbol", "in a dialogue"
        else:
            yield "question_entropy_weight", "outside a dialogue"
        if greedy:
            yield "listener_advantage", "on greedy listeners"
        for name in ("entropy_weight", "advantage") * taught:
            yield name, "with a teacher"
        shaping = ("group_size", "reward", "success_weight", "group_cross_entropy")
        for name in shaping * (greedy and taught):
            yield name, "on greedy listeners with a teacher"
        scalings = {config.advantage} if not taught else set()
        if scalings | ({config.listener_advantage} if not greedy else set()) <= {"standardised"}:
            yield "baseline", "where every advantage is standardised in its batch"

    def _warn_if_noise_pays(self, game: Game) -> None:
        """Until there are successes, a raw reward pays only for information and for entropy."""
        if self._schedules or self.advantage != "raw" or self.success_weight != 1:
            return
        information = (
            self._values["cross_entropy_weight"] * (1 / game.task.scored.host.sum(-1)).mean()
        )
        bonus: Any = self.entropy_weight
        entropy = bonus / (game.channel.message_length + self.appended_symbol)
        if entropy >= information - 1e-9 and game.options.reward == "success":
            warnings.warn(
                f"a nat of entropy earns the speaker {entropy:.3f} and a nat of information "
                f"{information:.3f}, so it may never learn: lower entropy_weight, or raise "
                "cross_entropy_weight",
                stacklevel=2,
            )
