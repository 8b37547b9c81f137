"""The whole round as one vector, for centralised critics."""

import numpy as np
from gymnasium.spaces import Box

from emcomm_envs.arrays import Array, arange, namespace
from emcomm_envs.game import Game, Round
from emcomm_envs.game.channel import ERASED


def _n_messages(game: Game) -> int:
    return 1 if game.hears_alike else game.audience.size


def state_space(game: Game) -> Box:
    target = game.world.views["vector"].parts["vector"]
    rest = len(state_of(Round(game, game.deal(0, np.arange(1))))[0]) - len(target.low)
    low = np.concatenate([target.low, np.zeros(rest, np.float32)])
    return Box(low, np.concatenate([target.high, np.ones(rest, np.float32)]))


def state_of(round: Round) -> Array:
    """The target, whose turn it is, what is heard, the groups, and what else is hidden."""
    game, deal, heard = round.game, round.deal, round.heard
    xp, batch = namespace(deal.targets), tuple(deal.targets.shape[:-1])
    blank = xp.zeros_like(deal.targets[..., :1])
    if heard is None:
        shape = (*batch, _n_messages(game), game.channel.message_length)
        heard = xp.broadcast_to(blank[..., None] + ERASED, shape)
    parts = [
        game.world.views["vector"](deal.targets)["vector"],
        blank + len(round.history) == arange(len(game.script), blank),
        game.channel.one_hot(heard).reshape((*batch, -1)),
        deal.groups / game.audience.size,
        *game.task.hidden_state(round),
    ]
    if deal.sources is not None:
        parts.append(deal.sources / game.population.size)
    if game.cast:
        parts.append(deal.cast / game.cast.size)
    return xp.concat([xp.astype(part, xp.float32) for part in parts], axis=-1)
