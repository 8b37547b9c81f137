"""Which items are kept for testing: random ones, or all that have certain values together."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any

import numpy as np

from emcomm_envs import checks, noise
from emcomm_envs.arrays import row_ids
from emcomm_envs.worlds.splits import held_out, n_held_out

Values = Mapping[str, Sequence[Any]]
"""Each attribute's values, in the order of their numbers."""


TestFraction = Annotated[float | None, "The share of items held out (default: the world's)."]
SplitSeed = Annotated[int, "Decides the split, which never depends on the run's seed."]
HeldOut = Annotated[
    Any, "Test on whole combinations: pairs, or a list of attributes or of the combinations."
]


class HoldOut:
    """A world's `test_fraction`, `split_seed` and `hold_out`, checked."""

    def __init__(
        self, test_fraction: float | None, split_seed: int, hold_out: Any, usual_fraction: float
    ) -> None:
        self.seed = checks.whole_number("split_seed", split_seed, 0, noise.MAX_SEED)
        self.rule = rule = checks.plain(hold_out)
        if not (rule is None or rule == "pairs" or (isinstance(rule, list) and rule)):
            raise ValueError(f"hold_out must be 'pairs' or a non-empty list, not {hold_out!r}")
        self.explicit = isinstance(rule, list) and not all(isinstance(x, str) for x in rule)
        if self.explicit and test_fraction is not None:
            raise ValueError("test_fraction has no meaning when hold_out lists what is held out")
        fraction = usual_fraction if test_fraction is None else test_fraction
        self.fraction = checks.real_number("test_fraction", fraction, 0, 1)
        if rule is not None and not self.fraction:
            raise checks.NoEffect("hold_out", "when test_fraction=0 holds nothing out")
        self.options: dict[str, Any] = {
            "test_fraction": None if self.explicit else self.fraction,
            "split_seed": self.seed,
        } | ({} if rule is None else {"hold_out": rule})

    def at_random(self, count: int, variant: int = 0) -> np.ndarray:
        """A mask over `count` things."""
        chosen = np.zeros(count, bool)
        chosen[held_out(count, self.fraction, self.seed, variant)] = True
        return chosen

    def among(self, items: np.ndarray, values: Values) -> np.ndarray:
        """A mask over `items`, by a `hold_out` rule that is not `None`."""
        if self.explicit:
            chosen = np.any([_matching(items, values, one) for one in self.rule], axis=0)
            if chosen.all():
                raise ValueError("hold_out leaves nothing to train on")
            return chosen
        names = list(values)[:2] if self.rule == "pairs" else self.rule
        if len(set(names)) < 2:
            raise ValueError(f"hold_out needs two or more attributes to combine, not {names}")
        columns = [list(values).index(checks.one_of("attribute", x, values)) for x in names]
        _, firsts, kinds = np.unique(row_ids(items[:, columns]), True, True)
        distinct = items[firsts][:, columns]
        # Numbered apart, so that a value of one attribute does not stand in for another's.
        return self.sparing(distinct * len(columns) + np.arange(len(columns)))[kinds]

    def sparing(self, combinations: np.ndarray) -> np.ndarray:
        """A random mask over rows that leaves every value in some row outside it."""
        order = noise.permutation(len(combinations), self.seed, noise.SPLIT)
        firsts = np.unique(combinations[order], return_index=True)[1] // combinations.shape[1]
        free = np.delete(order, firsts)
        count = n_held_out(len(order), self.fraction)
        if count > len(free):
            raise ValueError(
                f"test_fraction={self.fraction} of {len(order)} combinations is too many to keep "
                "every value in training: lower it, or list them in hold_out"
            )
        return np.isin(np.arange(len(order)), free[:count])


def _matching(items: np.ndarray, values: Values, wanted: Any) -> np.ndarray:
    if not isinstance(wanted, dict) or not wanted:
        raise ValueError(
            "hold_out must list attributes, or combinations such as "
            f"{{{next(iter(values))!r}: 0}}, but has {wanted!r}"
        )
    matches = np.ones(len(items), bool)
    for name, value in wanted.items():
        column = list(values).index(checks.one_of("attribute", name, values))
        if value not in values[name]:
            raise ValueError(f"hold_out has {name}={value!r}, not one of {values[name]!r:.200}")
        matches &= items[:, column] == values[name].index(value)
    if not matches.any():
        raise ValueError(f"no item has {wanted}, which hold_out lists")
    return matches
