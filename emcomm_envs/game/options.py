"""Which parts a game is made of, and the flat set of their options."""

from collections.abc import Callable
from typing import Any, Self

from emcomm_envs import checks
from emcomm_envs.game.audience import AudienceOptions
from emcomm_envs.game.cast import CastOptions
from emcomm_envs.game.channel import Channel
from emcomm_envs.game.concepts import Concepts
from emcomm_envs.game.dialogue import Dialogue
from emcomm_envs.game.discrimination import Discriminate
from emcomm_envs.game.groups import GroupOptions
from emcomm_envs.game.population import PopulationOptions
from emcomm_envs.game.rewards import REWARDS
from emcomm_envs.game.tasks import Reconstruct, Task
from emcomm_envs.options import Part, option
from emcomm_envs.settings import Settings
from emcomm_envs.worlds import World

TASKS = {
    "reconstruct": Reconstruct,
    "discriminate": Discriminate,
    "dialogue": Dialogue,
    "concepts": Concepts,
}


class Rules(Part):
    task: str | type[Task] = option(
        None,
        "What listeners answer: reconstruct, discriminate, dialogue, concepts, or your own.",
        usual="reconstruct",
        parts=TASKS,
    )
    channel: str | type[Channel] = option(
        "symbols", "What carries the messages: symbols, or your own.", parts={"symbols": Channel}
    )
    reward: str | Callable[..., Any] = option(
        "success", "What a listener earns: success, partial, or your own.", parts=REWARDS
    )
    observation: str = option(
        None,
        "The view of the items: vector, image, a graph scheme, or several joined by +.",
        usual="vector",
    )
    zipf: float = option(
        0.0,
        "The item of rank r comes up in proportion to r to the power of minus this.",
        least=0,
        most=10,
    )


class GameOptions(Settings):
    """The options of a game's parts, as keywords. One that is not set has the world's default."""

    roots = (Rules, AudienceOptions, GroupOptions, PopulationOptions, CastOptions)

    @classmethod
    def in_world(cls, world: World, given: dict[str, Any]) -> Self:
        """With `None` replaced by what it stands for."""
        given = {name: value for name, value in given.items() if value is not None}
        chosen = cls(given, world.defaults)
        checks.known_options(world.defaults, cls.built_in() | chosen.declared)
        preferred: dict[str, Any] = getattr(chosen.part("task"), "defaults", lambda _: {})(chosen)
        usual = {
            name: one.usual
            for name, one in chosen.declared.items()
            if one.usual is not None and not one.parameter and getattr(chosen, name) is None
        }
        return cls(given, {**world.defaults, **usual, **preferred})
