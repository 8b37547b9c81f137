"""What the wrappers share."""

from collections.abc import Mapping
from typing import Any

from gymnasium.spaces import Space
from pettingzoo import ParallelEnv
from pettingzoo.utils import BaseParallelWrapper

from emcomm_envs import checks
from emcomm_envs.envs.observations import Observation


class Forwarding:
    """Makes PettingZoo's wrappers, which hand unknown names on to their env, safe to unpickle."""

    def __getattr__(self, name: str) -> Any:
        if name == "env":  # only missing while unpickling, where looking inside would never end
            raise AttributeError(name)
        return super().__getattr__(name)  # type: ignore[misc]


class ReshapingWrapper(Forwarding, BaseParallelWrapper):
    env: Any

    def __init__(self, env: Any) -> None:
        if not isinstance(env, ParallelEnv):
            raise TypeError(
                f"{type(self).__name__} wraps a parallel env; for AEC, convert the wrapped env "
                "with pettingzoo.utils.parallel_to_aec"
            )
        super().__init__(env)
        agents = env.possible_agents
        self.observation_spaces = {
            a: self._observation_space(a, env.observation_space(a)) for a in agents
        }
        self.action_spaces = {a: self._action_space(a, env.action_space(a)) for a in agents}

    def _observation_space(self, agent: str, inner: Any) -> Space:
        return inner

    def _action_space(self, agent: str, inner: Any) -> Space:
        return inner

    def _observation(self, agent: str, inner: Observation) -> Observation:
        return inner

    def _action(self, agent: str, outer: Any) -> Any:
        return outer

    def observation_space(self, agent: str) -> Space:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> Space:
        return self.action_spaces[agent]

    def _observations(self, inner: Mapping[str, Observation]) -> dict[str, Observation]:
        return {agent: self._observation(agent, seen) for agent, seen in inner.items()}

    def _on_turn(self, actions: Mapping[str, Any]) -> dict[str, Any]:
        for agent in actions.keys() - self.action_spaces.keys():
            checks.one_of("agent", agent, self.action_spaces)
        acting = [agent for agent in self.unwrapped.on_turn if actions.get(agent) is not None]
        return {agent: self._action(agent, actions[agent]) for agent in acting}

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> Any:
        observations, infos = self.env.reset(seed=seed, options=options)
        return self._observations(observations), infos

    def step(self, actions: Mapping[str, Any]) -> Any:
        observations, *rest = self.env.step(self._on_turn(actions))
        return self._observations(observations), *rest
