"""Drawing candidates so that the set alone says nothing about which one is the target.

The items of a split are laid out on rings, with look-alikes side by side. A pattern of points,
further apart than the longest run of look-alikes, is turned until a point chosen uniformly lies on
the target. As the target is uniform on its ring, that equals drawing the set first and the target
within it. Random candidates use one ring; hard ones use many small rings of similar items.
"""

from collections import Counter

import numpy as np

from emcomm_envs import noise
from emcomm_envs.arrays import Array, Table, arange, namespace, row_ids

_TABLE_ROWS = 2**17
_MAX_LAYOUTS = 64


def look_alikes(items: np.ndarray, appearance: np.ndarray, interest: tuple[int, ...]) -> np.ndarray:
    """A class for each item, shared by those that look the same or differ only out of interest."""
    looks, cares = row_ids(appearance), row_ids(items[:, interest])
    if looks.max() + 1 == len(items):
        return cares
    classes = cares
    while True:  # spread the smallest label through both relations until nothing changes
        before = classes
        for relation in (looks, cares):
            smallest = np.full(len(items), len(items))
            np.minimum.at(smallest, relation, classes)
            classes = smallest[relation]
        if (classes == before).all():
            return np.unique(classes, return_inverse=True)[1]


def most_candidates(classes: np.ndarray) -> int:
    """With more, a listener could gain by picking from the largest class."""
    return len(classes) // int(np.bincount(classes).max())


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
        classes: dict[tuple[int, ...], np.ndarray],
        interests: list[tuple[int, ...]],
        count: int,
        hard: bool,
    ) -> None:
        self._size = len(items)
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
                    rings = _similar_rings(items, labels, interest, count, variant)
                layouts.append(_layout(rings, labels, variant, len(layouts) * len(items)))
        self._first_layout = Table([first_layouts[interest] for interest in interests])
        self._n_layouts = Table([n_layouts[interest] for interest in interests])
        self._occupant = Table(np.concatenate([occupants for occupants, _ in layouts]))
        self._seat = Table(np.concatenate([seats for _, seats in layouts]))

    def around(self, targets: Array, bits: Array, chosen: Array) -> Array:
        """Item numbers `[..., listener, candidate]`, with each target at its `chosen` place."""
        # `spaced_points` pins its first point, which leaves that point's noise free for this.
        layout = self._first_layout.like(bits) + bits[..., 0] % self._n_layouts.like(bits)
        seat = self._seat[layout * self._size + targets[..., None]]
        place, start, room, gap = (seat[..., i : i + 1] for i in range(4))
        return self._occupant[start + (place + spaced_points(bits, room, gap, chosen)) % room]


def _layout(
    rings: np.ndarray, classes: np.ndarray, variant: int, offset: int
) -> tuple[np.ndarray, np.ndarray]:
    """The item at each place; and each item's place, and its ring's start, length and gap."""
    size = len(classes)
    shuffle = noise.permutation(size, 0, noise.ARRANGEMENT, 2 * variant)
    runs = rings * size + noise.permutation(size, 0, noise.ARRANGEMENT, 2 * variant + 1)[classes]
    occupants = shuffle[np.argsort(runs[shuffle], kind="stable")]
    places = np.argsort(occupants)
    room = np.bincount(rings)
    starts = np.cumsum(room) - room
    distinct_runs, run_lengths = np.unique(runs, return_counts=True)
    gaps = np.zeros(len(room), np.int64)
    np.maximum.at(gaps, distinct_runs // size, run_lengths)
    seats = [places - starts[rings], starts[rings] + offset, room[rings], gaps[rings]]
    return occupants, np.stack(seats, axis=1)


def _similar_rings(
    items: np.ndarray, classes: np.ndarray, interest: tuple[int, ...], count: int, variant: int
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
    labels = classes[order].tolist()

    starts, seen, longest, position = [0], Counter[int](), 0, 0
    for end in [*(np.flatnonzero(changes) + 1).tolist(), len(items)]:
        for label in labels[position:end]:
            seen[label] += 1
            longest = max(longest, seen[label])
        position = end
        if end - starts[-1] >= count * longest:
            starts.append(end)
            seen, longest = Counter(), 0
    while seen and len(items) - starts[-1] < count * max(seen.values()):  # a last ring too small
        end = starts.pop()
        seen.update(labels[starts[-1] : end])
    rings = np.empty(len(items), np.int64)
    rings[order] = np.searchsorted(starts, np.arange(len(items)), side="right") - 1
    return rings
