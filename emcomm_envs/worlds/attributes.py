"""Every combination of a few attributes' values."""

import numpy as np

from emcomm_envs import checks, noise
from emcomm_envs.worlds.base import World
from emcomm_envs.worlds.splits import HashedSplit, ListedSplit, Split, held_out, members
from emcomm_envs.worlds.views import OneHotView

MAX_LISTED = 2**20


class AttributesWorld(World):
    """The world of Lee, *One-to-Many Communication and Compositionality* (section 4)."""

    name = "attributes"

    def __init__(
        self,
        n_attributes: int = 4,
        n_values: int = 10,
        test_fraction: float = 0.1,
        split_seed: int = 0,
    ) -> None:
        n_attributes = checks.whole_number("n_attributes", n_attributes, most=1_000)
        n_values = checks.whole_number("n_values", n_values, 2, 10_000)
        test_fraction = checks.real_number("test_fraction", test_fraction, 0, 1)
        self._seed = checks.whole_number("split_seed", split_seed, 0, noise.MAX_SEED)
        self.options = {
            "n_attributes": n_attributes,
            "n_values": n_values,
            "test_fraction": test_fraction,
            "split_seed": self._seed,
        }
        self._sizes = [n_values] * n_attributes
        self.attributes = {f"attribute_{i}": n_values for i in range(n_attributes)}
        self.views = {"vector": OneHotView(self._sizes)}

        self._n_leading = sum(n_values**k <= MAX_LISTED for k in range(1, n_attributes + 1))
        self._in_test = np.zeros(n_values**self._n_leading, bool)
        self._in_test[held_out(len(self._in_test), test_fraction, self._seed)] = True

    def split(self, name: str) -> Split:
        heads = np.flatnonzero(members(name, self._in_test))
        if self._n_leading < len(self._sizes):
            return HashedSplit(self._sizes, self._n_leading, heads, self._seed)
        return ListedSplit(np.stack(np.unravel_index(heads, self._sizes), axis=1))
