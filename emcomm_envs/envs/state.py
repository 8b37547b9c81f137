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
    rest = (
        len(game.script)
        + _n_messages(game) * game.channel.message_length * game.channel.vocab_size
        + game.audience.size * (game.population.size > 1)
        + game.audience.size * (1 + game.task.n_candidates)
    )
    low = np.concatenate([target.low, np.zeros(rest, np.float32)])
    return Box(low, np.concatenate([target.high, np.ones(rest, np.float32)]))


def state_of(round: Round) -> Array:
    """The target, whose turn it is, what is heard, the groups, right candidates and sources."""
    game, deal, heard = round.game, round.deal, round.heard
    xp, batch = namespace(deal.targets), tuple(deal.targets.shape[:-1])
    blank = xp.zeros_like(deal.targets[..., :1])
    if heard is None:
        shape = (*batch, _n_messages(game), game.channel.message_length)
        heard = xp.broadcast_to(blank[..., None] + ERASED, shape)
    places = deal.solutions[..., :1] == arange(game.task.n_candidates, blank)
    parts = [
        game.world.views["vector"](deal.targets)["vector"],
        blank + len(round.history) == arange(len(game.script), blank),
        game.channel.one_hot(heard).reshape((*batch, -1)),
        deal.groups / game.audience.size,
        places.reshape((*batch, game.audience.size * game.task.n_candidates)),
    ]
    if deal.sources is not None:
        parts.append(deal.sources / game.population.size)
    return xp.concat([xp.astype(part, xp.float32) for part in parts], axis=-1)
