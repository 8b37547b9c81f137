"""BenchMARL: any game as a task, with `Discrete` actions and flat observations."""

from collections.abc import Callable
from typing import Any

from benchmarl.environments.common import TaskClass
from torchrl.data import Composite
from torchrl.envs import EnvBase, PettingZooWrapper

from emcomm_envs.envs.registration import parallel_env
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
        spec = env.observation_spec.clone()
        del spec["state"]
        return spec

    def state_spec(self, env: EnvBase) -> Composite:
        return Composite(state=env.observation_spec["state"].clone())

    def action_spec(self, env: EnvBase) -> Composite:
        return env.full_action_spec

    def info_spec(self, env: EnvBase) -> None:
        return None

    def action_mask_spec(self, env: EnvBase) -> None:
        return None

    @staticmethod
    def env_name() -> str:
        return "emcomm"
