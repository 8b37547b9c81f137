"""One observation space and one action space that serve both roles."""

from typing import Any

import numpy as np
from gymnasium.spaces import Box, Dict, Discrete, MultiDiscrete, Space, Tuple, flatten_space

from emcomm_envs.envs.observations import Observation

ROLES = ("speaker", "listener")


class UniformLayout:
    """An observation is the agent's one-hot number, a speaker's slot and a listener's slot, with
    the other role's slot at zero. An action is a message followed by an answer."""

    def __init__(self, env: Any) -> None:
        self.agents = env.possible_agents
        one_of_each = self.agents[0], self.agents[-1]
        self._seen = dict(zip(ROLES, map(env.observation_space, one_of_each), strict=True))
        self.flat = isinstance(self._seen["speaker"], Box)
        boxes: dict[str, Any] = {"agent": Box(0, 1, (len(self.agents),), np.float32)}
        for role, space in self._seen.items():
            for name, box in [("", space)] if self.flat else space.items():
                low, high = np.minimum(box.low, 0), np.maximum(box.high, 0)
                boxes[f"{role}_{name}"] = Box(low, high, dtype=box.dtype)
        self._boxes = boxes
        self.observation_space: Space = Dict(boxes)
        if self.flat:
            self.observation_space = flatten_space(Tuple(boxes.values()))
            ends = np.cumsum([box.shape[0] for box in boxes.values()]).tolist()
            self._slots = dict(zip(boxes, map(slice, [0, *ends], ends), strict=False))

        spaces = [env.action_space(agent) for agent in one_of_each]
        self.sizes = [
            np.ravel(space.n if isinstance(space, Discrete) else space.nvec) for space in spaces
        ]
        self.message_slot, self.answer_slot = (
            slice(len(self.sizes[0])),
            slice(len(self.sizes[0]), None),
        )
        self.action_space: Space = MultiDiscrete(np.concatenate(self.sizes))
        if all(isinstance(space, Discrete) for space in spaces):
            self.action_space = Discrete(int(np.max(self.sizes)))

    def blank(self, batch: tuple[int, ...]) -> Observation:
        if self.flat:
            return np.zeros((*batch, *self.observation_space.shape), np.float32)  # type: ignore[misc]
        return {
            name: np.zeros((*batch, *box.shape), box.dtype) for name, box in self._boxes.items()
        }

    def write(
        self, shared: Observation, where: Any, agents: Any, role: str, seen: Observation
    ) -> None:
        """Put what `agents` (their numbers) see at `where` in a blank."""
        parts = {"agent": np.equal.outer(agents, np.arange(len(self.agents)))}
        parts |= {f"{role}_{name}": x for name, x in ([("", seen)] if self.flat else seen.items())}
        for name, part in parts.items():
            (shared[..., self._slots[name]] if self.flat else shared[name])[where] = part
