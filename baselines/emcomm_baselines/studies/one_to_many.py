"""The experiments of Lee, *One-to-Many Communication and Compositionality*."""

from typing import Any

from emcomm_baselines.presets import preset
from emcomm_baselines.studies.study import Study

_SMALL_NETWORKS = {
    "hidden_size": 64,
    "batch_size": 256,
    "learning_rate": 0.003,
    "precision": "float32",
}
SMALL = _SMALL_NETWORKS | {"n_values": 5, "vocab_size": 5, "epochs": 4000}
"""625 items instead of 10,000, with as many symbols as values, as in the paper."""

PAPER_PIXELS = {
    "cnn": "one-to-many",
    "hidden_size": 500,
    "batch_size": 5120,
    "entropy_weight": 1.0,
    "baseline": "running",
    "epochs": 6000,
    "eval_every": 100,
}
"""Appendix C's network and sizes, in place of those of the `scenes` and `shapes3d` presets."""

_AT_SMALL = {"options": SMALL, "seeds": 5}


def _listeners(*counts: int) -> dict[str, dict[str, Any]]:
    return {f"N={count}": {"n_listeners": count} for count in counts}


def _groups(n_listeners: int, *sizes: int) -> dict[str, dict[str, Any]]:
    return {f"group of {n}": {"n_listeners": n_listeners, "group_size": n} for n in sizes}


def _formations(*sizes: int) -> dict[str, Any]:
    """Each formation is tested against the full-interest one with as many listeners."""
    conditions = {
        f"{kind}, Ki={size}": {"interests": kind, "interest_size": size}
        for size in sizes
        for kind in ("full", "mixed", "partial")
    }
    versus = {label: f"full, {label.split(', ')[1]}" for label in conditions}
    return {"conditions": conditions, "versus": versus}


AUDIENCES = {
    "one": {"n_listeners": 1},
    "two apart": {"n_listeners": 2},
    "two together": {"n_listeners": 2, "group_size": 2},
}
_TABLE_1 = {
    ("one", "none"): (21.72, 3.3, 61.03, 13.5),
    ("one", "simultaneous"): (28.43, 2.8, 91.34, 8.9),
    ("two apart", "none"): (22.34, 2.7, 56.66, 9.2),
    ("two apart", "simultaneous"): (28.16, 4.0, 92.02, 2.9),
    ("two apart", "staggered"): (26.16, 2.1, 87.48, 8.2),
    ("two together", "none"): (30.91, 2.3, 98.27, 1.4),
    ("two together", "simultaneous"): (32.37, 3.4, 92.22, 2.3),
    ("two together", "staggered"): (36.18, 4.7, 96.19, 3.3),
}


def _published(measures: tuple[str, ...], percentages: tuple[float, ...]) -> dict[str, list[float]]:
    shares = [value / 100 for value in percentages]
    return {measure: shares[2 * i : 2 * i + 2] for i, measure in enumerate(measures)}


def table_1(who: str, resets: str) -> dict[str, list[float]]:
    return _published(("topsim", "test_accuracy"), _TABLE_1[who, resets])


_TABLE_2_MEASURES = (
    "test_accuracy",
    "validation_accuracy",
    "train_accuracy",
    "topsim",
    "scramble_resistance",
)
_TABLE_2 = {
    1: (90.24, 2.2, 96.16, 0.2, 98.45, 0.2, 22.03, 1.8, 4.48, 0.9),
    2: (94.03, 0.2, 97.59, 0.1, 98.04, 0.1, 20.79, 0.8, 6.20, 0.9),
    5: (93.37, 0.3, 97.13, 0.1, 98.34, 0.1, 20.90, 1.0, 5.90, 0.9),
    10: (93.16, 0.3, 96.96, 0.1, 98.32, 0.1, 19.73, 1.1, 5.66, 0.8),
}
_SMALL_FEATURES = {
    "options": _SMALL_NETWORKS | {"item_embedding": 64, "n_candidates": 20, "epochs": 200},
    "seeds": 3,
}


def _lessons(teachers: dict[str, Any], pupils: dict[str, Any]) -> dict[str, Any]:
    """Each pupil learns each teacher's language, and is tested against learning the first's."""
    lessons = {
        f"{pupil} from {teacher}": (pupil, teacher) for pupil in pupils for teacher in teachers
    }
    return {
        "conditions": teachers
        | {
            label: pupils[pupil] | {"taught_by": teacher}
            for label, (pupil, teacher) in lessons.items()
        },
        "versus": {
            label: f"{pupil} from {next(iter(teachers))}" for label, (pupil, _) in lessons.items()
        },
        "measures": ("curve_area",),
        "curves": ("train_accuracy",),
    }


_BOTH_PRESSURES = {
    f"{kind}, group of {size}": {"interests": kind, "interest_size": 1, "group_size": size}
    for size in (1, 2, 4, 5)
    for kind in ("full", "mixed", "partial")
    if (kind, size) != ("partial", 5)
}

_OF_GROUPS = "group cross entropy"
_OPEN_CHOICES: dict[str, dict[str, Any]] = {
    "as preset": {},
    "batch baseline": {"baseline": "batch"},
    "greedy listeners": {"listener_answers": "greedy"},
    "standardised listeners": {"listener_advantage": "standardised"},
    _OF_GROUPS: {"group_cross_entropy": True},
    "standardised speaker": {"advantage": "standardised"},
    "no appended symbol": {"appended_symbol": False, "entropy_weight": 0.5 * 5 / 6},
}

