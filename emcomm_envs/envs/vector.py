"""Many copies of a game with every agent batched: the env for a trainer of your own."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium.spaces import Space

from emcomm_envs import checks
from emcomm_envs.arrays import Array, namespace
from emcomm_envs.envs.batched import BatchedGame
from emcomm_envs.envs.observations import Observation, part_of
from emcomm_envs.envs.shared_roles import SharedRolesEnv
from emcomm_envs.game.round import NO_ROUND


class VectorGameEnv:
    """PettingZoo's parallel API, where every observation, action and reward has a row for each
    copy. The copies play different rounds and end together; `reset` then begins the next ones."""

    def __init__(self, rounds: BatchedGame) -> None:
        self._rounds, self.single = rounds, rounds.single
        self.n_envs, self.game, self.recorder = rounds.n_envs, rounds.game, rounds.recorder
        self.possible_agents = self.single.possible_agents
        self._shared = self.single if isinstance(self.single, SharedRolesEnv) else None
        self.agents: list[str] = []

    def observation_space(self, agent: str) -> Space:
        """Of one copy."""
        return self.single.observation_space(agent)

    def action_space(self, agent: str) -> Space:
        """Of one copy."""
        return self.single.action_space(agent)

    @property
    def on_turn(self) -> list[str]:
        """The agents whose actions count in the next step. With `n_agents`, in some copy."""
        if self._shared:
            return self.agents
        return self.single.agents_of[self._rounds.role]

    def reset(
        self, seed: int | Sequence[int | None] | None = None, options: Any = None
    ) -> tuple[dict[str, Observation], dict[str, dict]]:
        if seed is not None:
            self._rounds.seed(seed)
        self._rounds.begin()
        self.agents = self.possible_agents[:]
        return self._observations(), {agent: {} for agent in self.agents}

    def step(self, actions: Mapping[str, Array]) -> tuple[dict, dict, dict, dict, dict]:
        rounds, agents = self._rounds, self.possible_agents
        if rounds.role is None:
            raise RuntimeError(NO_ROUND)
        for agent in actions.keys() - set(agents):
            checks.one_of("agent", agent, agents)
        reader = self._shared.reader if self._shared else self.single.readers[rounds.role]
        each = [reader.check(name, actions.get(name), (self.n_envs,)) for name in reader.agents]
        stacked = np.stack(each, axis=1)
        rounds.act_unchecked(
            self._shared.seated(rounds.round, stacked) if self._shared else stacked
        )
        rewards = (
            self._shared.paid(rounds.round, rounds.rewards()) if self._shared else rounds.rewards()
        )
        xp, over = namespace(rewards), rounds.role is None
        self.agents = [] if over else self.agents
        ended, truncated = (xp.full_like(rewards, x, dtype=xp.bool) for x in (over, False))
        columns = (dict(zip(agents, x.T, strict=True)) for x in (rewards, ended, truncated))
        return self._observations(), *columns, {agent: {} for agent in agents}  # type: ignore[return-value]

    def _observations(self) -> dict[str, Observation]:
        rounds = self._rounds
        listeners = rounds.listener_observations()
        if self._shared:
            return self._shared.by_agent(rounds.round, rounds.speaker_observations(), listeners)
        seen = {name: rounds.speaker_observations() for name in self.game.speakers}
        for i, name in enumerate(self.game.listeners):
            seen[name] = part_of(listeners, (slice(None), i))
        return seen

    def state(self) -> Array:
        """For centralised critics."""
        return self._rounds.state()
