"""Many copies of a game in lockstep: what every vector env is a face of."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from emcomm_envs import checks
from emcomm_envs.arrays import Array, arange, as_float, namespace
from emcomm_envs.envs.observations import Observation, Observer, set_turn
from emcomm_envs.envs.shared_roles import env_of
from emcomm_envs.envs.state import state_of
from emcomm_envs.envs.stream import block_size, resolve_seed
from emcomm_envs.game import Deal, Game, Round
from emcomm_envs.game.round import NO_ROUND
from emcomm_envs.language.recorder import Recorder


class BatchedGame:
    """Copies share the split and play different rounds. With a `device`, arrays are tensors."""

    def __init__(
        self,
        game: Game,
        n_envs: int,
        record: bool = False,
        device: Any = None,
        by_seat: bool = True,
    ) -> None:
        """A caller that deals with seats alone, and not with who sits in them, is `by_seat`."""
        if game.cast and by_seat:
            raise ValueError(
                "n_agents works in parallel_env, aec_env, vector_env and the baselines"
            )
        self.game = game
        self.n_envs = checks.whole_number("n_envs", n_envs)
        self.single = env_of(game)
        """One copy, for its names and spaces."""
        self.recorder = Recorder(game) if checks.flag("record", record) else None
        self.role: str | None = None
        """Whose turn it is, or `None` between rounds."""
        self._observer: Observer = self.single.observer
        self._copies: Array = np.arange(self.n_envs)
        if device is not None:
            import torch

            self._copies = torch.arange(self.n_envs, device=device)
        self.seed(None)

    def seed(self, seed: int | Sequence[int | None] | None) -> None:
        """With a seed for each copy, each plays the rounds of a single env with that seed."""
        self._seed: Array
        if not isinstance(seed, Sequence | np.ndarray):
            self._seed, self._abreast = resolve_seed(seed), self.n_envs
        elif len(seed) == self.n_envs:
            xp, seeds = namespace(self._copies), [resolve_seed(one) for one in seed]
            self._seed, self._abreast = xp.asarray(seeds, device=self._copies.device), 1
        else:
            raise ValueError(f"got {len(seed)} seeds for {self.n_envs} copies")
        self._next_round = 0
        self._ahead: list[Deal] = []

    def begin(self) -> None:
        if not self._ahead:  # a few copies cost little less than many, so they are dealt ahead
            count = max(1, min(self._next_round, block_size(self._observer)) // self.n_envs)
            abreast = self._abreast
            rounds = self._copies % abreast + abreast * arange(count, self._copies)[:, None]
            block = self.game.deal(self._seed, rounds + self._next_round, abreast)
            self._ahead = [block.at(i) for i in reversed(range(count))]
            self._next_round += count * abreast
        self.deal = self._ahead.pop()
        self.round, self.role = Round(self.game, self.deal), self.game.script[0].role

    def act(self, actions: Array) -> None:
        """`[copy, agent, entry]` for the role whose turn it is. A lone entry needs no axis."""
        if self.role is None:
            raise RuntimeError(NO_ROUND)
        reader = self.single.readers[self.role]
        self.act_unchecked(
            reader.check(f"a {self.role}", actions, (self.n_envs, len(reader.agents)))
        )

    def act_unchecked(self, actions: np.ndarray) -> None:
        self.round.act(namespace(self._copies).asarray(actions, device=self._copies.device))
        self.role = None if self.round.turn is None else self.round.turn.role
        if self.role is None and self.recorder is not None:
            self.recorder.add_batch(self.round)

    def rewards(self) -> Array:
        """`[copy, seat]`, speakers first. They are 0 until the round is over."""
        xp = namespace(self._copies)
        if self.role is not None:
            shape = self.n_envs, len(self.single.seats)
            return xp.zeros(shape, dtype=xp.float32, device=self._copies.device)
        return as_float(
            xp.concat([self.round.speaker_rewards(), self.round.outcome.rewarded], axis=1)
        )

    def speaker_observations(self) -> Observation:
        """`[copy, ...]`: every speaker sees the same."""
        seen = self._observer.speaker(self.deal)
        set_turn(seen, float(self.role == "speaker"))
        if self._observer.has_context:
            self._observer.write_context(seen, self.round, "speaker")
        return seen

    def listener_observations(self, which: slice = slice(None)) -> Observation:
        deal, heard = self.deal._replace(groups=self.deal.groups[:, which]), self.round.heard
        if deal.candidates is not None:
            deal = deal._replace(candidates=deal.candidates[:, which])
        seen = self._observer.listeners(deal)
        set_turn(seen, float(self.role == "listener"))
        if self._observer.has_context:
            self._observer.write_context(seen, self.round, "listener", np.s_[:, which])
        if heard is not None:
            self._observer.write_message(seen, heard if self.game.hears_alike else heard[:, which])
        return seen

    def state(self) -> Array:
        return state_of(self.round)

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        self.seed(None)  # copies must not share rounds
