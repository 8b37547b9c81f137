"""Agents that both speak and listen: who plays which part in a round."""

import numpy as np

from emcomm_envs import checks, noise
from emcomm_envs.arrays import Array, Table, arange, namespace
from emcomm_envs.options import Part, option
from emcomm_envs.settings import Settings


class CastOptions(Part):
    n_agents: int | None = option(
        None, "Agents that each speak and listen, with roles dealt every round.", least=1, most=1000
    )
    self_play: bool = option(False, "Whether one of n_agents may be dealt as its own listener.")


class Cast:
    """One agent speaks, drawn evenly. Its listeners are drawn one by one among its neighbours."""

    def __init__(self, options: Settings, n_listeners: int) -> None:
        self.size, self._n_listeners = options.n_agents, n_listeners
        self.names = [f"agent_{i}" for i in range(self.size)]
        if options.n_speakers not in (None, 1):
            raise checks.NoEffect("n_speakers", "beside n_agents, one of whom speaks in a round")
        graph = options.communication_graph
        weights = 1 - np.eye(self.size) if graph is None else np.array(graph)
        if weights.shape != (self.size, self.size):
            raise ValueError(
                f"communication_graph needs a row and a column for each of {self.size} agents"
            )
        if weights.trace() and not options.self_play:
            raise ValueError("communication_graph links an agent to itself: pass self_play=True")
        if options.self_play and not weights.trace():
            weights += np.diag(np.where(weights.any(axis=1), weights.max(axis=1), 1))
        if (fewest := (weights > 0).sum(axis=1).min()) < n_listeners:
            raise ValueError(
                f"a round has {n_listeners} listeners, but one of the agents reaches only {fewest}"
            )
        self.links = weights > 0
        """`[speaker, listener]`: which agents ever meet."""
        self._weights = Table(np.ceil(weights / weights.max() * 2**40).astype(np.int64))

    def seats(self, cast: Array) -> Array:
        """`[..., agent]`: each one's place among the listeners, or 0 if it is not one."""
        xp, sits = namespace(cast), cast[..., None, 1:] == arange(self.size, cast)[:, None]
        return xp.argmax(xp.astype(sits, xp.int8), axis=-1)

    def draw(self, keys: Array, variants: Array | None) -> Array:
        """`[..., seat]`: the speaker's number, then each listener's."""
        xp, lots = namespace(keys), noise.integers(keys, noise.CAST, 1 + self._n_listeners)
        seated = [(lots[..., 0] if variants is None else variants) % self.size]
        weights = self._weights[seated[0]]
        for seat in range(1, 1 + self._n_listeners):
            ends = weights.cumsum(-1)
            seated.append((ends <= lots[..., seat : seat + 1] % ends[..., -1:]).sum(-1))
            weights = weights * (arange(self.size, keys) != seated[-1][..., None])
        return xp.stack(seated, axis=-1)
