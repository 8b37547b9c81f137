"""The games as PettingZoo parallel environments."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
from gymnasium.spaces import MultiDiscrete, Space
from pettingzoo import ParallelEnv

from emcomm_envs import checks
from emcomm_envs.envs import stream
from emcomm_envs.envs.actions import ActionReader
from emcomm_envs.envs.observations import Observation, Observer, copy_of, set_turn, unstack
from emcomm_envs.envs.rendering import RENDER_MODES, Scene, render
from emcomm_envs.envs.state import LISTENING, NO_ROUND, OVER, SPEAKING, state_of, state_space
from emcomm_envs.game import Deal, Game, Outcome

SPEAKER = "speaker_0"
STATE_VERSION = 1

Sink = Callable[[Deal, np.ndarray, np.ndarray, np.ndarray, Outcome], None]
"""Told each finished round's deal, what was said and heard, the answers and the outcome."""


class ParallelGameEnv(ParallelEnv):
    """An episode is one round: speakers speak in step 1, and listeners answer in step 2."""

    def __init__(self, game: Game, render_mode: str | None = None) -> None:
        if render_mode is not None:
            checks.one_of("render_mode", render_mode, RENDER_MODES)
        self.game = game
        self.render_mode = render_mode
        self.metadata = {
            "name": f"emcomm/{game.world.name}-v0",
            "render_modes": list(RENDER_MODES),
            "render_fps": 1,
        }
        self.observer = Observer(game)
        self.speakers = game.speakers
        self.listeners = game.listeners
        self.possible_agents = [*self.speakers, *self.listeners]
        self.agents: list[str] = []
        self.sinks: list[Sink] = []

        symbols = [game.channel.vocab_size] * game.channel.message_length
        self.state_space = state_space(game)
        self.observation_spaces = {name: self.observer.speaker_space() for name in self.speakers}
        self.action_spaces: dict[str, Space] = {x: MultiDiscrete(symbols) for x in self.speakers}
        for name in self.listeners:
            self.observation_spaces[name] = self.observer.listener_space()
            self.action_spaces[name] = game.task.action_space()
        answer_shape = game.task.action_space().shape or ()
        self.message_reader = ActionReader(self.speakers, symbols, (len(symbols),))
        self.answer_reader = ActionReader(self.listeners, game.task.answer_sizes, answer_shape)
        self._nobody = dict.fromkeys(self.possible_agents, False)
        self._everybody = dict.fromkeys(self.possible_agents, True)
        self._no_rewards = dict.fromkeys(self.possible_agents, 0.0)
        plain = game.audience.weights is None and not game.channel.length_cost
        self._earns_the_mean = plain and len(self.speakers) == 1

        self._phase = OVER
        self._deal: Deal | None = None
        self._said: np.ndarray | None = None
        self._heard: np.ndarray | None = None
        self._answers: np.ndarray | None = None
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
    def deal(self) -> Deal:
        """The current round's target, groups, solutions and candidates. Not for listeners."""
        if self._deal is None:
            raise RuntimeError("there is no round yet: call reset() first")
        return self._deal

    @property
    def target(self) -> np.ndarray:
        """The current item's attribute values, for scripted agents and analysis."""
        return self.deal.targets.copy()

    @property
    def on_turn(self) -> list[str]:
        """The agents whose actions count in the next step."""
        return {SPEAKING: self.speakers, LISTENING: self.listeners, OVER: []}[self._phase]

    def reset(
        self, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[dict[str, Observation], dict[str, dict[str, Any]]]:
        if seed is not None:
            self._start_stream(seed)
        self._deal, self._speaker_sees, self._listeners_see = next(self._rounds)
        self._next_round += 1
        self._phase = SPEAKING
        self._said = self._heard = self._answers = None
        self.agents = self.possible_agents[:]
        return self.observations(), {agent: {} for agent in self.agents}

    def step(self, actions: Mapping[str, Any]) -> tuple[dict, dict, dict, dict, dict]:
        if self._phase == OVER:
            raise RuntimeError(NO_ROUND)
        if not hasattr(actions, "keys"):
            raise TypeError(f"actions must be a dict from agent to action, not {actions!r}")
        if not actions.keys() <= self._nobody.keys():
            for agent in actions:
                checks.one_of("agent", agent, self.possible_agents)
        if self._phase == SPEAKING:
            self._speak(self.message_reader.read(actions))
            rewards, ended = self._no_rewards.copy(), self._nobody
        else:
            rewards, ended = self._judge(self.answer_reader.read(actions)), self._everybody
        if self.render_mode == "human":
            self.render()
        infos: dict[str, dict] = {agent: {} for agent in self.possible_agents}
        return self.observations(), rewards, ended.copy(), self._nobody.copy(), infos

    def _speak(self, said: np.ndarray) -> None:
        self._said, self._heard = said, self.game.hear(self.deal, said)
        self.observer.write_message(self._listeners_see, self._heard)
        self._phase = LISTENING

    def _judge(self, answers: np.ndarray) -> dict[str, float]:
        deal, said, heard = self._deal, self._said, self._heard
        assert deal is not None
        assert said is not None
        assert heard is not None
        outcome = self.game.score(deal, answers)
        self._answers = answers
        self._phase = OVER
        self.agents = []
        for sink in self.sinks:
            sink(deal, said, heard, answers, outcome)
        earned = list(map(float, outcome.rewarded.tolist()))
        if self._earns_the_mean:  # quicker than array operations, at this size
            spoke = [sum(earned) / len(earned)]
        else:
            spoke = self.game.speaker_rewards(deal, np.array(earned), said).tolist()
        return dict(zip(self.possible_agents, spoke + earned))  # noqa: B905

    def observations(self) -> dict[str, Observation]:
        """What every agent sees now, in arrays that the caller may keep or change."""
        speaker, listeners = copy_of(self._speaker_sees), copy_of(self._listeners_see)
        if self._phase != OVER:
            set_turn(speaker if self._phase == SPEAKING else listeners, 1.0)
        seen, rows = {SPEAKER: speaker}, unstack(listeners)
        for name in self.speakers[1:]:
            seen[name] = copy_of(speaker)
        for i, name in enumerate(self.listeners):
            seen[name] = rows[i]
        return seen

    def state(self) -> np.ndarray:
        return state_of(self.game, self.deal, self._phase, self._heard)

    def render(self) -> np.ndarray | str | None:
        return render(Scene(self.game, self.deal, self._said, self._answers), self.render_mode)

    def state_dict(self) -> dict[str, Any]:
        """JSON values from which `load_state_dict` continues exactly, even within a round."""
        return {
            "format_version": STATE_VERSION,
            "seed": self._seed,
            "next_round": self._next_round,
            "phase": self._phase,
            "message": None if self._said is None else self._said.ravel().tolist(),
        }

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        checks.whole_number("the state's format_version", state["format_version"], 1, STATE_VERSION)
        if state["phase"] == OVER or not state["next_round"]:
            self._start_stream(state["seed"], state["next_round"])
            self._phase, self.agents = OVER, []
            return
        self._start_stream(state["seed"], state["next_round"] - 1)
        self.reset()
        if state["message"] is not None:
            said = np.array_split(state["message"], len(self.speakers))
            self._speak(self.message_reader.read(dict(zip(self.speakers, said, strict=True))))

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
