"""BenchMARL: any game as a task, with `Discrete` actions and flat observations."""

from collections.abc import Callable
from typing import Any

import torch
from benchmarl.environments.common import TaskClass
from tensordict import TensorDict
from torchrl.data import Composite
from torchrl.envs import EnvBase, PettingZooWrapper
from torchrl.envs.utils import ExplorationType, set_exploration_type

from emcomm_envs.envs.observations import Policy
from emcomm_envs.envs.registration import parallel_env
from emcomm_envs.integrations.torchrl import TorchRLEnv
from emcomm_envs.language.recorder import Recorder
from emcomm_envs.wrappers import FlatObservations, RecordMessages, SymbolPerStep


class EmcommTask(TaskClass):
    """`EmcommTask("attributes", n_listeners=2)`, with the options of `parallel_env`."""

    def __init__(self, world: str = "attributes", **options: Any) -> None:
        super().__init__(name=world.upper(), config={"world": world, **options})
        self.recorders: list[Recorder] = []
        """Of the envs made in this process."""

    def pettingzoo_env(self) -> Any:
        """The env as BenchMARL's agents see it, for `evaluate`."""
        env = RecordMessages(parallel_env(**self.config, render_mode="rgb_array"))
        self.recorders.append(env.recorder)
        return SymbolPerStep(FlatObservations(env))

    def get_env_fun(
        self, num_envs: int, continuous_actions: bool, seed: int | None, device: Any
    ) -> Callable[[], EnvBase]:
        # Left unseeded: BenchMARL calls this for every copy, and its collector seeds them apart.
        return lambda: PettingZooWrapper(
            self.pettingzoo_env(), categorical_actions=True, return_state=True, device=device
        )

    def supports_continuous_actions(self) -> bool:
        return False

    def supports_discrete_actions(self) -> bool:
        return True

    def has_render(self, env: EnvBase) -> bool:
        return False

    def max_steps(self, env: EnvBase) -> int:
        game = parallel_env(**self.config).game
        return sum(len(game.task.action_sizes(game, turn.role)) for turn in game.script)

    def group_map(self, env: EnvBase) -> dict[str, list[str]]:
        return env.group_map

    def observation_spec(self, env: EnvBase) -> Composite:
        spec = env.full_observation_spec_unbatched.clone()
        del spec["state"]
        return spec

    def state_spec(self, env: EnvBase) -> Composite:
        return Composite(state=env.full_observation_spec_unbatched["state"].clone())

    def action_spec(self, env: EnvBase) -> Composite:
        return env.full_action_spec_unbatched

    def info_spec(self, env: EnvBase) -> None:
        return None

    def action_mask_spec(self, env: EnvBase) -> None:
        return None

    @staticmethod
    def env_name() -> str:
        return "emcomm"


class BatchedTask(EmcommTask):
    """The same over the native batched env, for vector views. It is many times as fast.

    BenchMARL's actions have one entry, so each symbol of a message and each entry of an answer is
    chosen by an agent of its own. Give them separate weights: `share_policy_params=False`.
    """

    def get_env_fun(
        self, num_envs: int, continuous_actions: bool, seed: int | None, device: Any
    ) -> Callable[[], EnvBase]:
        def make() -> EnvBase:
            env = TorchRLEnv(num_envs, device, True, True, per_entry=True, **self.config)
            env.set_seed(seed)
            self.recorders += [env.recorder] if env.recorder else []
            return env

        return make

    def max_steps(self, env: EnvBase) -> int:
        return len(parallel_env(**self.config).game.script)

    def policies(self, experiment: Any) -> list[Policy]:
        """The speakers and then the listeners, greedy, for `evaluate` on `parallel_env`."""
        env = parallel_env(**self.config)

        def greedy(group: str, index: int) -> Policy:
            count, sizes = len(experiment.group_map[group]), env.readers[group].sizes

            @set_exploration_type(ExplorationType.DETERMINISTIC)
            def act(observation: Any) -> Any:
                seen = TensorDict(
                    {"observation": torch.as_tensor(observation).expand(count, -1)}, [count]
                )
                actions = experiment.group_policies[group](TensorDict({group: seen}))[
                    group, "action"
                ]
                return actions.view(-1, len(sizes))[index].numpy() % sizes

            return act

        return [greedy(group, i) for group, x in env.readers.items() for i in range(len(x.agents))]
