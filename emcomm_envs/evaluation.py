"""Scoring any policies: one round for each item of a split."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from pettingzoo import AECEnv

from emcomm_envs import checks
from emcomm_envs.envs import stream
from emcomm_envs.envs.observations import Policy
from emcomm_envs.envs.registration import game_env_of
from emcomm_envs.envs.vector import VectorGameEnv
from emcomm_envs.language.corpus import Corpus
from emcomm_envs.language.recorder import Recorder
from emcomm_envs.language.rounds import Rounds, language_scores
from emcomm_envs.worlds.splits import MAX_SURVEYED

Policies = Policy | Sequence[Policy] | Mapping[str, Policy]
"""One policy for every agent of a role, a list, or a dict by name."""


@dataclass(frozen=True)
class Evaluation:
    """How some policies did on a split, and the language that they spoke."""

    success: float
    """How often a listener's group is right, by the listeners' weights."""
    accuracy: float
    """The listeners' mean accuracy, which does not."""
    full_interest_accuracy: float
    """Of listeners that care about every attribute. On the test split this is generalisation."""
    partial_interest_accuracy: float
    """Of the other listeners. Either is NaN where there are no such listeners."""
    no_channel_accuracy: float
    """The best `accuracy` without messages."""
    full_interest_no_channel_accuracy: float
    partial_interest_no_channel_accuracy: float
    corpora: list[Corpus]
    """Each speaker's language."""
    rounds: Rounds
    reward: float
    """The listeners' mean reward, by their weights. By default it equals `success`."""
    of_the_task: dict[str, float]
    """Any scores of the task's own, such as a dialogue's."""

    @property
    def corpus(self) -> Corpus:
        """The language of a lone speaker."""
        if len(self.corpora) > 1:
            raise ValueError("there are several speakers: their languages are in `corpora`")
        return self.corpora[0]

    def scores(self) -> dict[str, float]:
        """The figures above and the language's scores, as one dict."""
        figures = {name: value for name, value in vars(self).items() if isinstance(value, float)}
        return (
            figures
            | self.of_the_task
            | language_scores(self.corpora)
            | {"n_items": len(self.rounds.items)}
        )


def evaluate(
    env: Any,
    speaker: Policies,
    listeners: Policies | None = None,
    split: str = "test",
    *,
    max_items: int = MAX_SURVEYED,
    seed: int = 0,
) -> Evaluation:
    """Play each item of `split` once, through all of `env`'s wrappers.

    Policies should be greedy. Each role takes one policy for all, a list, or a dict by name. A
    split of more than `max_items` is sampled, and `seed` decides whatever else chance does.
    With `n_agents`, give the agents' policies alone, in the place of `speaker`.
    Recorders see none of this, and the env's own rounds go on afterwards where they were.
    """
    env = env.single if isinstance(env, VectorGameEnv) else env
    inner = game_env_of(env)
    game = inner.game.for_evaluation(split)
    if (listeners is None) != bool(game.cast):
        raise TypeError(
            "give policies for the speaker and the listeners or, with n_agents, only for the agents"
        )
    if listeners is None:
        policies = _by_name(speaker, inner.possible_agents)
    else:
        policies = _by_name(speaker, inner.speakers) | _by_name(listeners, inner.listeners)
    n_rounds = len(game.surveyed(checks.whole_number("max_items", max_items)))
    recorder = Recorder(game, window=n_rounds, max_items=1)
    deals = game.survey(stream.block_size(inner.observer), max_items, stream.resolve_seed(seed))
    # Third-party wrappers may expect an action from everyone at every step.
    idle = {agent: np.zeros(env.action_space(agent).shape, np.int64) for agent in policies}
    with env.unwrapped.playing(deals, recorder.add_round):
        for _ in range(n_rounds):
            if isinstance(env, AECEnv):
                _play_in_turns(env, policies)
            else:
                _play_in_parallel(env, policies, idle)
    rounds = recorder.rounds(n_rounds)
    rounds = rounds.at(np.argsort(rounds.situations(), kind="stable"))
    corpora = [corpus.weighted_by(inner.game) for corpus in rounds.corpora(game)]
    return Evaluation(
        **rounds.success(game), corpora=corpora, rounds=rounds, of_the_task=game.task.scores(rounds)
    )


def _by_name(policies: Policies, names: list[str]) -> dict[str, Policy]:
    role = names[0].partition("_")[0]
    if callable(policies):
        return dict.fromkeys(names, policies)
    if isinstance(policies, Mapping):
        if set(policies) != set(names):
            raise ValueError(f"{role}s must have the keys {names}, not {list(policies)}")
        return dict(policies)
    if len(policies) != len(names):
        raise ValueError(f"got {len(policies)} {role} policies for {len(names)} {role}s")
    return dict(zip(names, policies, strict=True))


def _play_in_parallel(env: Any, policies: dict[str, Policy], idle: dict[str, Any]) -> None:
    observations, _ = env.reset()
    while env.agents:
        actions = {agent: policies[agent](observations[agent]) for agent in env.unwrapped.on_turn}
        observations = env.step(idle | actions)[0]


def _play_in_turns(env: Any, policies: dict[str, Policy]) -> None:
    env.reset()
    for agent in env.agent_iter():
        observation, _, terminated, truncated, _ = env.last()
        env.step(None if terminated or truncated else policies[agent](observation))
