"""Rounds for a single env, dealt ahead in blocks because a batch costs little more than one."""

import secrets
from collections.abc import Iterable, Iterator
from functools import partial

import numpy as np

from emcomm_envs import checks, noise
from emcomm_envs.envs.observations import Observation, Observer, unstack
from emcomm_envs.game import Deal, Game

BLOCK_BYTES = 2**19
_as_deal = partial(tuple.__new__, Deal)  # `Deal._make`, without a call in Python for each round

Dealt = tuple[Deal, Observation, Observation]
"""A deal, with what the speaker and the listeners see of it."""


def resolve_seed(seed: int | None) -> int:
    if seed is None:
        return secrets.randbits(63)
    return checks.whole_number("seed", seed, 0) & noise.MAX_SEED


def block_size(observer: Observer) -> int:
    return max(1, BLOCK_BYTES // observer.round_bytes)


def endless_deals(game: Game, seed: int, start: int, largest: int) -> Iterator[Deal]:
    size = 1  # small at first, for callers that seed every episode
    while True:
        yield game.deal(seed, np.arange(start, start + size))
        start += size
        size = min(8 * size, largest)


def one_by_one(deals: Iterable[Deal], observer: Observer) -> Iterator[Dealt]:
    for deal in deals:
        columns = [[None] * len(deal.targets) if part is None else part for part in deal]
        yield from zip(
            map(_as_deal, zip(*columns, strict=True)),
            unstack(observer.speaker(deal)),
            unstack(observer.listeners(deal)),
            strict=True,
        )
