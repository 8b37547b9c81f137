"""What every estimator is given, and what it must give."""

from collections.abc import Iterator
from typing import Any

from torch import Tensor, nn

from emcomm_baselines.training.batches import Batch
from emcomm_baselines.training.schedule import Scheduled, steps_per_epoch
from emcomm_baselines.training.team import Team
from emcomm_envs import Game
from emcomm_envs.options import Part
from emcomm_envs.settings import Settings

Figures = dict[str, Tensor]
"""By name, one value for each seed. The one called `loss` is descended, and all are logged."""


def sample(probabilities: Tensor, uniform: Tensor) -> Tensor:
    """Invert the cumulative distribution over the last axis."""
    cumulative = probabilities.cumsum(-1)
    return (cumulative < uniform * cumulative[..., -1:]).sum(-1)


def _entropy(log_probs: Tensor) -> Tensor:
    return -(log_probs.exp() * log_probs).sum(-1)


class Played:
    """A batch of rounds as the agents played them. `...` stands for the axes `[seed, round]`."""

    messages: Tensor
    """`[..., speaker, position]`, or with a last axis of shares for a `soft` estimator."""
    symbol_log_probs: Tensor
    """`[..., speaker, position, symbol]`: each speaker's policy."""
    spoken: Tensor
    """`[..., speaker, position]`: true up to and including the first EOS."""
    log_probs: Tensor
    """`[..., speaker, position]`: of each symbol that was said, and 0 after EOS."""
    entropies: Tensor
    """`[..., speaker, position]`: of each choice of a symbol, and 0 after EOS."""
    heard: Tensor
    """`[..., listener or 1, position]`"""
    beliefs: Tensor
    """`[position, ..., listener, entry, value]`: log probabilities of each listener's answers.

    There is one position, the message's end, unless the estimator sets `every_position`."""
    answers: Tensor
    """`[..., listener, entry]`"""
    correct: Tensor
    """`[..., listener]`: whether each listener itself was right."""
    rewards: Tensor
    """`[..., listener]`: what the env pays each listener."""
    asked: Tensor | None = None
    """`[..., listener, turn]`: the questions, in a dialogue."""
    question_policy: Tensor | None = None
    """`[..., listener, turn, symbol]`: their log probabilities."""

    def __init__(self, team: Team, batch: Batch) -> None:
        self.team, self.batch, self.game, self.deal = team, batch, team.game, batch.deal
        self.step = batch.step[0]
        """How many steps came before this one."""
        self.notes: dict[str, Any] = {}
        """For whatever an estimator works out once for a batch."""

    @property
    def accuracy(self) -> Tensor:
        """`[seed, 1, 1]`: how often the listeners' likeliest answers are right in this batch."""
        right = self.game.task.correct(self.beliefs[-1].argmax(-1), self.deal.solutions)
        return right.float().mean((1, 2), keepdim=True)

    @property
    def cross_entropies(self) -> Tensor:
        """`[position, ..., listener]`, each a mean over the entries that count."""
        return self.team.cross_entropy(self.beliefs, self.deal.solutions)

    @property
    def listened(self) -> Tensor:
        """`[position, ..., listener or 1]`: which positions a listener reads before it stops."""
        heard = nn.functional.pad(self.heard, (0, int(self.team.design.appended_symbol)))
        return self.game.channel.spoken(heard).movedim(-1, 0)[-len(self.beliefs) :] | (
            len(self.beliefs) == 1
        )

    @property
    def answer_log_probs(self) -> Tensor:
        """`[..., listener]`: of the entries that count in each answer."""
        return self.team.log_probability(self.beliefs[-1], self.answers)

    @property
    def question_log_probs(self) -> Tensor | int:
        """`[..., listener]`: of all of its questions, or 0 outside a dialogue."""
        if self.asked is None or self.question_policy is None:
            return 0
        return self.question_policy.gather(-1, self.asked[..., None])[..., 0].sum(-1)

    @property
    def question_entropy(self) -> Tensor | int:
        """`[..., listener]`: the mean for each question, or 0 outside a dialogue."""
        return 0 if self.question_policy is None else _entropy(self.question_policy).mean(-1)

    @property
    def listener_entropy(self) -> Tensor:
        """`[..., listener]`: the mean for each entry of its answer that counts, plus the above."""
        scored = self.game.task.scored.like(self.answers)
        return (_entropy(self.beliefs[-1]) * scored).sum(-1) / scored.sum(
            -1
        ) + self.question_entropy

    @property
    def audible(self) -> Tensor | None:
        """`[..., speaker]`: 0 where nobody heard a speaker, with a mean of 1; `None` for one."""
        if self.deal.sources is None:
            return None
        heard = self.game.population.audiences(self.deal.sources).any(-1).float()
        return heard / heard.mean(1, keepdim=True).clamp(min=1e-9)


