"""One agent's view of a batch of rounds, with everyone else played by policies."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from emcomm_envs import checks
from emcomm_envs.envs.batched import BatchedGame
from emcomm_envs.envs.observations import Observation, Policy, copy_of, unstack
from emcomm_envs.envs.parallel import SPEAKER
from emcomm_envs.envs.scripted import ScriptedLanguage

Partners = Policy | Mapping[str, Policy] | None
"""One policy for the other role, or policies by agent name. The rest are scripted."""


class Seat:
    """For this agent an episode is a single step: it observes, acts, and is rewarded."""

    def __init__(self, rounds: BatchedGame, agent: str, partners: Partners, batched: bool) -> None:
        self.rounds, single = rounds, rounds.single
        self.agent = checks.one_of("agent", agent, single.possible_agents)
        self.observation_space = single.observation_space(agent)
        self.action_space = single.action_space(agent)
        self._numbers = {name: i for i, name in enumerate(single.listeners)}
        self._batched = checks.flag("batched", batched)
        self._script: ScriptedLanguage | None = None
        if callable(partners):
            partners = dict.fromkeys(single.listeners if agent == SPEAKER else [SPEAKER], partners)
        # Kept by reference, so that agents that learn together can be added as they are made.
        self._partners = {} if partners is None else partners
        if partners is None:
            self._script = ScriptedLanguage(rounds.game)

    def _scripted(self) -> ScriptedLanguage:
        self._script = self._script or ScriptedLanguage(self.rounds.game)
        return self._script

    def _play(self, name: str, seen: Observation) -> Any:
        policy = self._partners[name]
        return policy(seen) if self._batched else np.array([policy(one) for one in unstack(seen)])

    def begin(self) -> Observation:
        rounds = self.rounds
        for name in self._partners.keys() - self._numbers.keys():
            checks.one_of("partner", name, rounds.single.possible_agents)
        rounds.begin()
        if self.agent != SPEAKER:
            if SPEAKER in self._partners:
                rounds.speak(self._play(SPEAKER, rounds.speaker_observations()))
            else:
                rounds.speak(self._scripted().say(rounds.deal.targets))
        return self.observe()

    def observe(self, agent: str | None = None) -> Observation:
        if (agent := agent or self.agent) == SPEAKER:
            return self.rounds.speaker_observations()
        index = self._numbers[agent]
        return copy_of(self.rounds.listener_observations(slice(index, index + 1)), np.s_[:, 0])

    def act(self, actions: Any) -> np.ndarray:
        """The agent's rewards."""
        rounds, numbers = self.rounds, self._numbers
        if self.agent == SPEAKER:
            rounds.speak(actions)
        playing = [name for name in dict.fromkeys([*self._partners, self.agent]) if name in numbers]
        if len(playing) < len(numbers):
            answers = self._scripted().answer(rounds.heard, rounds.deal)
        else:
            answers = np.empty((*rounds.deal.groups.shape, len(rounds.game.task.answer_sizes)), int)
        for name in playing:
            answer = actions if name == self.agent else self._play(name, self.observe(name))
            checked = rounds.single.answer_reader.check(name, answer, (rounds.n_envs,))
            answers[:, numbers[name]] = checked
        outcome = rounds.answer(answers)
        if self.agent == SPEAKER:
            return outcome.speaker_reward
        return outcome.rewarded[:, numbers[self.agent]].astype(np.float32)
