"""`Discrete` actions: one symbol, or one attribute of an answer, at each step."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium.spaces import Box, Dict, Discrete, Space

from emcomm_envs.envs.actions import ActionReader
from emcomm_envs.envs.observations import Observation
from emcomm_envs.wrappers.base import ReshapingWrapper


class SymbolPerStep(ReshapingWrapper):
    """An episode takes `message_length` steps, then one for each entry of an answer.

    An observation gains `progress`: which entry is due, and what the agent has chosen so far, all
    one-hot. A value too large for the attribute that is due wraps around.
    """

    def __init__(self, env: Any) -> None:
        spaces = {agent: env.action_space(agent) for agent in env.possible_agents}
        self._sizes = {a: np.ravel(s.nvec if s.shape else s.n) for a, s in spaces.items()}
        self._readers = {a: ActionReader([], [sizes.max()], ()) for a, sizes in self._sizes.items()}
        self._chosen: dict[str, list[int]] = {}
        super().__init__(env)

    def _observation_space(self, agent: str, inner: Any) -> Space:
        size = len(self._sizes[agent]) * (1 + self._sizes[agent].max())
        if isinstance(inner, Dict):
            return Dict({**inner.spaces, "progress": Box(0, 1, (size,), np.float32)})
        return Box(np.pad(inner.low, (0, size)), np.pad(inner.high, (0, size), constant_values=1))

    def _action_space(self, agent: str, inner: Any) -> Space:
        return Discrete(self._sizes[agent].max())

    def _observation(self, agent: str, inner: Observation) -> Observation:
        chosen, sizes = self._chosen.get(agent, []), self._sizes[agent]
        progress = np.zeros((len(sizes), 1 + sizes.max()), np.float32)
        progress[range(len(chosen)), [1 + value for value in chosen]] = 1
        progress[len(chosen) : len(chosen) + 1, 0] = 1
        if isinstance(inner, dict):
            return {name: part.copy() for name, part in inner.items()} | {
                "progress": progress.ravel()
            }
        return np.concatenate([inner, progress.ravel()])

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> Any:
        self._chosen = {agent: [] for agent in self._sizes}
        self._inner, infos = self.env.reset(seed=seed, options=options)
        return self._observations(self._inner), infos

    def step(self, actions: Mapping[str, Any]) -> Any:
        acting, given = self.unwrapped.on_turn, self._on_turn(actions)
        values = [int(self._readers[agent].check(agent, given.get(agent))[0]) for agent in acting]
        for agent, value in zip(acting, values, strict=True):
            chosen = self._chosen[agent]
            chosen.append(value % int(self._sizes[agent][len(chosen)]))
        if acting and len(self._chosen[acting[0]]) < len(self._sizes[acting[0]]):
            rest: list[dict] = [dict.fromkeys(self.agents, value) for value in (0.0, False, False)]
            rest.append({agent: {} for agent in self.agents})
        else:
            self._inner, *rest = self.env.step({agent: self._chosen[agent] for agent in acting})
            self._chosen |= {agent: [] for agent in self.unwrapped.on_turn}
        return self._observations(self._inner), *rest
