"""Envs whose agents both speak and listen. A round is an ordinary one, with agents in seats."""

import copy
from collections.abc import Mapping
from typing import Any

import numpy as np

from emcomm_envs.arrays import Array, arange, as_float, namespace
from emcomm_envs.envs.actions import ActionReader
from emcomm_envs.envs.layout import UniformLayout
from emcomm_envs.envs.observations import Observation, part_of
from emcomm_envs.envs.parallel import ParallelGameEnv
from emcomm_envs.game import Game, Round


class SharedRolesEnv(ParallelGameEnv):
    """Every agent has the spaces of `UniformSpaces`. One that sits a round out sees only zeros."""

    def __init__(self, game: Game, render_mode: str | None = None) -> None:
        super().__init__(game, render_mode)
        assert game.cast is not None
        self._cast = game.cast
        self._layout = layout = UniformLayout(self)
        names = self.possible_agents = game.cast.names
        self.observation_spaces = {x: copy.deepcopy(layout.observation_space) for x in names}
        self.action_spaces = {x: copy.deepcopy(layout.action_space) for x in names}
        sizes = np.concatenate(layout.sizes).tolist()
        self.reader = ActionReader(names, sizes, (len(sizes),))
        self._names = frozenset(names)
        self._nobody, self._everybody = (dict.fromkeys(names, x) for x in (False, True))

    def _seats_on_turn(self, round: Round) -> Array:
        cast = round.deal.cast
        return cast[..., :1] if round.turn and round.turn.role == "speaker" else cast[..., 1:]

    @property
    def on_turn(self) -> list[str]:
        return (
            [self.possible_agents[i] for i in self._seats_on_turn(self.round)] if self.role else []
        )

    def check(self, agent: str, action: Any) -> np.ndarray:
        return self.reader.check(agent, action)

    def _read(self, actions: Mapping[str, Any]) -> np.ndarray:
        each = [self.reader.check(name, actions.get(name)) for name in self.on_turn]
        return self._of_the_role(np.stack(each), self.role)

    def _of_the_role(self, actions: np.ndarray, role: str | None) -> np.ndarray:
        return actions[
            ..., self._layout.message_slot if role == "speaker" else self._layout.answer_slot
        ]

    def seated(self, round: Round, actions: np.ndarray) -> np.ndarray:
        """From every agent's actions `[copy, agent, entry]` to those of the seats on turn."""
        seats = np.asarray(self._seats_on_turn(round).tolist())[..., None]
        return self._of_the_role(
            np.take_along_axis(actions, seats, axis=-2), round.turn.role if round.turn else None
        )

    def _act(self, actions: np.ndarray) -> dict[str, float]:
        earned = super()._act(actions)
        by_seat = np.array([earned[seat] for seat in self.seats])
        return dict(zip(self.possible_agents, self.paid(self.round, by_seat).tolist(), strict=True))

    def paid(self, round: Round, by_seat: Array) -> Array:
        """`[..., agent]`: the mean over an agent's seats, or 0 if it has none."""
        sits = round.deal.cast[..., None, :] == arange(len(self.possible_agents), by_seat)[:, None]
        count = sits.sum(-1)
        return (sits * by_seat[..., None, :]).sum(-1) / (count + (count == 0))

    def observations(self) -> dict[str, Observation]:
        return self.by_agent(self.round, *self._sights())

    def by_agent(
        self, round: Round, speaker: Observation, listeners: Observation
    ) -> dict[str, Observation]:
        """An agent in two seats sees only the one whose turn it is, so never the target and the
        message together."""
        cast = round.deal.cast
        xp, agents = namespace(cast), arange(len(self.possible_agents), cast)
        speaks, sits = cast[..., :1] == agents, cast[..., None, 1:] == agents[:, None]
        if round.turn is not None and round.turn.role == "speaker":
            sits = sits & ~speaks[..., None]
        listens, seats = sits.any(-1), self._cast.seats(cast)
        speaks, batch = speaks & ~listens, (slice(None),) * (cast.ndim - 1)
        parts = {"agent": as_float(xp.concat([speaks[..., None], sits], axis=-1))}
        for name, part in self._named(speaker):
            part = part[*batch, None]
            parts[f"speaker_{name}"] = part * _like(speaks, part)
        for name, part in self._named(listeners):
            part = part[arange(len(cast), cast)[:, None], seats] if batch else part[seats]
            parts[f"listener_{name}"] = part * _like(listens, part)
        seen = xp.concat(list(parts.values()), axis=-1) if self._layout.flat else parts
        return {name: part_of(seen, (*batch, i)) for i, name in enumerate(self.possible_agents)}

    def _named(self, seen: Observation) -> Any:
        return [("", seen)] if self._layout.flat else seen.items()


def _like(values: Array, part: Array) -> Array:
    return values.reshape((*values.shape, *[1] * (part.ndim - values.ndim)))


def env_of(game: Game, render_mode: str | None = None) -> ParallelGameEnv:
    return (SharedRolesEnv if game.cast else ParallelGameEnv)(game, render_mode)
