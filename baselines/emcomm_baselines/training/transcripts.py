"""Some rounds in words, for the report of a game whose language file leaves much unsaid."""

import numpy as np

from emcomm_envs import Game
from emcomm_envs.game.dialogue import Dialogue
from emcomm_envs.language.rounds import Rounds

_SHOWN = 36


def in_words(game: Game, rounds: Rounds) -> list[dict[str, str]]:
    """The first listener's side of the rounds about a few items."""
    count = len(rounds.items) // game.n_variants
    each = min(game.n_variants, 6)
    firsts = np.unique(np.linspace(0, count - 1, _SHOWN // each).astype(int)) * game.n_variants
    rows = []
    for one in map(rounds.at, (firsts[:, None] + np.arange(each)).ravel()):
        row = {"about": game.world.describe(one.items)}
        if isinstance(game.task, Dialogue):
            assert one.needs is not None
            assert one.asked is not None
            row["dialogue"] = game.task.spell(one.needs[0], one.asked[0], one.said[0])
        else:
            speaker = "" if one.cast is None else f"agent_{one.cast[0]}: "
            row["message"] = speaker + " ".join(map(str, game.channel.transmit(one.said[0])))
        answer = " ".join(map(str, one.answers[0]))
        rows.append(row | {"answer": answer, "verdict": "right" if one.correct[0] else "wrong"})
    return rows
