"""Observations as one float32 vector."""

from typing import Any

import numpy as np
from gymnasium.spaces import Box, Dict, Space

from emcomm_envs.envs.observations import Observation
from emcomm_envs.wrappers.base import ReshapingWrapper


def _flat(parts: list[np.ndarray]) -> np.ndarray:
    scaled = [part.ravel() / np.float32(255 if part.dtype == np.uint8 else 1) for part in parts]
    return np.concatenate(scaled, dtype=np.float32)


class FlatObservations(ReshapingWrapper):
    """Joins a `Dict`'s parts in the order of its keys, with images scaled to between 0 and 1."""

    def _observation_space(self, agent: str, inner: Any) -> Space:
        if not isinstance(inner, Dict):
            return inner
        boxes: list[Any] = list(inner.values())
        return Box(_flat([box.low for box in boxes]), _flat([box.high for box in boxes]))

    def _observation(self, agent: str, inner: Observation) -> Observation:
        if not isinstance(inner, dict):
            return inner
        return _flat([inner[name] for name in self.env.observation_space(agent)])
