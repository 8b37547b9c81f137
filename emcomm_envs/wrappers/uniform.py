"""The same spaces for every agent, as one shared policy needs."""

import copy
from typing import Any

import numpy as np
from gymnasium.spaces import Discrete, Space

from emcomm_envs.envs.actions import ActionReader
from emcomm_envs.envs.layout import ROLES, UniformLayout
from emcomm_envs.envs.observations import Observation
from emcomm_envs.wrappers.base import ReshapingWrapper


def _listens(agent: str) -> bool:
    return agent.startswith("listener")


class UniformSpaces(ReshapingWrapper):
    """Gives every agent the spaces of `UniformLayout`.

    Where all actions are `Discrete`, they become the largest of them, and wrap around.
    """

    def __init__(self, env: Any) -> None:
        if env.unwrapped.game.cast:
            raise ValueError("with n_agents, every agent has the same spaces already")
        self._layout = layout = UniformLayout(env)
        space: Any = layout.action_space
        self._reader = ActionReader(
            [], np.ravel(space.nvec if space.shape else space.n).tolist(), space.shape
        )
        super().__init__(env)

    def _observation_space(self, agent: str, inner: Any) -> Space:
        return copy.deepcopy(self._layout.observation_space)

    def _action_space(self, agent: str, inner: Any) -> Space:
        return copy.deepcopy(self._layout.action_space)

    def _observation(self, agent: str, inner: Observation) -> Observation:
        shared, number = self._layout.blank(()), self._layout.agents.index(agent)
        self._layout.write(shared, ..., number, ROLES[_listens(agent)], inner)
        return shared

    def _action(self, agent: str, outer: Any) -> Any:
        layout, action = self._layout, self._reader.check(agent, outer)
        if isinstance(layout.action_space, Discrete):
            return (action % layout.sizes[_listens(agent)])[0]
        return action[layout.answer_slot if _listens(agent) else layout.message_slot]
