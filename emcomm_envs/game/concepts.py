"""The set-reference and concept games of Mu and Goodman, *Emergent Communication of
Generalizations*: the speaker sees members and non-members, and listeners label objects."""

from typing import TYPE_CHECKING, Any

import numpy as np

from emcomm_envs import noise
from emcomm_envs.arrays import Array, arange, namespace
from emcomm_envs.game.round import Deal, Round
from emcomm_envs.game.tasks import Task, require_shown
from emcomm_envs.options import option
from emcomm_envs.settings import Settings
from emcomm_envs.worlds import World
from emcomm_envs.worlds.concepts import ConceptWorld

if TYPE_CHECKING:
    from emcomm_envs.game.rules import Game


class Concepts(Task):
    """What is talked about, held out and recorded is a concept. Objects are the world's items."""

    world_defaults = {"n_attributes": 3, "n_values": 4, "test_fraction": 0.2}
    n_variants = 10
    world: ConceptWorld

    n_examples: int = option(
        10, "Members of the concept that an agent sees, beside as many others.", least=1, most=500
    )
    same_objects: bool = option(
        False, "Set reference: listeners see the speaker's objects, instead of fresh ones."
    )

    @classmethod
    def defaults(cls, options: Settings) -> dict[str, Any]:
        return {"vocab_size": 14, "message_length": 5, "reward": "partial"}

    @classmethod
    def topics(cls, world: World) -> World:
        return ConceptWorld(world)

    def _prepare(self, game: "Game") -> np.ndarray:
        if game.options.zipf or not game.audience.cares.all():
            raise ValueError("the concept game needs full interests and no zipf")
        require_shown(game)
        self.n_candidates = self.n_shown = 2 * self.n_examples
        self.n_marked, self.answer_sizes = self.n_examples, (2,) * self.n_candidates
        return np.ones((game.audience.size, self.n_candidates), bool)

    def pose(self, keys: Array, tickets: Array, targets: Array) -> tuple[Array, None]:
        return targets, None  # `elaborate` draws the objects

    def elaborate(self, deal: Deal, keys: Array, variants: Array | None) -> Deal:
        xp, count = namespace(keys), self.n_candidates
        members = arange(count, keys) < self.n_examples
        lots = noise.integers(keys, noise.SHOWN, count)
        own_keys = noise.integers(keys, noise.CANDIDATES, self._n_listeners)
        order = xp.argsort(noise.integers(own_keys, noise.ARRANGEMENT, count), axis=-1)
        own_lots = noise.integers(own_keys, noise.CANDIDATES, count)
        if self.same_objects:
            own_lots = xp.take_along_axis(lots[..., None, :], order, axis=-1)
        labels = order < self.n_examples
        return deal._replace(
            shown=self.world.examples(deal.targets[..., None, :], members, lots),
            candidates=self.world.examples(deal.targets[..., None, None, :], labels, own_lots),
            solutions=xp.astype(labels, xp.int64),
        )

    def answer_for(self, meant: np.ndarray, deal: Deal) -> np.ndarray:
        return self.world.holds(meant[..., None, :], deal.candidates).astype(np.int64)

    def hidden_state(self, round: Round) -> list[Array]:
        labels = round.deal.solutions
        return [labels.reshape((*labels.shape[:-2], -1))]

    def no_channel_accuracy(self) -> np.ndarray:
        """A bound: the objects may show where the line runs, but never which side is meant."""
        return np.full(self._n_listeners, 0.5)
