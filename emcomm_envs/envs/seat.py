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
        for name in self._partners:
            checks.one_of("partner", name, rounds.single.possible_agents)
        rounds.begin()
        if self.agent != SPEAKER:
            if SPEAKER in self._partners:
                rounds.speak(self._play(SPEAKER, rounds.speaker_observations()))
            else:
                rounds.speak(self._scripted().say(rounds.deal.targets))
        return self.observe()

    def observe(self) -> Observation:
        if self.agent == SPEAKER:
            return self.rounds.speaker_observations()
        index = self.rounds.single.listeners.index(self.agent)
        return copy_of(self.rounds.listener_observations(), np.s_[:, index])

    def act(self, actions: Any) -> np.ndarray:
        """The agent's rewards."""
        rounds, names = self.rounds, self.rounds.single.listeners
        if self.agent == SPEAKER:
            rounds.speak(actions)
        consulted = any(name in self._partners and name != self.agent for name in names)
        seen, answers = rounds.listener_observations() if consulted else None, []
        for i, name in enumerate(names):
            if name == self.agent:
                answer = actions
            elif name in self._partners:
                answer = self._play(name, copy_of(seen, np.s_[:, i]))
            else:
                answer = self._scripted().answer(rounds.heard, rounds.deal, i)
            answers.append(rounds.single.answer_reader.check(name, answer, (rounds.n_envs,)))
        outcome = rounds.answer(np.stack(answers, axis=1))
        if self.agent == SPEAKER:
            return outcome.speaker_reward
        return outcome.rewarded[:, names.index(self.agent)].astype(np.float32)
