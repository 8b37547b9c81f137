"""Checking the actions that agents send."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from emcomm_envs.arrays import to_numpy

_INT64, _UINT64 = np.dtype(np.int64), np.dtype(np.uint64)


class ActionReader:
    """Reads the actions of agents that share a space, as `[agent, entry]` integers."""

    def __init__(self, agents: Sequence[str], sizes: Sequence[int], shape: tuple[int, ...]) -> None:
        self.agents = agents
        self.sizes = tuple(sizes)
        self._sizes = np.array(sizes)
        self._unsigned_sizes = self._sizes.astype(_UINT64)[None]
        self._stacked_shape = (len(agents), *shape)
        self._shape = shape

    def read(self, actions: Mapping[str, Any]) -> np.ndarray:
        try:
            stacked = np.array([actions[agent] for agent in self.agents])
        except (KeyError, ValueError, TypeError):
            pass  # `check` below names the agent and the cause
        else:
            if stacked.dtype is _INT64 and stacked.shape == self._stacked_shape:
                rows = stacked if self._shape else stacked[:, None]
                # Read as unsigned, a negative value is too large: one comparison checks both ends.
                if not np.count_nonzero(rows.view(_UINT64) >= self._unsigned_sizes):
                    return rows
        return np.stack([self.check(agent, actions.get(agent)) for agent in self.agents])

    def check(self, agent: str, action: Any, batch: tuple[int, ...] = ()) -> np.ndarray:
        """One agent's action, or a batch of them, as `[*batch, entry]`."""
        if action is None:
            raise ValueError(f"it is {agent}'s turn, but it has no action")
        try:
            values = to_numpy(action)
        except ValueError:
            raise ValueError(f"{agent}'s action is not an array: {action!r}") from None
        if values.dtype.kind not in "iuf" or (
            values.dtype.kind == "f" and (values != np.floor(values)).any()
        ):
            raise ValueError(f"{agent}'s action must be whole numbers, not {action!r}")
        if values.shape not in ((*batch, *self._shape), (*batch, len(self._sizes))):
            raise ValueError(
                f"{agent}'s action must have shape {(*batch, *self._shape)}, not {values.shape}"
            )
        values = values.reshape(*batch, len(self._sizes))
        if ((values < 0) | (values >= self._sizes)).any():
            raise ValueError(
                f"{agent}'s action {action!r} is out of range: entries must be at least 0 and "
                f"below {self._sizes.tolist()}"
            )
        return values.astype(_INT64)