class Estimator(Part, nn.Module):
    """Override `loss`. Seeds train side by side, so never mix values along the first axis.

    Buffers and parameters are saved with the run. A buffer has a row for each seed. A parameter
    has one for each speaker of each seed or, if its name begins with "listener", each listener.
    """

    soft = False
    """Whether messages are distributions over symbols, with gradients."""
    every_position = False
    """Whether `played.beliefs` has the listeners' beliefs after each symbol."""
    figures: tuple[str, ...] = ()
    """What `loss` gives besides the loss, for a study's curves."""
    passes: int = 1
    """How many updates each batch is used for."""

    def __init__(self, config: Settings, team: Team) -> None:
        super().__init__()
        self.take(config)
        values = config.values.items()
        self._schedules = {k: Scheduled(k, v) for k, v in values if config.is_schedule(k)}
        self._values = config.values | {"length_cost": team.game.channel.length_cost}
        self._steps_per_epoch = steps_per_epoch(config, team.game)

    @classmethod
    def idle_options(cls, config: Settings, game: Game) -> Iterator[tuple[str, str]]:
        """The options that can have no effect on this run, each with the reason."""
        yield from ()

    def loss(self, played: Played) -> Tensor | Figures:
        """One loss for each seed, or a dict with that under "loss" and other figures to log."""
        raise TypeError(f"{type(self).__name__} needs a method loss(self, played)")

    def now(self, name: str, played: Played) -> Any:
        """An option's value at this step, whether it is a number or a schedule."""
        if name not in self._schedules:
            return self._values[name]
        return self._schedules[name](played.step, self._steps_per_epoch, played)

    def speaker_rewards(self, played: Played, rewards: Tensor) -> Tensor:
        """`[..., speaker]`: the mean of its listeners' `rewards`, less the cost of its symbols."""
        earned = played.game.speaker_rewards(played.deal, rewards, played.messages)
        if "length_cost" not in self._schedules:
            return earned
        return earned - self.now("length_cost", played) * played.spoken.sum(-1)

    def begin(self, played: Played) -> None:
        """Called before anyone speaks."""

    def choose_symbols(self, logits: Tensor, position: int, played: Played) -> Tensor:
        """From `[seed × speaker, round, symbol]`, with the noise of the batch."""
        return sample(logits.detach().softmax(-1), played.batch.speaker_noise[:, :, position])

    def choose_answers(self, played: Played) -> Tensor:
        beliefs = played.beliefs[-1].detach()
        return sample(beliefs.exp(), played.batch.listener_noise[..., : beliefs.shape[-2], None])

    def play(self, team: Team, batch: Batch, like: Played | None = None) -> Played:
        """With `like`, agents are made to do what they did there."""
        played, game = Played(team, batch), team.game
        self.begin(played)

        def say(logits: Tensor, position: int) -> Tensor:
            return self.choose_symbols(logits, position, played)

        def ask(logits: Tensor, turn: int) -> Tensor:
            if like is not None and like.asked is not None:
                return like.asked[..., turn]
            return sample(logits.detach().softmax(-1), batch.listener_noise[..., -1 - turn, None])

        choose = say if like is None else team.forcing(like.messages)
        if team.game.has_questions:
            if self.every_position:
                raise ValueError("every_position is for games of one message")
            round, logits, questions, played.beliefs = team.converse(
                batch.deal, batch.targets, choose, ask
            )
            played.messages, played.heard, played.asked = round.said, round.heard, round.asked
            played.question_policy = questions.log_softmax(-1)
        else:
            played.messages, logits = team.speak(batch, choose)
        if not self.soft:
            policy = played.symbol_log_probs = logits.log_softmax(-1)
            played.spoken = game.channel.spoken(played.messages)
            played.log_probs = policy.gather(-1, played.messages[..., None])[..., 0] * played.spoken
            played.entropies = _entropy(policy) * played.spoken
        if played.asked is None:
            hear = game.hear_softly if played.messages.is_floating_point() else game.hear
            played.heard = hear(batch.deal, played.messages)
            played.beliefs = team.hear(played.heard, batch, self.every_position)
        if like is not None:
            played.answers, played.correct, played.rewards = (
                like.answers,
                like.correct,
                like.rewards,
            )
        elif not self.soft:
            played.answers = self.choose_answers(played)
            outcome = game.judge(
                batch.deal, played.answers, played.messages, played.heard, played.asked
            )
            played.correct, played.rewards = outcome.correct, outcome.rewarded
        return played

    def forward(self, team: Team, batch: Batch) -> Figures:
        found = self.loss(self.play(team, batch))
        figures = found if isinstance(found, dict) else {"loss": found}
        for name, value in ({"loss": None} | figures).items():
            if getattr(value, "shape", None) != (len(team.seeds),):
                raise ValueError(f"{type(self).__name__} must give one {name} for each seed")
        return figures

    def after_step(self) -> None:
        """Update any buffers here: a compiled backward pass may still read them until then."""

    def forget_listener(self, listener: int) -> None:
        """One listener of every seed has been replaced by a newcomer."""

    def forget_speakers(self) -> None:
        """Every speaker has been replaced by a newcomer."""
