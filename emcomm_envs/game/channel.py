"""What a message is, and what listeners hear of it."""

import numpy as np

from emcomm_envs import checks
from emcomm_envs.arrays import Array, Table, namespace

EOS = 0


class Channel:
    def __init__(self, vocab_size: int, message_length: int, eos: bool) -> None:
        self.eos = checks.flag("eos", eos)
        self.vocab_size = checks.whole_number("vocab_size", vocab_size, most=100_000)
        self.message_length = checks.whole_number("message_length", message_length, most=1_000)
        self._symbols = Table(np.arange(self.vocab_size))

    def transmit(self, messages: Array) -> Array:
        """What is heard: whatever follows EOS becomes EOS too."""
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
