"""Scores that ask a listener what it makes of other messages."""

from collections.abc import Callable
from typing import Any

import numpy as np

from emcomm_envs import checks
from emcomm_envs.arrays import row_ids, to_numpy
from emcomm_envs.metrics.inputs import undefined

Listener = Callable[[np.ndarray], Any]
"""From messages `[round, position]` to probabilities `[round, answer]`.

Row i is always the same round, so the function holds that round's candidates itself.
"""


_MOST_EXACT = 256


def _beliefs(listener: Listener, messages: np.ndarray) -> np.ndarray:
    beliefs = to_numpy(listener(messages)).astype(np.float64)
    shaped = beliefs.ndim == 2 and len(beliefs) == len(messages)
    if not shaped or (beliefs < 0).any() or not np.allclose(beliefs.sum(axis=1), 1, atol=1e-2):
        raise ValueError("the listener must return one row of probabilities for each message")
    return beliefs


def scrambled(messages: np.ndarray, eos: int | None, seed: int) -> np.ndarray:
    """Each message's symbols in a random order. EOS and what follows it stay where they are."""
    order = np.random.default_rng(seed).random(messages.shape)
    if eos is not None:
        order[(messages == eos).cumsum(axis=1) > 0] = 1
    return np.take_along_axis(messages, np.argsort(order, axis=1, kind="stable"), axis=1)


def resistance(usual: np.ndarray, after_scrambling: np.ndarray) -> float:
    """From the probabilities that the right answers get."""
    if not (possible := usual > 0).any():
        return undefined("Scramble resistance", "the listener never gives the target a chance")
    ratios: np.ndarray = after_scrambling[possible] / usual[possible]
    return float(np.minimum(ratios, 1).mean())


def scramble_resistance(
    listener: Listener, messages: Any, targets: Any, eos: int | None = None, seed: int = 0
) -> float:
    """The mean share of the target's probability that survives scrambling, as Lee (2024) has it.

    That paper adapts it from Bernard and Mickus (2023), who divide the two means instead.
    """
    said, rows = to_numpy(messages), np.arange(len(messages))
    if to_numpy(targets).shape != rows.shape:
        raise ValueError("targets must hold the index of the right answer for each message")
    heard = said, scrambled(said, eos, seed)
    return resistance(*(_beliefs(listener, one)[rows, to_numpy(targets)] for one in heard))


def positive_listening(
    listener: Listener, messages: Any, n_shuffles: int = 32, seed: int = 0
) -> float:
    """After Lowe et al. (2019): the information, in bits, that the message gives about the answer
    in the same round. It is 0 for a listener that ignores messages.

    It is exact for up to 256 distinct messages, or `n_shuffles` if that is more. Beyond, it is
    estimated from shuffles, which errs low and gives at most log2(n_shuffles).
    """
    from scipy.special import entr

    checks.whole_number("n_shuffles", n_shuffles, 2)
    said, random = to_numpy(messages), np.random.default_rng(seed)
    _, firsts, counts = np.unique(row_ids(said.reshape(len(said), -1)), True, return_counts=True)
    if len(firsts) <= max(_MOST_EXACT, n_shuffles):
        shares, trials = counts / len(said), (said[np.full(len(said), i)] for i in firsts)
    else:
        shares = np.full(n_shuffles, 1 / n_shuffles)
        trials = (random.permutation(said) for _ in shares)
    mixture, entropy_given_message = np.zeros(()), 0.0
    for share, heard in zip(shares, trials, strict=True):
        beliefs = _beliefs(listener, heard)
        mixture = mixture + share * beliefs
        entropy_given_message += share * entr(beliefs).sum(axis=1).mean()
    return max(float(entr(mixture).sum(axis=1).mean() - entropy_given_message) / np.log(2), 0.0)