STUDIES = [
    Study(
        name="naive-broadcast",
        description="One-to-many, figure 1: more listeners, all alike and uncoordinated.",
        conditions=_listeners(1, 2, 5, 10, 25, 50),
        seeds=10,
        small=_AT_SMALL | {"conditions": _listeners(1, 2, 5, 10)},
    ),
    Study(
        name="interests",
        description="One-to-many, figure 2: listeners that care about Ki of the 4 attributes.",
        **_formations(1, 2, 3),
        seeds=10,
        small=_AT_SMALL,
    ),
    Study(
        name="coordination",
        description="One-to-many, figure 3: 50 listeners (10 at small scale) in groups.",
        conditions=_groups(50, 1, 2, 5, 10, 25, 50),
        seeds=10,
        small=_AT_SMALL | {"conditions": _groups(10, 1, 2, 5, 10)},
    ),
    Study(
        name="iterated-learning",
        description="One-to-many, table 1: listener resets, with and without coordination.",
        options={"stop_accuracy": None, "eval_every": 200},
        conditions={f"{who}, {how}": AUDIENCES[who] | {"resets": how} for who, how in _TABLE_1},
        versus={f"two together, {how}": f"two apart, {how}" for who, how in _TABLE_1},
        published={f"{who}, {how}": table_1(who, how) for who, how in _TABLE_1},
        measures=("topsim", "test_accuracy", "train_accuracy"),
        curves=("topsim",),
        seeds=10,
        small={"options": SMALL | {"epochs": 1200, "eval_every": 300}, "seeds": 5},
    ),
    Study(
        name="interests-and-coordination",
        description="One-to-many, figures 4 and 12: both pressures at once.",
        conditions=_BOTH_PRESSURES,
        versus={label: f"full, {label.split(', ')[1]}" for label in _BOTH_PRESSURES},
        seeds=10,
        small=_AT_SMALL,
    ),
    *(
        Study(
            name=f"{world}-interests",
            description=f"One-to-many, figure 5{caveat}: interests, from pixels.",
            preset=world,
            options=PAPER_PIXELS,
            **_formations(1, 2, 3, 4, 5),
            seeds=20,
            small={
                **_formations(1),
                "options": {x: getattr(preset(world), x) for x in PAPER_PIXELS} | {"epochs": 300},
                "seeds": 3,
            },
        )
        for world, caveat in (
            ("shapes3d", ""),
            ("scenes", "'s design on our own scenes, not 3dshapes"),
        )
    ),
    Study(
        name="features-coordination",
        description="One-to-many, table 2: coordination in discrimination. Needs --set data=FILE.",
        preset="features",
        conditions=_groups(10, *_TABLE_2),
        measures=_TABLE_2_MEASURES,
        published={
            f"group of {n}": _published(_TABLE_2_MEASURES, row) for n, row in _TABLE_2.items()
        },
        seeds=10,
        small=_SMALL_FEATURES,
    ),
    Study(
        name="features-learnability",
        description="One-to-many, figure 6: learnability of those. Needs --set data=FILE.",
        preset="features",
        **_lessons(_groups(10, 1, 2), {"new listener": {"epochs": 20, "eval_every": 20}}),
        seeds=10,
        small=_SMALL_FEATURES,
    ),
    Study(
        name="learnability",
        description="One-to-many, figure 10: learnability under partial and full interests.",
        **_lessons(
            {"full": {"n_listeners": 4}, "partial": {"interests": "partial"}},
            {
                "new Ki=1": {"interests": [[0]], "epochs": 100, "eval_every": 5},
                "new Ki=4": {"epochs": 100, "eval_every": 5},
            },
        ),
        seeds=10,
        small=_AT_SMALL,
    ),
    Study(
        name="listener-capacity",
        description="One-to-many, figure 11: larger full-interest listeners against mixed ones.",
        options={"interest_size": 1},
        conditions={"mixed": {"interests": "mixed"}}
        | {f"full, {size} units": {"listener_hidden_size": size} for size in (500, 1000, 2000)},
        measures=("topsim", "test_accuracy"),
        seeds=10,
        small=_AT_SMALL
        | {
            "conditions": {"mixed": {"interests": "mixed"}}
            | {f"full, {size} units": {"listener_hidden_size": size} for size in (64, 128, 256)}
        },
    ),
    Study(
        name="open-choices",
        description="Not in the paper: coordination under each choice that it leaves open.",
        options={"stop_accuracy": None, "eval_every": 500, "epochs": 1500},
        conditions={
            f"{choice}, {who}": AUDIENCES[f"two {who}"] | options
            for choice, options in _OPEN_CHOICES.items()
            for who in ("apart", "together")
            if (choice, who) != (_OF_GROUPS, "apart")
        },
        versus={
            f"{choice}, {who}": f"{'as preset' if choice == _OF_GROUPS else choice}, apart"
            for choice in _OPEN_CHOICES
            for who in ("apart", "together")
            if (choice, who) != (_OF_GROUPS, "apart")
        },
        measures=("topsim", "test_accuracy", "train_accuracy"),
        small=_AT_SMALL,
    ),
]
