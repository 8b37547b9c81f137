"""Stable-Baselines3: native vector envs, a features extractor and a callback."""

import warnings
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from gymnasium.spaces import Dict, Space
from stable_baselines3 import PPO
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.vec_env import VecEnv

from emcomm_envs import checks
from emcomm_envs.envs.batched import BatchedGame
from emcomm_envs.envs.layout import UniformLayout
from emcomm_envs.envs.observations import Observation, Observer, Policy, unstack
from emcomm_envs.envs.seat import Partners, Seat
from emcomm_envs.game import Game
from emcomm_envs.integrations.sb3_features import DialogueFeatures, ItemFeatures, start_by_fit
from emcomm_envs.language.recorder import Recorder
from emcomm_envs.metrics import UndefinedScoreWarning

__all__ = [
    "AgentVecEnv",
    "ItemFeatures",
    "LanguageCallback",
    "SharedPolicyVecEnv",
    "as_policy",
    "train_agents",
]


def as_policy(model: Any, deterministic: bool = True) -> Policy:
    """A model as a policy for `evaluate`, or, if not deterministic, as a partner in training."""
    return lambda observation: model.predict(observation, deterministic=deterministic)[0]


class _GameVecEnv(VecEnv):
    render_mode = None

    def __init__(self, rounds: BatchedGame, num_envs: int, seen: Space, action: Space) -> None:
        self.rounds, self.game, self.recorder = rounds, rounds.game, rounds.recorder
        super().__init__(num_envs, seen, action)

    def _begin(self) -> Observation:
        raise NotImplementedError

    def reset(self) -> Observation:
        if self._seeds[0] is not None:
            self.rounds.seed(int(self._seeds[0]))
        self._reset_seeds()
        return self._begin()

    def step_async(self, actions: np.ndarray) -> None:
        self._actions = np.asarray(actions)

    def _stepped(self, last: Observation, rewards: np.ndarray) -> Any:
        if self.rounds.role is not None:
            return last, rewards, np.zeros(self.num_envs, bool), [{} for _ in rewards]
        infos = [
            {"terminal_observation": one, "TimeLimit.truncated": False} for one in unstack(last)
        ]
        return self._begin(), rewards, np.ones(self.num_envs, bool), infos

    def close(self) -> None:
        pass

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        return [getattr(self, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: Any = None) -> None:
        raise AttributeError("the copies share one game: make a new env to change an option")

    def env_method(self, method_name: str, *args: Any, **kwargs: Any) -> list[Any]:
        raise AttributeError("the copies are rows of arrays, and have no methods of their own")

    def env_is_wrapped(self, wrapper_class: type, indices: Any = None) -> list[bool]:
        return [False for _ in self._get_indices(indices)]


class SharedPolicyVecEnv(_GameVecEnv):
    """Every agent of `n_envs` games as a row, with the spaces of `UniformSpaces`."""

    def __init__(self, n_envs: int, record: bool = False, **options: Any) -> None:
        rounds = BatchedGame(Game.create(**options), n_envs, record)
        self._layout = layout = UniformLayout(rounds.single)
        self._shape = (n_envs, len(layout.agents))
        self._speakers = np.s_[:, : rounds.game.population.size]
        self._listeners = np.s_[:, rounds.game.population.size :]
        super().__init__(
            rounds, n_envs * self._shape[1], layout.observation_space, layout.action_space
        )

    def _observe(self) -> Observation:
        layout, rounds, shared = self._layout, self.rounds, self._layout.blank(self._shape)
        speakers, listeners = np.split(np.arange(self._shape[1]), [self.game.population.size])
        target = rounds.speaker_observations()
        for speaker in speakers:
            layout.write(shared, np.s_[:, speaker], speaker, "speaker", target)
        layout.write(shared, self._listeners, listeners, "listener", rounds.listener_observations())
        if layout.flat:
            return shared.reshape(self.num_envs, -1)
        return {name: x.reshape(self.num_envs, *x.shape[2:]) for name, x in shared.items()}

    def _begin(self) -> Observation:
        self.rounds.begin()
        return self._observe()

    def step_wait(self) -> Any:
        actions, rounds = self._actions.reshape(*self._shape, -1), self.rounds
        if rounds.role == "speaker":
            rounds.act(actions[*self._speakers, self._layout.message_slot])
        else:
            rounds.act(actions[*self._listeners, self._layout.answer_slot])
        return self._stepped(self._observe(), rounds.rewards().ravel())


class AgentVecEnv(_GameVecEnv):
    """One agent's side of `n_envs` games, for one policy for each agent.

    `partners` are given a batch of observations. A dict of them may be filled in later.
    """

    def __init__(
        self,
        agent: str,
        n_envs: int,
        partners: Partners = None,
        record: bool = False,
        **options: Any,
    ) -> None:
        rounds = BatchedGame(Game.create(**options), n_envs, record)
        self._seat = seat = Seat(rounds, agent, partners, batched=True)
        super().__init__(rounds, n_envs, seat.observation_space, seat.action_space)

    def _begin(self) -> Observation:
        return self._seat.begin()

    def step_wait(self) -> Any:
        rewards = self._seat.act(self._actions)
        return self._stepped(self._seat.observe(), rewards)


class LanguageCallback(BaseCallback):
    """Logs the recorded language's scores under `language/`, at most once in `every` timesteps."""

    def __init__(self, every: int = 10_000) -> None:
        super().__init__()
        self._every, self._due = every, 0

    def _init_callback(self) -> None:
        if not self.training_env.has_attr("recorder") or None in self.training_env.get_attr(
            "recorder"
        ):
            raise ValueError("LanguageCallback needs an env made with record=True")

    def _on_step(self) -> bool:
        return True

    def _on_rollout_end(self) -> None:
        if self.num_timesteps < self._due:
            return
        recorder = Recorder.merged(dict.fromkeys(self.training_env.get_attr("recorder")))
        if recorder.n_rounds:
            self._due = self.num_timesteps + self._every
            with warnings.catch_warnings(action="ignore", category=UndefinedScoreWarning):
                scores = recorder.scores()
            for name, value in scores.items():
                if not np.isnan(value):
                    self.logger.record(f"language/{name}", value)


def train_agents(
    game: Mapping[str, Any],
    updates: int = 300,
    *,
    n_envs: int = 1024,
    seed: int = 0,
    report: Callable[[str], None] | None = print,
    **settings: Any,
) -> dict[str, PPO]:
    """Train a PPO model for each agent of `parallel_env(**game)`, and return them by name.

    They take turns, each learning from one round of every copy beside the others as they then are.
    `settings` go to `PPO`, in place of defaults that suit these games.
    """
    models: dict[str, PPO] = {}
    partners: dict[str, Policy] = {}
    rules = Game.create(**game)
    names = [*rules.speakers, *rules.listeners]
    for i, name in enumerate(names):
        seat = AgentVecEnv(name, n_envs, partners, record=not i, **game)
        n_steps = sum(name.startswith(turn.role) for turn in rules.script)
        # A discount and a GAE λ of 1 carry the reward back to every turn.
        usual: dict[str, Any] = {"policy": "MlpPolicy", "policy_kwargs": {"net_arch": [128]}}
        usual |= {"n_steps": n_steps, "batch_size": n_steps * n_envs, "gamma": 1, "gae_lambda": 1}
        usual |= {"n_epochs": 2, "learning_rate": 0.01, "ent_coef": 0.1, "device": "cpu"}
        if isinstance(seat.observation_space, Dict):
            features = {
                "features_extractor_class": ItemFeatures,
                "net_arch": [],
                "ortho_init": False,
            }
            usual |= {"policy": "MultiInputPolicy", "policy_kwargs": features, "ent_coef": 0.02}
        elif rules.has_questions:
            context = Observer(rules).context_span(name.partition("_")[0])
            gated = {
                "features_extractor_class": DialogueFeatures,
                "features_extractor_kwargs": {"context": context},
            }
            usual["policy_kwargs"] = gated | {"net_arch": [], "ortho_init": False}
        models[name] = PPO(env=seat, seed=seed * len(names) + i, **usual | settings)
        start_by_fit(models[name].policy)
        models[name].set_logger(Logger(None, []))  # or each turn would make a folder for one
        partners[name] = as_policy(models[name], deterministic=False)

    first: Any = models[names[0]].env
    for update in range(1, checks.whole_number("updates", updates) + 1):
        for model in models.values():
            model.learn(model.n_steps * n_envs, log_interval=None, reset_num_timesteps=False)  # type: ignore[arg-type]
        if report is not None and update % max(1, updates // 10) == 0:
            report(f"update {update}: {first.recorder.summary(window=n_envs)}")
    return models
