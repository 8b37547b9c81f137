"""The games as PettingZoo AEC environments: each speaker acts, then each listener."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
from gymnasium.spaces import Space
from pettingzoo import AECEnv

from emcomm_envs.envs.observations import Observation
from emcomm_envs.envs.parallel import ParallelGameEnv, Sink
from emcomm_envs.game import Deal, Game
from emcomm_envs.game.round import NO_ROUND


class AECGameEnv(AECEnv):
    def __init__(self, parallel: ParallelGameEnv) -> None:
        self.parallel = parallel
        self.metadata = parallel.metadata | {"is_parallelizable": False}
        self.render_mode = parallel.render_mode
        self.possible_agents = parallel.possible_agents[:]
        self.observation_spaces = parallel.observation_spaces
        self.action_spaces = parallel.action_spaces
        self.state_space = parallel.state_space
        self.agents: list[str] = []
        self._waiting: dict[str, np.ndarray] = {}
        """The actions that wait for the rest of their role's."""

    @property
    def game(self) -> Game:
        return self.parallel.game

    @property
    def target(self) -> np.ndarray:
        return self.parallel.target

    def observation_space(self, agent: str) -> Space:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> Space:
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        self._begin(self.parallel.reset(seed, options)[0])

    def _begin(self, observations: dict[str, Observation]) -> None:
        self._observations = observations
        self.agents = self.possible_agents[:]
        self.agent_selection = self.parallel.on_turn[0]
        self.rewards = dict.fromkeys(self.agents, 0.0)
        self._cumulative_rewards = self.rewards.copy()
        self.terminations = dict.fromkeys(self.agents, False)
        self.truncations = self.terminations.copy()
        self.infos: dict[str, dict] = {agent: {} for agent in self.agents}
        self._waiting = {}

    def observe(self, agent: str) -> Observation:
        return self._observations[agent]

    def step(self, action: Any) -> None:
        if not self.agents:
            raise RuntimeError(NO_ROUND)
        agent, inner = self.agent_selection, self.parallel
        if self.terminations[agent]:
            self._retire(agent, action)
            return
        acting = inner.on_turn
        if len(self._waiting) + 1 < len(acting):  # the last action is checked by the step itself
            self._waiting[agent] = inner.check(agent, action)
            self.agent_selection = acting[len(self._waiting)]
            return
        actions = self._waiting | {agent: action}
        self._observations, self.rewards, self.terminations, *_ = inner.step(actions)
        self._cumulative_rewards, self._waiting = self.rewards.copy(), {}
        self.agent_selection = (inner.on_turn or self.possible_agents)[0]

    def _retire(self, agent: str, action: Any) -> None:
        """PettingZoo's `_was_dead_step`, without its search through every agent at each call."""
        if action is not None:
            raise ValueError(f"the round is over for {agent}: its only action is None")
        if agent == self.possible_agents[0]:
            self._clear_rewards()
        tables = self.rewards, self._cumulative_rewards, self.terminations, self.truncations
        for table in (*tables, self.infos):
            del table[agent]
        self.agents.remove(agent)
        self.agent_selection = self.agents[0] if self.agents else agent

    def state(self) -> np.ndarray:
        return self.parallel.state()

    def render(self) -> np.ndarray | str | None:
        return self.parallel.render()

    def close(self) -> None:
        self.parallel.close()

    @contextmanager
    def playing(self, deals: Iterable[Deal], sink: Sink) -> Iterator[None]:
        before = dict(self.__dict__)
        try:
            with self.parallel.playing(deals, sink):
                yield
        finally:
            self.__dict__ = before

    def state_dict(self) -> dict[str, Any]:
        answers = {agent: action.tolist() for agent, action in self._waiting.items()}
        return self.parallel.state_dict() | {"answers": answers}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        self.parallel.load_state_dict(state)
        self.agents = []
        if self.parallel.agents:
            self._begin(self.parallel.observations())
            self._waiting = {agent: np.array(action) for agent, action in state["answers"].items()}
            self.agent_selection = self.parallel.on_turn[len(self._waiting)]
