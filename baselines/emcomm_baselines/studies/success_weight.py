"""How much success weighs beside the cross entropy, which the one-to-many paper leaves open.

The design and the rule were fixed before any of these seeds was run.

Design. Four readings (weights of 1, 10 and 100, and success standardised in the batch) × the three
columns of table 1 without resets, at the small scale, on seeds 1000 to 1009. A run stops at 99%
train accuracy or after 12,000 steps. No run is left out of any mean.

Rule. Look at the uncoordinated columns alone: one listener, and two apart.

1. A reading *converges* if at least 7 of its 10 runs reach 99% in each of the two columns.
2. Its *distance* is the root mean square, over TopSim and generalisation in both columns, of our
   mean less the published mean, in published standard deviations.
3. It *fits* if all four of those differences are within 2.
4. Choose the nearest reading that converges or, if none does, the one with the most converged runs.
   If that one does not fit, say that none fits, and show the nearest two.

Only then look at the coordinated column. Coordination counts as raising a measure if two together
beat two apart with Welch's p below 0.05. Later studies use the chosen reading on seeds from 2000.

The rule chose *standardised*. `two-listeners` takes it to the paper's size, beside the written
loss, on seeds 2000 to 2004. A run stops at 99% train accuracy or after the paper's 6,000 epochs.
Again no run is left out, and coordination is judged by the same test.

`iterated-learning`, `interests` and `coordination` then use the chosen reading at the paper's size,
in that order and as far as GPU time goes. Their seeds run in order from 2000, and a seed is
reported once all its conditions have finished.
"""

from collections.abc import Mapping
from typing import Any

from emcomm_baselines.studies.one_to_many import AUDIENCES, SMALL, table_1
from emcomm_baselines.studies.study import Study

_READINGS = {"weight 1": 1, "weight 10": 10, "weight 100": 100, "standardised": "standardised"}
_AT_SMALL = {"options": SMALL | {"max_steps": 12_000}}


def _columns(*readings: str) -> Mapping[str, Any]:
    """Table 1's three columns without resets, under each reading."""
    cells = {f"{reading}, {who}": (reading, who) for who in AUDIENCES for reading in readings}
    return {
        "conditions": {
            label: AUDIENCES[who] | {"success_weight": _READINGS[reading]}
            for label, (reading, who) in cells.items()
        },
        "versus": {label: f"{reading}, two apart" for label, (reading, _) in cells.items()},
        "published": {label: table_1(who, "none") for label, (_, who) in cells.items()},
        "measures": ("topsim", "test_accuracy", "posdis", "bosdis", "train_accuracy", "steps"),
    }


STUDIES = [
    Study(
        name="success-weight",
        description="One-to-many, table 1 without resets, under four readings of its reward.",
        options={"max_steps": 12_000},
        **_columns(*_READINGS),
        seeds=10,
        first_seed=1000,
        small=_AT_SMALL,
    ),
    Study(
        name="two-listeners",
        description="One-to-many, table 1 without resets: the chosen reading and the written loss.",
        **_columns("standardised", "weight 1"),
        seeds=5,
        first_seed=2000,
        small=_AT_SMALL,
    ),
]
