"""Who listens, what each listener cares about, and how much each counts."""

import itertools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from emcomm_envs import checks
from emcomm_envs.arrays import Table
from emcomm_envs.game.groups import listed_sizes
from emcomm_envs.options import Part, option
from emcomm_envs.settings import Settings
from emcomm_envs.worlds import World

MAX_LISTENERS = 10_000


class AudienceOptions(Part):
    n_listeners: int | None = option(
        None,
        "How many listeners hear each message (default: as many as the other options need).",
        least=1,
        most=MAX_LISTENERS,
    )
    interests: str | Sequence[Sequence[int | str]] = option(
        "full", "full, partial, mixed, or a list of attributes for each listener: [[0, 1], [2]]."
    )
    interest_size: int | None = option(
        None, "How many attributes a partial listener cares about (default: 1).", least=1
    )
    interest_skew: float | None = option(
        None,
        "Share n_listeners among the partial interests by Zipf's law with this exponent.",
        least=0,
        most=10,
    )
    listener_weights: Sequence[float] | None = option(
        None, "How much each listener counts in a speaker's reward, such as [3, 1]."
    )


class Audience:
    def __init__(self, world: World, options: Settings) -> None:
        self.interests = _interests(world, options)
        """For each listener, the indices of the attributes that it cares about."""
        self.size = len(self.interests)
        self.cares = np.zeros((self.size, len(world.attributes)), bool)
        for listener, attributes in enumerate(self.interests):
            self.cares[listener, list(attributes)] = True
        self.weights = _weights(options.listener_weights, self.size)
        """Scaled to a mean of 1, or `None` where all count alike."""


def _weights(given: Any, n_listeners: int) -> Table | None:
    if given is None:
        return None
    if not isinstance(given, list) or len(given) != n_listeners:
        raise ValueError(
            f"listener_weights must list a number for each of the {n_listeners} listeners, "
            f"not {given!r:.200}"
        )
    weights = np.array([checks.real_number("each of listener_weights", x) for x in given])
    if not weights.all():
        raise ValueError("each of listener_weights must be above 0")
    return Table((weights / weights.mean()).astype(np.float32))


def _implied_count(options: Settings) -> int | None:
    """How many listeners the options that describe each of them have."""
    if options.communication_graph is not None and options.n_agents is None:
        return len(options.communication_graph[0])
    if sizes := listed_sizes(options.group_size):
        return sum(sizes)
    return len(options.listener_weights) if isinstance(options.listener_weights, list) else None


def _interests(world: World, options: Settings) -> list[tuple[int, ...]]:
    wanted = options.n_listeners
    count = _implied_count(options) if wanted is None else wanted
    if count is not None:
        count = checks.whole_number("n_listeners", count, most=MAX_LISTENERS)
    if not isinstance(options.interests, str):
        if options.interest_size is not None:
            raise ValueError("interest_size has no meaning beside explicit lists of interests")
        interests = [_attribute_indices(world, one) for one in _listed(options.interests)]
    elif options.interests == "full" and options.interest_size is None:
        interests = [tuple(range(len(world.attributes)))] * (count or 1)
    else:
        interests = _formation(options.interests, len(world.attributes), options.interest_size)
    if options.interest_skew is not None:
        interests = _skewed(interests, options, count)
    if wanted is not None and wanted != len(interests):
        raise ValueError(
            f"n_listeners={wanted} conflicts with interests={options.interests!r}, which makes "
            f"{len(interests)} listeners: leave n_listeners out or set it to {len(interests)}"
        )
    return interests


def _skewed(
    interests: list[tuple[int, ...]], options: Settings, count: int | None
) -> list[tuple[int, ...]]:
    """Each interest keeps a listener, and the others are shared out by Sainte-Laguë's method."""
    exponent = float(options.interest_skew)
    if options.interests == "full":
        raise ValueError("interest_skew has no effect on interests='full'")
    if count is None or count <= len(interests):
        raise ValueError(f"interest_skew needs n_listeners above the {len(interests)} interests")
    ranked = interests[:-1] if options.interests == "mixed" else interests
    shares, seats = np.arange(1.0, len(ranked) + 1) ** -exponent, np.ones(len(ranked), np.int64)
    for _ in range(count - len(interests)):
        seats[np.argmax(shares / (seats + 0.5))] += 1
    return [ranked[i] for i in np.arange(len(ranked)).repeat(seats)] + interests[len(ranked) :]


def _formation(name: str, n_attributes: int, interest_size: int | None) -> list[tuple[int, ...]]:
    """The formations of the one-to-many paper's section 6.2."""
    checks.one_of("interests", name, ("full", "partial", "mixed"))
    size = 1 if interest_size is None else interest_size
    size = checks.whole_number("interest_size", size, most=n_attributes)
    if math.comb(n_attributes, size) >= MAX_LISTENERS:
        raise ValueError(f"interest_size={size} makes more than {MAX_LISTENERS:,} listeners")
    everything = tuple(range(n_attributes))
    partial = list(itertools.combinations(everything, size))
    formations = {
        "partial": partial,
        "mixed": [*partial, everything],
        "full": [everything] * (len(partial) + 1),
    }
    return formations[name]


def _listed(value: Any) -> list[Any]:
    if not isinstance(value, list) or not value:
        raise ValueError(
            "interests must hold a non-empty list of attributes for each listener, "
            f"such as [[0, 1], [2]], but has {value!r}"
        )
    return value


def _attribute_indices(world: World, attributes: Any) -> tuple[int, ...]:
    names = list(world.attributes)
    indices: list[int] = []
    for attribute in _listed(attributes):
        if isinstance(attribute, str):
            checks.one_of("attribute", attribute, [*names, *world.attribute_groups])
            indices += map(names.index, world.attribute_groups.get(attribute, (attribute,)))
        else:
            indices.append(
                checks.whole_number("an attribute in interests", attribute, 0, len(names) - 1)
            )
    if len(set(indices)) < len(indices):
        raise ValueError(f"interests lists an attribute twice in {attributes!r}")
    return tuple(sorted(indices))
