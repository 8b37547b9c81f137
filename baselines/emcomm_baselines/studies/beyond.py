"""Worked studies that neither paper has."""

from emcomm_baselines.studies.multi_entity import POSITION, SHAPE
from emcomm_baselines.studies.one_to_many import SMALL
from emcomm_baselines.studies.study import Study

_BOTH = ["shapes", "positions"]
_AUDIENCES = {
    "both, both": [_BOTH, _BOTH],
    "shapes, positions": [["shapes"], ["positions"]],
    "shapes, shapes": [["shapes"], ["shapes"]],
    "shapes, both": [["shapes"], _BOTH],
}
_GRID_CONDITIONS = {
    f"{task}: {label}": {"interests": interests, **options}
    for task, options in (("discriminate", {}), ("reconstruct", {"task": "reconstruct"}))
    for label, interests in _AUDIENCES.items()
}
_NOISES, _GROUP_SIZES = (0, 0.05, 0.15), (1, 2, 4)

STUDIES = [
    Study(
        name="grid-interests",
        description="In neither paper: two listeners on the grid, each with its own interest.",
        preset="grid",
        options={"observation": "graph-posattr"},  # relative views leave too few layouts to tell
        conditions=_GRID_CONDITIONS,
        versus={label: f"{label.split(':')[0]}: both, both" for label in _GRID_CONDITIONS},
        measures=("test_success", SHAPE, POSITION, "posdis"),
        seeds=10,
        small={"options": {"epochs": 10}, "seeds": 5},
    ),
    Study(
        name="noise-and-groups",
        description="In neither paper: substitution noise × group size, with four listeners.",
        options={"n_listeners": 4, "stop_accuracy": None, "epochs": 1500, "eval_every": 500},
        conditions={
            f"noise {chance}, group of {size}": {"substitution": chance, "group_size": size}
            for size in _GROUP_SIZES
            for chance in _NOISES
        },
        versus={
            f"noise {chance}, group of {size}": f"noise 0, group of {size if chance else 1}"
            for size in _GROUP_SIZES
            for chance in _NOISES
        },
        measures=("topsim", "posdis", "test_accuracy", "noiseless_test_accuracy"),
        seeds=10,
        small={"options": SMALL, "seeds": 5},
    ),
]
