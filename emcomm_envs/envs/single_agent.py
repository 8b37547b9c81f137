"""Gymnasium envs in which one agent learns and its partners are given."""

from collections.abc import Sequence
from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from emcomm_envs import checks
from emcomm_envs.envs.batched import BatchedGame
from emcomm_envs.envs.observations import Observation, part_of, unstack
from emcomm_envs.envs.parallel import SPEAKER
from emcomm_envs.envs.rendering import RENDER_MODES, render
from emcomm_envs.envs.seat import Partners, Seat
from emcomm_envs.game import Game


class SingleAgentEnv(gymnasium.Env):
    """A step is one of the agent's turns. `partners` map an observation to an action."""

    metadata: dict[str, Any] = {"render_modes": list(RENDER_MODES), "render_fps": 1}

    def __init__(
        self,
        agent: str = SPEAKER,
        partners: Partners = None,
        record: bool = False,
        render_mode: str | None = None,
        **options: Any,
    ) -> None:
        self.render_mode = render_mode and checks.one_of("render_mode", render_mode, RENDER_MODES)
        self._seat = Seat(BatchedGame(Game.create(**options), 1, record), agent, partners, False)
        self.game, self.recorder = self._seat.rounds.game, self._seat.rounds.recorder
        self.observation_space = self._seat.observation_space
        self.action_space = self._seat.action_space

    @property
    def target(self) -> np.ndarray:
        return self._seat.rounds.deal.targets[0].copy()

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        super().reset(seed=seed)
        if seed is not None:
            self._seat.rounds.seed(seed)
        return part_of(self._seat.begin(), 0), {}

    def step(self, action: Any) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        reward = float(self._seat.act([action])[0])
        if self.render_mode == "human":
            self.render()
        return part_of(self._seat.observe(), 0), reward, self._seat.rounds.role is None, False, {}

    def render(self) -> Any:
        return render(self._seat.rounds.round.at(0), self.render_mode)


class SingleAgentVectorEnv(VectorEnv):
    """Many copies of `SingleAgentEnv` as array operations.

    With `batched=True`, partners are given every copy's observation at once.
    """

    def __init__(
        self,
        num_envs: int = 1,
        agent: str = SPEAKER,
        partners: Partners = None,
        batched: bool = False,
        record: bool = False,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        render_mode: str | None = None,
        max_episode_steps: int | None = None,
        **options: Any,
    ) -> None:
        mode = AutoresetMode(autoreset_mode)
        self.metadata = SingleAgentEnv.metadata | {"autoreset_mode": mode}
        self.render_mode = render_mode and checks.one_of("render_mode", render_mode, RENDER_MODES)
        if max_episode_steps is not None:
            checks.whole_number("max_episode_steps", max_episode_steps)
        self.num_envs = num_envs
        rounds = BatchedGame(Game.create(**options), num_envs, record)
        self._seat = Seat(rounds, agent, partners, batched)
        self.game, self.recorder = rounds.game, rounds.recorder
        n_steps = sum(agent.startswith(turn.role) for turn in self.game.script)
        if (max_episode_steps or n_steps) < n_steps:
            raise ValueError(f"max_episode_steps would end every episode before its step {n_steps}")
        self._truncates = max_episode_steps == n_steps
        self.single_observation_space = self._seat.observation_space
        self.single_action_space = self._seat.action_space
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)
        self._has_begun = False

    def reset(
        self,
        *,
        seed: int | Sequence[int | None] | None = None,
        options: dict[str, Any] | None = None,
    ) -> tuple[Observation, dict[str, Any]]:
        if not np.all((options or {}).get("reset_mask", True)):
            raise ValueError("the copies move in lockstep, so they can only be reset together")
        super().reset(seed=seed if isinstance(seed, int) else None)
        if seed is not None:
            self._seat.rounds.seed(seed)
        self._has_begun = True
        return self._seat.begin(), {}

    def step(self, actions: Any) -> tuple[Observation, np.ndarray, np.ndarray, np.ndarray, dict]:
        mode, nobody = self.metadata["autoreset_mode"], np.zeros(self.num_envs, bool)
        if mode == AutoresetMode.NEXT_STEP and self._has_begun and self._seat.rounds.role is None:
            return self._seat.begin(), np.zeros(self.num_envs), nobody, nobody.copy(), {}
        rewards, last = self._seat.act(actions).astype(np.float64), self._seat.observe()
        if self.render_mode == "human":
            self.render()
        if self._seat.rounds.role is not None:
            return last, rewards, nobody, nobody.copy(), {}
        truncated = nobody | self._truncates
        if mode != AutoresetMode.SAME_STEP:
            return last, rewards, ~nobody, truncated, {}
        finals = np.fromiter(unstack(last), object, self.num_envs)
        info = {
            "final_obs": finals,
            "_final_obs": ~nobody,
            "final_info": {},
            "_final_info": ~nobody,
        }
        return self._seat.begin(), rewards, ~nobody, truncated, info

    def render(self) -> tuple[Any, ...]:
        rounds = map(self._seat.rounds.round.at, range(self.num_envs))
        return tuple(render(round, self.render_mode) for round in rounds)
