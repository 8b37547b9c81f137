"""The task of picking the target from a set of candidates."""

from typing import TYPE_CHECKING, Literal

import numpy as np
from gymnasium.spaces import Discrete, Space

from emcomm_envs import checks, noise
from emcomm_envs.arrays import Array, Table, arange, namespace, one_hot, places_in, row_ids
from emcomm_envs.game.candidates import Rings, look_alikes, most_candidates, spaced_points
from emcomm_envs.game.round import Deal, Round
from emcomm_envs.game.tasks import Task
from emcomm_envs.options import option
from emcomm_envs.worlds.splits import ListedSplit

if TYPE_CHECKING:
    from emcomm_envs.game.rules import Game


class Discriminate(Task):
    """Each listener has its own candidates, which it can all tell apart."""

    n_candidates: int = option(
        None, "Items to choose among, the target included.", usual=5, least=2, most=100_000
    )
    distractors: Literal["random", "hard"] = option(
        None, "Hard ones differ from the target in one attribute.", usual="random"
    )
    listener_observation: str | None = option(
        None, "The listeners' view of their candidates, where it is not the speaker's."
    )

    speaker_context: bool = option(
        False, "The speaker also sees the listeners' distractors, with the target marked."
    )

    def _prepare(self, game: "Game") -> np.ndarray:
        self._split_name, self.answer_sizes = game.split_name, (self.n_candidates,)
        self._arrange(game)
        self._other_pictures = game.world.other_pictures(game.split_name)
        if self.speaker_context:
            self.n_shown, self.n_marked = 1 + self._n_listeners * (self.n_candidates - 1), 1
        return np.ones((game.audience.size, 1), bool)

    def _arrange(self, game: "Game") -> None:
        world, split, audience, options = game.world, game.split, game.audience, game.options
        views, hard = dict.fromkeys([game.view, game.listener_view]), self.distractors == "hard"
        if hard and (len(world.attributes) == 1 or world.extra_columns):
            raise checks.NoEffect("distractors", "as 'hard' in this world")
        self._pool = world.split("all") if world.unfiltered_distractors else split
        self._rings = None
        if not isinstance(self._pool, ListedSplit):
            if hard or not audience.cares.all():
                raise ValueError(
                    "in a world too large to list, discrimination needs distractors='random' "
                    "and listeners that care about every attribute"
                )
            self._require_room(self._pool.fewest_slots, "")
            return

        assert isinstance(split, ListedSplit)
        items, weights = self._pool.items.host, self._pool.weights
        looks = (
            [] if world.unfiltered_distractors else [row_ids(v.appearance(items)) for v in views]
        )
        seen = options.listener_observation or options.observation
        skew = f", with zipf={options.zipf}" if options.zipf else ""
        classes = {}
        for interest in dict.fromkeys(audience.interests):
            classes[interest] = look_alikes(items, looks, interest)
            names = ", ".join(list(world.attributes)[i] for i in interest)
            self._require_room(
                most_candidates(classes[interest], weights),
                f" for a listener that sees {seen!r} and cares about {names}{skew}",
            )
        self._rings = Rings(items, weights, classes, audience.interests, self.n_candidates, hard)
        self._classes = Table(classes[audience.interests[0]])
        self._place_in_pool = Table(places_in(items, split.items.host))

    def _require_room(self, most: int, whom: str) -> None:
        if self.n_candidates > most:
            raise ValueError(
                f"n_candidates={self.n_candidates} is too many{whom}: the {self._split_name} split "
                f"allows at most {most} candidates that are distinct and hide the target"
            )

    def _chance(self, keys: Array) -> tuple[Array, Array]:
        """For each listener, the target's place and a random number for each candidate."""
        count = self.n_candidates
        own_keys = noise.integers(keys, noise.CANDIDATES, self._n_listeners)
        bits = noise.integers(own_keys, noise.CANDIDATES, count + 1)
        return bits[..., count:] % count, bits[..., :count]

    def pose_shared(self, keys: Array, tickets: Array) -> tuple[Array, Array]:
        """One set for each listener. A target replaces its look-alike there, or else any member."""
        assert self._rings is not None
        xp, first = namespace(keys), keys[..., :1]
        chosen, bits = self._chance(first)
        anchor = self._pool.draw(noise.round_keys(first, first * 0))[..., 0]
        drawn = self._rings.around(anchor, bits, chosen)
        own = self._classes[self._place_in_pool[tickets[..., 0]]]
        alike = self._classes[drawn] == own[..., None, None]
        anywhere = noise.integers(keys, noise.CANDIDATES, self._n_listeners) % self.n_candidates
        places = xp.where(alike.any(-1), xp.argmax(xp.astype(alike, xp.int8), axis=-1), anywhere)
        return places[..., None], self._pool.rows(drawn[..., None])

    def pose(self, keys: Array, tickets: Array, targets: Array) -> tuple[Array, Array]:
        xp, count = namespace(keys), self.n_candidates
        chosen, bits = self._chance(keys)
        if self._rings is not None:
            drawn = self._rings.around(self._place_in_pool[tickets[..., 0]], bits, chosen)
            return chosen, self._pool.rows(drawn[..., None])
        # Distinct slots make distinct items, whatever the rest of their tickets.
        own = tickets[..., None, None, :]
        others, n_slots = self._pool.draw_beside(own, bits)
        slots = (own[..., 0] % n_slots + spaced_points(bits, n_slots, 1, chosen)) % n_slots
        rest = xp.where((arange(count, keys) == chosen)[..., None], own, others)
        return chosen, self._pool.rows(xp.concat([slots[..., None], rest[..., 1:]], axis=-1))

    def elaborate(self, deal: Deal, keys: Array, variants: Array | None) -> Deal:
        xp, count, candidates = namespace(keys), self.n_candidates, deal.candidates
        assert candidates is not None
        if self.speaker_context:
            # In an order of the speaker's own, or it could send the target's place.
            own_keys = noise.integers(keys, noise.SHOWN, self._n_listeners)
            lots = noise.integers(own_keys, noise.SHOWN, count)
            order = xp.argsort(xp.where(arange(count, keys) == deal.solutions, -1, lots), axis=-1)
            others = xp.take_along_axis(candidates, order[..., 1:, None], axis=-2)
            others = others.reshape((*keys.shape, -1, others.shape[-1]))
            deal = deal._replace(shown=xp.concat([deal.targets[..., None, :], others], axis=-2))
        if self._other_pictures is None:
            return deal
        # Every candidate's, so that the target's picture is drawn as the others' are.
        own_keys = noise.integers(keys, noise.PICTURES, self._n_listeners)
        lots = noise.integers(own_keys, noise.PICTURES, count)
        return deal._replace(candidates=self._other_pictures(candidates, lots))

    def action_space(self, game: "Game", role: str) -> Space:
        return (
            Discrete(self.n_candidates) if role == "listener" else super().action_space(game, role)
        )

    def hidden_state(self, round: Round) -> list[Array]:
        return [one_hot(round.deal.solutions[..., 0], self.n_candidates)]

    def answer_for(self, meant: np.ndarray, deal: Deal) -> np.ndarray:
        assert deal.candidates is not None
        alike = deal.candidates[..., : meant.shape[-1]] == meant[:, :, None]
        return alike.sum(-1).argmax(-1)[..., None]

    def no_channel_accuracy(self) -> np.ndarray:
        return np.full(self._n_listeners, 1 / self.n_candidates)
