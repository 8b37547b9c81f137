"""The experiments of Akkerman, Le and Alhama, *The Emergence of Compositional Languages in
Multi-entity Referential Games*."""

from typing import Any

from emcomm_baselines.studies.study import Study

_VIEWS = ("graph-edge", "graph-posattr", "graph-leaves", "graph-functor", "image")
_FULL = "topsim/shape-disentangled+position-2d"
SHAPE = "topsim/shape-disentangled+position-none"
POSITION = "topsim/shape-none+position-2d"


def _games(sizes: tuple[int, ...], lengths: tuple[int, ...]) -> dict[str, Any]:
    """Each view is tested against graph-edge in the same game."""
    games = {
        f"{size} candidates, length {length}": {"n_candidates": size, "message_length": length}
        for size in sizes
        for length in lengths
    }
    return {
        "conditions": {
            f"{view}, {game}": {"observation": view, **options}
            for game, options in games.items()
            for view in _VIEWS
        },
        "versus": {f"{view}, {game}": f"graph-edge, {game}" for game in games for view in _VIEWS},
    }


_ONE_GAME = _games((5,), (4,))
_SMALL = {**_ONE_GAME, "options": {"epochs": 10}, "seeds": 3}
_EVERY_GAME = {"preset": "grid", **_games((2, 5, 20), (2, 4, 6, 10)), "small": _SMALL}

STUDIES = [
    Study(
        name="grid-success",
        description="Multi-entity, figure 2: test success by view, game size and length.",
        measures=("test_accuracy",),
        **_EVERY_GAME,
    ),
    Study(
        name="grid-topsim",
        description="Multi-entity, figure 3: TopSim against the fully compositional item script.",
        measures=(_FULL,),
        **_EVERY_GAME,
    ),
    Study(
        name="grid-scripts",
        description="Multi-entity, figure 4: TopSim against shape-only and position-only scripts.",
        measures=(
            SHAPE,
            "topsim/shape-entangled+position-none",
            POSITION,
            "topsim/shape-none+position-1d",
            "topsim/shape-none+position-entangled",
        ),
        **_EVERY_GAME,
    ),
    Study(
        name="grid-evolution",
        description="Multi-entity, figure 5: success and TopSim through training.",
        preset="grid",
        measures=("test_accuracy", _FULL, SHAPE, POSITION),
        curves=("test_accuracy", SHAPE, POSITION),
        small=_SMALL,
        **_ONE_GAME,
    ),
]
