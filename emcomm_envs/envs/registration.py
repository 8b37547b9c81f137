"""Making envs by name, and their ids in PettingZoo's and Gymnasium's registries."""

from typing import Any

import gymnasium
import pettingzoo

from emcomm_envs.envs.aec import AECGameEnv
from emcomm_envs.envs.batched import BatchedGame
from emcomm_envs.envs.parallel import ParallelGameEnv
from emcomm_envs.envs.shared_roles import env_of
from emcomm_envs.envs.vector import VectorGameEnv
from emcomm_envs.game import Game
from emcomm_envs.worlds import WORLDS, World


def parallel_env(
    world: str | World | type[World] = "attributes",
    *,
    render_mode: str | None = None,
    **options: Any,
) -> ParallelGameEnv:
    """A PettingZoo parallel env for a world, given by name, as a class or as an object."""
    return env_of(Game.create(world, **options), render_mode)


def aec_env(world: str | World | type[World] = "attributes", **options: Any) -> AECGameEnv:
    """The same game as `parallel_env`, with agents acting one at a time."""
    return AECGameEnv(parallel_env(world, **options))


def vector_env(
    n_envs: int, device: Any = None, record: bool = False, **options: Any
) -> VectorGameEnv:
    """`n_envs` copies of `parallel_env(**options)` as arrays, or with a `device` as tensors."""
    return VectorGameEnv(BatchedGame(Game.create(**options), n_envs, record, device, by_seat=False))


def game_env_of(env: Any) -> ParallelGameEnv:
    """The env beneath any wrappers, parallel or AEC."""
    inner = getattr(env, "unwrapped", None)
    inner = inner.parallel if isinstance(inner, AECGameEnv) else inner
    if not isinstance(inner, ParallelGameEnv):
        raise TypeError(f"expected a PettingZoo env from emcomm_envs, not {type(env).__name__}")
    return inner


def register_envs() -> None:
    games = {name: {"world": name} for name in WORLDS}
    for name, arguments in (games | {x: {"task": x} for x in ("dialogue", "concepts")}).items():
        env_id = f"emcomm/{name}-v0"
        pettingzoo.register("parallel", env_id, parallel_env, kwargs=arguments)
        pettingzoo.register("aec", env_id, aec_env, kwargs=arguments)
        for role in ("speaker", "listener"):
            gymnasium.register(
                f"emcomm/{name}-{role}-v0",
                "emcomm_envs.envs.single_agent:SingleAgentEnv",
                vector_entry_point="emcomm_envs.envs.single_agent:SingleAgentVectorEnv",
                kwargs=arguments | {"agent": f"{role}_0"},
            )
