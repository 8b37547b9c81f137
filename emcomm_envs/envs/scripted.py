"""A perfectly compositional language, for an agent to learn to speak or to understand."""

from typing import Any

import numpy as np

from emcomm_envs.game import Deal, Game, Round
from emcomm_envs.game.dialogue import Dialogue


class ScriptedLanguage:
    """A message is each attribute's value in turn, in as many digits as it needs."""

    def __init__(self, game: Game) -> None:
        self._task = game.task
        self._sizes = np.array(list(game.world.attributes.values()))
        self._first = int(game.channel.eos)  # symbol 0 is not a digit if it ends a message
        self._base = game.channel.vocab_size - self._first
        self._length = game.channel.message_length
        if self._base < 2:
            raise ValueError(
                "the scripted language needs two symbols besides EOS: raise vocab_size"
            )
        widths = [sum(self._base**k < size for k in range(64)) for size in self._sizes.tolist()]
        if sum(widths) > self._length:
            raise ValueError(f"the scripted language needs a message_length of {sum(widths)}")
        self._attribute = np.repeat(np.arange(len(widths)), widths)
        self._place = np.concatenate([self._base ** np.arange(width)[::-1] for width in widths])

    def act(self, round: Round) -> np.ndarray:
        """`[round, agent, entry]` for every agent whose turn it is."""
        if round.turn is not None and round.turn.role == "speaker":
            return self.say(round.deal.targets)[:, None].repeat(len(round.game.speakers), axis=1)
        return self.answer(round.heard, round.deal)

    def say(self, items: np.ndarray) -> np.ndarray:
        messages = np.zeros((*items.shape[:-1], self._length), np.int64)
        digits = items[..., self._attribute] // self._place % self._base
        messages[..., : len(self._place)] = digits + self._first
        return messages

    def answer(self, heard: np.ndarray, deal: Deal) -> np.ndarray:
        """`[round, listener, entry]`, from the message and each listener's candidates alone."""
        digits = np.maximum(heard[..., : len(self._place)] - self._first, 0)
        owners = self._attribute[:, None] == np.arange(len(self._sizes))
        values = (digits * self._place) @ owners % self._sizes
        return self._task.answer_for(
            values.repeat(deal.groups.shape[1] // values.shape[1], axis=1), deal
        )


class ScriptedDialogue(ScriptedLanguage):
    """A question names an attribute, and a reply is its value for each listener in turn."""

    def __init__(self, game: Game) -> None:
        task: Any = game.task
        self._n_needed, self._n_listeners = task.n_needed, game.audience.size
        self._step = game.channel.message_length // task.n_turns
        needed = {
            "n_turns": (task.n_turns, task.n_needed),
            "listener_vocab_size": (task.listener_vocab_size, len(game.world.attributes)),
            "vocab_size": (game.channel.vocab_size, max(game.world.attributes.values())),
            "message_length": (game.channel.message_length, task.n_turns * self._n_listeners),
        }
        for name, (given, least) in needed.items():
            if given < least:
                raise ValueError(f"the scripted dialogue needs a {name} of {least}")

    def act(self, round: Round) -> np.ndarray:
        needs: Any = round.deal.needs
        if round.turn is not None and round.turn.role == "speaker":
            width = round.deal.targets.shape[1]
            values = np.take_along_axis(round.deal.targets, round.asked[..., -1] % width, axis=1)
            values = values % round.game.channel.vocab_size
            return np.pad(values, ((0, 0), (0, self._step - self._n_listeners)))[:, None]
        question, answers = needs[..., len(round.history) // 2 % self._n_needed], 0 * needs
        if round.heard is not None:
            places = np.arange(self._n_listeners)[:, None] + self._step * np.arange(self._n_needed)
            answers = np.take_along_axis(round.heard, places[None], axis=-1).clip(
                0, round.game.task.answer_sizes[0] - 1
            )
        return np.concatenate([question[..., None], answers], axis=-1)


def scripted(game: Game) -> ScriptedLanguage:
    return (ScriptedDialogue if isinstance(game.task, Dialogue) else ScriptedLanguage)(game)
