"""Drawing candidates so that the set alone says nothing about which one is the target.

The items of a split are laid out on rings, with look-alikes side by side. A pattern of points,
further apart than the longest run of look-alikes, is turned until a point chosen uniformly lies on
the target. As the target is uniform on its ring, that equals drawing the set first and the target
within it. Random candidates use one ring; hard ones use many small rings of similar items. An item
that comes up more often takes up more places.
"""

from collections import Counter

import numpy as np

from emcomm_envs import noise
from emcomm_envs.arrays import Array, Table, arange, namespace, row_ids

_TABLE_ROWS = 2**17
_MAX_LAYOUTS = 64


def look_alikes(
    items: np.ndarray, looks: list[np.ndarray], interest: tuple[int, ...]
) -> np.ndarray:
    """A class for each item, shared by those that differ only out of interest, or that have the
    same number in any of `looks`."""
    cares = row_ids(items[:, interest])
    if all(numbers.max() + 1 == len(items) for numbers in looks):
        return cares
    classes = cares
    while True:  # spread the smallest label through both relations until nothing changes
        before = classes
        for relation in (*looks, cares):
            smallest = np.full(len(items), len(items))
            np.minimum.at(smallest, relation, classes)
            classes = smallest[relation]
        if (classes == before).all():
            return np.unique(classes, return_inverse=True)[1]


def most_candidates(classes: np.ndarray, weights: np.ndarray) -> int:
    """With more, a listener could gain by picking from the largest class."""
    return int(weights.sum()) // int(np.bincount(classes, weights).max())


def spaced_points(bits: Array, room: Array, gap: Array, chosen: Array) -> Array:
    """Points on a ring of `room` places, at least `gap` apart, with the `chosen` one at 0."""
    xp, count = namespace(bits), bits.shape[-1]
    steps = arange(count, bits)
    slack = xp.sort(bits % (room - count * gap + 1) * (steps > 0), axis=-1)
    points = slack + gap * steps
    return points - xp.take_along_axis(points, chosen, axis=-1)


class Rings:
    """Several layouts of the items for each distinct interest, as one flat table."""

    def __init__(
        self,
        items: np.ndarray,
        weights: np.ndarray,
        classes: dict[tuple[int, ...], np.ndarray],
        interests: list[tuple[int, ...]],
        count: int,
        hard: bool,
    ) -> None:
        self._size, total = len(items), int(weights.sum())
        affordable = int(np.clip(_TABLE_ROWS // (len(items) * len(classes)), 1, _MAX_LAYOUTS))
        first_layouts, n_layouts = {}, {}
        layouts: list[tuple[np.ndarray, np.ndarray]] = []
        for interest, labels in classes.items():
            first_layouts[interest] = len(layouts)
            # Hard rings vary one attribute each, and every attribute gets an equal share.
            share = len(interest) if hard else 1
            n_layouts[interest] = share * max(1, affordable // share)
            for variant in range(n_layouts[interest]):
                rings = np.zeros(len(items), np.int64)
                if hard:
                    rings = _similar_rings(items, weights, labels, interest, count, variant)
                layouts.append(_layout(rings, labels, weights, variant, len(layouts) * total))
        self._first_layout = Table([first_layouts[interest] for interest in interests])
        self._n_layouts = Table([n_layouts[interest] for interest in interests])
        self._occupant = Table(np.concatenate([occupants for occupants, _ in layouts]))
        self._seat = Table(np.concatenate([seats for _, seats in layouts]))
        self._weights = Table(weights)
        self._ends = None if total == len(items) else Table(weights[self._occupant.host].cumsum())

    def around(self, targets: Array, bits: Array, chosen: Array) -> Array:
        """Item numbers `[..., listener, candidate]`, with each target at its `chosen` place."""
        # `spaced_points` pins its first point, which leaves that point's noise free for this.
        layout = self._first_layout.like(bits) + bits[..., 0] % self._n_layouts.like(bits)
        seat = self._seat[layout * self._size + targets[..., None]]
        place, start, room, gap = (seat[..., i : i + 1] for i in range(4))
        points = place + spaced_points(bits, room, gap, chosen)
        if self._ends is None:
            return self._occupant[start + points % room]
        own = self._weights[targets][..., None, None]
        spots = start + (points + noise.integers(bits[..., 0], noise.ARRANGEMENT, 1) % own) % room
        return self._occupant[
            namespace(bits).searchsorted(self._ends.like(bits), spots, side="right")
        ]


def _layout(
    rings: np.ndarray, classes: np.ndarray, weights: np.ndarray, variant: int, offset: int
) -> tuple[np.ndarray, np.ndarray]:
    """The items in order; and each item's first place, and its ring's start, length and gap."""
    size = len(classes)
    shuffle = noise.permutation(size, 0, noise.ARRANGEMENT, 2 * variant)
    runs = rings * size + noise.permutation(size, 0, noise.ARRANGEMENT, 2 * variant + 1)[classes]
    occupants = shuffle[np.argsort(runs[shuffle], kind="stable")]
    places = weights[occupants].cumsum()[np.argsort(occupants)] - weights
    room = np.bincount(rings, weights).astype(np.int64)
    starts = np.cumsum(room) - room
    distinct_runs, run_of_item = np.unique(runs, return_inverse=True)
    run_lengths = np.bincount(run_of_item, weights).astype(np.int64)
    gaps = np.zeros(len(room), np.int64)
    np.maximum.at(gaps, distinct_runs // size, run_lengths)
    seats = [places - starts[rings], starts[rings] + offset, room[rings], gaps[rings]]
    return occupants, np.stack(seats, axis=1)


def _similar_rings(
    items: np.ndarray,
    weights: np.ndarray,
    classes: np.ndarray,
    interest: tuple[int, ...],
    count: int,
    variant: int,
) -> np.ndarray:
    """A ring for each item: those that differ in one attribute, and their neighbours if too few."""
    varied = interest[variant % len(interest)]
    # Attributes next in the row tend to belong together, as the grid's two positions do.
    priority = sorted(
        noise.permutation(items.shape[1], 0, noise.ARRANGEMENT, variant).tolist(),
        key=lambda i: (i == varied, i in interest, i == varied ^ 1),
    )
    relabel = noise.permutation(int(items.max()) + 1, 0, noise.ARRANGEMENT, variant)
    keys = relabel[items[:, priority]]
    order = np.lexsort(keys.T[::-1])
    changes = (keys[order][1:, :-1] != keys[order][:-1, :-1]).any(axis=1)
    members = list(zip(classes[order].tolist(), weights[order].tolist(), strict=True))
    before = [0, *weights[order].cumsum().tolist()]

    starts, seen, longest, position = [0], Counter[int](), 0, 0
    for end in [*(np.flatnonzero(changes) + 1).tolist(), len(items)]:
        for label, weight in members[position:end]:
            seen[label] += weight
            longest = max(longest, seen[label])
        position = end
        if before[end] - before[starts[-1]] >= count * longest:
            starts.append(end)
            seen, longest = Counter(), 0
    # A last ring that is too small joins those before it.
    while seen and before[-1] - before[starts[-1]] < count * max(seen.values()):
        end = starts.pop()
        for label, weight in members[starts[-1] : end]:
            seen[label] += weight
    rings = np.empty(len(items), np.int64)
    rings[order] = np.searchsorted(starts, np.arange(len(items)), side="right") - 1
    return rings
