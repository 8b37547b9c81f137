"""One agent's view of a batch of rounds, with everyone else played by policies."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from emcomm_envs import checks
from emcomm_envs.envs.batched import BatchedGame
from emcomm_envs.envs.observations import Observation, Policy, part_of, unstack
from emcomm_envs.envs.scripted import ScriptedLanguage, scripted
from emcomm_envs.game.round import NO_ROUND

Partners = Policy | Mapping[str, Policy] | None
"""One policy for the other role, or policies by agent name. The rest are scripted."""


class Seat:
    """An episode has a step for each of this agent's turns, and the last brings its reward."""

    def __init__(self, rounds: BatchedGame, agent: str, partners: Partners, batched: bool) -> None:
        self.rounds, single = rounds, rounds.single
        self.agent = checks.one_of("agent", agent, single.possible_agents)
        self.observation_space = single.observation_space(agent)
        self.action_space = single.action_space(agent)
        self._speakers = {name: i for i, name in enumerate(single.speakers)}
        self._listeners = {name: i for i, name in enumerate(single.listeners)}
        self._speaks = agent in self._speakers
        self._batched = checks.flag("batched", batched)
        self._script: ScriptedLanguage | None = None
        if callable(partners):
            partners = dict.fromkeys(
                single.listeners if self._speaks else single.speakers, partners
            )
        # Kept by reference, so that agents that learn together can be added as they are made.
        self._partners = {} if partners is None else partners
        if partners is None:
            self._script = scripted(rounds.game)

    def _scripted(self) -> ScriptedLanguage:
        self._script = self._script or scripted(self.rounds.game)
        return self._script

    def _play(self, name: str, seen: Observation) -> Any:
        policy = self._partners[name]
        return policy(seen) if self._batched else np.array([policy(one) for one in unstack(seen)])

    def _take_turn(self, own: Any = None) -> None:
        rounds = self.rounds
        role = self._speakers if rounds.role == "speaker" else self._listeners
        reader = rounds.single.readers[str(rounds.role)]
        playing = [name for name in dict.fromkeys([*self._partners, self.agent]) if name in role]
        actions = self._scripted().act(rounds.round) if len(playing) < len(role) else None
        for name in playing:
            action = own if name == self.agent else self._play(name, self.observe(name))
            checked = reader.check(name, action, (rounds.n_envs,))
            actions = checked[:, None].repeat(len(role), axis=1) if actions is None else actions
            actions[:, role[name]] = checked
        rounds.act_unchecked(np.asarray(actions))

    def _wait(self) -> None:
        """The others play, until it is this agent's turn or the round is over."""
        while self.rounds.role == ("listener" if self._speaks else "speaker"):
            self._take_turn()

    def begin(self) -> Observation:
        for name in self._partners.keys() - self.rounds.single.action_spaces.keys():
            checks.one_of("partner", name, self.rounds.single.possible_agents)
        self.rounds.begin()
        self._wait()
        return self.observe()

    def observe(self, agent: str | None = None) -> Observation:
        if (agent := agent or self.agent) in self._speakers:
            return self.rounds.speaker_observations()
        index = self._listeners[agent]
        return part_of(self.rounds.listener_observations(slice(index, index + 1)), np.s_[:, 0])

    def act(self, actions: Any) -> np.ndarray:
        """The agent's rewards."""
        rounds = self.rounds
        if rounds.role is None:
            raise RuntimeError(NO_ROUND)
        self._take_turn(actions)
        self._wait()
        if rounds.role is not None:
            return np.zeros(rounds.n_envs, np.float32)
        if self._speaks:
            return rounds.round.speaker_rewards()[:, self._speakers[self.agent]]
        return rounds.round.outcome.rewarded[:, self._listeners[self.agent]].astype(np.float32)
