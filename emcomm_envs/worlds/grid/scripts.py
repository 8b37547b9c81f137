"""The paper's item scripts (table 2): which keep, merge or drop shapes and positions."""

import numpy as np

from emcomm_envs import checks
from emcomm_envs.arrays import row_ids

SHAPE_SCRIPTS = ("none", "entangled", "disentangled")
POSITION_SCRIPTS = ("none", "entangled", "1d", "2d")


def item_script(items: np.ndarray, shape: str, position: str, grid_size: int = 2) -> np.ndarray:
    """One column for each word of the script, to be compared by Hamming distance.

    `items` holds the entities' shapes and then their cells, and nothing else.
    """
    checks.one_of("shape script", shape, SHAPE_SCRIPTS)
    checks.one_of("position script", position, POSITION_SCRIPTS)
    if shape == position == "none":
        raise ValueError("a script needs shapes, positions or both")
    shapes, cells = np.hsplit(np.asarray(items), 2)
    return np.hstack([_words(shapes, shape, grid_size), _words(cells, position, grid_size)])


def _words(values: np.ndarray, script: str, side: int) -> np.ndarray:
    if script == "entangled":
        return row_ids(values)[:, None]
    if script == "2d":  # an absent entity is in no row and no column
        return np.hstack([values // side, values % side + side * (values == side**2)])
    return values[:, :0] if script == "none" else values


def all_scripts(items: np.ndarray, grid_size: int) -> dict[str, np.ndarray]:
    return {
        f"shape-{shape}+position-{position}": item_script(items, shape, position, grid_size)
        for shape in SHAPE_SCRIPTS
        for position in POSITION_SCRIPTS
        if not shape == position == "none"
    }
