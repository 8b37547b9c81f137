"""What a message is, and what listeners hear of it."""

from collections.abc import Callable
from typing import Any

import numpy as np

from emcomm_envs import checks, noise
from emcomm_envs.arrays import Array, Table, arange, namespace, on_host
from emcomm_envs.game.round import Deal
from emcomm_envs.options import Part, is_code, option
from emcomm_envs.settings import Settings

EOS = 0
ERASED = -1
"""What an erased symbol is heard as. Its one-hot vector is all zeros."""


class Channel(Part):
    """Messages, and the noise on their way. For noise of your own, override `distort`.

    The built-in noise acts on the symbols before EOS, so a message keeps its length.
    """

    vocab_size: int = option(
        None, "Number of symbols, EOS included.", usual=10, least=1, most=100_000
    )
    message_length: int = option(
        None, "The most symbols in a message, EOS included.", usual=5, least=1, most=1_000
    )
    eos: bool = option(None, "Whether symbol 0 ends a message.", usual=False)
    length_cost: float | Callable[..., Any] = option(
        0.0, "The speaker's cost for each symbol, EOS included.", least=0
    )
    substitution: float = option(
        0.0, "The chance that a listener hears a symbol as another.", least=0, most=1
    )
    erasure: float = option(
        0.0, "The chance that a listener hears a symbol as a blank.", least=0, most=1
    )
    permutation: float = option(
        0.0, "The chance that a listener hears a message in a random order.", least=0, most=1
    )

    def __init__(self, options: Settings) -> None:
        self.take(options)
        if is_code(self.length_cost):
            raise ValueError("length_cost must be a number here: schedules are for the baselines")
        self._symbols = Table(np.arange(self.vocab_size))
        self._distorts = type(self).distort is not Channel.distort
        self.erases = bool(self.erasure or self._distorts)
        self.noisy = bool(self.substitution or self.permutation or self.erases)
        chances = [self.substitution, self.erasure, self.permutation]
        self._substituted, self._erased, self._shuffled = noise.thresholds(chances).tolist()
        self._last_of_all = Table(2**62 + np.arange(self.message_length))
        self._first = int(self.eos)
        self._n_letters = self.vocab_size - self._first
        if self.length_cost and not self.eos:
            raise checks.NoEffect("length_cost", "unless eos=True")
        if self.substitution and self._n_letters < 2:
            raise ValueError("substitution needs two symbols besides EOS: raise vocab_size")
        if self.permutation and self.message_length < 2:
            raise checks.NoEffect("permutation", "when message_length is 1")

    def distort(self, symbols: Array, draws: Array) -> Array:
        """What each listener hears, from what reached it, `[..., listener, position]`.

        `draws` has a uniform number between 0 and 1 for each symbol. Use no other source of chance,
        so that rounds repeat. A symbol may become `ERASED`.
        """
        return symbols

    def distort_softly(self, shares: Array, draws: Array) -> Array:
        """`distort` for Gumbel-softmax's messages, `[..., listener, position, symbol]`.

        Any share that is taken away counts as erased.
        """
        raise ValueError(f"{type(self).__name__} needs distort_softly to carry soft messages")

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

    def draw_noise(self, keys: Array, n_listeners: int) -> tuple[Array | None, ...]:
        """The `shuffles`, `changes` and `draws` of a deal."""
        if not self.noisy:
            return None, None, None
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
        own = noise.uniform(lines, noise.OWN_CHANNEL, (length,)) if self._distorts else None
        return shuffles, changes, own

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

    def disturb(self, sent: Array, deal: Deal) -> Array:
        """From `[..., listener or 1, position]` to what each listener hears."""
        xp = namespace(sent)
        if deal.shuffles is not None:
            sent = xp.take_along_axis(sent, self.order(sent, deal.shuffles), axis=-1)
        if deal.changes is not None:
            sent = self.changed(sent, deal.changes)
        if deal.draws is None:
            return sent
        each = sent + xp.zeros_like(deal.draws, dtype=sent.dtype)
        return self.transmit(self._checked(self.distort(each, deal.draws), each))

    def _checked(self, heard: Array, sent: Array) -> Array:
        """On a GPU the range is left unchecked, because reading it would stall the step."""
        fits = getattr(heard, "shape", None) == sent.shape and heard.dtype == sent.dtype
        if not fits or (on_host(heard) and ((heard < ERASED) | (heard >= self.vocab_size)).any()):
            raise ValueError(
                f"{type(self).__name__}.distort must give integers from 0 to "
                f"{self.vocab_size - 1}, or ERASED, in the shape of its symbols"
            )
        return heard

    def disturb_softly(self, shares: Array, deal: Deal) -> Array:
        """`disturb` for tensors of distributions: each symbol's share goes where it would."""
        xp, size = namespace(shares), self.vocab_size
        if deal.shuffles is not None:
            order = self.order(self.transmit(shares.argmax(-1)), deal.shuffles)
            shares = shares.take_along_dim(order[..., None], dim=-2)
        if deal.changes is not None:
            width = size + bool(self.erasure)
            places = self.changed(arange(size, shares), deal.changes[..., None]) % width
            blank = shares.new_zeros((*places.shape[:-1], width))
            shares = blank.scatter_add(-1, places, shares.expand(places.shape))
        if deal.draws is None:
            return shares
        heard = self.distort_softly(shares[..., :size].expand(*deal.draws.shape, size), deal.draws)
        return xp.concat([heard, 1 - heard.sum(-1, keepdim=True)], axis=-1)
