"""What a message is, and what listeners hear of it."""

import numpy as np

from emcomm_envs import checks, noise
from emcomm_envs.arrays import Array, Table, arange, namespace
from emcomm_envs.game.options import GameOptions

EOS = 0
ERASED = -1
"""What an erased symbol is heard as. Its one-hot vector is all zeros."""


class Channel:
    """Noise acts on the symbols before EOS, so a message always keeps its length."""

    def __init__(self, options: GameOptions) -> None:
        self.eos = checks.flag("eos", options.eos)
        self.vocab_size = checks.whole_number("vocab_size", options.vocab_size, most=100_000)
        self.message_length = checks.whole_number(
            "message_length", options.message_length, most=1_000
        )
        self._symbols = Table(np.arange(self.vocab_size))
        self.length_cost = checks.real_number("length_cost", options.length_cost)
        self.substitution = checks.real_number("substitution", options.substitution, 0, 1)
        self.erasure = checks.real_number("erasure", options.erasure, 0, 1)
        self.permutation = checks.real_number("permutation", options.permutation, 0, 1)
        self.noisy = bool(self.substitution or self.erasure or self.permutation)
        chances = [self.substitution, self.erasure, self.permutation]
        self._substituted, self._erased, self._shuffled = noise.thresholds(chances).tolist()
        self._last_of_all = Table(2**62 + np.arange(self.message_length))
        self._first = int(self.eos)
        self._n_letters = self.vocab_size - self._first
        if self.length_cost and not self.eos:
            raise ValueError("length_cost has no effect unless eos=True")
        if self.substitution and self._n_letters < 2:
            raise ValueError("substitution needs two symbols besides EOS: raise vocab_size")
        if self.permutation and self.message_length < 2:
            raise ValueError("permutation has no effect when message_length is 1")

    def transmit(self, messages: Array) -> Array:
        """What is sent: whatever follows EOS becomes EOS too."""
        if not self.eos:
            return messages
        return messages * ((messages == EOS).cumsum(-1) == 0)

    def spoken(self, messages: Array) -> Array:
        """Which positions count: those up to and including the first EOS."""
        if not self.eos:
            return namespace(messages).ones_like(messages, dtype=bool)
        ends = (messages == EOS) * 1
        return ends.cumsum(-1) == ends

    def one_hot(self, messages: Array) -> Array:
        """Booleans, `message_length × vocab_size` of them along the last axis."""
        hot = messages[..., None] == self._symbols.like(messages)
        return hot.reshape((*messages.shape[:-1], self.message_length * self.vocab_size))

    def draw_noise(self, keys: Array, n_listeners: int) -> tuple[Array | None, Array | None]:
        """The `shuffles` and `changes` of a deal."""
        if not self.noisy:
            return None, None
        xp, length = namespace(keys), self.message_length
        lines = noise.integers(keys, noise.CHANNEL, n_listeners)
        shuffles = changes = None
        if self.permutation:
            draws = noise.fractions(lines, noise.PERMUTATION, length + 1)
            shuffles = xp.where(
                draws[..., :1] < self._shuffled, draws[..., 1:], arange(length, keys)
            )
        if self.substitution:
            hit = noise.fractions(lines, noise.SUBSTITUTION, length) < self._substituted
            changes = hit * (
                1 + noise.integers(lines, noise.CHANNEL, length) % (self._n_letters - 1)
            )
        if self.erasure:
            hit = noise.fractions(lines, noise.ERASURE, length) < self._erased
            changes = hit * ERASED if changes is None else xp.where(hit, ERASED, changes)
        return shuffles, changes

    def order(self, sent: Array, shuffles: Array) -> Array:
        """Which position is heard at each position."""
        xp = namespace(sent)
        if self.eos:
            shuffles = xp.where(sent == EOS, self._last_of_all.like(sent), shuffles)
        return xp.argsort(shuffles, axis=-1)

    def changed(self, symbols: Array, changes: Array) -> Array:
        xp, first = namespace(symbols), self._first
        moved = (symbols - first + changes) % max(self._n_letters, 1) + first
        heard = xp.where(changes == ERASED, ERASED, moved) if self.erasure else moved
        return heard * (symbols != EOS) if self.eos else heard

    def disturb(self, sent: Array, shuffles: Array | None, changes: Array | None) -> Array:
        """From `[..., listener or 1, position]` to what each listener hears."""
        if shuffles is not None:
            sent = namespace(sent).take_along_axis(sent, self.order(sent, shuffles), axis=-1)
        return sent if changes is None else self.changed(sent, changes)
