"""The games as PettingZoo parallel environments."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
from gymnasium.spaces import Space
from pettingzoo import ParallelEnv

from emcomm_envs import checks
from emcomm_envs.envs import stream
from emcomm_envs.envs.actions import ActionReader
from emcomm_envs.envs.observations import Observation, Observer, copy_of, set_turn, unstack
from emcomm_envs.envs.rendering import RENDER_MODES, render
from emcomm_envs.envs.state import state_of, state_space
from emcomm_envs.game import Deal, Game, Round
from emcomm_envs.game.round import NO_ROUND

SPEAKER = "speaker_0"
STATE_VERSION = 2
"""Version 1 has a `phase` and the one `message` in place of `actions`."""

Sink = Callable[[Round], None]
"""Told each finished round."""


class ParallelGameEnv(ParallelEnv):
    """An episode is one round, with a step for each turn of the game's script."""

    def __init__(self, game: Game, render_mode: str | None = None) -> None:
        if render_mode is not None:
            checks.one_of("render_mode", render_mode, RENDER_MODES)
        self.game = game
        self.render_mode = render_mode
        name = "dialogue" if game.options.task == "dialogue" else game.world.name
        self.metadata = {
            "name": f"emcomm/{name}-v0",
            "render_modes": list(RENDER_MODES),
            "render_fps": 1,
        }
        self.observer = Observer(game)
        self.speakers = game.speakers
        self.listeners = game.listeners
        self.possible_agents = self.seats = [*self.speakers, *self.listeners]
        self.agents: list[str] = []
        self.sinks: list[Sink] = []

        self.observation_spaces = {name: self.observer.speaker_space() for name in self.speakers}
        self.observation_spaces |= {name: self.observer.listener_space() for name in self.listeners}
        self.action_spaces: dict[str, Space] = {}
        self.readers: dict[str, ActionReader] = {}
        for role, names in (("speaker", self.speakers), ("listener", self.listeners)):
            self.action_spaces |= {name: game.task.action_space(game, role) for name in names}
            shape = self.action_spaces[names[0]].shape or ()
            self.readers[role] = ActionReader(names, game.task.action_sizes(game, role), shape)
        self.state_space = state_space(game)
        self.agents_of = {"speaker": self.speakers, "listener": self.listeners, None: []}
        self._nobody = dict.fromkeys(self.possible_agents, False)
        self._names = frozenset(self.possible_agents)
        self._everybody = dict.fromkeys(self.possible_agents, True)
        self._no_rewards = dict.fromkeys(self.possible_agents, 0.0)
        plain = game.audience.weights is None and not game.channel.length_cost
        self._earns_the_mean = plain and len(self.speakers) == 1

        self.role: str | None = None
        """Whose turn it is, or `None` between rounds."""
        self._round: Round | None = None
        self._start_stream(None)

    def _start_stream(self, seed: int | None, start: int = 0) -> None:
        self._seed = stream.resolve_seed(seed)
        self._next_round = start
        deals = stream.endless_deals(self.game, self._seed, start, stream.block_size(self.observer))
        self._rounds = stream.one_by_one(deals, self.observer)

    def observation_space(self, agent: str) -> Space:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> Space:
        return self.action_spaces[agent]

    @property
    def round(self) -> Round:
        """All that has happened in the current round. Not for listeners."""
        if self._round is None:
            raise RuntimeError("there is no round yet: call reset() first")
        return self._round

    @property
    def deal(self) -> Deal:
        """The current round's target, groups, solutions and candidates. Not for listeners."""
        return self.round.deal

    @property
    def target(self) -> np.ndarray:
        """The current item's attribute values, for scripted agents and analysis."""
        return self.deal.targets.copy()

    @property
    def on_turn(self) -> list[str]:
        """The agents whose actions count in the next step."""
        return self.agents_of[self.role]

    def reset(
        self, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[dict[str, Observation], dict[str, dict[str, Any]]]:
        if seed is not None:
            self._start_stream(seed)
        deal, self._speaker_sees, self._listeners_see = next(self._rounds)
        self._round, self.role = Round(self.game, deal), self.game.script[0].role
        self._next_round += 1
        self.agents = self.possible_agents[:]
        return self.observations(), {agent: {} for agent in self.agents}

    def step(self, actions: Mapping[str, Any]) -> tuple[dict, dict, dict, dict, dict]:
        if self.role is None:
            raise RuntimeError(NO_ROUND)
        if not hasattr(actions, "keys"):
            raise TypeError(f"actions must be a dict from agent to action, not {actions!r}")
        if not self._names.issuperset(actions):
            for agent in actions:
                checks.one_of("agent", agent, self.possible_agents)
        rewards = self._act(self._read(actions))
        ended = self._nobody if self.role else self._everybody
        if self.render_mode == "human":
            self.render()
        infos: dict[str, dict] = {agent: {} for agent in self.possible_agents}
        return self.observations(), rewards, ended.copy(), self._nobody.copy(), infos

    def check(self, agent: str, action: Any) -> np.ndarray:
        """The action of an agent whose turn it is, as whole numbers."""
        return self.readers[str(self.role)].check(agent, action)

    def _read(self, actions: Mapping[str, Any]) -> np.ndarray:
        return self.readers[self.role].read(actions)  # type: ignore[index]

    def _act(self, actions: np.ndarray) -> dict[str, float]:
        round = self._round
        assert round is not None
        round.act(actions)
        if round.turn is not None:
            self.role = round.turn.role
            if round.heard is not None:
                self.observer.write_message(self._listeners_see, round.heard)
            return self._no_rewards.copy()
        self.role, self.agents = None, []
        for sink in self.sinks:
            sink(round)
        earned = round.outcome.rewarded.tolist()
        if self._earns_the_mean:  # quicker than array operations, at this size
            spoke = [sum(earned) / len(earned)]
        else:
            spoke = self.game.speaker_rewards(round.deal, np.array(earned), round.said).tolist()
        return dict(zip(self.seats, spoke + earned))  # noqa: B905

    def _sights(self) -> tuple[Observation, Observation]:
        """What a speaker sees now, and the listeners."""
        speaker, listeners = copy_of(self._speaker_sees), copy_of(self._listeners_see)
        if self.role is not None:
            set_turn(speaker if self.role == "speaker" else listeners, 1.0)
        if self.observer.has_context:
            self.observer.write_context(speaker, self.round, "speaker")
            self.observer.write_context(listeners, self.round, "listener")
        return speaker, listeners

    def observations(self) -> dict[str, Observation]:
        """What every agent sees now, in arrays that the caller may keep or change."""
        speaker, listeners = self._sights()
        seen, rows = {SPEAKER: speaker}, listeners if self.observer.flat else unstack(listeners)
        for name in self.speakers[1:]:
            seen[name] = copy_of(speaker)
        for i, name in enumerate(self.listeners):
            seen[name] = rows[i]
        return seen

    def state(self) -> np.ndarray:
        return state_of(self.round)

    def render(self) -> np.ndarray | str | None:
        return render(self.round, self.render_mode)

    def state_dict(self) -> dict[str, Any]:
        """JSON values from which `load_state_dict` continues exactly, even within a round."""
        return {
            "format_version": STATE_VERSION,
            "seed": self._seed,
            "next_round": self._next_round,
            "actions": self.role and [turn.tolist() for turn in self.round.history],
        }

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        checks.whole_number("the state's format_version", state["format_version"], 1, STATE_VERSION)
        turns = state.get("actions")
        if state["format_version"] == 1 and state["phase"] < 2:
            said = state["message"]
            turns = [] if said is None else [np.array_split(said, len(self.speakers))]
        if turns is None or not state["next_round"]:
            self._start_stream(state["seed"], state["next_round"])
            self.role, self.agents = None, []
            return
        self._start_stream(state["seed"], state["next_round"] - 1)
        self.reset()
        for rows in turns:
            reader = self.readers[str(self.role)]
            self._act(reader.read(dict(zip(reader.agents, rows, strict=True))))

    @contextmanager
    def playing(self, deals: Iterable[Deal], sink: Sink) -> Iterator[None]:
        """Play these rounds instead, unseen by recorders, then go on as if nothing had happened."""
        before = dict(self.__dict__)
        self._rounds, self.sinks = stream.one_by_one(deals, self.observer), [sink]
        try:
            yield
        finally:
            self.__dict__ = before

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in self.__dict__.items() if name != "_rounds"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        # Vector wrappers make their copies by pickling, and copies must not share rounds.
        self.__dict__.update(state)
        self._start_stream(None)
