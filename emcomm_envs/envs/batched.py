"""Many copies of a game in lockstep: what every vector env is a face of."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from emcomm_envs import checks
from emcomm_envs.arrays import Array, arange, namespace, to_numpy
from emcomm_envs.envs.observations import Observation, Observer, set_turn
from emcomm_envs.envs.parallel import ParallelGameEnv
from emcomm_envs.envs.rendering import Scene
from emcomm_envs.envs.state import LISTENING, NO_ROUND, OVER, SPEAKING, state_of
from emcomm_envs.envs.stream import block_size, resolve_seed
from emcomm_envs.game import Deal, Game
from emcomm_envs.language.recorder import Recorder


class BatchedGame:
    """Copies share the split and play different rounds. With a `device`, arrays are tensors."""

    def __init__(self, game: Game, n_envs: int, record: bool = False, device: Any = None) -> None:
        self.game = game
        self.n_envs = checks.whole_number("n_envs", n_envs)
        self.single = ParallelGameEnv(game)
        """One copy, for its names and spaces."""
        self.recorder = Recorder(game) if checks.flag("record", record) else None
        self.phase = OVER
        self.checks_actions = True
        """Off for a caller that checks each agent's own."""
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
        self.phase = SPEAKING
        self.heard: Array = None
        self._said = self._answers = self.heard

    def speak(self, said: Array) -> None:
        """`[copy, speaker, position]`"""
        self._require(SPEAKING)
        speakers = (self.game.population.size,)
        self._said = self._checked(self.single.message_reader, "a speaker", said, speakers)
        self.heard = self.game.hear(self.deal, self._said)
        self.phase = LISTENING

    def answer(self, answers: Array) -> Array:
        """From `[copy, listener, entry]`, or `[copy, listener]` in discrimination, to whether
        each listener is rewarded."""
        self._require(LISTENING)
        listeners = (self.game.audience.size,)
        self._answers = self._checked(self.single.answer_reader, "a listener", answers, listeners)
        outcome = self.game.score(self.deal, self._answers)
        if self.recorder is not None:
            self.recorder.add_batch(self.deal, self._said, self.heard, self._answers, outcome)
        self.phase = OVER
        return outcome.rewarded

    def speaker_rewards(self, rewarded: Array) -> Array:
        return self.game.speaker_rewards(self.deal, rewarded, self._said)

    def _require(self, phase: int) -> None:
        if self.phase != phase:
            raise RuntimeError(NO_ROUND)

    def _checked(self, reader: Any, agent: str, actions: Array, agents: tuple[int, ...]) -> Array:
        if not self.checks_actions:
            return actions
        checked = reader.check(agent, actions, (self.n_envs, *agents))
        return namespace(self._copies).asarray(checked, device=self._copies.device)

    def speaker_observations(self) -> Observation:
        """`[copy, ...]`: every speaker sees the same."""
        seen = self._observer.speaker(self.deal)
        set_turn(seen, float(self.phase == SPEAKING))
        return seen

    def listener_observations(self, which: slice = slice(None)) -> Observation:
        deal = self.deal._replace(groups=self.deal.groups[:, which])
        if deal.candidates is not None:
            deal = deal._replace(candidates=deal.candidates[:, which])
        seen = self._observer.listeners(deal)
        set_turn(seen, float(self.phase == LISTENING))
        if self.heard is not None:
            heard = self.heard if self.game.hears_alike else self.heard[:, which]
            self._observer.write_message(seen, heard)
        return seen

    def state(self) -> Array:
        return state_of(self.game, self.deal, self.phase, self.heard)

    def scene(self, copy: int) -> Scene:
        deal = Deal(*(x if x is None else to_numpy(x) for x in self.deal.at(copy)))
        said = (x if x is None else to_numpy(x[copy]) for x in (self._said, self._answers))
        return Scene(self.game, deal, *said)

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        self.seed(None)  # copies must not share rounds
